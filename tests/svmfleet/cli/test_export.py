"""`svmfleet export`."""

import re
import shutil
from pathlib import Path

import pytest

import svmfleet
from svmfleet.export import to_json, to_libsvm

ROOT = Path(__file__).parents[3]


@pytest.fixture
def model(cli, waves, small):
    model = svmfleet.tune(*waves(40), estimate=False, **small).model
    model.save("waves.svmf")
    return model


def test_json_goes_to_standard_output_or_to_a_file(cli, model):
    assert cli("export waves.svmf") == (0, to_json(model), "")
    assert cli("export waves.svmf --format json --out new/model.json").status == 0
    assert Path("new/model.json").read_text() == to_json(model)


def test_libsvm_goes_to_a_folder_named_after_the_model(cli, model):
    ran = cli("export waves.svmf --format libsvm")
    assert ran.status == 0 and "svm-scale -r target1.range" in ran.err
    assert {path.name: path.read_text() for path in Path("waves-libsvm").iterdir()} == to_libsvm(model)


def test_nothing_is_replaced_unasked(cli, model):
    Path("mine").mkdir()
    Path("mine/key.json").write_text("mine")
    for arguments in ("--format libsvm --out mine", "--out mine/key.json"):
        ran = cli("export waves.svmf", arguments)
        assert ran.status == 2 and "--overwrite" in ran.err
    assert [path.read_text() for path in Path("mine").iterdir()] == ["mine"]
    assert cli("export waves.svmf --format libsvm --out mine --overwrite").status == 0
    assert Path("mine/key.json").read_text() != "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("waves.svmf --out waves.svmf --overwrite", "would replace the model"),
        (". --out model.svmf --overwrite", "would replace the model"),
        ("waves.svmf --out . --overwrite", "not a file"),
        ("waves.svmf --format libsvm --out waves.svmf", "must be a folder"),
        ("absent.svmf", "Cannot read the model"),
    ],
)
def test_a_wrong_path_gets_one_message(cli, model, arguments, message):
    shutil.copy("waves.svmf", "model.svmf")
    ran = cli("export", arguments)
    assert ran.status == 2 and message in ran.err
    assert svmfleet.load("waves.svmf").targets == svmfleet.load(".").targets == model.targets


def test_a_refusal_writes_nothing(cli, waves, small):
    svmfleet.tune(*waves(40), kernel="matern", estimate=False, **small).model.save("model.svmf")
    ran = cli("export model.svmf --format libsvm --out folder")
    assert ran.status == 2 and "matern" in ran.err and not Path("folder").exists()


def test_the_manual_s_commands_run(cli):
    shutil.copytree(ROOT / "examples", "examples")
    commands = re.search(r"```sh\n(.*?)```", (ROOT / "docs/export.md").read_text("utf-8"), re.DOTALL)[1]
    assert [cli(line.removeprefix("svmfleet")).status for line in commands.splitlines()] == [0] * 3
