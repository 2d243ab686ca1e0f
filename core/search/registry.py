"""The searches by name, their settings, and the routines that a worker may be asked to drive."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, inspect, structs

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError
from svmfleet.core.search import bfs, grid, pso, random, uniform
from svmfleet.core.search.budget import DEFAULT_BUDGET
from svmfleet.core.search.ga import islands
from svmfleet.core.search.ga import settings as ga_settings
from svmfleet.core.search.scoring import Routine
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Setting, Study

S = TypeVar("S", bound=Struct)

MAX_BUDGET = 1_000_000  # every trial is kept, at about a kilobyte each


@dataclass(frozen=True)
class Search(Generic[S]):
    title: str  # in the report
    settings: type[S]  # what --set may change: defaults, limits and descriptions
    run: Callable[[Dataset, Study, S], Strategy[list[Trial]]]  # distinct trials, in a canonical order
    budget: Callable[[Space, S], int] = lambda space, settings: DEFAULT_BUDGET  # for a user who gives none
    # From the settings, the names that the user gave, the space and the budget: fills in the defaults that
    # depend on those, and raises InputError for what makes no sense.
    settle: Callable[[S, set[str], Space, int], S] = lambda settings, given, space, budget: settings


SEARCHES: dict[str, Search[Any]] = {
    "grid": Search("grid search", grid.Settings, grid.run, grid.budget, grid.settle),
    "bfs": Search("a grid search refined level by level", bfs.Settings, bfs.run, bfs.budget, bfs.settle),
    "ga": Search(
        "a genetic algorithm", ga_settings.Settings, islands.run, ga_settings.budget, ga_settings.settle
    ),
    "pso": Search("particle swarm optimisation", pso.Settings, pso.run, pso.budget, pso.settle),
    "uniform": Search("a uniform design", uniform.Settings, uniform.run, uniform.budget, uniform.settle),
    "random": Search("random search", random.Settings, random.run),
}

ROUTINES: dict[str, Routine] = {"region": bfs.search_region, "epoch": islands.evolve_epoch}


def parse_settings(search: str, raw: Mapping[str, Setting], space: Space, budget: int | None = None) -> Any:
    """The settings of the named search, checked against the space and against the user's budget, if any."""
    entry = SEARCHES[search]
    given = dict(_parse(search, name, value) for name, value in raw.items())
    settings = entry.settings(**given)
    if budget is not None and budget > MAX_BUDGET:
        raise InputError(f"A budget of {budget:,} is over the limit of {MAX_BUDGET:,} candidates.")
    budget = budget or entry.budget(space, settings)
    if budget > MAX_BUDGET:
        raise InputError(
            f"With these parameters and settings, {search} would ask for more than the limit of"
            f" {MAX_BUDGET:,} candidates. Give fewer values or steps, or another --search with a --budget."
        )
    return entry.settle(settings, set(given), space, budget)


def setting_key(name: str) -> str:
    """A setting's name as its field spells it."""
    return name.replace("-", "_").lower()


def _parse(search: str, name: str, value: Setting) -> tuple[str, object]:
    types = {field.name: field.type for field in structs.fields(SEARCHES[search].settings)}
    key = setting_key(name)
    if key not in types:
        known = f"Its settings are {', '.join(types)}." if types else "It takes none."
        raise InputError(f"The {search} search has no setting {name!r}. {known}")
    try:
        return key, msgspec.convert(value, types[key], strict=False)
    except msgspec.ValidationError:
        raise InputError(f"The setting {key} must be {_allowed(types[key])}, not {value!r}.") from None


def _allowed(annotation: object) -> str:
    info = inspect.type_info(annotation)
    match info.type if isinstance(info, inspect.Metadata) else info:
        case inspect.LiteralType(values=values):
            return "one of " + ", ".join(map(str, values))
        case inspect.IntType(ge=low, le=high):
            return f"a whole number from {low:,} to {high:,}"
        case inspect.FloatType(ge=low, le=high):
            return f"a number from {low:g} to {high:g}"
        case other:
            raise TypeError(f"a setting needs choices or limits, not {other}")
