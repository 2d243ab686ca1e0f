"""Forecasts from end to end: right values, honest folds, and the errors by step."""

import numpy as np
import pandas as pd
import pytest

import svmfleet
from svmfleet.core.folds import split_rows
from svmfleet.core.jobs.estimate import outer_splits
from svmfleet.report.page import sections
from svmfleet.results.steps import residuals

QUICK = {"target": "y", "time_column": "t", "threads": 1, "effort": "quick"}
MONTHS = pd.period_range("2012-01", periods=132, freq="M").astype(str)
SEASON = 1 + 0.25 * np.sin(2 * np.pi * np.arange(132) / 12)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def shops(rows):
    sizes = {"huge": 1e4, "mid": 300, "tiny": 10}
    return pd.concat(
        pd.DataFrame({"shop": shop, "t": MONTHS, "y": size * SEASON * (1 + 0.02 * noise(132, n))})[:rows]
        for n, (shop, size) in enumerate(sizes.items())
    )


@pytest.fixture(scope="module")
def walk():
    frame = pd.DataFrame({"t": np.arange(500), "y": 100 + noise(500).cumsum()})
    return frame, svmfleet.tune(frame[:400], test=frame[400:], horizon=9, estimate=True, **QUICK)


def test_series_of_unlike_size_are_each_forecast_at_their_own():
    model = svmfleet.tune(shops(69), group="shop", horizon=3, **QUICK).model
    assert model.predict(shops(69)) == pytest.approx(
        np.outer([1e4, 300, 10], SEASON[69:72]).ravel(), rel=0.06
    )


def test_r2_gets_no_credit_for_telling_series_apart():
    levels = shops(60).assign(y=np.repeat([1e4, 300, 10], 60) * (1 + 0.02 * noise(180)))
    errors = svmfleet.tune(levels, group="shop", horizon=2, estimate=True, **QUICK).estimate["y"]
    assert errors["r2"] < 0.1 and errors["baselines"]["last_value"]["r2"] == pytest.approx(-1, abs=0.5)


def test_growth_is_followed_far_beyond_the_training_values():
    frame = pd.DataFrame({"t": MONTHS, "y": 100 * 1.03 ** np.arange(132) * SEASON * (1 + 0.01 * noise(132))})
    result = svmfleet.tune(frame[:108], test=frame[108:], horizon=1, **QUICK)
    assert result.summary["test"]["errors"]["y"]["rmse"] < 0.02 * frame.y[108:].mean()


@pytest.mark.parametrize(("series", "expected"), [(np.arange(40.0), [40, 41]), (np.full(40, 7.0), [7, 7])])
def test_a_lone_column_is_a_series_in_row_order(series, expected):
    model = svmfleet.tune(series, horizon=2, threads=1).model
    assert model.predict(series) == pytest.approx(expected)


def test_a_series_that_was_never_negative_is_not_forecast_to_be():
    counts = np.maximum(noise(300).cumsum() % 4 - 2, 0)
    model = svmfleet.tune(counts, horizon=3, effort="quick", estimate=True, threads=1).model
    assert min(model.intervals(counts[:end])[0].min() for end in range(250, 300)) == 0


@pytest.mark.parametrize("timed", [True, False])
def test_values_after_an_origin_never_reach_the_forecast_from_it(timed):
    """Whatever follows an origin is changed: the season, the growth, the size, and another column."""
    frame = shops(132).assign(other=noise(396)).reset_index(drop=True)
    step, last = np.tile(np.arange(132), 3), 95
    frame["t"] = frame.t if timed else step
    changed = frame.copy()
    changed.loc[step > last, ["y", "other"]] = (-1.5) ** (step[step > last, None] % [7, 5]) * 1e5
    options = QUICK | {"group": "shop", "horizon": 4, "estimate": True}
    results = [svmfleet.tune(table, **options) for table in (frame, changed)]

    earlier = [step[r.request.attachment.rows[r.outcome.estimate.rows] - 1] - 1 <= last for r in results]
    before, after = (r.held_out_steps.predicted[rows] for r, rows in zip(results, earlier, strict=True))
    assert len(before) > 50
    np.testing.assert_allclose(after, before, rtol=1e-9)

    job, data = results[0].request.job, results[0].request.data
    for split in outer_splits(job, data):
        train, validation = split_rows(data, split)
        assert data.time[train].max() + 4 <= data.time[validation].min()

    # `predict` sees the later rows, but without their targets.
    model = results[0].model
    planned = changed.assign(y=changed.y.mask(step > last))
    np.testing.assert_array_equal(model.predict(planned), model.predict(frame[step <= last]))


