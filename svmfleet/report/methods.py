"""A methods paragraph. Each sentence is read off the job, the data or the outcome."""

from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from svmfleet.core.folds import fold_kind
from svmfleet.core.jobs.estimate import outer_splits
from svmfleet.report import methods_model, methods_search
from svmfleet.report.blocks import Section
from svmfleet.report.words import NAMED
from svmfleet.results.error_table import BASELINES, FIGURES, figure
from svmfleet.results.findings import Findings
from svmfleet.results.summary import Errors
from svmfleet.tables.wording import counted, joined, listed


def sections(result: Findings) -> Iterator[Section]:
    yield Section("Methods", " ".join(sentences(result)))


def sentences(result: Findings) -> list[str]:
    parts = _data, _forecast, methods_model.sentences, methods_search.sentences, _errors
    return [sentence for part in parts for sentence in part(result)]


def _data(result: Findings) -> Iterator[str]:
    job, data, schema = result.request.job, result.request.data, result.request.attachment.schema
    targets = joined(schema.targets) if len(schema.targets) <= NAMED else f"{len(schema.targets)} targets"
    classes = f" ({data.classes} classes)" if data.classes else ""
    yield (
        f"We modelled {targets}{classes} from {counted(len(schema.features), 'feature')} in {len(data.y):,}"
        f" rows, using svmfleet {version('svmfleet')} with seed {job.seed}."
    )
    if wild := sum(map(len, result.outcome.wild)):
        yield f"The fit left out {counted(wild, 'target value')} that lay far from all the others."


def _forecast(result: Findings) -> Iterator[str]:
    if not (forecast := result.request.attachment.schema.forecast):
        return
    reach = "up to " * (len(forecast.steps) > 1) + counted(forecast.horizon, "time step")
    yield (
        f"The forecast was {reach} ahead, and the features included"
        f" {counted(len(forecast.all_lags), 'past value')} of each target."
    )
    if forecast.window:
        level = f", which followed the level of {listed(forecast.proportional)}" * bool(forecast.proportional)
        yield (
            "Each step was forecast directly, as the change from the series' level, divided by a scale"
            f" from the series' latest {forecast.window} changes or fewer{level}."
        )
    if forecast.seasons:
        yield f"A season had {joined(map(str, forecast.seasons))} steps."


def _errors(result: Findings) -> Iterator[str]:
    summary, forecast = result.facts, result.request.attachment.schema.forecast
    steps = f", over all {len(forecast.steps)} steps" if forecast and len(forecast.steps) > 1 else ""
    if summary.estimate and (basis := summary.estimate_basis):
        outer = len(outer_splits(result.request.job, result.request.data))
        if fold_kind(result.request.data).forward:
            held = "the last period was" if outer == 1 else f"each of the last {outer} periods was in turn"
            rest = "earlier rows"
        else:
            held = "one set of rows was" if outer == 1 else f"each of {outer} outer folds was in turn"
            rest = "the other rows" + " (nested cross-validation)" * (outer > 1)
        yield (
            f"To estimate the error on {basis.covers}, {held} held out, and predicted after the whole search"
            f" and fit were repeated on {rest}."
        )
        yield f"On these {basis.rows:,} rows{steps}, this gave {_figures(summary.estimate)}."
    elif not summary.test:
        yield "The error on new rows was not estimated."
    if test := summary.test:
        yield f"On {counted(test.rows, 'test row')}{steps}, the final model gave {_figures(test.errors)}."


def _figures(errors: dict[str, Errors]) -> str:
    if len(errors) > NAMED:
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
