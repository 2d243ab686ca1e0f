"""The page's searches: their folders, and how they outlast a cancel and a restart."""

import json
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from lab import Lab, until

LONG = {"target": "yield_pct", "search": "ga", "folds": 200}
SHORT = {"target": "yield_pct", "search": "uniform", "estimate": False}


def evaluations(ui, name):
    return (ui.ask(f"results/{name}")["progress"] or {}).get("evaluations", 0)


def test_searches_take_turns_and_are_cancelled_resumed_and_deleted(ui, reactor):
    first, second = ui.start(reactor, **LONG), ui.start(reactor, **SHORT)
    until(lambda: ui.ask(f"results/{second}")["progress"]["stage"] == "queued")
    assert "Cancel the search" in ui.call(f"results/{first}/delete", {})[1]["error"]
    ui.ask(f"results/{second}/cancel", {})
    assert ui.ended(second)["state"] == "cancelled"
    ui.ask(f"results/{second}/resume", {})
    ui.ask(f"results/{first}/cancel", {})
    assert [ui.ended(name)["state"] for name in (first, second)] == ["cancelled", "done"]
    ui.ask(f"results/{first}/delete", {})
    assert [entry["name"] for entry in ui.ask("results")] == [second]
    assert not (ui.folder / first).exists()


def test_a_second_launch_leaves_the_first_ones_search_alone(ui, served, reactor):
    name = ui.start(reactor, **LONG)
    with served(folder=ui.folder) as second:
        second.ask(f"results/{name}/resume", {})
        assert second.ask(f"results/{name}")["state"] == "elsewhere"
        assert second.call(f"results/{name}/delete", {})[0] == 422
        ui.ask(f"results/{name}/cancel", {})
        assert ui.ended(name)["state"] == second.ask(f"results/{name}")["state"] == "cancelled"


def test_a_search_that_would_be_refused_leaves_no_folder(ui):
    before = set(ui.folder.iterdir())
    status, answer = ui.call("results", {"upload": ui.upload("a,y\n1,2\n3,4\n"), "options": {"target": "z"}})
    assert (status, answer["option"], answer["choices"]) == (422, "target", ["a", "y"])
    assert set(ui.folder.iterdir()) == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_results_outlive_a_restart_and_an_interrupted_search_carries_on(served, reactor, tmp_path, ending):
    with served(folder=tmp_path) as ui:
        done = ui.ended(ui.start(reactor, **SHORT))
        name = ui.start(reactor, target="yield_pct", search="ga", folds=20)
        until(lambda: evaluations(ui, name) and [*(tmp_path / name).glob("unfinished-*")])
        ui.process.send_signal(ending)
        ui.process.wait(30)
    with served(folder=tmp_path) as ui:
        stopped, kept = ui.ask("results")
        assert (stopped["state"], kept) == ("interrupted", done)
        ui.ask(f"results/{name}/resume", {})
        until(lambda: evaluations(ui, name))


def test_a_fleets_job_is_collected_by_the_next_launch(served, reactor, tmp_path):
    with Lab(tmp_path) as lab:
        lab.start_master()
        with served(folder=tmp_path / "page", lab=lab) as ui:
            name = ui.start(reactor, on_fleet=True, **SHORT)
            until(lambda: json.loads((ui.folder / name / "run.json").read_text())["job"])
            (job,) = ui.ask("fleet")["jobs"]
            ui.ask("fleet/cancel", {"number": 1, "id": job["id"]})
            assert ui.ended(name)["state"] == "cancelled"
            ui.ask(f"results/{name}/resume", {})
            until(lambda: lab.client.status(1).state == "running")
            assert (
                "no longer has job 1" in ui.call("fleet/cancel", {"number": 1, "id": "another"})[1]["error"]
            )
        lab.start_worker()
        with served(folder=tmp_path / "page", lab=lab) as ui:
            assert ui.ended(name)["state"] == "done"
            assert ui.ask("fleet/open", {"number": 1, "id": job["id"]}) == name
            assert len(lab.client.jobs()) == 1


def test_the_shown_command_repeats_the_search_whatever_the_names(ui, cli, tmp_path):
    names = "$(touch x)", "it's, odd", "--seed"
    rows = [f"{n / 3};{n % 5};{n * n / 7};{n % 4}" for n in range(30)]
    (table := tmp_path / "a b.csv").write_text("\n".join([";".join([*names, "g"]), *rows]))
    options = {"target": [names[2]], "ignore": [names[1]], "group": ["g"], "folds": 3, "estimate": False}
    name = ui.ended(ui.start(table, **options, search="uniform", separator=";"))["name"]
    _, *words = shlex.split(ui.ask(f"results/{name}/about")["command"])
    assert cli(*map(Path, words), "--out again --no-report").status == 0
    assert Path("again/model.svmf").read_bytes() == (ui.folder / name / "model.svmf").read_bytes()


def test_the_result_folders_of_earlier_releases_open(served, tmp_path):
    folders = [path.parent for path in (Path(__file__).parents[2] / "released").rglob("result.json")]
    for number, folder in enumerate(folders):
        shutil.copytree(folder, tmp_path / str(number))
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "result.json").write_text("[]")
    with served(folder=tmp_path) as ui:
        entries = ui.ask("results")
        assert len(entries) == len(folders) > 0
        for entry in entries:
            assert ui.ask(f"results/{entry['name']}/about")["targets"] == entry["targets"]
