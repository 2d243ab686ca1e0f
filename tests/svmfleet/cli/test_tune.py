"""`svmfleet tune`, and the folder that it writes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from svmfleet.master.journal import Journal

SEARCH = "--search grid --param C=1,64 --param gamma=0.1:0.4:2 --param epsilon=0.02 --threads 1"
SMALL = f"--target yield_pct,impurity_pct {SEARCH} --no-estimate"


def summary(folder):
    return json.loads(Path(folder, "result.json").read_text("utf-8"), parse_constant=pytest.fail)


def test_the_default_search_writes_and_explains_its_result(cli, reactor):
    pd.read_csv(reactor)[:120].to_csv("lab run.csv", index=False)
    status, out, err = cli("tune", Path("lab run.csv"), "--target yield_pct,impurity_pct")
    folder = Path("svmfleet-result-lab-run")
    result, trials = summary(folder), pd.read_csv(folder / "trials.csv")
    assert status == 0
    assert {"job.toml", "model.svmf", "result.json", "trials.csv"} <= {file.name for file in folder.iterdir()}
    assert not list(folder.glob("*.sqlite*")) + list(folder.glob(".*"))
    assert (result["format"], result["rows"], result["metric"]) == (1, 120, "nmse")
    assert result["evaluations"] == len(trials)
    assert {"C", "gamma", "model", "score", "status", "rows", "folds", "tolerance"} <= set(trials)
    assert min(result["relevance"], key=result["relevance"].get) == "stirring_rpm"
    assert 0 < result["seconds"]["search"] <= result["seconds"]["total"]
    assert "120" in err and "optimistic" in out and "Error to expect on new rows like these" in out
    for target, errors in result["estimate"].items():
        assert 0.9 < errors["rmse"] < errors["baselines"]["linear"]["rmse"] / 2  # the noise is 1
        assert any(target in line and f"{errors['rmse']:.4g}" in line for line in out.splitlines())


def test_json_is_alone_on_standard_output(cli, reactor):
    status, out, _ = cli("tune", reactor, SMALL, "--json --out r --test", reactor)
    result = json.loads(out)
    assert (status, result) == (0, summary("r"))
    assert result["best"]["params"].keys() == {"C", "gamma", "epsilon"}
    assert result["best"]["search_score"] == pytest.approx(pd.read_csv("r/trials.csv").score.min(), rel=1e-12)
    assert result["estimate"] is None
    assert result["test"]["score"] < result["best"]["search_score"]  # these test rows trained the model
    assert any("upper end" in note for note in result["notes"])


def test_the_job_file_repeats_the_search_from_anywhere(cli, reactor, tmp_path, monkeypatch):
    shutil.copy(reactor, "d.csv")
    monkeypatch.setenv("SVMFLEET_TOKEN", "a token that is not to be stored")
    cli("tune d.csv", SMALL, "--seed 3 --scale-x minmax --out first")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("tune --job ../first/job.toml --threads 2 --out again").status == 0
    for name in ("trials.csv", "job.toml", "model.svmf"):
        assert Path("again", name).read_bytes() == Path("../first", name).read_bytes()
        assert b"not to be stored" not in Path("again", name).read_bytes()
    cli("tune --job again/job.toml --param C=2 --estimate --out changed")
    assert list(pd.read_csv("changed/trials.csv").C) == [2, 2]
    assert summary("changed")["estimate"]


def test_the_closing_lines_say_how_the_data_were_prepared(cli, reactor):
    out = cli("tune", reactor, SMALL, "--scale-x minmax:0:1 --pca 3 --outputs shared-bias --no-report").out
    assert "epsilon=0.02, features scaled from 0 to 1, PCA 3, one bias for all targets\n" in out


def test_overwrite_spares_the_journal_of_a_running_search(cli, reactor):
    path = Path("r", "unfinished-other-search.sqlite")
    with Journal(path):
        assert cli("tune", reactor, SMALL, "--out r --overwrite").status != 0
        assert path.exists()
    assert cli("tune", reactor, SMALL, "--out r --overwrite --no-report").status == 0
    assert not path.exists()


def test_a_result_is_replaced_only_when_asked(cli, reactor):
    for _ in range(2):
        cli("tune", reactor, SMALL)
    first, second = sorted(Path().iterdir())
    assert second.name == first.name + "-2"
    status, out, err = cli("tune", reactor, SMALL, "--metric mae --out", first)
    assert (status, out, len(err.splitlines()), summary(first)["metric"]) == (2, "", 1, "nmse")
    assert cli("tune", reactor, SMALL, "--metric mae --overwrite --out", first).status == 0
    assert summary(first)["metric"] == "mae"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv --target a", "absent.csv"),
        ("--target a", "No data"),
        ("d.csv", "stirring_rpm"),
        ("d.csv --target yeild_pct", "yield_pct"),
        ("d.csv --target 5 --param C=10:1", "is empty"),
        ("d.csv --target 5 --param C", "NAME=VALUE"),
        ("d.csv --target 5 --kernel cubic", "no kernel 'cubic'"),
        ("d.csv --target 5 --folds 1", "folds"),
        ("d.csv --target 5 --memory lots", "not a size"),
        ("d.csv --target 5 --search ga --set islnds=2", "no setting"),
        ("d.csv --target 5 --test absent.csv", "absent.csv"),
        ("d.csv --target 5 --test other.csv", "temperature_c"),
        ("d.csv --target 5 --out d.csv/result", "Cannot write"),
        ("d.csv --target 5 --out d.csv", "Cannot write"),
        ("d.csv --target 5 --out .", "already holds job.toml"),
        ("--job absent.toml", "absent.toml"),
    ],
)
def test_a_mistake_gets_one_message_before_the_search(arguments, cause, cli, reactor, monkeypatch):
    shutil.copy(reactor, "d.csv")
    Path("other.csv").write_text("p,q\n1,2\n3,4\n")
    Path("job.toml").write_text("seed = 1\n")
    monkeypatch.setattr("svmfleet.api.run_job", lambda *_: pytest.fail("the search began"))
    status, out, err = cli("tune", arguments)
    assert (status, out, err.count("Error:")) == (2, "", 1)
    assert cause in err.partition("Error:")[2]
    assert {path.name for path in Path().iterdir()} == {"d.csv", "other.csv", "job.toml"}


def test_a_search_in_which_nothing_converges_fails(cli, reactor):
    overflowing = "--kernel poly --param gamma=1e9 --param degree=20 --param C=1 --search random --budget 2"
    status, _, err = cli("tune", reactor, "--target 5 --ignore 6", overflowing)
    assert status == 1 and "No candidate converged" in err
    assert not list(Path().glob("*/result.json"))


def test_the_test_rows_may_be_another_sheet_or_another_type_of_file(cli, reactor):
    frame = pd.read_csv(reactor)
    frame[300:].to_csv("new.csv", index=False)
    with pd.ExcelWriter("d.xlsx") as book:
        frame[:100].to_excel(book, sheet_name="old", index=False)
        frame[300:].to_excel(book, sheet_name="new", index=False)
    cli("tune d.xlsx --sheet old", SMALL, "--test d.xlsx --test-sheet new --out sheet")
    cli("tune d.xlsx --sheet old", SMALL, "--test new.csv --out text")
    assert summary("sheet")["test"] == summary("text")["test"]
    assert "are the training rows" in cli("tune d.xlsx --sheet old", SMALL, "--test d.xlsx").out


def test_a_fault_of_one_target_names_it(cli):
    pd.DataFrame({"x": [3, 1, 4, 1.5], "p": [1.5, 2, 3, 4], "drift": [-1.5, 1.5, -2, 2]}).to_csv(
        "d.csv", index=False
    )
    status, _, err = cli("tune d.csv --target p,drift --metric homogenised-mse")
    assert status == 2 and "drift" in err.partition("Error:")[2]


def test_classes_coded_as_numbers_are_asked_about(cli):
    datasets.load_wine(as_frame=True).frame.to_csv("wine.csv", index=False)
    status, _, err = cli("tune wine.csv --target target")
    assert status == 2 and "--task" in err
    status, out, _ = cli("tune wine.csv --target target --model svc --search grid --budget 16 --out r")
    errors = summary("r")["estimate"]["target"]
    assert errors["accuracy"] > 0.93 and errors["baselines"]["constant"]["accuracy"] == pytest.approx(
        71 / 178
    )
    assert "accuracy" in out


def test_a_feature_that_nearly_equals_the_target_is_pointed_out(cli, reactor):
    frame = pd.read_csv(reactor)
    frame.assign(twin=frame.yield_pct + np.arange(400) % 2 / 100).to_csv("d.csv", index=False)
    _, out, _ = cli("tune d.csv --target yield_pct --no-estimate", SEARCH)
    assert any(line.startswith("Note:") and "twin" in line for line in out.splitlines())


def test_a_name_cannot_drive_the_terminal_or_a_spreadsheet(cli, reactor):
    names = {"time_min": "t\x1b[2J", "stirring_rpm": "=1+1"}
    pd.read_csv(reactor).rename(columns=names).to_csv("d.csv", index=False)
    status, out, err = cli("tune d.csv", SMALL, "--select-features --out r")
    assert status == 0 and "\x1b" not in out + err
    dropped = pd.read_csv("r/trials.csv").dropped_features.dropna()
    assert dropped.str.contains("=1+1", regex=False).any() and not dropped.str.startswith("=").any()
