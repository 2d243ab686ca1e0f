"""The options as command-line flags."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click
from msgspec import inspect

from svmfleet.options.definitions import JobOptions, Option, Options, describe
from svmfleet.tables.options import ReadOptions

F = TypeVar("F", bound=Callable[..., Any])

_VALUE_NAMES = {inspect.VarTupleType: "COLS", inspect.IntType: "N", inspect.FloatType: "X"}


def option_flags(without: Collection[str] = ()) -> Callable[[F], F]:
    """Gives a command DATA, --job and the options' flags. Pass their values to `read_options`."""

    def decorate(command: F) -> F:
        # How to read a file is the least often needed, so it comes last in the help.
        names = sorted(describe(), key=lambda name: name in ReadOptions.__struct_fields__)
        command = flags(*(name for name in names if name not in (*without, "data")))(command)
        job = "The options from a TOML file. Flags override it. Every result folder holds one."
        command = click.option("--job", metavar="FILE", help=job)(command)
        return click.argument("data", required=False)(command)

    return decorate


def flags(*names: str) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for name in reversed(names):
            command = flag(name)(command)
        return command

    return decorate


def flag(name: str, parameter: str | None = None) -> Callable[[F], F]:
    """The flag of one option. Its value is None, or empty, unless the user gives it."""
    option = describe()[name]
    kind = option.kind
    details: dict[str, Any] = {"metavar": option.value or _VALUE_NAMES.get(type(kind), "NAME")}
    spelling = option.flag
    match kind:
        case inspect.BoolType():
            details = {"is_flag": True, "default": None}
            if name in JobOptions.__struct_fields__:
                spelling += f"/--no-{option.flag[2:]}"
        case inspect.LiteralType(values=values):
            details = {"type": click.Choice(values)}
        case inspect.DictType():
            details = {"multiple": True, "callback": _pairs, "metavar": "NAME=VALUE"}
        case inspect.VarTupleType():
            details["multiple"] = True
        case inspect.IntType() | inspect.FloatType():
            details["type"] = int if isinstance(kind, inspect.IntType) else float
    return click.option(spelling, parameter or name, cls=_Flag, option=option, **details)


class _Flag(click.Option):
    """Its help is worded when it is shown, since that may import the numerics."""

    def __init__(self, *arguments: Any, option: Option, **details: Any) -> None:
        super().__init__(*arguments, **details)
        self._option = option

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        self.help = help_text(self._option)
        return super().get_help_record(ctx)


def help_text(option: Option) -> str:
    shown = option.default not in (None, ()) and option.default is not False
    return option.help + (f" Default: {'on' if option.default is True else option.default}." if shown else "")


def read_options(values: dict[str, Any]) -> Options:
    """From the values of the parameters that `option_flags` added."""
    from svmfleet.options.jobfile import with_job_file

    given = {name: value for name, value in values.items() if value != () and name != "job"}
    return with_job_file(values["job"], given)


def _pairs(context: click.Context, parameter: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise click.BadParameter(f"{item!r} is not NAME=VALUE.")
        if name in pairs:
            raise click.BadParameter(f"{name} is given twice.")
        pairs[name] = value
    return pairs
