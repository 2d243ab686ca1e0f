"""What a result says, as types. result.json, the terminal and the report all read it."""

from typing import Any

from msgspec import Struct, structs

from svmfleet.core.candidate import Preprocessing
from svmfleet.master.finished import Seconds, Work

FORMAT = 1
Json = dict[str, Any]


class Choice(Struct, frozen=True):
    """The model chosen for some of the targets."""

    targets: tuple[str, ...]
    params: dict[str, Any]
    kernel: str
    preprocessing: Preprocessing
    dropped_features: tuple[str, ...]
    support_vectors: int
    varimax_loadings: dict[str, list[float]] | None


class BlendMember(Struct, frozen=True):
    """One of the models whose weighted sum is the prediction."""

    model: str
    kernel: str
    description: str  # in plain words
    params: dict[str, Any]
    weights: dict[str, float]  # for each target that it has a share in
    cells: int  # how many; 1 for one exact fit
    support_vectors: int


class Best(Struct, frozen=True):
    choices: tuple[Choice, ...]  # each target's heaviest member; several where those differ
    outputs: str
    search_score: float
    target_search_scores: dict[str, float]
    members: tuple[BlendMember, ...]  # the heaviest first

    @property
    def blended(self) -> bool:
        return any(weight < 1 for member in self.members for weight in member.weights.values())


class Errors(Struct, frozen=True):
    """One target's figures, by their names in `error_table.FIGURES`, beside those of simpler models."""

    figures: dict[str, float]
    baselines: dict[str, dict[str, float]]
    recall: dict[str, float] = {}  # of each class
    baseline_recall: dict[str, dict[str, float]] = {}
    with_wild: dict[str, float] = {}  # the figures when the rows with wild values are counted too


class Basis(Struct, frozen=True):
    """How the estimate was made, which new rows it speaks for, and its score in the job's metric."""

    method: str
    covers: str
    rows: int
    score: float
    target_scores: dict[str, float]


class Tested(Struct, frozen=True):
    """The final model on the user's test rows."""

    rows: int
    score: float
    target_scores: dict[str, float]
    errors: dict[str, Errors]


class ByStep(Struct, frozen=True):
    """One target's errors at each step of a forecast."""

    rmse: tuple[float, ...]
    mae: tuple[float, ...]
    baselines: dict[str, tuple[float, ...]]  # their RMSE
    loses_at: tuple[int, ...]  # the steps at which a baseline's RMSE is lower


class Steps(Struct, frozen=True):
    horizon: int
    seasons: tuple[int, ...]
    estimate: dict[str, ByStep] | None
    test: dict[str, ByStep] | None


class Summary(Struct, frozen=True, kw_only=True):
    """The fields of result.json, in its order. Fields are only added."""

    format: int = FORMAT
    rows: int
    features: tuple[str, ...]
    targets: tuple[str, ...]
    classes: tuple[Any, ...] | None
    model: str
    search: str
    metric: str
    validation: str
    evaluations: int
    best: Best
    last_value_score: float | None
    relevance: dict[str, float]
    target_relevance: dict[str, dict[str, float]]
    wild_rows: dict[
        str, tuple[int, ...]
    ]  # by their numbers in the user's file, for the targets that have any
    estimate: dict[str, Errors] | None
    estimate_basis: Basis | None
    test: Tested | None
    linear_wins: str | None  # says so, if it does; this is also the first of the notes
    understood: tuple[str, ...]  # how the table was read
    notes: tuple[str, ...]
    seconds: Seconds
    work: tuple[Work, ...]
    forecast: Steps | None


def as_json(value: object) -> Any:
    """Any part of a summary as the dicts and lists of result.json."""
    match value:
        case Best():
            own = structs.asdict(value)
            return _by_fact(own.pop("choices"), tuple(value.target_search_scores)) | as_json(own)
        case Errors():
            baselines = {
                name: figures | _unless_empty(recall=value.baseline_recall.get(name))
                for name, figures in value.baselines.items()
            }
            more = _unless_empty(recall=value.recall, with_wild=value.with_wild)
            return as_json(value.figures | more | {"baselines": baselines})
        case Struct():
            return as_json(structs.asdict(value))
        case dict():
            return {key: as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [as_json(item) for item in value]
    return value


def _unless_empty(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def _by_fact(choices: tuple[Choice, ...], targets: tuple[str, ...]) -> Json:
    """Where targets were tuned separately, each fact about the choice is keyed by target."""
    facts = {target: as_json(choice) for choice in choices for target in choice.targets}
    names = [name for name in Choice.__struct_fields__ if name != "targets"]
    if len(choices) == 1:
        return {name: facts[targets[0]][name] for name in names}
    return {name: {target: facts[target][name] for target in targets} for name in names}
