"""Where a large table's cells go, and which rows each of them is fitted on."""

import numpy as np

from svmfleet.core.cells import Regions
from svmfleet.core.data import Floats, Ints
from svmfleet.core.preprocessing import mean_and_deviation

OVERLAP = 3  # a cell's rows for each one that is nearest to it
_OFFERS = 5  # a row is offered to this many cells
_LLOYD_STEPS = 3
_COLUMNS = 48  # of a wide table, only the widest place a row
_LEAST_SHARE = 0.15  # of the mean: a centre with fewer rows is given up, as its cell would know too little
_ROUGH_STEP = 0.7  # a usual difference between the standardised ranks of two rows of a cell

# An offer is one integer, so that one sort puts each cell's rows together, the nearest first.
_ROW_BITS, _MARGIN_BITS = 26, 17


def place(inputs: Floats, rough: int, gamma: float, count: int) -> Regions:
    """About `count` centres, by k-means from rows spread evenly through the inputs."""
    stretch = np.full(inputs.shape[1], gamma**0.5)
    if rough:
        steps = _ROUGH_STEP * mean_and_deviation(inputs[:, -rough:])[1]
        stretch[-rough:] = np.where(steps > 0, steps, np.inf) ** -0.5
    stretch[np.argsort(-stretch * inputs.std(axis=0), kind="stable")[_COLUMNS:]] = 0
    points = (inputs * stretch)[:, stretch > 0]
    centres = points[:: max(len(points) // count, 1)][:count]
    for _ in range(_LLOYD_STEPS):
        owners = Regions(centres, stretch).nearest(inputs, 1, np.float32)[0][:, 0]
        sizes = np.bincount(owners)
        sums = np.column_stack([np.bincount(owners, column) for column in points.T])
        kept = sizes >= min(_LEAST_SHARE * len(points) / count, sizes.max())
        centres = sums[kept] / sizes[kept, None]
    return Regions(centres, stretch)


def offers(regions: Regions, inputs: Floats, rows: Ints) -> Ints:
    """Of those rows to their nearest cells, by how much farther each is than the nearest."""
    cells, distances = regions.nearest(inputs, _OFFERS, np.float32)
    # A positive float's leading bits rise with it.
    margins = (distances - distances[:, :1]).astype(np.float32).view(np.int32) >> (31 - _MARGIN_BITS)
    packed: Ints = (((cells << _MARGIN_BITS) | margins) << _ROW_BITS) | rows[:, None]
    return packed.ravel()


class Membership:
    """Each cell takes the best `size` of its offers."""

    def __init__(self, offered: list[Ints], cells: int, size: int) -> None:
        self._offers, self._size = np.concatenate(offered), size
        self._offers.sort()
        self._edges = self._offers.searchsorted(np.arange(cells + 1) << (_MARGIN_BITS + _ROW_BITS))

    def rows(self, cell: int) -> Ints:
        """A cell with too many rows of its own takes them evenly from the whole table."""
        offered = self._offers[self._edges[cell] : self._edges[cell + 1]]
        own = int(offered.searchsorted(((cell << _MARGIN_BITS) + 1) << _ROW_BITS))
        if own > self._size:
            offered = offered[np.arange(self._size) * own // self._size]
        rows: Ints = offered[: self._size] & (2**_ROW_BITS - 1)
        return rows
