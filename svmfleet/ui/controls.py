"""The options that the page may set, and a control for each, made from the option's own definition."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import inspect

from svmfleet.core.errors import InputError
from svmfleet.core.kernels import KERNELS
from svmfleet.core.metrics import metric_names
from svmfleet.core.search.registry import SEARCHES
from svmfleet.options.definitions import Options, describe, make_options
from svmfleet.tables.options import ReadOptions, TableOptions

READING = ReadOptions.__struct_fields__
MAIN = ("task", "effort", "horizon")
_MODEL = ("model", "kernel", "blend", "search", "metric", "class_weight", "select_features")
MORE = (*_MODEL, "estimate", "folds", "lags", "season", "time_limit", "seed")
_ALLOWED = {*TableOptions.__struct_fields__, *MAIN, *MORE}  # none of these is a path or an address

_KINDS: dict[type, str] = {
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.VarTupleType: "list",
}
# Options that name an entry of a table.
_NAMED: dict[str, Iterable[str]] = {
    "kernel": KERNELS,
    "metric": (*metric_names(classes=False), *metric_names(classes=True)),
    "search": ("auto", *SEARCHES),
}

# Where an option's own words do not read well on a page.
_REWORDED: dict[str, dict[str, Any]] = {
    "blank": {
        "label": "Blanks",
        "help": "What means a blank, such as -999; n.d. Two apostrophes, '', for empty cells alone.",
    },
    "decimal": {"label": "Decimal mark"},
    "effort": {"help": "Quick makes no estimate of the error, and so gives no intervals."},
    "estimate": {"label": "Estimate the error"},
    "horizon": {
        "label": "Steps to forecast",
        "default": None,
        "help": "For a series in time. Else leave it empty.",
    },
    "kernel": {"help": "The family of curves."},
    "metric": {"label": "Criterion", "help": "What the search makes best. Some are for classes alone."},
    "task": {"help": "Regression is for amounts, and classes for kinds."},
    "search": {"help": "How candidates are chosen."},
}


class Control(NamedTuple):
    name: str
    label: str
    help: str
    kind: str  # "choice", "number", "text" or "list"
    choices: Mapping[str, object]  # each as it is shown, and its value
    default: object


def controls(names: tuple[str, ...]) -> list[Control]:
    made = []
    for option in (describe()[name] for name in names):
        choices: dict[str, object] = {name: name for name in _NAMED.get(option.name, ())}
        match option.kind:
            case inspect.LiteralType(values=values):
                choices = {str(value): value for value in values}
            case inspect.BoolType():
                choices = {"yes": True, "no": False}
        kind = "choice" if choices else _KINDS.get(type(option.kind), "text")
        label = option.name.replace("_", " ").capitalize()
        default = None if option.default == () else option.default
        own = Control(option.name, label, option.help, kind, choices, default)
        made.append(own._replace(**_REWORDED.get(option.name, {})))
    return made


def page_options(values: Mapping[str, object]) -> Options:
    if refused := values.keys() - _ALLOWED:
        raise InputError(f"The page cannot set the option {min(refused)!r}.")
    return make_options(values)
