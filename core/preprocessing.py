"""Imputation, category codes, scaling and PCA, all fitted on training rows alone."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from svmfleet.core.candidate import Preprocessing
from svmfleet.core.data import Floats, Ints

_SKEWED = 1.0  # the skewness past which `unskew` compresses a column


class Transform(Struct, frozen=True, eq=False, dict=True):
    """Features to the kernel's inputs. Every vector has one entry a column that it makes.

    A column is a copy of feature `source`, or, where `category` is not -1, 1 if the feature has that code.
    A blank takes `fill`. Where `knee` is positive, the value becomes asinh((value - pivot) / knee).
    Then comes (value - centre) * scale + shift, and last the product with `components`, if there are any.
    """

    source: Ints
    category: Ints
    fill: Floats
    pivot: Floats
    knee: Floats
    centre: Floats
    scale: Floats
    shift: Floats
    components: Floats | None = None  # (columns, components)
    variances: Floats | None = None  # (components,)

    def __post_init__(self) -> None:
        vectors = self.category, self.fill, self.pivot, self.knee, self.centre, self.scale, self.shift
        if self.source.ndim != 1 or any(vector.shape != self.source.shape for vector in vectors):
            raise ValueError("a transform needs one entry a column in each of its vectors")
        if self.components is not None and self.components.shape[:-1] != self.source.shape:
            raise ValueError("a transform's components need one row a column")

    @property
    def outputs(self) -> int:
        return len(self.source) if self.components is None else int(self.components.shape[1])

    @cached_property
    def _special(self) -> tuple[Ints, Ints]:
        return np.flatnonzero(self.category >= 0), np.flatnonzero(self.knee > 0)

    def __call__(self, x: Floats) -> Floats:
        coded, bent = self._special
        columns = x.take(self.source, axis=1)
        if coded.size:
            columns[:, coded] = columns[:, coded] == self.category[coded]
        np.copyto(columns, self.fill, where=np.isnan(columns))
        if bent.size:
            columns[:, bent] = np.arcsinh((columns[:, bent] - self.pivot[bent]) / self.knee[bent])
        columns -= self.centre
        columns *= self.scale
        columns += self.shift
        return columns if self.components is None else columns @ self.components


def fit_transform(
    x: Floats, categorical: tuple[int, ...], dropped: tuple[int, ...], how: Preprocessing
) -> Transform:
    """Learn a transform from training rows. Each of its steps is fitted on the output of those before."""
    source, category = _layout(x, categorical, dropped)
    fill, pivot, knee, centre, shift = np.zeros((5, len(source)))
    scale = np.ones(len(source))

    def so_far() -> Transform:
        return Transform(source, category, fill, pivot, knee, centre, scale, shift)

    numeric = category < 0
    for column in np.flatnonzero(numeric & np.isnan(x[:, source]).any(axis=0)):
        values = x[:, source[column]]
        known = values[~np.isnan(values)]
        fill[column] = np.median(known) if known.size else 0.0
    if how.unskew:
        pivot[:], knee[:] = _bends(so_far()(x))
        knee[~numeric] = 0
    columns = so_far()(x)
    if how.scale_x == "standard":
        # Indicators stay 0 or 1: standardised, a rare category would lie far from every other row.
        mean, deviation = mean_and_deviation(columns)
        centre[:], scale[numeric] = mean, _reciprocal(deviation)[numeric]
    elif how.scale_x == "minmax":
        centre[:] = columns.min(axis=0)
        scale[:] = (how.high - how.low) * _reciprocal(np.ptp(columns, axis=0))
        shift[:] = np.where(scale > 0, how.low, 0.0)
    if not how.pca:
        return so_far()
    shift -= so_far()(x).mean(axis=0)
    components, variances = _principal(so_far()(x), how.pca)
    return Transform(source, category, fill, pivot, knee, centre, scale, shift, components, variances)


def mean_and_deviation(columns: Floats) -> tuple[Floats, Floats]:
    """Of each column's known values. The deviation is exactly 0 where they are all the same."""
    known = ~np.isnan(columns)
    count = np.maximum(known.sum(axis=0), 1)
    # Measuring from one of the values keeps a constant column's rounding errors out.
    origin = np.nan_to_num(np.fmax.reduce(columns, axis=0))
    offsets = np.where(known, columns - origin, 0.0)
    mean = offsets.sum(axis=0) / count
    return origin + mean, np.sqrt((((offsets - mean) * known) ** 2).sum(axis=0) / count)


def varimax_loadings(transform: Transform) -> Floats | None:
    """The PCA's loadings (columns, components), rotated so that each loads on few columns (Kaiser, 1958)."""
    if transform.components is None or transform.variances is None:
        return None
    loadings = rotated = transform.components * np.sqrt(transform.variances)
    for _ in range(500):
        left, _, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0)))
        previous, rotated = rotated, loadings @ left @ right
        if np.allclose(previous, rotated, rtol=1e-9, atol=1e-10):
            break
    return _largest_positive(rotated[:, np.argsort(-(rotated**2).sum(axis=0))])


def _layout(x: Floats, categorical: tuple[int, ...], dropped: tuple[int, ...]) -> tuple[Ints, Ints]:
    pairs: list[tuple[int, int]] = []
    for feature in sorted(set(range(x.shape[1])) - set(dropped)):
        codes = np.unique(x[:, feature]) if feature in categorical else [-1]
        pairs += [(feature, int(code)) for code in codes if code == code]
    source, category = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
    return source, category


def _reciprocal(spread: Floats) -> Floats:
    """A column that is constant in training gets scale 0: the model knows nothing of its other values."""
    result: Floats = np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 0)
    return result


def _bends(columns: Floats) -> tuple[Floats, Floats]:
    """For skewed columns, an asinh that starts at the short tail's end and bends half way to the median."""
    mean, deviation = mean_and_deviation(columns)
    skewness = (((columns - mean) * _reciprocal(deviation)) ** 3).mean(axis=0)
    pivot = np.where(skewness > 0, columns.min(axis=0), columns.max(axis=0))
    knee = np.abs(np.median(columns, axis=0) - pivot)
    knee = np.where(knee > 0, knee, np.abs(mean - pivot)) / 2
    return pivot, np.where(np.abs(skewness) > _SKEWED, knee, 0.0)


def _principal(centred: Floats, wanted: float) -> tuple[Floats, Floats]:
    variances, vectors = np.linalg.eigh(centred.T @ centred / len(centred))
    variances, vectors = np.maximum(variances[::-1], 0), vectors[:, ::-1]
    count = (
        int(wanted) if wanted >= 1 else int(np.searchsorted(variances.cumsum(), wanted * variances.sum())) + 1
    )
    return _largest_positive(vectors[:, :count]), variances[:count]


def _largest_positive(vectors: Floats) -> Floats:
    """Fix each column's arbitrary sign."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(largest < 0, -vectors, vectors)
