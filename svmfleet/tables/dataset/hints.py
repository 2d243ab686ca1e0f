"""Signs that a table would give a flattering or misleading result."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from svmfleet.core.data import Dataset, Floats
from svmfleet.tables.dataset.repeats import cell_keys, row_keys
from svmfleet.tables.parse.columns import loosely
from svmfleet.tables.schema import Label, Schema
from svmfleet.tables.wording import listed, shown

_SAMPLE = 2_000  # rows that settle a correlation
_TWIN = 0.97  # the correlation from which a feature nearly equals a target
_FOLLOWS = 0.7  # the correlation between neighbouring rows from which a target follows their order
_STRAY = 30  # how many of the other rows' standard deviations a stray value lies beyond them
_RETESTS = 0.3  # the share of rows that repeat another in all features but one
_DESIGN_LEVELS = 5  # or the root of the rows, if that is more
_RETEST_FEATURES = 4  # with fewer, such rows are what any grid of settings has


def find_hints(data: Dataset, schema: Schema) -> tuple[str, ...]:
    hints = [*_spellings(schema), *_constant_targets(data, schema)]
    if not data.classes:
        hints += _stray_targets(data, schema)
    if len(data.x) >= 10 and not schema.forecast:
        hints += _twins(data, schema)
        if data.group is None and data.fold is None and data.time is None and not _is_designed(data.x):
            hints += [*_replicates(data, schema), *_row_order(data, schema)]
    return tuple(hints)


def _spellings(schema: Schema) -> Iterator[str]:
    """Case may be a slip or may matter, as in the genotypes Aa and AA."""
    columns = [(column.name, column.categories or ()) for column in schema.inputs]
    for name, labels in [*columns, (schema.targets[0], schema.classes)]:
        alike: dict[str, list[Label]] = defaultdict(list)
        for label in labels:
            alike[loosely(label)].append(label)
        if pairs := [" and ".join(map(shown, group)) for group in alike.values() if len(group) > 1]:
            yield f"In {name}, {listed(pairs, 3)} count as different. If they are the same, spell them alike."


def _constant_targets(data: Dataset, schema: Schema) -> Iterator[str]:
    constant = np.flatnonzero(np.fmin.reduce(data.y) == np.fmax.reduce(data.y))
    if names := [schema.targets[target] for target in constant]:
        yield f"There is nothing to learn about {listed(names, 3)}: every row has the same value."


def _stray_targets(data: Dataset, schema: Schema) -> Iterator[str]:
    """One code such as -999 sets the target's scale and swamps every score."""
    strays = []
    for name, column in zip(schema.targets, data.y.T, strict=True):
        values = column[~np.isnan(column)]
        for end in values.min(initial=np.inf), values.max(initial=-np.inf):
            rest = values[values != end]
            if len(rest) >= max(15, 0.8 * len(values)) and 0 < _STRAY * rest.std() < np.abs(rest - end).min():
                strays.append(f"{end:g} in {name}")
    if strays:
        yield (
            f"Far from all other values: {listed(strays, 3)}. If that is a slip, or a code for a missing "
            "value, make it blank."
        )


def _twins(data: Dataset, schema: Schema) -> Iterator[str]:
    stride = len(data.x) // _SAMPLE + 1
    x, y = data.x[::stride], data.y[::stride]
    likeness = np.abs(_unit(x).T @ _unit(y))
    likeness[list(data.categorical)] = 0
    if data.classes:
        for column in data.categorical:  # the same partition of the rows under other labels
            pairs = np.unique(x[:, column] * data.classes + y[:, 0])
            likeness[column] = len(pairs) == len(np.unique(x[:, column])) == data.classes
    for target, name in enumerate(schema.targets):
        twins = [schema.features[column] for column in np.flatnonzero(likeness[:, target] >= _TWIN)]
        if twins and (len(twins) <= 3 or likeness[:, target].max() > 0.9999):
            yield (
                f"The feature {listed(twins)} nearly equals the target {name} (correlation "
                f"{likeness[:, target].max():.3f}). If it is not known beforehand, --ignore it."
            )


def _is_designed(x: Floats) -> bool:
    """Whether each feature has a few set levels. Such rows differ in one at a time, and come in an order."""
    most = max(_DESIGN_LEVELS, len(x) ** 0.5)
    return all(len(np.unique(column)) <= most for column in x.T)


def _replicates(data: Dataset, schema: Schema) -> Iterator[str]:
    rows = len(data.x)
    if (column := _retested(data.x[:_SAMPLE])) is not None:
        yield (
            f"Many rows differ from another in {schema.features[column]} alone. If they are tests of one "
            "specimen, the error on new specimens will be larger. To estimate it, name the other features in "
            "--group, and all of them in --features."
        )
    for column, labels in schema.categories.items():
        if len(labels) >= 10 and 1.5 <= rows / len(labels) <= 6:
            name = schema.features[column]
            yield f"Each value of {name} has a few rows. If they are replicates, give it to --group."


def _retested(x: Floats) -> int | None:
    """The feature, such as a specimen's age, without which most rows would repeat another."""
    if x.shape[1] < _RETEST_FEATURES:
        return None
    cells = cell_keys(x[np.unique(row_keys(x), return_index=True)[1]])
    rows = len(cells)
    others = np.sort(cells.sum(axis=1) - cells.T)
    repeats = np.count_nonzero(others[:, 1:] == others[:, :-1], axis=1)
    return int(repeats.argmax()) if _RETESTS * rows <= repeats.max() <= rows - 10 else None


def _row_order(data: Dataset, schema: Schema) -> Iterator[str]:
    if data.classes or len(data.y) < 20:  # tables are often sorted by class, to no harm
        return
    y = _unit(data.y)
    follows = [schema.targets[target] for target in np.flatnonzero((y[1:] * y[:-1]).sum(axis=0) >= _FOLLOWS)]
    if follows:
        subject = "The target {} follows" if len(follows) == 1 else "The targets {} follow"
        yield (
            f"{subject.format(listed(follows, 3))} the order of the rows. If they are a time series or "
            "batches, give --time-column or --group, or the error will look too small."
        )


def _unit(matrix: Floats) -> Floats:
    """Columns centred and of length one, with blanks at the centre, so that products are correlations."""
    known = ~np.isnan(matrix)
    filled = np.where(known, matrix, 0.0)
    centred = (filled - filled.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    centred -= centred.mean(axis=0)  # what rounding left of a constant column
    length = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    unit: Floats = centred / np.where(length > 0, length, 1.0)
    return unit