def test_the_errors_by_step_are_those_of_predicting_from_each_origin(walk):
    frame, result = walk
    missed = np.full((100, 9), np.nan)
    for row, end in enumerate(range(400, 500)):
        actual = frame.y[end : end + 9].to_numpy()
        missed[row, : len(actual)] = result.model.predict(frame[:end])[: len(actual)] - actual
    steps = result.summary["forecast"]["test"]["y"]
    assert steps["rmse"] == pytest.approx(np.nanmean(missed**2, axis=0) ** 0.5)
    assert result.summary["test"]["errors"]["y"]["mae"] == pytest.approx(np.nanmean(np.abs(missed)))
    last = [(frame.y[399:].diff(step) ** 2).mean() ** 0.5 for step in range(1, 10)]
    assert steps["baselines"]["last_value"] == pytest.approx(last)


def test_the_result_says_at_which_steps_the_model_loses(walk):
    _, result = walk
    steps = result.summary["forecast"]["estimate"]["y"]
    lost = np.flatnonzero(np.min(list(steps["baselines"].values()), axis=0) < steps["rmse"]) + 1
    assert lost.size and steps["loses_at"] == lost.tolist()
    assert any(note.startswith("For y, the forecast loses to") for note in result.notes)


def test_intervals_widen_as_a_random_walk_does(walk):
    frame, result = walk
    low, high = result.model.intervals(frame, 0.9)
    assert (high - low)[[0, 8]] == pytest.approx([2 * 1.645, 2 * 1.645 * 3], rel=0.35)


def test_intervals_follow_the_size_of_the_recent_changes(walk):
    frame, result = walk
    restless = frame.assign(y=100 + (noise(500) * np.where(frame.t < 465, 1, 4)).cumsum())
    calm, wide = (np.subtract(*result.model.intervals(history)) for history in (frame, restless))
    assert (wide / calm)[:3] == pytest.approx([4, 4, 4])
    assert 2 < (wide / calm)[-1] < (wide / calm)[3] < 4  # further steps look further back


def test_the_report_draws_each_series_against_its_dates():
    result = svmfleet.tune(shops(96), group="shop", horizon=3, estimate=True, **QUICK)
    report = {section.title: section for section in sections(result)}
    tiny = report["Forecast"].charts[-1]
    drawn = {trace["name"]: trace for trace in tiny.traces}
    assert tiny.title == "y, tiny" and drawn["History"]["x"][-1].startswith("2019-12-01")
    assert [time[:7] for time in drawn["Forecast"]["x"]] == ["2020-01", "2020-02", "2020-03"]
    low, high = result.model.intervals(shops(96))
    assert drawn["Forecast"]["y"] == pytest.approx(result.model.predict(shops(96))[-3:], rel=1e-4)
    assert drawn["90% interval"]["y"] == pytest.approx([*low[-3:], *high[:-4:-1]], rel=1e-4)
    (chart,) = report["Error by step: held-out rows"].charts
    assert [trace["name"] for trace in chart.traces] == ["Model", "Linear model", "Last value", "Last season"]


def test_steps_that_are_tuned_separately_are_named(small, tmp_path):
    result = svmfleet.tune(noise(60), horizon=2, outputs="separate", out=tmp_path, **small)
    assert list(result.best_params) == ["x1_step1", "x1_step2"]
    assert list(result.estimate) == ["x1"]
    assert {"score_x1_step1", "score_x1_step2"} <= set(pd.read_csv(tmp_path / "trials.csv"))


def test_intervals_hold_in_the_worst_of_the_held_out_periods(walk):
    origins = walk[1].request.attachment.history.origins.of(np.arange(300))
    sizes = np.tile(np.arange(100.0), 3) * np.repeat([1, 5, 2], 100)
    for own in residuals(origins, sizes[:, None] * origins.unrest()):
        assert own == pytest.approx(5 * np.arange(100).repeat(3))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_three_years_give_a_fourth_though_no_fold_can_judge_its_last_month():
    history = shops(36).query("shop == 'mid'")
    model = svmfleet.tune(history, horizon=12, **QUICK | {"effort": "normal"}).model
    assert model.predict(history) == pytest.approx(300 * SEASON[36:48], rel=0.1)
