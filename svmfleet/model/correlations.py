"""How the training columns go together, so that a row which breaks that can be flagged.

The standardised columns are taken as normal, with their leading principal components and one variance for all
other directions (probabilistic PCA). A row is judged as a whole, by its Mahalanobis distance, and by the cell
that is furthest from what its other cells predict. The limits come from rows that were held out.
"""

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Floats, Ints, Mask

_LEAST_ROWS = 10
_MOST_ROWS = 2000
_MOST_COMPONENTS = 100
_LEAST_VARIANCE = 1e-7  # left for an exact relation, such as shares that add up to 1
_MOST_BLANKS = 32  # a row with more is not judged
_FOLDS = 10
_FOLD_CELLS = 2_000_000  # rows × columns × folds, past which only some of the folds are run
_USUAL = 0.98  # this share of the held-out rows sets the limits
_ROOM = 1.5  # times their squared distances, and more where the rows are few
_TIED = 0.5  # a cell is judged if the others leave less than this of its column's deviation
_LEAST_SURPRISE = 3.5**2
_RESCALINGS = 2
_POOLED = 0.1  # of the usual noise, which is added to each column's own


class Correlations(Struct, frozen=True, eq=False):
    """After centring and scaling, the inverse covariance is I − loadings·loadingsᵀ."""

    columns: Ints  # of the rows that it is given
    centre: Floats
    scale: Floats
    loadings: Floats  # (columns, components)
    limits: tuple[float, float] = (np.inf, np.inf)  # of a row's two distances

    def __post_init__(self) -> None:
        if self.columns.ndim != 1 or self.loadings.ndim != 2:
            raise ValueError("the correlations need a list of columns and a matrix of loadings")
        if not self.columns.shape == self.centre.shape == self.scale.shape == self.loadings.shape[:1]:
            raise ValueError("the correlations need a centre, a scale and loadings for each column")

    def broken(self, inputs: Floats) -> Mask:
        return np.asarray((self.distances(inputs[:, self.columns]) > self.limits).any(axis=1))

    def distances(self, inputs: Floats) -> Floats:
        """(rows, 2), squared: of the whole row, and of its most surprising cell. Blanks add nothing."""
        centred = self._filled((inputs - self.centre) * self.scale)
        surprise = self._times_precision(centred)
        own = np.maximum(1 - np.square(self.loadings).sum(axis=1), 1e-12)
        tied = own * self.scale**2 > 1 / _TIED**2
        whole, cell = (centred * surprise).sum(axis=1), (surprise**2 / own * tied).max(axis=1, initial=0)
        return np.column_stack([whole, cell])

    def _times_precision(self, centred: Floats) -> Floats:
        return centred - centred @ self.loadings @ self.loadings.T

    def _filled(self, centred: Floats) -> Floats:
        """Each blank takes the value that the rest of its row predicts."""
        blank = np.isnan(centred)
        counts = blank.sum(axis=1)
        filled = np.where(blank | (counts > _MOST_BLANKS)[:, None], 0.0, centred)
        for count in np.unique(counts[(counts > 0) & (counts <= _MOST_BLANKS)]):
            rows = np.flatnonzero(counts == count)
            columns = blank[rows].nonzero()[1].reshape(len(rows), count)
            loadings = self.loadings[columns]
            among = (1 + 1e-12) * np.eye(count) - loadings @ loadings.swapaxes(1, 2)
            pull = np.take_along_axis(self._times_precision(filled[rows]), columns, axis=1)
            filled[rows[:, None], columns] = -np.linalg.solve(among, pull[..., None])[..., 0]
        return filled


def fit_correlations(inputs: Floats, columns: Ints) -> Correlations | None:
    """From standardised rows in a random order, with NaN for blanks. None if they are too few to tell."""
    rows = inputs[: min(_MOST_ROWS, _FOLD_CELLS // (len(columns) + 1) + _MOST_COMPONENTS), columns]
    if len(rows) < _LEAST_ROWS or len(columns) < 2:
        return None
    fold = np.arange(len(rows)) % _FOLDS
    folds = range(min(_FOLDS, -(-_FOLD_CELLS // rows.size)))
    held_out = np.vstack([_fitted(rows[fold != n], columns).distances(rows[fold == n]) for n in folds])
    room = _ROOM * (1 + 2 * _LEAST_ROWS / len(rows))
    whole, cell = (room * np.quantile(held_out, _USUAL, axis=0, method="higher")).tolist()
    return structs.replace(_fitted(rows, columns), limits=(whole, max(cell, _LEAST_SURPRISE)))


def _fitted(rows: Floats, columns: Ints) -> Correlations:
    complete = ~np.isnan(rows).any(axis=1)
    # Blanks at the centre would hide a tight relation, so their rows are left out while enough remain.
    rows = rows[complete] if complete.mean() >= 1 / 3 else np.nan_to_num(rows)
    centre, deviation = rows.mean(axis=0), rows.std(axis=0)
    centred, scale = rows - centre, 1 / np.where(deviation > 1e-6, deviation, 1.0)
    kept = min(len(columns) - 1, len(rows) // 3, _MOST_COMPONENTS)
    variances, axes = _principal_axes(centred * scale, kept)
    standard = scale
    for _ in range(_RESCALINGS if kept < len(columns) / 2 else 0):
        # One variance suits the other directions once each column is in units of its own noise.
        noise = (centred - (centred * scale) @ axes @ axes.T / scale).var(axis=0)
        scale = 1 / np.sqrt(noise + np.median(noise * standard**2) / standard**2 * _POOLED + _LEAST_VARIANCE)
        variances, axes = _principal_axes(centred * scale, kept)
    rest = max(variances[kept:].sum() / (len(columns) - kept), _LEAST_VARIANCE * float(np.mean(scale**2)))
    loadings = np.ascontiguousarray(axes * np.sqrt(1 - rest / np.maximum(variances[:kept], rest)))
    return Correlations(columns, centre, scale / np.sqrt(rest), loadings)


def _principal_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """All variances, descending, and the first `count` directions, from the smaller Gram matrix."""
    tall = len(centred) >= centred.shape[1]
    squares, vectors = np.linalg.eigh(centred.T @ centred if tall else centred @ centred.T)
    squares, vectors = squares[::-1].clip(0), vectors[:, ::-1][:, :count]
    if not tall:
        vectors = centred.T @ vectors / np.sqrt(squares[:count].clip(1e-12))
    return squares / len(centred), vectors
