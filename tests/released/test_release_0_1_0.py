"""What users stored with release 0.1.0 opens, whole."""

import json
import lzma
from pathlib import Path

import pandas as pd
import pytest
from lab import Lab

import svmfleet
from svmfleet.cli import run

STORED = Path(__file__).with_name("0.1.0")
NEW_ROWS = {
    "widths": "values.new.csv",
    "shared-bias": "values.new.csv",
    "categories": "classes.new.csv",
    "forecast": "series.csv",
}


def assert_predicts(model, rows, expected, out, *options):
    assert run(["predict", str(model), str(STORED / rows), "--out", str(out), *options]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(expected), rtol=1e-9)


@pytest.mark.parametrize("name", NEW_ROWS)
def test_a_model_predicts_what_it_did_also_when_saved_again(name, tmp_path):
    svmfleet.load(STORED / name).save(tmp_path / "again.svmf")
    options = [] if name == "categories" else ["--interval", "0.8"]
    for number, model in enumerate([STORED / name, tmp_path / "again.svmf"]):
        expected, out = STORED / name / "predictions.csv", tmp_path / f"{number}.csv"
        assert_predicts(model, NEW_ROWS[name], expected, out, *options)


@pytest.mark.parametrize("name", NEW_ROWS)
def test_a_job_file_runs_and_its_summary_keeps_every_key(name):
    stored = json.loads((STORED / name / "result.json").read_text("utf-8"))
    result = svmfleet.tune(job=STORED / name / "job.toml", threads=1)
    assert result.summary.keys() >= stored.keys()
    assert result.summary["best"].keys() >= stored["best"].keys()
    assert result.summary["targets"] == stored["targets"]
    if stored["search"] == "grid":
        assert result.best_params == stored["best"]["params"]
        assert result.best_score == pytest.approx(stored["best"]["search_score"], rel=1e-2)


def test_a_master_gives_its_finished_jobs_and_ends_the_others(tmp_path):
    with Lab(tmp_path) as lab:
        lab.state.mkdir()
        journal = lzma.decompress((STORED / "master/journal.sqlite.xz").read_bytes())
        (lab.state / "journal.sqlite").write_bytes(journal)
        lab.start_fleet(workers=1)
        for job, rows in (1, "values.new.csv"), (2, "series.csv"):
            folder = tmp_path / f"job-{job}"
            ran = lab.command("result", job, "--out", folder)
            assert ran.returncode == 0, ran.stderr
            assert_predicts(folder, rows, STORED / f"master/job-{job}.csv", tmp_path / f"{job}.csv")
            now, then = (
                json.loads(file.read_text("utf-8"))
                for file in (folder / "result.json", STORED / f"master/job-{job}.json")
            )
            assert now["best"]["params"] == then["best"]["params"]
            assert now["evaluations"] == then["evaluations"]
            for target, figures in then["estimate"].items():
                assert now["estimate"][target]["rmse"] == pytest.approx(figures["rmse"])
        for job, target in (3, "grade"), (4, "u"):
            assert lab.command("watch", job).returncode == 0
            assert lab.command("result", job, "--out", tmp_path / target).returncode == 0
            assert svmfleet.load(tmp_path / target).targets == (target,)
