"""The names that a reader knows things by. A kernel or search not listed here goes by its own."""

from svmfleet.core.candidate import Candidate
from svmfleet.core.jobs.job import Job
from svmfleet.core.metrics import METRICS
from svmfleet.core.model_kinds import MODELS
from svmfleet.results.findings import Findings
from svmfleet.results.trials import parameters
from svmfleet.tables.wording import listed

MODEL_NAMES = {name: kind.title for name, kind in MODELS.items()}
KERNEL_NAMES = {"rbf": "RBF", "matern": "Matérn 3/2", "poly": "polynomial", "imq": "inverse multiquadric"}
SYMBOLS = {
    "gamma": "γ",
    "epsilon": "ε",
    "nu": "ν",
    "oldest_weight": "oldest weight",
    "weight_power": "weight power",
    "tube_power": "tube power",
}
SEARCH_NAMES = {
    "auto": "svmfleet's adaptive search",
    "grid": "grid search",
    "bfs": "a grid search refined level by level",
    "ga": "a genetic algorithm",
    "pso": "particle swarm optimisation",
    "uniform": "a uniform design",
    "random": "random search",
}


def scalar_parameters(candidate: Candidate, job: Job) -> dict[str, float]:
    return {name: value for name, value in parameters(candidate, job).items() if name != "widths"}


def about_search_scores(result: Findings) -> str:
    better = "higher" if METRICS[result.metric].higher_is_better else "lower"
    return f"These are search scores ({result.metric}, {better} is better), not the error to expect."


def targets_of(result: Findings, targets: tuple[int, ...]) -> str:
    schema = result.request.attachment.schema
    names = list(schema.by_target(targets))
    return f"{len(names)} targets" if len(names) == len(schema.targets) > 3 else listed(names)
