"""Imputation, category codes, scaling and PCA, all fitted on training rows alone."""

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Preprocessing
from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.transform import IS_BLANK, NUMBER, Ranks, Relations, Transform, Warp

SKEWED = 1.0  # the skewness past which `unskew` compresses a column
_ROUNDING = 64 * np.finfo(np.float64).eps  # a column that varies by less than this share is constant
_KNOTS = 64
_FACTORS = 20  # the most by which columns are taken to go together
_ROWS_A_FACTOR = 5
_RELATED_ROWS = 2000  # enough to tell how they do
_REFILLS = 3


def fit_transform(
    x: Floats, categorical: tuple[int, ...], dropped: tuple[int, ...], how: Preprocessing
) -> Transform:
    """Learn a transform from training rows. Each of its steps is fitted on the output of those before."""
    source, category = _layout(x, categorical, dropped, how.fill == "related")
    fill, pivot, knee, centre, shift = np.zeros((5, len(source)))
    scale = np.ones(len(source))
    relations = None

    def so_far() -> Transform:
        return Transform(source, category, fill, pivot, knee, centre, scale, shift, relations=relations)

    numeric = category == NUMBER
    blanks = np.flatnonzero(numeric & _has_blanks(x)[source])
    for column in blanks:
        values = x[:, source[column]]
        known = values[~np.isnan(values)]
        fill[column] = np.median(known) if known.size else 0.0
    if how.unskew:
        pivot[:], knee[:] = _bends(so_far()(x))
        knee[~numeric] = 0
    columns = so_far()(x)
    mean, deviation = mean_and_deviation(columns)
    if how.fill == "related" and how.scale_x == "standard":
        centre[:], some = mean, x[:: -(-len(x) // _RELATED_ROWS)]
        for _ in range(_REFILLS if blanks.size else 1):
            relations = _relations(so_far()(some), deviation * numeric)
    if how.scale_x == "standard":
        # Indicators stay 0 or 1: standardised, a rare category would lie far from every other row.
        centre[:], scale[numeric] = mean, _reciprocal(deviation)[numeric]
    elif how.scale_x == "minmax":
        centre[:] = columns.min(axis=0)
        scale[:] = (how.high - how.low) * _reciprocal(np.ptp(columns, axis=0) * (deviation > 0))
        shift[:] = np.where(scale > 0, how.low, 0.0)
    if not how.pca:
        return so_far()
    shift -= so_far()(x).mean(axis=0)
    components, variances = _principal(so_far()(x), how.pca)
    return structs.replace(so_far(), components=components, variances=variances)


def fit_ranks(columns: Floats, ranked: Ints) -> Ranks:
    """Lines that take each of those columns to its standardised rank. Ties share their middle rank."""
    ordered = np.sort(columns[:, ranked].T, axis=1)
    knots = ordered[:, np.linspace(0, len(columns) - 1, _KNOTS).round().astype(np.int64)]
    levels = np.empty_like(knots)
    for own, values, at in zip(levels, ordered, knots, strict=True):
        own[:] = values.searchsorted(at, "left") + values.searchsorted(at, "right")
    mean, deviation = mean_and_deviation(levels.T)
    return Ranks(ranked, knots, ((levels.T - mean) * _reciprocal(deviation)).T.copy())


def fit_warp(y: Floats, power: float) -> Warp | None:
    """A target that is not positive throughout is shifted until it is."""
    if power == 1:
        return None
    low, high = np.fmin.reduce(y), np.fmax.reduce(y)
    mean, _ = mean_and_deviation(y)
    shift = np.nan_to_num(np.where(low > 0, 0, np.where(mean > low, (mean - low) / 10, 1) - low), nan=1)
    # In ranges above the largest value. The more values there are, the less a new one will pass them all.
    room = float(np.clip(400 / len(y), 0.5, 2))
    return Warp(power, shift, Warp(power, shift, high)(np.nan_to_num(high + room * (high - low))))


def mean_and_deviation(columns: Floats) -> tuple[Floats, Floats]:
    """Of each column's known values. The deviation is exactly 0 where they differ by rounding alone."""
    known = ~np.isnan(columns)
    count = np.maximum(known.sum(axis=0), 1)
    # Measuring from one of the values keeps a constant column's rounding errors out.
    origin = np.nan_to_num(np.fmax.reduce(columns, axis=0))
    offsets = np.where(known, columns - origin, 0.0)
    mean = offsets.sum(axis=0) / count
    deviation = np.sqrt((((offsets - mean) * known) ** 2).sum(axis=0) / count)
    return origin + mean, np.where(deviation > _ROUNDING * np.abs(origin), deviation, 0.0)


def skewness(columns: Floats) -> Floats:
    """Of each column, with blanks counted at its mean."""
    mean, deviation = mean_and_deviation(columns)
    standard = np.nan_to_num((columns - mean) * _reciprocal(deviation))
    skew: Floats = (standard * standard * standard).mean(axis=0)
    return skew


def leading_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """At most `count` principal axes (columns, axes) along which the rows vary, and their variances."""
    wide = centred.shape[1] > len(centred)
    variances, axes = np.linalg.eigh((centred @ centred.T if wide else centred.T @ centred) / len(centred))
    kept = np.flatnonzero(variances > 1e-12 * variances.max(initial=0))[::-1][:count]
    variances, axes = variances[kept], axes[:, kept]
    return centred.T @ axes / np.sqrt(variances * len(centred)) if wide else axes, variances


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


def _layout(
    x: Floats, categorical: tuple[int, ...], dropped: tuple[int, ...], flag_blanks: bool
) -> tuple[Ints, Ints]:
    pairs: list[tuple[int, int]] = []
    flagged = flag_blanks & _has_blanks(x)
    for feature in sorted(set(range(x.shape[1])) - set(dropped)):
        codes = (
            np.unique(x[:, feature]) if feature in categorical else [NUMBER, IS_BLANK][: 1 + flagged[feature]]
        )
        pairs += [(feature, int(code)) for code in codes if code == code]
    source, category = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
    return source, category


def _has_blanks(x: Floats) -> Mask:
    return np.asarray(np.isnan(x).any(axis=0))


def _relations(offsets: Floats, deviation: Floats) -> Relations | None:
    """Probabilistic PCA (Tipping and Bishop, 1999) of the columns whose deviation is not 0."""
    standard, varying = offsets * _reciprocal(deviation), int(np.count_nonzero(deviation))
    factors = min(_FACTORS, varying - 1, len(offsets) // _ROWS_A_FACTOR)
    if factors < 1:
        return None
    axes, variances = leading_axes(standard, factors)
    unexplained = (standard**2).sum() / len(standard) - variances.sum()
    noise = max(unexplained / (varying - len(variances)), 1e-9)
    loadings = axes * np.sqrt(np.maximum(variances / noise - 1, 0)) * (deviation > 0)[:, None]
    return Relations(loadings, np.where(deviation > 0, deviation * noise**0.5, 1.0))


def _reciprocal(spread: Floats) -> Floats:
    """A column that is constant in training gets scale 0: the model knows nothing of its other values."""
    result: Floats = np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 0)
    return result


def _bends(columns: Floats) -> tuple[Floats, Floats]:
    """For skewed columns, an asinh that starts at the short tail's end and bends half way to the median."""
    mean, skew = mean_and_deviation(columns)[0], skewness(columns)
    pivot = np.where(skew > 0, columns.min(axis=0), columns.max(axis=0))
    knee = np.abs(np.median(columns, axis=0) - pivot)
    knee = np.where(knee > 0, knee, np.abs(mean - pivot)) / 2
    return pivot, np.where(np.abs(skew) > SKEWED, knee, 0.0)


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
