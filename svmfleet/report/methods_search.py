"""The methods paragraph on the search: what was tried, and how it was judged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from svmfleet.core.candidate import UNSOLVED, Candidate, Trial
from svmfleet.core.folds import fold_kind
from svmfleet.core.metrics import METRICS
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.search.judge import MOST_FOLDS
from svmfleet.report.words import kernel_title, scalar_parameters, search_title, symbol
from svmfleet.results.describing import describe_folds
from svmfleet.results.error_table import figure
from svmfleet.results.findings import Findings
from svmfleet.tables.wording import counted, joined


def sentences(result: Findings) -> Iterator[str]:
    job, outcome = result.request.job, result.outcome
    learned = [trial for trial in outcome.trials if trial.candidate.recipe]
    tuned = [trial for trial in outcome.trials if not trial.candidate.recipe]
    if any(trial.candidate.recipe for trial in outcome.best):
        yield from _learning(result, learned)
    else:
        yield from _tuning(result, tuned)
    if any(trial.candidate.dropped for trial in outcome.trials):
        counts = sorted({len(trial.candidate.dropped) for trial in outcome.best})
        few = f"{counts[0]} to " * (len(counts) > 1)
        yield f"Backward selection left out {few}{counted(counts[-1], 'feature')}."
    if any(trial.candidate.oldest_weight < 1 for trial in outcome.trials):
        yield "The search included weights that favour later rows."
    if failed := sum(trial.status in UNSOLVED for trial in outcome.trials):
        yield f"In {counted(failed, 'trial')} the solver did not converge, which excluded the candidate."
    if job.time_limit:
        yield f"The job had a time limit of {job.time_limit:g} s."


def _learning(result: Findings, trials: Sequence[Trial]) -> Iterator[str]:
    job = result.request.job
    evolved = sum(trial.origin.startswith("island") for trial in trials)
    bred = f", of which a genetic algorithm proposed {evolved:,}" * bool(evolved)
    yield f"The default search (effort = {job.effort}) tried {counted(len(trials), 'candidate')}{bred}."
    block = max(trial.candidate.recipe.block for trial in trials if trial.candidate.recipe)
    subsets = f", on sets of at most {block:,} rows" * (len(result.request.data.y) > block)
    yield f"Kernels and penalties were learned by the marginal likelihood of a Gaussian process{subsets}."
    yield f"Held-out predictions came from {_judging(result, trials)}."
    if len(trials) > 1:
        task = "The members were chosen and weighted" if result.facts.best.blended else "The choice was made"
        yield f"{task} by the {_loss(result)} of these, allowing for what the kernels had learned."


def _judging(result: Findings, trials: Sequence[Trial]) -> str:
    request = result.request
    job, data = request.job, request.data
    folds = describe_folds(replace(request, job=structs.replace(job, folds=min(job.folds, MOST_FOLDS))))
    if not all(trial.full for trial in trials):
        folds = f"some of the rows or folds of {folds}"
    squares = {MODELS[trial.candidate.model(job.model)].least_squares for trial in trials}
    if True not in squares or not fold_kind(data).partition or any(t.candidate.cells for t in trials):
        return folds
    unit = "predefined fold" if data.fold is not None else "row" if data.group is None else "group"
    if request.attachment.repeats:
        unit = "row with its repeats"
    others = f" for least squares, and otherwise from {folds}" * (False in squares)
    return f"leaving out each {unit} in turn{others}"


def _loss(result: Findings) -> str:
    if result.request.data.classes:
        return "log loss"
    return "absolute error" if result.metric == "mae" else "squared error"


def _tuning(result: Findings, trials: Sequence[Trial]) -> Iterator[str]:
    job, best = result.request.job, result.outcome.best
    settings = {"effort": job.effort} if job.search == "auto" else job.settings
    details = ", ".join(f"{name} = {value}" for name, value in settings.items())
    yield (
        f"Parameters were chosen by {search_title(job.search)}"
        f"{f' ({details})' * bool(details)} in {counted(len(trials), 'trial')}."
    )
    by_kernel: dict[str, list[Candidate]] = {}
    for trial in trials:
        by_kernel.setdefault(trial.candidate.kernel, []).append(trial.candidate)
    spans = (f"the {kernel_title(k)} kernel ({_ranges(result, own)})" for k, own in by_kernel.items())
    yield f"These covered {joined(spans)}."
    mean = ", averaged over a model's outputs" * any(len(trial.targets) > 1 for trial in best)
    yield (
        f"The criterion was the {METRICS[result.metric].title}{mean}, on the pooled predictions of"
        f" {describe_folds(result.request)}, with all preparation fitted on each fold's training rows."
    )
    if screened := sum(not trial.full for trial in trials):
        yield f"Screenings, on fewer rows or folds or to a looser tolerance, were {screened:,} of the trials."
        if all(trial.full for trial in best):
            yield "The chosen parameters were scored in full."
        else:
            yield "The choice rested on a screening."
    if job.search == "auto" and any(trial.candidate.widths for trial in best):
        yield "Feature widths were proposed by the marginal likelihood of a Gaussian process."
    if beaten := sum(trial.status == "beaten" for trial in trials):
        yield f"Candidates behind the best on their first folds were not run on the rest ({beaten:,} trials)."
    if result.facts.best.blended:
        yield f"The best of each part of the search were then weighted by their held-out {_loss(result)}."


def _ranges(result: Findings, candidates: list[Candidate]) -> str:
    spans = []
    for name in scalar_parameters(candidates[0], result.request.job):
        values = [candidate.value(name) for candidate in candidates]
        low, high = figure(min(values)), figure(max(values))
        spans.append(symbol(name) + (f" = {low}" if low == high else f" from {low} to {high}"))
    return ", ".join(spans)
