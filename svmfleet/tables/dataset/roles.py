"""What each column is for, from the options."""

from msgspec import Struct

from svmfleet.core.errors import InputError, Question
from svmfleet.tables.names import Names
from svmfleet.tables.options import TableOptions
from svmfleet.tables.table import Role, Table
from svmfleet.tables.wording import shown

Positions = tuple[int, ...]


class Roles(Struct, frozen=True):
    targets: Positions
    features: Positions  # in the table's order
    insisted: frozenset[int]  # named by the user as features, so never left out
    categorical: Positions
    known_ahead: Positions
    group: Positions
    weight: int | None
    fold: int | None
    time: int | None


def assign_roles(table: Table, options: TableOptions) -> Roles:
    names = table.lookup()

    def columns(role: Role) -> Positions:
        value, option = getattr(options, role), f"--{role.replace('_', '-')}"
        if role in table.given and value:
            raise InputError(f"{option} was given both as a column and as an array. Give one of them.")
        if isinstance(value, str):
            return (names.one(value, option),)
        return table.given.get(role) or names.select(value or (), option)

    lone_series = (0,) if options.forecasts and len(table.names) == 1 else ()
    targets = columns("target") or lone_series or _default_target(table, names)
    weight, group = columns("weight"), columns("group")
    fold, time = columns("fold_column"), columns("time_column")
    listed = names.select(options.features, "--features")
    ignored = names.select(options.ignore, "--ignore")
    categorical = names.select(options.categorical, "--categorical")
    known_ahead = names.select(options.known_ahead, "--known-ahead")
    uses = {"features": listed + known_ahead, "ignore": ignored, "weight": weight, "time-column": time}
    for option, used in uses.items():
        if both := set(used) & set(targets):
            raise InputError(f"{shown(table.names[min(both)])} is a target, so it cannot be in --{option}.")
    if fold and (time or group):
        raise InputError("--fold-column fixes the folds, so it cannot go with --group or --time-column.")
    if not options.forecasts and (known_ahead or options.season):
        raise InputError("--known-ahead and --season are for forecasts. Give --horizon too.")
    if options.forecasts and fold:
        raise InputError("A forecast's folds run forward in time, so --fold-column cannot go with it.")
    others = set(range(len(table.names))) - {*targets, *weight, *fold, *time, *group}
    features = {*(listed or others), *known_ahead} - set(ignored)
    return Roles(
        targets=targets,
        features=tuple(sorted(features)),
        insisted=frozenset(listed + known_ahead + categorical),
        categorical=categorical,
        known_ahead=known_ahead + time + group if options.forecasts else (),
        group=group,
        weight=weight[0] if weight else None,
        fold=fold[0] if fold else None,
        time=time[0] if time else None,
    )


def _default_target(table: Table, names: Names) -> Positions:
    if table.origin == "python":
        raise InputError(f"Give y, or name the columns to predict with target=. {names.numbered()}")
    if table.named:
        raise Question(
            f"Say which columns to predict with --target. {names.numbered()}", "target", table.names
        )
    return (len(table.names) - 1,)
