"""Fits ε-SVR, ν-SVR and C-SVC on a split, by the SMO."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from svmfleet.core import formulations
from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Floats, Ints
from svmfleet.core.folds import Split
from svmfleet.core.kernels import KERNELS, decay
from svmfleet.core.solver import subsets
from svmfleet.core.solver.kernel_tiles import KernelTiles, Precision, by_feature, padded
from svmfleet.core.solver.solve import scratch_bytes, solve
from svmfleet.core.solver.store import KernelStore, capacity_for
from svmfleet.core.solver.types import Fits
from svmfleet.core.targets import Training
from svmfleet.core.tasks.fitter import Fitter, Solutions
from svmfleet.core.tasks.fold_inputs import Context
from svmfleet.core.workspace import Buffer

BATCH_CELLS = 2**19  # fits × cells given to the solver at once
BYTES_A_CELL = 160  # a generous count of what a batch and the solver's own vectors take
_LARGEST_KERNEL = 1e25

Solver = Callable[[Fits, float, Buffer, Callable[[], None], int], None]  # `solve`, with its kernel given


class SmoFitter(Fitter):
    def __init__(
        self,
        context: Context,
        problem: Problem,
        split: Split,
        candidates: Sequence[Candidate],
        tolerance: float,
        step_limit: int = 0,
    ) -> None:
        super().__init__(context, problem, split, candidates, tolerance, step_limit)
        kernel = self._kernel
        points, radial = self.inputs.points, KERNELS[kernel.kernel].radial
        largest = 1.0 if radial else _largest_entry(kernel, points)
        self.overflows = not largest < _LARGEST_KERNEL
        # Rounding the kernel to float32 moves a prediction by at most about this much.
        bound = max(candidate.C for candidate in candidates) * self.targets.training.weight.max()
        noise = 6e-8 * largest * bound * len(points) ** 0.5
        single = (
            noise <= 10 * self._tolerance and 1e-20 < kernel.gamma < 1e20
        )  # or the distances leave its range
        dtype: Precision = np.dtype(np.float32 if single else np.float64)

        def make() -> tuple[tuple[KernelTiles, KernelTiles], int]:
            # Distances lose no digits when measured from within the data.
            origin = points[0] if radial else 0.0
            left, right = by_feature(points - origin, dtype), by_feature(self.inputs.queries - origin, dtype)
            both = KernelTiles(left, left, radial), KernelTiles(left, right, radial)
            return both, sum(pairs.nbytes for pairs in both)

        key = context.data.digest, split, kernel.widths, kernel.dropped, kernel.preprocessing, kernel.learned
        self._pairs, self._query_pairs = context.workspace.cached((*key, radial, dtype), make)

    def solutions(self) -> Iterator[Solutions]:
        data, training = self._context.data, self.targets.training
        columns, cells = formulations.shape(self._problem, training)
        batches = self._batches(columns * cells)
        # The searches of the other targets are likely to want this kernel too.
        shared = len(self._problem.targets) < data.y.shape[1]
        key = (data.digest, self._split, self._kernel, self._pairs.dtype) if shared else None
        with self._solver_on(self._pairs, training, columns, len(batches[0]), key) as (solver, scratch):
            for places in batches:
                yield self._solve(places, training, np.arange(columns), solver, scratch)

    def _batches(self, coefficients: int) -> list[list[int]]:
        """The candidates' places in solving order, given how many coefficients each will have."""
        order = sorted(range(len(self._candidates)), key=lambda n: self._candidates[n].solving_order())
        at_once = max(BATCH_CELLS // coefficients, 1)
        return [order[start : start + at_once] for start in range(0, len(order), at_once)]

    def _solver_on(
        self, pairs: KernelTiles, training: Training, columns: int, candidates: int, key: Hashable
    ) -> AbstractContextManager[tuple[Solver, Buffer]]:
        """Wait for the memory that such a batch needs. Tasks with one key share a kernel that fits whole."""
        workspace, rows = self._context.workspace, len(training.recency)
        cells = formulations.shape(self._problem, training)[1]
        in_subsets = subsets.suits(pairs, rows)
        at_once = min(rows, subsets.MOST_ROWS) if in_subsets else rows
        scratch = scratch_bytes(at_once, cells // rows * at_once, pairs.dtype)
        other = BYTES_A_CELL * min(candidates * columns * cells, max(BATCH_CELLS, cells))
        other += 24 * candidates * columns * cells + 3 * self.inputs.points.nbytes
        capacity = capacity_for(pairs, at_once, workspace.share - scratch - other)
        size = capacity * padded(at_once) * pairs.dtype.itemsize

        def build(buffer: Buffer) -> Solver:
            if in_subsets:
                return subsets.Subsets(self._kernel, pairs, rows, buffer).solve
            return partial(solve, KernelStore(self._kernel, pairs, rows, capacity, buffer))

        shared = capacity == rows and not in_subsets
        return workspace.hold(key if shared else None, size, build, scratch, other, self._context.poll)

    def _solve(
        self, places: list[int], training: Training, columns: Ints, solver: Solver, scratch: Buffer
    ) -> Solutions:
        candidates = [self._candidates[place] for place in places]
        cells = formulations.shape(self._problem, training)[1]
        beta = np.empty((len(columns), len(places), cells))
        bias, tube = np.empty((2, len(columns), len(places)))
        status, steps = np.empty((2, len(columns), len(places)), np.int64)
        at_once = max(BATCH_CELLS // (len(places) * cells), 1)
        for start in range(0, len(columns), at_once):
            self._context.poll()
            some = slice(start, start + at_once)
            fits = formulations.formulate(self._problem, training, columns[some], candidates)
            solver(fits, self._tolerance, scratch, self._context.poll, self._step_limit)
            fits.beta.sum(axis=1, out=beta[some].reshape(-1, cells))
            upper, lower = fits.level[:, 0], fits.level[:, -1]
            bias[some].flat[:], tube[some].flat[:] = (
                (upper + lower) / 2,
                (upper - lower) / 2 + fits.tube[:, 0],
            )
            status[some].flat[:], steps[some].flat[:] = fits.status, fits.steps
        coefficients = beta.swapaxes(0, 1).reshape(len(places), -1, len(training.recency))
        return Solutions(places, status.max(axis=0), steps.sum(axis=0), coefficients, bias.T, tube.T)

    def _values(self, coefficients: Floats) -> Floats:
        return self._sums(coefficients, np.arange(len(self.inputs.train)))

    def _sums(self, coefficients: Floats, rows: Ints) -> Floats:
        """Over these training rows, of a coefficient times the kernel to each validation row."""
        flat = coefficients.reshape(-1, len(self.inputs.train))
        support = rows[flat[:, rows].any(axis=0)]
        pairs, step = self._query_pairs, self._query_pairs.tile_rows
        tile = np.empty((min(step, len(support)), pairs.width), pairs.dtype)
        sums = np.zeros((len(flat), pairs.width))
        for start in range(0, len(support), step):
            self._context.poll()
            some = support[start : start + step]
            pairs.fill(self._kernel, some, tile[: len(some)])
            sums += flat[:, some] @ tile[: len(some)]
        return sums[:, : len(self.inputs.queries)].reshape(*coefficients.shape[:2], -1)


def _largest_entry(kernel: Candidate, points: Floats) -> float:
    """Of a dot-product kernel: no product is beyond ± the largest squared norm."""
    with np.errstate(all="ignore"):
        extremes = np.einsum("ij,ij->i", points, points).max() * np.array([1.0, -1.0])
        KERNELS[kernel.kernel].apply(extremes, kernel, decay)
    return float(np.abs(extremes).max())
