"""The seasons of a series, from its dates or else from its earlier half."""

import numpy as np

from svmfleet.core.data import Floats, Ints
from svmfleet.tables.forecast.description import Cycle
from svmfleet.tables.forecast.times import Times
from svmfleet.tables.parse.date_forms import DAY, YEAR

_CALENDAR = Cycle("day", DAY), Cycle("week", 7 * DAY), Cycle("year", YEAR)
_WORKING_WEEK = 5
_MOST = 2  # seasons
_ROUNDS = 2.5, 4  # how often a series must go through its first and its second season
_CYCLE_ROUNDS = 2
_LEAST_CORRELATION = 0.3
_NEARLY = 0.8
_LONGEST = 2000  # steps of a season that is looked for in the values
_SAMPLE = 100_000  # values that it is looked for in


def calendar_seasons(times: Times, interval: float, length: int) -> tuple[int, ...]:
    """The day, the week and the year, where they are whole steps of series of about this length."""
    if not times.dated:
        return ()
    if not interval:
        return _affordable([_WORKING_WEEK], length) if times.on_weekdays() else ()
    seasons = []
    for cycle in _CALENDAR:
        steps = cycle.period / interval
        if cycle.period == YEAR and interval <= 7.5 * DAY:
            steps = 52 * 7 * DAY / interval  # the same day of the week
        if round(steps) >= 2 and abs(steps - round(steps)) < 0.01 * steps:
            seasons.append(round(steps))
    return _affordable(seasons, length)


def cycles(times: Times, interval: float, seasons: tuple[int, ...]) -> tuple[Cycle, ...]:
    """Those whose phase is a feature: the calendar's, and seasons that are not among them."""
    gap, span = times.usual_gap(), float(np.ptp(times.clock))
    found = [c for c in _CALENDAR if times.dated and 1.9 * gap < c.period <= span / _CYCLE_ROUNDS]
    for season in seasons if interval else ():
        if not any(abs(season * interval / cycle.period - 1) < 0.01 for cycle in found):
            found.append(Cycle(f"season{season}", season * interval))
    return tuple(found)


def observed_seasons(series: Ints, steps: Ints, y: Floats, length: int) -> tuple[int, ...]:
    """Where the changes in these rows repeat."""
    longest = min(length // 5, _LONGEST)
    correlation, count = _autocorrelation(series, steps, y, longest + 1)
    chance = 3.5 / max(count, 1) ** 0.5
    lags = np.arange(2, longest + 1)
    peak = (correlation[lags] > correlation[lags - 1]) & (correlation[lags] >= correlation[lags + 1])
    dipped = np.minimum.accumulate(correlation)[lags] < correlation[lags] / 2
    peaks = lags[peak & dipped & (correlation[lags] > max(_LEAST_CORRELATION, chance))]
    if not peaks.size:
        return ()
    first = int(peaks[correlation[peaks] >= _NEARLY * correlation[peaks].max()][0])
    multiples = np.arange(first, longest + 1, first)
    misfit = 1 - correlation[multiples]
    # Days grow less alike with their distance, until the same day of the week comes round.
    dips = misfit < np.maximum.accumulate(misfit) * (_NEARLY - chance) - 0.01
    dips &= misfit <= np.append(misfit[1:], np.inf)
    return _affordable([first, *multiples[dips][:1].tolist()], length)


def _affordable(seasons: list[int], length: int) -> tuple[int, ...]:
    pairs = zip(seasons[:_MOST], _ROUNDS, strict=False)
    return tuple(season for season, rounds in pairs if season * rounds <= length)


def _autocorrelation(series: Ints, steps: Ints, y: Floats, longest: int) -> tuple[Floats, int]:
    """Of the standardised changes of all series and targets, from lag 0; and how many changes there were."""
    products, pairs, count = np.zeros(longest + 1), np.zeros(longest + 1), 0
    order = np.argsort(series, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(series[order])) + 1):
        rows = rows[steps[rows] < steps[rows].min() + _SAMPLE]
        for column in y[rows].T:
            values = np.full(np.ptp(steps[rows]) + 1, np.nan)
            values[steps[rows] - steps[rows].min()] = column
            changes = np.diff(values)
            known = ~np.isnan(changes)
            if known.any() and changes[known].std() > 1e-9 * np.abs(changes[known]).max():
                standardised = np.nan_to_num((changes - changes[known].mean()) / changes[known].std())
                products += _lagged_products(standardised, longest)
                pairs += _lagged_products(known * 1.0, longest)
                count += int(known.sum())
        if count >= _SAMPLE:
            break
    return products / np.maximum(pairs, 1), count


def _lagged_products(values: Floats, longest: int) -> Floats:
    size = len(values) + longest + 1
    return np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2, size)[: longest + 1]
