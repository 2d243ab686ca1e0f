"""Every option, once. The command line, job files, Python keywords and docs/options.md follow from here."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, inspect, structs

from svmfleet.core.errors import InputError
from svmfleet.core.model_kinds import ModelName
from svmfleet.tables.options import TableOptions, TaskName
from svmfleet.tables.wording import joined


def _about(description: str, **extra: str | Callable[[], str]) -> Meta:
    """`value` names the option's value in the help, and `flag` is a flag that differs from its name.

    `names` gives the text for {} in the description, from a table too slow to import for every command.
    """
    return Meta(description=description, extra=extra)


def _kernels() -> str:
    from svmfleet.core.kernels import KERNELS

    return joined(KERNELS, "or")


def _parameters() -> str:
    from svmfleet.core.kernels import parameter_table

    return joined(parameter_table())


def _searches() -> str:
    from svmfleet.core.search.registry import SEARCHES

    return joined(SEARCHES, "or")


def _criteria() -> str:
    from svmfleet.core.metrics import metric_names

    return f"{', '.join(metric_names(classes=False))}; for classes, {', '.join(metric_names(classes=True))}."


class JobOptions(TableOptions, frozen=True, kw_only=True):
    """What decides a result, and so is kept with it."""

    data: Annotated[str | None, _about("The table to learn from.")] = None
    test: Annotated[str | None, _about("Other rows, to score the final model on.", value="FILE")] = None
    test_sheet: Annotated[
        str | None, _about("The sheet of --test, which may be the same workbook. Default: as for the data.")
    ] = None
    task: Annotated[
        TaskName | None,
        _about("Default: classes for one target that is text or has two values, else regression."),
    ] = None
    model: Annotated[
        ModelName | None,
        _about("Default: chosen by the auto search, else eps-svr for values and svc for classes."),
    ] = None
    kernel: Annotated[
        str | None,
        _about("{}. Default: learned by the auto search, else rbf.", names=_kernels),
    ] = None
    outputs: Annotated[
        Literal["shared-params", "shared-bias", "separate"] | None,
        _about(
            "For several targets: one set of parameters and a bias each, one set and one bias, or a search "
            "each. Default: chosen by the auto search, else shared-params."
        ),
    ] = None
    search: Annotated[str, _about("auto, {}.", names=_searches)] = "auto"
    effort: Annotated[
        Literal["quick", "normal", "thorough"],
        _about("How far the auto search goes."),
    ] = "normal"
    blend: Annotated[
        bool | None,
        _about(
            "Let the auto search blend several models. "
            "Default: on, unless --model, --kernel or --param is given."
        ),
    ] = None
    cells: Annotated[
        Annotated[int, Meta(ge=0, le=20_000)] | None,
        _about(
            "Fit a large table in overlapping cells of this many rows, or with 0 in one piece. "
            "Default: chosen by the auto search, else 0."
        ),
    ] = None
    params: Annotated[
        dict[str, str | float | tuple[float, ...]],
        _about(
            "A parameter's values, as in C=0.25,1,4, or its range, as in C=0.01:1000[:STEPS][:log|:linear]. "
            "For {}.",
            names=_parameters,
            flag="--param",
        ),
    ] = msgspec.field(default_factory=dict)
    settings: Annotated[
        dict[str, bool | int | float | str],
        _about("A setting of the search, such as islands=8 or crossover=blend.", flag="--set"),
    ] = msgspec.field(default_factory=dict)
    metric: Annotated[
        str | None,
        _about(
            "{} Default: nmse; for classes accuracy, or balanced-accuracy with --class-weight.",
            names=_criteria,
        ),
    ] = None
    folds: Annotated[int, Meta(ge=2, le=100_000), _about("How many folds score a candidate.")] = 5
    gap: Annotated[
        int, Meta(ge=0, le=10**9), _about("Time steps left out between the training and the validation rows.")
    ] = 0
    scale_x: Annotated[
        str | None,
        _about(
            "How features are scaled: standard (the default), none, minmax for -1 to 1, or minmax:LOW:HIGH.",
            value="SCALING",
        ),
    ] = None
    scale_y: Annotated[
        Literal["standard", "none"] | None, _about("How targets are scaled. Default: standard.")
    ] = None
    pca: Annotated[
        Annotated[float, Meta(gt=0, le=1e6)] | None,
        _about("Keep this many principal components or, under 1, this share of the variance."),
    ] = None
    class_weight: Annotated[Literal["balanced"] | None, _about("Weigh classes inversely to their size.")] = (
        None
    )
    recency: Annotated[bool, _about("Search for weights that favour later rows. Needs --time-column.")] = (
        False
    )
    select_features: Annotated[bool, _about("Drop the features that the model is better without.")] = False
    budget: Annotated[
        Annotated[int, Meta(ge=1, le=10**9)] | None,
        _about(
            "The most candidates that the search may ask for. It sizes a grid whose steps are not given. "
            "--select-features and the unweighted check of --recency come on top."
        ),
    ] = None
    time_limit: Annotated[
        str | float | None,
        _about(
            "End the search after this long, such as 90s, 10m or 2h, with its best so far. The answer then "
            "depends on the machine's speed.",
            value="TIME",
        ),
    ] = None
    seed: Annotated[
        int, Meta(ge=0, le=2**32 - 1), _about("Fixes the folds and the search's random choices.")
    ] = 0
    estimate: Annotated[
        bool | None,
        _about(
            "Estimate the error from rows that took no part in the search. Intervals need this. "
            "Default: on, except with --effort quick."
        ),
    ] = None
    report: Annotated[bool, _about("Draw report.html in the result folder.")] = True


class Options(JobOptions, frozen=True, kw_only=True):
    """Where a job runs and where its result goes. None of this changes the answer."""

    threads: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | None, _about("Threads on this machine. Default: one a core.")
    ] = None
    memory: Annotated[
        str | int | None,
        _about("Memory for kernels on this machine, such as 4G. Default: half of it.", value="SIZE"),
    ] = None
    dask: Annotated[
        str | None, _about("Run on the dask.distributed cluster with this scheduler.", value="ADDRESS")
    ] = None
    out: Annotated[
        str | None,
        _about("The result folder. Default: a new one here, named after the data.", value="DIR"),
    ] = None
    overwrite: Annotated[bool, _about("Replace a result that is already in the folder.")] = False
    json: Annotated[bool, _about("Print result.json alone on standard output.")] = False


# What the help calls the values of table options, where their types do not tell.
_VALUES = {
    "weight": "COL",
    "fold_column": "COL",
    "time_column": "COL",
    "lags": "LAGS",
    "season": "STEPS",
    "separator": "CHAR",
    "blank": "WORD",
}


class Option(NamedTuple):
    """One field of `Options`, unwrapped."""

    name: str
    flag: str
    annotation: Any
    kind: inspect.Type  # of a union, the first member
    default: Any
    description: str
    names: Callable[[], str] | None
    value: str | None

    @property
    def help(self) -> str:
        return self.description.format(self.names()) if self.names else self.description


@cache
def describe() -> dict[str, Option]:
    described = {}
    for field in structs.fields(Options):
        info = inspect.type_info(field.type)
        assert isinstance(info, inspect.Metadata) and info.extra_json_schema is not None
        extra = info.extra or {}
        described[field.name] = Option(
            name=field.name,
            flag=extra.get("flag", "--" + field.name.replace("_", "-")),
            annotation=field.type,
            kind=info.type.types[0] if isinstance(info.type, inspect.UnionType) else info.type,
            default=None if field.default is msgspec.NODEFAULT else field.default,
            description=info.extra_json_schema["description"],
            names=extra.get("names"),
            value=extra.get("value", _VALUES.get(field.name)),
        )
    return described


def make_options(values: Mapping[str, object]) -> Options:
    """Check values from a command line, a job file or Python. None stands for the default."""
    options = describe()
    for name in values.keys() - options.keys():
        from difflib import get_close_matches

        close = get_close_matches(name.replace("-", "_"), options, n=1)
        raise InputError(f"There is no option {name!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
    return Options(
        **{name: _checked(options[name], value) for name, value in values.items() if value is not None}
    )


def _checked(option: Option, given: object) -> Any:
    value = _plain(given)
    # A column or a sheet may be given by its position, and one column needs no list around it.
    if isinstance(option.kind, inspect.VarTupleType):
        value = [_as_text(item) for item in (value if isinstance(value, list) else [value])]
    elif isinstance(option.kind, inspect.StrType):
        value = _as_text(value)
    try:
        return msgspec.convert(value, option.annotation)
    except msgspec.ValidationError as error:
        choices = option.kind.values if isinstance(option.kind, inspect.LiteralType) else ()
        reason = f"Choose from {', '.join(map(str, choices))}" if choices else str(error).replace("`", "")
        raise InputError(f"The option {option.name} cannot be {given!r:.80}. {reason}.") from None


def _plain(value: Any) -> Any:
    """Paths, ranges, and numpy's and pandas's containers as built-in values."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _as_text(value: object) -> object:
    return str(value) if type(value) is int else value
