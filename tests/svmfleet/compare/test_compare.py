import csv
import json

import numpy as np
import pytest
from browser import browser, page  # noqa: F401
from sklearn.datasets import load_diabetes, load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import svmfleet
from svmfleet.cli import run
from svmfleet.compare import run as compare
from svmfleet.core.folds import Split, split_rows
from svmfleet.options.definitions import make_options
from svmfleet.running import Local


def save(path, **columns):
    np.savetxt(
        path, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments=""
    )
    return str(path)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = load_diabetes(return_X_y=True)
    step = np.arange(100)
    return save(tmp_path / "d.csv", bmi=x[:100, 2], bp=x[:100, 3], step=step, site=step // 10, y=y[:100])


def command(table, *flags):
    return run(["compare", table, "--target=y", "--features=bmi,bp", "--budget=24", "--seeds=2", *flags])


def runs(folder="svmfleet-compare"):
    with open(f"{folder}/compare.csv", newline="") as stream:
        return list(csv.DictReader(stream))


def entries(table, choices, seeds=1, **options):
    options = make_options({"data": table, "target": "y", "search": "random", "budget": 8, **options})
    return list(compare.prepare(options, choices, seeds))


def test_compares_the_named_searches_by_default(table, capsys):
    assert command(table) == 0
    rows, printed = runs(), capsys.readouterr().out
    assert [row["variant"] for row in rows] == ["grid", "bfs", "ga", "pso", "uniform", "random"] * 2
    assert all(0 < int(row["evaluations"]) <= 24 and float(row["test_score"]) > 0 for row in rows)
    scores = [float(row["cv_score"]) for row in rows if row["variant"] == "pso"]
    line = next(line for line in printed.splitlines() if line.startswith("pso"))
    assert f"{np.mean(scores):.4g} ± {np.std(scores, ddof=1):.2g}" in line


def test_the_page_draws_each_variant_down_to_its_median_score(table, page, tmp_path):  # noqa: F811
    assert command(table, "--search=grid,pso") == 0
    page.goto((tmp_path / "svmfleet-compare/compare.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    traces = page.evaluate("document.querySelector('.chart').data")
    ends = {trace["name"]: trace["y"][-1] for trace in traces if "name" in trace}
    scores = {
        name: [float(r["cv_score"]) for r in runs() if r["variant"] == name] for name in ("grid", "pso")
    }
    assert ends == pytest.approx({name: np.median(some) for name, some in scores.items()})


def test_without_a_hold_out_each_run_is_what_tune_gives(table, capsys):
    assert command(table, "--search=ga", "--kernel=rbf,linear", "--seed=7", "--no-hold-out", "--json") == 0
    standings = json.loads(capsys.readouterr().out)
    assert [(s["variant"], s["seed"]) for s in standings] == [
        ("rbf", 7),
        ("linear", 7),
        ("rbf", 8),
        ("linear", 8),
    ]
    for standing in standings:
        options = {"kernel": standing["variant"], "seed": standing["seed"], "estimate": False}
        result = svmfleet.tune(table, target="y", features="bmi,bp", search="ga", budget=24, **options)
        assert (standing["cv_score"], standing["params"]) == (result.best_score, result.best_params)
        assert standing["test_score"] is None
        assert standing["curve"] == np.minimum.accumulate([trial.score for trial in result.trials]).tolist()


def test_the_test_score_is_that_of_libsvm_trained_without_the_test_rows(table):
    (entry,) = entries(
        table, {"metric": ["mse"]}, scale_y="none", params={"C": 50, "gamma": 0.1, "epsilon": 5}
    )
    data, test = entry.request.data, entry.request.attachment.test
    train = split_rows(data, Split())[0]
    peer = make_pipeline(StandardScaler(), SVR(C=50, gamma=0.1, epsilon=5)).fit(
        data.x[train], data.y[train, 0]
    )
    assert (len(train), len(test.y)) == (80, 20)
    assert not set(entry.request.attachment.rows[train]) & set(test.rows)
    expected = np.mean((peer.predict(test.x) - test.y[:, 0]) ** 2)
    assert compare.run(entry, Local(1)).test_score == pytest.approx(expected, rel=1e-3)


def test_variants_share_their_rows_within_a_seed_and_their_test_metric(table):
    a, b, c, _ = entries(table, {"metric": ["mae", "r"]}, seeds=2)
    assert a.request.data.digest == b.request.data.digest != c.request.data.digest
    assert (b.request.job.metric, b.test_metric) == ("r", "mae")


def test_the_hold_out_respects_groups_and_time(table):
    (grouped,) = entries(table, {}, group="site")
    held = np.isnan(grouped.request.data.y[:, 0]).reshape(10, 10)
    assert held.sum() == 20 and (held.all(axis=1) == held.any(axis=1)).all()
    (timed,) = entries(table, {}, time_column="step", gap=3)
    assert split_rows(timed.request.data, Split())[0].tolist() == list(range(77))
    assert len(timed.request.attachment.test.y) == 20


def test_parameters_and_settings_go_to_the_variants_that_have_them(table):
    choices = {"kernel": ["rbf", "poly"], "search": ["bfs", "ga", "pso"]}
    given = {
        "params": {"degree": 2},
        "settings": {"ga.split_c": 2, "split-c": 1, "particles": 4},
        "budget": 30,
    }
    jobs = {entry.variant: entry.request.job for entry in entries(table, choices, **given)}
    assert [jobs[f"rbf {search}"].settings for search in choices["search"]] == [
        {"split_c": 1},
        {"split_c": 2},
        {"particles": 4},
    ]
    assert (len(jobs["rbf ga"].params), len(jobs["poly ga"].params)) == (0, 1)


def test_classes_separate_targets_and_the_users_own_test_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = load_iris(return_X_y=True)
    train, test = (
        save(tmp_path / f"{n}.csv", a=x[n::2, 0], b=x[n::2, 2], c=x[n::2, 3], y=y[n::2]) for n in (0, 1)
    )
    common = ["compare", train, "--test", test, "--budget=20", "--seeds=1"]
    assert run([*common, "--target=y", "--model=svc", "--search=auto,uniform", "--out=one"]) == 0
    assert all(float(row["test_score"]) > 0.9 for row in runs("one"))
    assert (
        run([*common, "--target=b,c", "--outputs=separate,shared-bias", "--metric=r,nmse", "--out=two"]) == 0
    )
    assert len(runs("two")) == 4


def test_a_variant_that_finds_no_model_is_reported_and_the_others_go_on(table, capsys):
    overflow = ["--param=degree=20", "--param=coef0=1e30"]
    assert command(table, "--kernel=poly,rbf", *overflow) == 0
    printed = capsys.readouterr()
    assert "0 of 2" in printed.out and "poly failed" in printed.err
    assert [bool(row["failure"]) for row in runs()] == [True, False, True, False]
    assert command(table, "--kernel=poly", "--search=random", *overflow) == 1


def test_ctrl_c_keeps_the_finished_runs(table, monkeypatch):
    real, left = compare.run, iter(range(3))

    def interrupted(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(compare, "run", interrupted)
    assert command(table) == 130
    assert len(runs()) == 3


def test_a_plot_that_fails_harms_nothing_and_a_comparison_is_not_overwritten(table, monkeypatch, capsys):
    monkeypatch.setattr("svmfleet.compare.page.write_page", lambda *args, **kwargs: 1 / 0)
    assert command(table, "--search=grid", "--out=there") == 0
    assert "could not be drawn" in capsys.readouterr().err
    assert command(table, "--search=pso", "--out=there") == 2
    assert runs("there")[0]["variant"] == "grid"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--search=bfs,annealing"], "no search 'annealing'"),
        (["--kernel=rbf,cubic"], "no kernel 'cubic'"),
        (["--outputs=separate,all"], "cannot be 'all'"),
        (["--metric=mse,accuracy"], "does not suit"),
        (["--model=eps-svr,svc"], "cannot be compared"),
        (["--search=bfs,pso", "--set=islands=2"], "has a setting 'islands'"),
        (["--search=bfs,pso", "--set=pso.islands=2"], "no setting 'islands'"),
        (["--param=degree=2"], "has a parameter 'degree'"),
        (["--seeds=100000"], "limited to 10,000"),
        (["--seed=4294967295"], "seed"),
    ],
)
def test_bad_input_is_refused_before_any_search(table, tmp_path, capsys, flags, message):
    assert command(table, *flags) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["d.csv"]


def test_a_cancelled_job_ends_the_comparison(table, monkeypatch):
    def cancelled(*_):
        raise svmfleet.SvmfleetError("Job 1 was cancelled.")

    (entry,) = entries(table, {})
    monkeypatch.setattr(compare, "run_job", cancelled)
    with pytest.raises(svmfleet.SvmfleetError, match="cancelled"):
        compare.run(entry, Local(1))
