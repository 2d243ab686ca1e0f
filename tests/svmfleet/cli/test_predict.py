"""`svmfleet predict`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import svmfleet

TARGETS = ["yield_pct", "impurity_pct"]


@pytest.fixture(scope="module")
def folder(reactor, small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    svmfleet.tune(reactor, target=TARGETS, out=folder, **small)
    return folder


def table(text):
    return pd.DataFrame(pl.read_csv(io.StringIO(text)).to_dict(as_series=False))  # polars reads every digit


def test_columns_are_matched_by_name_and_no_digit_is_lost(cli, folder, reactor):
    frame = pd.read_csv(reactor)
    shuffled = frame.drop(columns=TARGETS).iloc[:, ::-1].assign(run=[f"run {row}" for row in range(400)])
    shuffled.to_csv("new.csv", index=False)
    status, out, err = cli("predict", folder, "new.csv --keep run")
    predicted = table(out)
    assert (status, err, list(predicted)) == (0, "", ["run", "yield_pct_predicted", "impurity_pct_predicted"])
    assert list(predicted.run) == list(shuffled.run)
    assert np.array_equal(predicted.iloc[:, 1:], svmfleet.load(folder).predict(frame))


def test_a_workbook_holds_the_intervals(cli, folder, reactor):
    assert cli("predict", folder / "model.svmf", reactor, "--interval 0.8 --out p.xlsx")[:2] == (0, "")
    written = pd.read_excel("p.xlsx", engine="openpyxl")
    low, high = svmfleet.load(folder).intervals(reactor, 0.8)
    assert written[["yield_pct_low", "impurity_pct_low"]].to_numpy() == pytest.approx(low)
    assert written[["yield_pct_high", "impurity_pct_high"]].to_numpy() == pytest.approx(high)
    assert not written.outside_training.any()


def test_a_far_row_is_told_of_and_flagged_on_request(cli, folder, reactor):
    pd.read_csv(reactor)[:3].assign(temperature_c=[80, 353, 90]).to_csv("kelvin.csv", index=False)
    _, out, err = cli("predict", folder, "kelvin.csv")
    assert "1 of 3" in err and "number 2" in err and "outside" not in out
    flagged = table(cli("predict", folder, "kelvin.csv --outside-training").out)
    assert list(flagged.outside_training) == [False, True, False]


def test_a_forecast_goes_past_the_last_row(cli):
    pd.DataFrame({"t": range(90), "level": np.sin(np.arange(90) * 0.7)}).to_csv("d.csv", index=False)
    _, out, _ = cli("tune d.csv --target level --time-column t --lags 1-3 --horizon 3 --effort quick --out r")
    assert "Repeating the last value" in out
    predicted = table(cli("predict r d.csv").out)
    assert list(predicted.steps_ahead) == [1, 2, 3]
    assert list(predicted.level_predicted) == pytest.approx(np.sin(np.arange(90, 93) * 0.7), abs=0.1)
    status, _, err = cli("predict r d.csv --interval 0.9")
    assert status == 2 and "--effort quick" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("short.csv", "time_min"),
        ("absent.csv", "absent.csv"),
        ("d.csv --keep nothing", "nothing"),
        ("d.csv --interval 90", "between 0 and 1"),
        ("d.csv --interval 0.999", "needs 999"),
        ("d.csv --out ./d.csv", "would replace an input"),
    ],
)
def test_a_mistake_gets_one_message(arguments, cause, cli, folder, reactor):
    Path("d.csv").write_bytes(reactor.read_bytes())
    pd.read_csv(reactor).drop(columns="time_min").to_csv("short.csv", index=False)
    status, out, err = cli("predict", folder, arguments)
    assert (status, out, err.count("Error:")) == (2, "", 1)
    assert cause in err
    assert Path("d.csv").read_bytes() == reactor.read_bytes()


def test_a_full_disk_leaves_the_old_predictions_whole(cli, folder, reactor, monkeypatch):
    def half_written(path, content):
        path.write_text("yield_pct_pre")
        raise OSError(28, "No space left on device")

    Path("old.csv").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", half_written)
    status, _, err = cli("predict", folder, reactor, "--out old.csv")
    assert status == 1 and "old.csv: No space left" in err
    assert [file.read_text() for file in Path().iterdir()] == ["old"]
