"""Which level and scale suit a target, judged on the earlier half of its series."""

import numpy as np
from msgspec import structs

from svmfleet.core.data import Ints
from svmfleet.tables.forecast.origins import in_scales
from svmfleet.tables.forecast.series import SPAN, Track

_CLEARLY = 1.0  # in log-likelihood


def grows_in_proportion(track: Track, span: int, window: int) -> bool:
    """Whether a scale that follows the level makes the changes clearly more likely, by Laplace's law."""
    if not (track.values > 0).all():
        return False
    origins = _origins(track, span)
    changes = np.abs(track.latest(origins + 1) - track.latest(origins))
    scales = np.array([t.scale(origins, window) for t in (track, structs.replace(track, proportional=span))])
    moved = (scales > 0).all(axis=0)
    costs = (np.log(scales[:, moved]) + in_scales(changes[moved], scales[:, moved], 1)).sum(axis=1)
    return bool(costs[1] < costs[0] - _CLEARLY)


def is_steady(track: Track, span: int, window: int) -> bool:
    """Whether the recent mean foretells the next value better than the latest value does, season aside."""
    origins = _origins(track, span)
    phases, scale = origins % SPAN % track.season, track.scale(origins, window)
    counts = np.bincount(phases)
    if len(origins) < 2 * max(track.season, span):
        return False

    def misfit(levels: Track) -> float:
        changes = in_scales(track.latest(origins + 1) - levels.level(origins), scale, span)
        return float(np.square(changes - np.bincount(phases, changes)[phases] / counts[phases]).sum())

    return misfit(structs.replace(track, steady=span)) < misfit(track)


def _origins(track: Track, span: int) -> Ints:
    """The steps just before the values that have so many before them."""
    series = track.places // SPAN
    return np.asarray(track.places[series == np.append(np.full(span, -1), series)[:-span]] - 1)
