"""Mean absolute scaled error of default forecasts, over the origins in the last quarter of each series."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from statsforecast.models import AutoETS
from statsmodels import datasets

import svmfleet
from benchmarks.harness import Row, mean_row

TESTED = 0.25
LEVEL = 0.9
PEER_ORIGINS = 200  # evenly spaced; the scaled errors of both are on these
PEER_HISTORY = 2000


def _file(name: str, time: str, target: str) -> Callable[[Path], pd.DataFrame]:
    return lambda data: pd.read_csv(data / name)[[time, target]].set_axis(["t", "y"], axis=1)


def _shipped(name: str) -> Callable[[Path], pd.DataFrame]:
    return lambda _: (
        import_module(f"statsmodels.datasets.{name}")
        .load_pandas()
        .data.reset_index()
        .set_axis(["t", "y"], axis=1)
    )


def _elnino(_: Path) -> pd.DataFrame:
    values = datasets.elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel()
    return pd.DataFrame({"t": pd.date_range("1950-01", periods=len(values), freq="MS"), "y": values})


# How to load each series, its horizon, and the season that the peer and the scaled error are given.
SERIES = {
    "sunspots": (_file("monthly-sunspots.csv", "Month", "Sunspots"), 24, 12),
    "elecdemand": (_file("elecdemand.csv", "rownames", "Demand"), 48, 48),
    "EuStockMarkets DAX": (_file("EuStockMarkets.csv", "rownames", "DAX"), 10, 1),
    "co2": (_shipped("co2"), 26, 52),
    "elec_equip": (_shipped("elec_equip"), 12, 12),
    "elnino": (_elnino, 12, 12),
}


def run(data: Path) -> Iterator[Row]:
    rows = []
    for name, (load, horizon, season) in SERIES.items():
        rows.append(measure(f"{name}, {horizon} steps", load(data), horizon, season))
        yield rows[-1]
    yield mean_row("All", rows)


def measure(name: str, frame: pd.DataFrame, horizon: int, season: int, **options: object) -> Row:
    """Both learn once, on the rows before the first origin, and then see each origin's history."""
    split = int(len(frame) * (1 - TESTED))
    result = svmfleet.tune(
        frame[:split], target="y", time_column="t", horizon=horizon, test=frame[split:], threads=1, **options
    )
    tested, test = result.test_steps, result.request.attachment.test
    actual, ours = tested.actual[:, 0], tested.predicted[:, 0]
    low, high = (
        tested.origins.restored(end)[:, 0] for end in result.model.ends(test.x, LEVEL, origins=test.origins)
    )
    covered = ((low <= actual) & (actual <= high)).sum(axis=0) / (~np.isnan(actual)).sum(axis=0)
    steps = result.facts.forecast.test["y"]
    excess = np.array(steps.rmse) / np.min(list(steps.baselines.values()), axis=0) - 1

    y = frame.y.ffill().to_numpy()
    some = np.unique(np.linspace(0, len(actual) - 1, PEER_ORIGINS).round().astype(int))
    ends = split + test.rows[some] - 1  # rows count from 1
    peer = AutoETS(season_length=season).fit(y[:split][-PEER_HISTORY:])
    theirs = np.array([peer.forward(y[:end][-PEER_HISTORY:], horizon)["mean"] for end in ends])
    unit = np.abs(y[season:split] - y[: split - season]).mean()
    errors = (np.nanmean(np.abs(values - actual[some])) / unit for values in (ours[some], theirs))
    note = (
        f"worst step {excess.max():+.1%} against the best baseline;"
        f" {LEVEL:.0%} intervals cover {covered[0]:.1%} at the first step and {covered[-1]:.1%} at the last"
    )
    return Row(name, *errors, "AutoETS", "MASE", note)
