"""A forecast's errors in the users' units, step by step, beside those of the baselines."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from msgspec import Struct

from svmfleet.core.candidate import Preprocessing
from svmfleet.core.data import Floats
from svmfleet.core.jobs.job import Estimate
from svmfleet.core.preprocessing import fit_transform, mean_and_deviation
from svmfleet.core.tasks.baselines import baselines
from svmfleet.options.request import Request
from svmfleet.results.error_table import BASELINES, figure
from svmfleet.results.summary import ByStep, Steps
from svmfleet.tables.forecast.origins import Origins
from svmfleet.tables.forecast.series import SPAN
from svmfleet.tables.wording import listed

SEASONAL = "last_season", "last_long_season"
_SHOWN_STEPS = 8
_PERIODS, _PERIOD_ERRORS = 3, 100  # at most so many periods, of at least so many errors


class Compared(Struct, frozen=True, eq=False):
    """Forecasts beside what happened. Matrices are (origins, targets, steps), in the users' units."""

    origins: Origins
    actual: Floats
    predicted: Floats
    baselines: dict[str, Floats]

    def pooled(self) -> tuple[Floats, Floats, dict[str, Floats]]:
        """The three again, as (origins × steps, targets)."""
        others = {name: lines(values) for name, values in self.baselines.items()}
        return lines(self.actual), lines(self.predicted), others

    def within_series(self) -> tuple[Floats, Floats, dict[str, Floats]]:
        """As `pooled`, with each series standardised, so that R² gets no credit for telling them apart."""
        centre, deviation = np.empty((2, *self.actual.shape[:2], 1))
        series = self.origins.places // SPAN
        order = np.argsort(series, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(series[order])) + 1):
            centre[rows, :, 0], deviation[rows, :, 0] = mean_and_deviation(lines(self.actual[rows]))
        deviation[deviation == 0] = np.nan
        others = {name: (values - centre) / deviation for name, values in self.baselines.items()}
        actual, predicted = ((values - centre) / deviation for values in (self.actual, self.predicted))
        return Compared(self.origins, actual, predicted, others).pooled()


def lines(values: Floats) -> Floats:
    """A line for each origin and step, and a column for each target."""
    return values.swapaxes(1, 2).reshape(-1, values.shape[1])


def held_out(request: Request, estimate: Estimate | None) -> Compared | None:
    if estimate is None or (history := request.attachment.history) is None:
        return None
    origins, y = history.origins.of(estimate.rows), request.data.y[estimate.rows]
    return _compared(origins, y, estimate.predicted, estimate.linear)


def tested(request: Request, predicted: Floats | None) -> Compared | None:
    data, test = request.data, request.attachment.test
    if predicted is None or test is None or test.origins is None:
        return None
    transform = fit_transform(data.x, data.categorical, (), Preprocessing())
    weight = np.ones(len(data.y)) if data.weight is None else data.weight
    _, linear = baselines(transform(data.x), data.y, weight, transform(test.x), 0)
    return _compared(test.origins, test.y, predicted, linear)


def residuals(origins: Origins, errors: Floats) -> tuple[Floats, ...]:
    """For each output, the ascending sizes that its intervals are made from.

    A series changes its ways, so that errors pooled over the past understate those to come. Each quantile is
    therefore that of the period in which it was largest.
    """
    found = []
    for column in (errors / origins.unrest())[np.argsort(origins.places % SPAN, kind="stable")].T:
        sizes = column[~np.isnan(column)]
        periods = np.array_split(sizes, np.clip(len(sizes) // _PERIOD_ERRORS, 1, _PERIODS))
        stretched = [np.sort(own)[np.arange(len(sizes)) * len(own) // max(len(sizes), 1)] for own in periods]
        found.append(np.max(stretched, axis=0))
    return tuple(found)


def describe_steps(request: Request, estimate: Compared | None, test: Compared | None) -> Steps | None:
    schema = request.attachment.schema
    if schema.forecast is None:
        return None
    parts = (
        dict(zip(schema.targets, _by_step(part), strict=True)) if part else None for part in (estimate, test)
    )
    return Steps(schema.forecast.horizon, schema.forecast.seasons, *parts)


def lost_steps(steps: Steps | None) -> Iterator[str]:
    """Notes on the steps at which a baseline's held-out error is below the model's."""
    for target, own in ((steps and steps.estimate) or {}).items():
        lost = []
        for name, others in own.baselines.items():
            if at := [step for step in own.loses_at if others[step - 1] < own.rmse[step - 1]]:
                worst = max(1 - others[step - 1] / own.rmse[step - 1] for step in at)
                lost.append(f"the {BASELINES[name]} at step {_ranges(at)} (by up to {worst:.1%})")
        if lost:
            yield f"For {target}, the forecast loses to {'; '.join(lost)}."


def step_rows(own: ByStep, most: int = _SHOWN_STEPS) -> list[list[str]]:
    """A heading, then a row for each of at most so many steps, from the first to the last."""
    rows = [["step", "RMSE", "MAE", *(f"{BASELINES[name]} RMSE" for name in own.baselines)]]
    for step in np.unique(np.linspace(0, len(own.rmse) - 1, most).round().astype(int)).tolist():
        figures = (values[step] for values in (own.rmse, own.mae, *own.baselines.values()))
        rows.append([str(step + 1), *map(figure, figures)])
    return rows


def _compared(origins: Origins, y: Floats, predicted: Floats, linear: Floats) -> Compared:
    actual = origins.actual()
    actual[np.isnan(y).reshape(actual.shape)] = np.nan
    others = {
        "constant": origins.long_mean(),
        "linear": origins.restored(linear),
        "last_value": origins.last_value(),
    }
    others |= zip(SEASONAL, map(origins.last_season, origins.forecast.seasons), strict=False)
    return Compared(origins, actual, origins.restored(predicted), others)


def _by_step(compared: Compared) -> Iterator[ByStep]:
    def mean(values: Floats, power: int) -> Floats:
        sizes = np.abs(values - compared.actual) ** power
        with np.errstate(invalid="ignore"):
            return np.asarray((np.nansum(sizes, axis=0) / (~np.isnan(sizes)).sum(axis=0)) ** (1 / power))

    rmse, mae = mean(compared.predicted, 2), mean(compared.predicted, 1)
    others = {name: mean(values, 2) for name, values in compared.baselines.items() if name != "constant"}
    # Errors that differ by rounding alone are a tie.
    sizes = np.fmax.reduce(np.abs(compared.actual), axis=0)
    loses = np.fmin.reduce(list(others.values())) < rmse - 1e-9 * sizes
    for t in range(len(rmse)):
        yield ByStep(
            tuple(rmse[t].tolist()),
            tuple(mae[t].tolist()),
            {name: tuple(values[t].tolist()) for name, values in others.items()},
            tuple((np.flatnonzero(loses[t]) + 1).tolist()),
        )


def _ranges(steps: list[int]) -> str:
    """Such as "1-3, 7"."""
    runs = ([step for _, step in run] for _, run in groupby(enumerate(steps), lambda at: at[1] - at[0]))
    return listed([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])
