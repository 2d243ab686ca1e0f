"""A methods paragraph. Each sentence is read off the job, the data or the outcome."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version

import numpy as np

from svmfleet.core.candidate import UNSOLVED, Candidate, Preprocessing
from svmfleet.core.jobs.estimate import outer_splits
from svmfleet.core.metrics import METRICS
from svmfleet.report.blocks import Section
from svmfleet.report.words import (
    KERNEL_NAMES,
    MODEL_NAMES,
    SEARCH_NAMES,
    SYMBOLS,
    scalar_parameters,
    targets_of,
)
from svmfleet.results.error_table import BASELINES, FIGURES, figure
from svmfleet.results.findings import Findings
from svmfleet.results.summary import Errors
from svmfleet.tables.wording import counted, listed

_NAMED = 4  # with more targets or models than this, the tables give their figures


def sections(result: Findings) -> Iterator[Section]:
    parts = _data, _weights, _preparation, _search, _validation, _choice, _errors
    yield Section("Methods", " ".join(sentence for part in parts for sentence in part(result)))


def _data(result: Findings) -> Iterator[str]:
    job, data, schema = result.request.job, result.request.data, result.request.attachment.schema
    targets = _joined(schema.targets) if len(schema.targets) <= _NAMED else f"{len(schema.targets)} targets"
    classes = f" ({data.classes} classes{', one against one' * (data.classes > 2)})" if data.classes else ""
    yield (
        f"We modelled {targets}{classes} from {counted(len(schema.features), 'feature')} in {len(data.y):,}"
        f" rows by {MODEL_NAMES[job.model]}, using svmfleet {version('svmfleet')} with seed {job.seed}."
    )
    if forecast := schema.forecast:
        yield (
            f"The forecast was {counted(forecast.horizon, 'time step')} ahead, and the features included"
            f" {counted(len(forecast.all_lags), 'past value')} of each target."
        )
        if forecast.window:
            yield (
                "Each step was forecast directly, as the change from the latest known value, divided by the"
                f" mean size of the series' latest {forecast.window} changes or fewer."
            )
        if forecast.seasons:
            yield f"A season had {_joined([str(season) for season in forecast.seasons])} steps."
    if len(result.outcome.best) > 1:
        yield "Each target had its own parameters."
    elif len(schema.targets) > 1:
        bias = " and one bias" if job.outputs == "shared-bias" else ", with a bias each"
        yield f"The targets shared one set of parameters{bias}."


def _weights(result: Findings) -> Iterator[str]:
    if result.request.data.weight is not None:
        yield "Each row's penalty C was multiplied by its given weight."
    if result.request.job.balanced:
        yield "Classes were weighted inversely to their size."
    if result.request.job.recency:
        yield "The search included weights that favour later rows."


def _preparation(result: Findings) -> Iterator[str]:
    data = result.request.data
    numeric = np.delete(np.isnan(data.x).any(axis=0), data.categorical)
    common = ["blank numeric values were replaced by the median"] * bool(numeric.any())
    common += ["categorical features were one-hot encoded"] * bool(data.categorical)
    ways: dict[Preprocessing, list[int]] = {}
    for trial in result.outcome.best:
        ways.setdefault(trial.candidate.preprocessing, []).extend(trial.targets)
    for how, targets in ways.items():
        steps = _joined([*common, *_steps(how, bool(data.categorical), bool(data.classes))])
        whose = f"For {targets_of(result, tuple(targets))}, " if len(ways) > 1 else ""
        yield f"{whose}{steps if whose else steps[0].upper() + steps[1:]}."
    if common or any(how != Preprocessing("none", scale_y="none") for how in ways):
        yield "Every such step was fitted on the training rows of each fold alone."


def _steps(how: Preprocessing, categories: bool, classes: bool) -> Iterator[str]:
    if how.unskew:
        yield "any strongly skewed features were compressed by an inverse hyperbolic sine"
    yield {
        "standard": f"{'numeric ' * categories}features were standardised",
        "minmax": f"features were scaled to [{how.low:g}, {how.high:g}]",
        "none": "features were not scaled",
    }[how.scale_x]
    if how.pca >= 1:
        yield f"features were reduced to at most {counted(int(how.pca), 'principal component')}"
    elif how.pca:
        yield (
            "features were reduced to the principal components that hold"
            f" {100 * how.pca:g}% of their variance"
        )
    if how.scale_y == "standard" and not classes:
        yield "target values were standardised"


def _search(result: Findings) -> Iterator[str]:
    job, trials = result.request.job, result.outcome.trials
    settings = {"effort": job.effort} if job.search == "auto" else job.settings
    details = ", ".join(f"{name} = {value}" for name, value in settings.items())
    limit = f", under a time limit of {job.time_limit:g} s" if job.time_limit else ""
    yield (
        f"Parameters were chosen by {SEARCH_NAMES.get(job.search, job.search)}"
        f"{f' ({details})' * bool(details)} in {counted(len(trials), 'trial')}{limit}."
    )
    by_kernel: dict[str, list[Candidate]] = {}
    for trial in trials:
        by_kernel.setdefault(trial.candidate.kernel, []).append(trial.candidate)
    spans = [f"the {_kernel(kernel)} ({_ranges(result, some)})" for kernel, some in by_kernel.items()]
    yield f"These covered {_joined(spans)}."
    if screened := sum(not trial.full for trial in trials):
        yield (
            "Screenings, on fewer rows or folds or at a looser tolerance,"
            f" made up {screened:,} of the trials; the chosen parameters were then scored in full."
        )
    if job.search == "auto" and any(trial.candidate.widths for trial in result.outcome.best):
        yield "Feature widths were proposed by the marginal likelihood of a Gaussian process."
    if beaten := sum(trial.status == "beaten" for trial in trials):
        yield f"Candidates behind the best on their first folds were not run on the rest ({beaten:,} trials)."
    if failed := sum(trial.status in UNSOLVED for trial in trials):
        yield f"In {counted(failed, 'trial')} the solver did not converge, which excluded the candidate."
    if job.select_features:
        yield (
            "The search ended with a backward selection of features, which"
            " kept a drop if it improved the score."
        )


def _ranges(result: Findings, candidates: list[Candidate]) -> str:
    spans = []
    for name in scalar_parameters(candidates[0], result.request.job):
        values = [getattr(candidate, name) for candidate in candidates]
        low, high = figure(min(values)), figure(max(values))
        spans.append(SYMBOLS.get(name, name) + (f" = {low}" if low == high else f" from {low} to {high}"))
    return ", ".join(spans)


def _validation(result: Findings) -> Iterator[str]:
    mean = (
        ", averaged over the targets of a model"
        if any(len(t.targets) > 1 for t in result.outcome.best)
        else ""
    )
    yield (
        "The criterion was the"
        f" {METRICS[result.metric].title}{mean}, on the pooled predictions of"
        f" {result.facts.validation}."
    )


def _choice(result: Findings) -> Iterator[str]:
    expansions = result.outcome.model.members
    if len(expansions) > _NAMED:
        yield f"The {len(expansions)} chosen models were refitted on all rows."
        return
    for expansion in expansions:
        candidate = expansion.candidate
        values = scalar_parameters(candidate, result.request.job)
        facts = [f"{SYMBOLS.get(name, name)} = {figure(value)}" for name, value in values.items()]
        facts += ["a width per feature"] * bool(candidate.widths)
        facts += [f"{counted(len(candidate.dropped), 'feature')} left out"] * bool(candidate.dropped)
        whose = f" for {targets_of(result, expansion.targets)}" if len(expansions) > 1 else ""
        yield (
            f"The chosen model{whose} used the {_kernel(candidate.kernel)}"
            f" with {_joined(facts)}; refitted on all"
            f" rows, it had {counted(len(expansion.support), 'support vector')}."
        )


def _errors(result: Findings) -> Iterator[str]:
    summary = result.facts
    if summary.estimate and (basis := summary.estimate_basis):
        outer = len(outer_splits(result.request.job, result.request.data))
        where = (
            f"each of {outer} outer folds in turn (nested cross-validation)"
            if outer > 1
            else "a hold-out set"
        )
        yield (
            f"To estimate the error on {basis.covers}, the whole search"
            f" and fit were repeated without {where},"
            " and the rows left out were then predicted."
        )
        yield f"On these {basis.rows:,} rows, this gave {_figures(summary.estimate)}."
    elif not summary.test:
        yield "The error on new rows was not estimated."
    if test := summary.test:
        yield (
            f"On a test table of {counted(test.rows, 'row')}, the final model gave {_figures(test.errors)}."
        )


def _figures(errors: dict[str, Errors]) -> str:
    if len(errors) > _NAMED:
        known = [own.figures["r2"] for own in errors.values() if np.isfinite(own.figures["r2"])] or [np.nan]
        low, median, high = map(figure, np.quantile(known, [0, 0.5, 1]).tolist())
        return f"R² from {low} to {high} (median {median})"
    parts = []
    for target, own in errors.items():
        lead, *_, last = (name for name in FIGURES if name in own.figures)
        others = [f"{BASELINES[name]} {figure(other[lead])}" for name, other in own.baselines.items()]
        beside = f" (baselines: {listed(others)})" if others else ""
        second = f"{FIGURES[last].replace('2', '²')} {figure(own.figures[last])}"
        parts.append(f"{FIGURES[lead]} {figure(own.figures[lead])}{beside} and {second} for {target}")
    return "; ".join(parts)


def _kernel(name: str) -> str:
    return f"{KERNEL_NAMES.get(name, name)} kernel"


def _joined(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
