"""A member of a large table: an expansion for each of many overlapping cells, joined without a seam."""

from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import DTypeLike

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats, Ints
from svmfleet.core.kernel_matrix import KernelTo
from svmfleet.core.transform import Transform, Warp

CONSULTED = 3  # cells a row
_INPUTS = 2**23  # numbers transformed at once
_KEPT = 2**24  # numbers in the cells' vectors that are kept between predictions


class Regions(Struct, frozen=True, eq=False):
    """Where the cells are: around centres, among a transform's outputs times `stretch`."""

    centres: Floats  # (cells, outputs whose stretch is not 0)
    stretch: Floats  # (outputs,) makes a rough output's squared difference count as its difference does

    def nearest(self, inputs: Floats, count: int, dtype: DTypeLike = np.float64) -> tuple[Ints, Floats]:
        """(rows, count): each row's nearest cells, or all of them, and its squared distances, ascending."""
        from svmfleet.core.solver.nearest import nearest

        return nearest(
            (inputs * self.stretch)[:, self.stretch != 0], self.centres, min(count, len(self.centres)), dtype
        )

    def shares(self, inputs: Floats) -> tuple[Ints, Floats]:
        """The cells that each row consults, and their weights, which add up to 1.

        These are Franke and Little's weights. Each falls to 0 as the next nearest cell takes its place.
        """
        cells, distances = self.nearest(inputs, CONSULTED + 1)
        closeness = (distances[:, :1] + 1e-100) / (distances + 1e-100)
        if cells.shape[1] > CONSULTED:
            cells, closeness = cells[:, :-1], closeness[:, :-1] - closeness[:, -1:]
        weights = closeness**2 + 1e-200  # which shares the row out where all are equally far
        return cells, weights / weights.sum(axis=1, keepdims=True)


class Cells(Struct, frozen=True, eq=False, dict=True, tag=True):
    """An Expansion in each cell. Its vectors are the transform of training rows that it does not hold."""

    candidate: Candidate
    targets: tuple[int, ...]
    transform: Transform
    regions: Regions
    edges: Ints  # (cells + 1,) cell c has support[edges[c] : edges[c + 1]], and those coefficients
    support: Ints
    coefficients: Floats  # (len(support), values)
    bias: Floats  # (cells, values)
    warp: Warp | None = None
    paired: bool = True

    def __post_init__(self) -> None:
        count, outputs = len(self.bias), self.transform.outputs
        if (
            self.regions.centres.shape != (count, np.count_nonzero(self.regions.stretch))
            or self.regions.stretch.shape != (outputs,)
            or not count
        ):
            raise ValueError("the cells' centres do not match the transform")
        if self.edges.shape != (count + 1,) or self.coefficients.shape != (
            *self.support.shape,
            self.bias.shape[1],
        ):
            raise ValueError("the coefficients do not match the cells")

    def suits(self, rows: Floats | None) -> bool:
        if rows is None or rows.ndim != 2 or self.transform.source.max(initial=0) >= rows.shape[1]:
            return False
        return bool(self.support.min(initial=0) >= 0 and self.support.max(initial=0) < len(rows))

    def values(self, x: Floats, rows: Floats) -> Floats:
        """`rows` are the training rows' features."""
        values, step = np.zeros((len(x), self.bias.shape[1])), max(_INPUTS // self.transform.outputs, 1)
        for start in range(0, len(x), step):
            inputs = self.transform(x[start : start + step])
            for cell, asking, weights in by_cell(*self.regions.shares(inputs)):
                own = slice(*self.edges[cell : cell + 2])
                kernel = self._kernel(cell, rows)
                answers = kernel.times(inputs[asking], self.coefficients[own], fast=True) + self.bias[cell]
                values[start + asking] += weights[:, None] * answers
        return self.warp.undone(values) if self.warp else values

    @cached_property
    def _kept(self) -> dict[int, KernelTo]:
        return {}

    def _kernel(self, cell: int, rows: Floats) -> KernelTo:
        """Making one costs more than predicting a few rows with it, so as many as fit are kept."""
        if kernel := self._kept.get(cell):
            return kernel
        vectors = self.transform(rows.take(self.support[slice(*self.edges[cell : cell + 2])], axis=0))
        kernel = KernelTo(self.candidate, vectors, self.transform.rough)
        if len(self._kept) * self.transform.outputs * self.candidate.cells < _KEPT:
            self._kept[cell] = kernel
        return kernel


def by_cell(cells: Ints, weights: Floats) -> list[tuple[int, Ints, Floats]]:
    """What `Regions.shares` gives, turned round: for each cell, the rows that consult it and its weights."""
    order = np.argsort(cells.ravel().astype(np.min_scalar_type(cells.max(initial=0))), kind="stable")
    sizes = np.bincount(cells.ravel())
    places = np.split(order, sizes.cumsum()[:-1])
    flat = weights.ravel()
    return [(cell, own // cells.shape[1], flat[own]) for cell, own in enumerate(places) if own.size]
