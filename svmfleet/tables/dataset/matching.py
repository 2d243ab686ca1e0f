"""Which columns of a new table are the ones that a model was trained on."""

from svmfleet.core.errors import InputError
from svmfleet.tables.names import Names
from svmfleet.tables.read.libsvm import LABEL, feature_name
from svmfleet.tables.schema import Schema
from svmfleet.tables.table import Table
from svmfleet.tables.wording import counted, listed, shown


def match_columns(table: Table, schema: Schema, scored: bool) -> tuple[dict[str, int], list[str]]:
    """The table's column for each of the schema's names, and notes. `scored` rows must have their targets.

    Only a LIBSVM file may lack a feature, which is then zero.
    """
    needed = [c.stamp if c.stamp and c.name not in table.names else c.name for c in schema.inputs]
    if schema.forecast:
        needed += [*schema.forecast.timed, *schema.forecast.series]
    if scored or schema.forecast:
        needed += schema.targets
    if table.origin == "libsvm":
        return _sparse(table, schema)
    width = len(table.names) - sum(map(len, table.given.values()))
    given = table.given.get("target", ())
    if given and len(given) != len(schema.targets):
        raise InputError(f"The model has {counted(len(schema.targets), 'target')}, but y has {len(given)}.")
    found = dict(zip(schema.targets, given, strict=False))
    if schema.forecast:
        found |= zip(schema.forecast.timed, table.given.get("time_column", ()), strict=False)
        found |= zip(schema.forecast.series, table.given.get("group", ()), strict=False)
    needed = [name for name in dict.fromkeys(needed) if name not in found]
    if table.named and (schema.named or set(needed) <= set(table.names)):
        return _by_name(table, schema, needed) | found, []
    notes = ["The model's table had no header, so columns were matched by position."] if table.named else []
    return _by_position(table, width, schema, needed) | found, notes


def _by_name(table: Table, schema: Schema, needed: list[str]) -> dict[str, int]:
    names, trained = table.lookup(), set(schema.columns)
    found = {}
    for name in needed:
        column = names.find(name)
        # With both T and t in training, one cannot stand in for the other.
        if column is not None and (table.names[column] == name or table.names[column] not in trained):
            found[name] = column
    if missing := [name for name in needed if name not in found]:
        spare = Names([name for name in table.names if name not in trained])
        advice = names.caveat + (spare.suggestion(missing[0]) or names.numbered())
        raise InputError(f"The table lacks the column {listed([shown(name) for name in missing])}. {advice}")
    return found


def _by_position(table: Table, width: int, schema: Schema, needed: list[str]) -> dict[str, int]:
    """An empty column is a blank one if the count allows it, and otherwise a margin."""
    wanted, targets = set(needed), set(schema.targets)
    layouts = [
        list(schema.columns),
        [name for name in schema.columns if name not in targets],
        [name for name in schema.columns if name in wanted],
    ]
    layouts = [layout for layout in layouts if wanted <= set(layout)]
    filled = [i for i in range(width) if table.origin == "python" or not table.columns[i].is_empty()]
    for columns in (range(width), range(max(filled, default=0) + 1), filled):
        for layout in layouts:
            if len(layout) == len(columns):
                return {name: column for column, name in zip(columns, layout, strict=True) if name in wanted}
    counts = " or ".join(map(str, sorted({len(layout) for layout in layouts}))) or "named columns"
    raise InputError(
        f"The table has {counted(width, 'column')}, matched by position, but the model needs {counts}: "
        f"{listed(needed)}."
    )


def _sparse(table: Table, schema: Schema) -> tuple[dict[str, int], list[str]]:
    """An index is a feature's name if the model came from such a file, and otherwise its position."""
    if len(schema.targets) > 1 or schema.forecast:
        raise InputError("A LIBSVM file has one label and no times, so it does not fit this model.")
    others = [name for name in schema.columns if name not in schema.targets]
    own = schema.columns[-1] == LABEL and not schema.named
    trained = {name if own else feature_name(index): name for index, name in enumerate(others, 1)}
    found = {trained[name]: column for column, name in enumerate(table.names) if name in trained}
    extra = [name for name in table.names[:-1] if name not in trained]
    notes = [f"Ignored, since the training table had none of them: {listed(extra)}."] if extra else []
    return found | {schema.targets[0]: len(table.names) - 1}, notes
