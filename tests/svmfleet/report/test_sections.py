"""The report's figures are the result's, for every kind of result."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix, mean_squared_error

import svmfleet
from svmfleet.report.page import write_report
from svmfleet.report.plotting import plotly_js


def with_trials(result, trials):
    outcome = structs.replace(result.outcome, trials=(*result.outcome.trials, *trials))
    return replace(result, finished=structs.replace(result.finished, outcome=outcome))


def variant(result, changes, **facts):
    best = result.outcome.best[0]
    return structs.replace(best, candidate=structs.replace(best.candidate, **changes), **facts)


def test_it_starts_with_the_error_of_the_points_that_it_plots(read, waves, small):
    X, Y = waves(80)
    report = read(result := svmfleet.tune(X, Y, **small))
    assert list(report)[:2] == ["Error to expect", "Chosen model"]
    (table,) = report["Error to expect"].tables
    assert table.head == ["Target", "RMSE", "MAE", "R²", "Constant RMSE", "Linear model RMSE"]
    for target, chart in enumerate(report["Predicted against actual: held-out rows"].charts):
        dots = chart.traces[-1]
        assert dots["x"] == pytest.approx(Y[:, target], abs=1e-4)
        rmse = mean_squared_error(dots["x"], dots["y"]) ** 0.5
        assert float(table.rows[target][1]) == pytest.approx(rmse, rel=1e-3)
    (model,) = report["Chosen model"].tables
    assert float(model.rows[0][model.head.index("γ")]) == result.best_params["gamma"]


def test_without_an_estimate_no_figure_passes_for_one(read, waves, small):
    report = read(svmfleet.tune(*waves(60), **small, effort="quick"))
    assert not report["Error to expect"].tables
    assert not any(character.isdigit() for character in report["Error to expect"].text)
    assert "worse on new ones" in report["Predicted against actual: training rows"].text
    assert "nested" not in report["Methods"].text and "RMSE" not in report["Methods"].text


def test_the_worst_row_has_its_number_in_the_file(read, waves, small, tmp_path):
    X, Y = waves(60)
    Y[40, 1], Y[3], Y[7, 0] = 99, np.nan, np.nan
    np.savetxt(tmp_path / "t.csv", np.hstack([X, Y]), delimiter=",", header="a,b,c,u,v", comments="")
    report = read(svmfleet.tune(tmp_path / "t.csv", target="u,v", **small))
    assert report["Largest errors: held-out rows"].tables[0].rows[0][:3] == ["42", "v", "99"]


def test_the_confusion_matrix_is_scikit_learns_even_with_a_new_class(read):
    X, codes = load_iris(return_X_y=True)
    y = np.array(["a", "b", "c"])[codes]
    actual = np.append(y[1::2][:-2], ["new", "new"])
    result = svmfleet.tune(X[::2, :2], y[::2], test=(X[1::2, :2], actual), effort="quick")
    expected = confusion_matrix(actual, result.model.predict(X[1::2, :2]))
    report = read(result)
    assert report["Confusion matrix: test rows"].charts[0].counts == expected[:, :3].tolist()
    assert report["Misclassified: test rows"].text.startswith(f"{75 - expected.trace()} of 75")
    assert not any("training" in title for title in report)


@pytest.mark.parametrize(
    ("kernel", "params", "axes"),
    [
        ("rbf", {"C": [1, 30], "gamma": [0.1, 1], "epsilon": [0.1, 0.2]}, ["C", "γ"]),
        ("linear", {"C": [1, 30], "epsilon": [0, 0.2]}, ["C", "ε"]),
        ("rbf", {"C": 1, "gamma": [0.1, 1], "epsilon": 0.1}, ["γ", "nmse"]),
        ("linear", {"C": 1, "epsilon": 0.1}, None),
    ],
)
def test_the_map_is_over_what_was_varied(read, waves, kernel, params, axes):
    result = svmfleet.tune(*waves(40), kernel=kernel, search="grid", params=params, estimate=False)
    section = read(result).get("Score over the parameters")
    assert axes == (section and [section.charts[0].layout[a]["title"]["text"] for a in ("xaxis", "yaxis")])


def test_screenings_and_failures_are_kept_apart_from_what_could_win(read, waves, small):
    result = svmfleet.tune(*waves(40), **small, estimate=False)
    screened = [
        variant(result, {"kernel": "matern", "C": C}, full=False, rows=20, score=0, loss=0) for C in (1, 2)
    ]
    failed = variant(result, {"C": 1e9}, status="step-limit", score=np.nan, loss=np.inf)
    report = read(with_trials(result, [*screened, failed]))
    full, rough = report["Score over the parameters"].charts
    assert (full.title, rough.title) == (
        "y1, y2: RBF kernel",
        "y1, y2: Matérn 3/2 kernel, screened on 20 rows",
    )
    crosses, _, star = full.traces
    assert (crosses["x"], star["x"]) == ([1e9], [result.best_params["C"]])
    lines = [trace for trace in report["Convergence"].charts[0].traces if trace["mode"] == "lines"]
    assert {line["line"]["dash"]: line["y"][-1] for line in lines} == {"solid": result.best_score, "dot": 0}
    assert "were 2 of the trials" in report["Methods"].text
    assert "In 1 trial the solver did not converge" in report["Methods"].text


def test_the_default_search_shows_its_screenings_and_marks_each_winner(read, waves):
    report = read(result := svmfleet.tune(*waves(80), model="eps-svr", estimate=False))
    maps, curves = (report[title].charts for title in ("Score over the parameters", "Convergence"))
    starred = [chart.traces[-1] for chart in maps if chart.traces[-1]["marker"].get("symbol") == "star"]
    assert {star["x"][0] for star in starred} == {trial.candidate.C for trial in result.outcome.best}
    for chart, best in zip(curves, result.outcome.best, strict=False):
        assert [t["y"] for t in chart.traces if t.get("marker", {}).get("symbol") == "star"] == [[best.score]]
    assert all(any(trace["mode"] == "lines" for trace in chart.traces) for chart in curves)


def test_a_blend_lists_its_members_and_has_no_maps_of_parameters(read, waves):
    report = read(result := svmfleet.tune(*waves(80), estimate=False))
    assert not {"Score over the parameters", "Convergence"} & report.keys()
    assert "weighted average" in report["Chosen model"].text and "LIBSVM" not in report["Chosen model"].text
    members = result.summary["best"]["members"]
    for kind, *shares in report["Chosen model"].tables[0].rows:
        own = [member["weights"] for member in members if member["description"] in (kind, f"ls-svm, {kind}")]
        true = [100 * sum(weights.get(target, 0) for weights in own) for target in ("y1", "y2")]
        assert own and [int(share[:-1] or 0) for share in shares] == pytest.approx(true, abs=0.51)
    blend, *tried = report["Candidates tried"].tables[0].rows
    assert list(map(float, blend[2:])) == pytest.approx(result.outcome.target_scores, rel=1e-3)
    assert len(tried) == len(result.trials) and sum(row[1] == "yes" for row in tried) == len(members)


def test_a_star_has_the_score_of_the_chosen_models_own_screening(read, waves):
    params = {"C": 1, "gamma": [0.1, 1], "epsilon": 0.1}
    result = svmfleet.tune(*waves(40), search="grid", params=params, estimate=False)
    rough = {"full": False, "rows": 20}
    screened = [
        variant(result, {}, **rough, score=0.002, loss=0.002),
        variant(result, {"gamma": 9}, **rough, score=0.001, loss=0.001),
    ]
    section = read(with_trials(result, screened))["Score over the parameters"]
    assert [chart.traces[-1]["y"] for chart in section.charts] == [[result.best_score], [0.002]]
    assert "Where it is not the best point" in section.text
    assert "not the best" not in read(result)["Score over the parameters"].text


def test_each_island_has_its_own_line(read, waves):
    result = svmfleet.tune(
        *waves(40), search="ga", settings={"islands": 3}, budget=60, metric="r2", estimate=False
    )
    lines = [trace for trace in read(result)["Convergence"].charts[0].traces if trace["mode"] == "lines"]
    assert [line["name"] for line in lines] == ["island 1", "island 2", "island 3"]
    for line in lines:
        assert line["y"] == sorted(line["y"])
        assert line["y"][-1] == max(trial.score for trial in result.trials if trial.origin == line["name"])


def test_separate_targets_show_their_own_models_and_the_loadings_once(read, waves, small):
    result = svmfleet.tune(*waves(40), **small, outputs="separate", pca=2, estimate=False)
    report = read(result)
    assert [row[0] for row in report["Chosen model"].tables[0].rows] == list(result.model.targets)
    assert len(report["Convergence"].charts) == 2
    (title,) = (title for title in report if title.startswith("Principal"))
    assert np.shape(report[title].tables[0].rows) == (3, 3)


def test_a_forecast_is_drawn_over_time_beside_the_last_value(read, small, tmp_path):
    series = np.column_stack([np.arange(120), np.sin(np.arange(120) / 3)])
    np.savetxt(tmp_path / "t.csv", series, delimiter=",", header="t,y", comments="")
    report = read(
        svmfleet.tune(
            tmp_path / "t.csv", target="y", time_column="t", lags="1-3", horizon=2, season="none", **small
        )
    )
    assert "Last value RMSE" in report["Error to expect"].tables[0].head
    drawn = {trace["name"]: trace for trace in report["Forecast"].charts[0].traces}
    assert drawn["History"]["y"] == pytest.approx(series[:, 1], abs=1e-4)
    assert drawn["Forecast"]["x"] == [120, 121]
    for phrase in "2 time steps ahead", "3 past values", "forward in time, with a gap of 1 time step":
        assert phrase in report["Methods"].text


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            {},
            ["shuffled 5-fold", "each of 5 outer folds", "4 trials", "C from 1 to 16"],
            ["weight", "median"],
        ),
        ({"folds": 3, "seed": 7}, ["shuffled 3-fold", "seed 7"], ["5-fold"]),
        ({"group": np.arange(48) % 4}, ["of 4-fold", "no group split", "unseen groups"], ["shuffled"]),
        ({"folds": np.arange(48) % 3}, ["3 predefined splits"], ["5-fold"]),
        ({"scale_x": "none", "scale_y": "none"}, ["not scaled"], ["standardised"]),
        ({"scale_x": "minmax:0:1", "pca": 0.9}, ["[0, 1]", "90% of their variance"], ["were standardised,"]),
        (
            {"outputs": "shared-bias", "weight": np.arange(1, 49)},
            ["one bias", "given weight"],
            ["a bias each"],
        ),
        ({"select_features": True}, ["Backward selection left out 1 feature"], []),
        (
            {"metric": "mae", "test": (np.eye(3), np.eye(3, 2))},
            ["mean absolute", "On 3 test rows"],
            ["squared"],
        ),
    ],
)
def test_the_methods_say_what_the_job_did(read, waves, small, options, said, unsaid):
    text = read(svmfleet.tune(*waves(48), **small, **options))["Methods"].text
    assert [phrase for phrase in said if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []


@pytest.mark.parametrize("y", [np.full(12, 2.5), np.arange(12) * 1e-30, 1e15 + np.arange(12) * 0.5])
def test_constant_and_extreme_targets_are_plotted_as_they_are(read, small, y):
    report = read(svmfleet.tune(np.arange(12.0)[:, None], y, **small, model="eps-svr"))
    dots = report["Predicted against actual: held-out rows"].charts[0].traces[-1]
    assert dots["x"] == pytest.approx(y, abs=1e-4 * np.ptp(y), rel=1e-15)


def test_the_file_stays_small_with_100_000_rows_and_trials_and_keeps_the_worst_row(
    read, waves, small, tmp_path
):
    X, Y = waves(100_000)
    Y[77_777, 0] = 50
    result = svmfleet.tune(*waves(40), **small, test=(X, Y), estimate=False)
    draws = np.random.default_rng(0).uniform(1, 9, (100_000, 3)).tolist()
    result = with_trials(
        result, [variant(result, {"C": C, "gamma": g}, score=s, loss=s) for C, g, s in draws]
    )
    write_report(result, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < len(plotly_js().encode()) + 400_000
    assert 50 in read(result)["Predicted against actual: test rows"].charts[0].traces[-1]["x"]
