"""What a job keeps of its series, to give errors in the users' units and to draw the forecast."""

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints
from svmfleet.tables.forecast.origins import Origins
from svmfleet.tables.forecast.series import SPAN, Track, rows_at
from svmfleet.tables.forecast.timeline import Timeline
from svmfleet.tables.forecast.times import later
from svmfleet.tables.parse.dates import EPOCH
from svmfleet.tables.table import Table

_SHOWN_SERIES = 12


class Outlook(Struct, frozen=True, eq=False):
    """The end of one series."""

    name: str  # empty for a table of one series
    place: int
    x: Floats | None  # (1, features); None where values that must be known ahead are not in the table
    clock: Floats | None  # (steps,) the times after it, where they can be known


class History(Struct, frozen=True, eq=False):
    origins: Origins  # one for each row of the data set
    clock: Track
    series: int
    outlooks: tuple[Outlook, ...]  # of the first few series


def remember(line: Timeline, origins: Origins, table: Table, groups: tuple[int, ...], index: Ints) -> History:
    """`index` has the position in the table of each row of the timeline."""
    ends = line.ends()
    shown = ends[np.isin(line.places[ends] // SPAN, origins.places // SPAN)][:_SHOWN_SERIES]
    labels = [table.columns[column].values() for column in groups]
    planned = any(source.planned for source in line.schema.sources)
    outlooks = []
    for row, x in zip(shown.tolist(), line.features(line.places[shown]), strict=True):
        rows = rows_at(line.places, line.places[row] + np.array(line.forecast.steps))
        listed = bool((rows >= 0).all())
        outlooks.append(
            Outlook(
                ", ".join(str(cells[index[row]]) for cells in labels),
                int(line.places[row]),
                x[None] if listed or not planned else None,
                line.clock[rows] if listed else _clock_after(line, row),
            )
        )
    return History(origins, Track(line.places, line.clock), len(ends), tuple(outlooks))


def _clock_after(line: Timeline, row: int) -> Floats | None:
    dated = bool(line.forecast.dated)
    times = later(float(line.clock[row]), dated, line.forecast)
    if times is None:
        return None
    return np.array([(time - EPOCH).total_seconds() for time in times] if dated else times, np.float64)
