"""Pattern search: move to the best neighbour while that helps, then take smaller steps."""

from collections.abc import Iterator, Sequence

from svmfleet.core.candidate import Candidate, Trial, least
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.search.space import Axis
from svmfleet.core.strategy import Strategy

_LINEAR_STEPS = 8  # a step of 1 is this part of a linear range, or a factor of two on a log one


def climb(
    scorer: Scorer,
    axes: Sequence[Axis],
    starts: Sequence[Candidate],
    steps: Sequence[float],
    gain: float,
    probes: Sequence[Candidate] = (),
) -> Strategy[Trial | None]:
    """From the best of `starts`, within the axes, while each move lowers the error by the share `gain`.

    `probes` are far points, tried at the end. If one is better still, the climb begins again there.
    """
    best = least((yield from scorer.score(starts)))
    for step in steps:
        while best and not scorer.spent:
            seen = {trial.candidate for trial in scorer.trials}
            fresh = [c for c in dict.fromkeys(neighbours(best.candidate, axes, step)) if c not in seen]
            last, best = best, least([best, *(yield from scorer.score(fresh, best))])
            if not _gains(best, last, gain):
                break
    far = least((yield from scorer.score([probe for probe in probes if probe not in starts], best)))
    if far and (best is None or _gains(far, best, gain)):
        return (yield from climb(scorer, axes, [far.candidate], steps, gain)) or far
    return best


def _gains(new: Trial | None, old: Trial, share: float) -> bool:
    return new is not None and new.loss < old.loss - share * old.error


def neighbours(candidate: Candidate, axes: Sequence[Axis], step: float) -> Iterator[Candidate]:
    """One step along each axis, and along the valley in which a larger C makes up for a smaller gamma."""
    named = {axis.name: axis for axis in axes if not axis.fixed}
    for way in -step, step:
        for axis in named.values():
            yield moved(candidate, axis, way)
        if "C" in named and "gamma" in named:
            yield moved(moved(candidate, named["C"], way), named["gamma"], -way)


def moved(candidate: Candidate, axis: Axis, steps: float) -> Candidate:
    """The candidate some steps along an axis, stopping at its ends."""
    value, way = candidate.value(axis.name), (steps > 0) - (steps < 0)
    if axis.values:
        values = sorted(axis.values)
        value = values[min(max(values.index(value) + way, 0), len(values) - 1)]
    elif axis.integer:
        value = min(max(value + way, axis.low), axis.high)
    else:
        value = value * 2.0**steps if axis.log else value + steps * (axis.high - axis.low) / _LINEAR_STEPS
        value = float(f"{min(max(value, axis.low), axis.high):.12g}")
    return candidate.with_values({axis.name: int(value) if axis.integer else float(value)})
