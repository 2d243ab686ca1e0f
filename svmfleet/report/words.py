"""The names that a reader knows things by."""

from collections import Counter
from collections.abc import Iterator

from svmfleet.core.candidate import Candidate, Trial
from svmfleet.core.data import Floats
from svmfleet.core.jobs.job import Job
from svmfleet.core.kernels import KERNELS, parameter_table
from svmfleet.core.metrics import METRICS
from svmfleet.core.model_kinds import MODELS, ModelName
from svmfleet.core.search.registry import SEARCHES
from svmfleet.results.findings import Findings
from svmfleet.results.summary import BlendMember
from svmfleet.results.trials import parameters
from svmfleet.tables.wording import counted, joined, listed

NAMED = 4  # with more targets or models than this, a sentence or a row does not name each


def kernel_title(name: str) -> str:
    return KERNELS[name].title


def search_title(name: str) -> str:
    return SEARCHES[name].title if name in SEARCHES else "svmfleet's adaptive search"


def symbol(name: str) -> str:
    return parameter_table()[name].symbol or name


def scalar_parameters(candidate: Candidate, job: Job) -> dict[str, float]:
    return {name: value for name, value in parameters(candidate, job).items() if name != "widths"}


def tuned_trials(result: Findings) -> tuple[list[Trial], list[Trial]]:
    """The trials that moved over parameters, and the winners among them. Learned kernels have none."""
    outcome = result.outcome
    if any(trial.candidate.recipe for trial in outcome.best):
        return [], []
    trials = [trial for trial in outcome.trials if not trial.candidate.recipe]
    return trials, [] if result.facts.best.blended else list(outcome.best)


def about_search_scores(result: Findings) -> str:
    better = "higher" if METRICS[result.metric].higher_is_better else "lower"
    return f"These are search scores ({result.metric}, {better} is better), not the error to expect."


def targets_of(result: Findings, targets: tuple[int, ...]) -> str:
    schema = result.request.attachment.schema
    names = list(schema.by_target(targets))
    return f"{len(names)} targets" if len(names) == len(schema.targets) > 3 else listed(names)


def each_target_fits(result: Findings) -> bool:
    """Whether a table should have a column for each."""
    schema = result.request.attachment.schema
    return 1 < len(schema.targets) <= NAMED and schema.outputs == schema.targets


def model_noun(name: ModelName) -> str:
    return MODELS[name].title + " model" * (not MODELS[name].least_squares)


def models_of(result: Findings) -> str:
    """Such as "3 least-squares support-vector machines and 1 ε-support-vector regression model"."""
    kinds = Counter(trial.candidate.model(result.request.job.model) for trial in result.outcome.best)
    return joined(counted(count, model_noun(name)) for name, count in kinds.items())


def member_kinds(result: Findings) -> list[tuple[str, Floats]]:
    """Members of one description with their summed weight for each output, the heaviest first."""
    members, kinds = result.facts.best.members, dict[str, Floats]()
    mixed = len({member.model for member in members}) > 1
    for member, weights in zip(members, result.outcome.model.blend.weights, strict=True):
        kind = f"{member.model}, " * mixed + kernel_of(member)
        kinds[kind] = kinds.get(kind, 0) + weights
    return sorted(kinds.items(), key=lambda kind: -kind[1].sum())


def kernel_of(member: BlendMember) -> str:
    """Its description, without the model's name."""
    text = member.description.removeprefix(f"{member.model}, ")
    return text.replace(f"{member.kernel} kernel", f"{kernel_title(member.kernel)} kernel")


def terms(result: Findings) -> Iterator[str]:
    """What the words in the members' descriptions mean."""
    members = result.outcome.model.members
    learned = [
        (member, recipe) for member in members if (recipe := member.candidate.recipe) and recipe.curved
    ]
    if learned:
        trends = [member.candidate.trend > 0 for member, _ in learned]
        trend = f", {'' if all(trends) else 'in some members '}plus a linear trend" * any(trends)
        yield f"A smooth kernel is the inverse multiquadric of a learned distance between rows{trend}."
    if any(member.transform.ranks for member in members):
        yield "A rough one also counts the differences between the features' ranks, so it can follow steps."
    if any(recipe.whitened for _, recipe in learned):
        yield "Whitened components are principal components of equal variance."
    if any(member.candidate.preprocessing.unskew for member in members):
        yield "Long tails are those of strongly skewed features, compressed by an inverse hyperbolic sine."
