"""Compiled code in fresh processes: the cache never shows, whatever has happened to it."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from inline import table

import svmfleet

CHECKOUT = Path(svmfleet.__file__).parent.parent
MODULES = {
    "constants": "FACTOR = 2\nRULES = (1, lambda: None)",
    "callee": "from svmfleet.core.compiled import inner\n@inner\ndef plus(x):\n    return x + 1",
    "caller": (
        "from svmfleet.core.compiled import compiled\nfrom callee import plus\n"
        "from constants import FACTOR, RULES\n@compiled\ndef answer(x):\n    return FACTOR * plus(x)"
    ),
}
ASK = "from caller import answer; print(answer(20), 'loaded' if answer.stats.cache_hits else 'compiled')"


def python(*arguments, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {"PYTHONPATH": str(CHECKOUT)} | {k: str(v) for k, v in variables.items()}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip(), done.stderr.decode()


@pytest.fixture
def ask(tmp_path):
    """Runs a small compiled program that lives in `tmp_path`, with a home folder there."""
    for name, source in MODULES.items():
        (tmp_path / f"{name}.py").write_text(source)
    home = tmp_path / "home"

    def run():
        out, errors = python("-B", "-c", ASK, cwd=tmp_path, HOME=home, XDG_CACHE_HOME=home)
        assert not errors
        return out

    return run


def test_the_run_that_compiles_gives_the_trials_of_a_later_run_and_tells_of_it_once(tmp_path):
    np.savetxt(
        tmp_path / "t.csv", np.hstack(table(0, 300, 6)), "%.6f", ",", header="a,b,c,d,e,f,y", comments=""
    )
    tune = "-m svmfleet tune t.csv --target y --no-estimate --threads 1"
    searches = {"grid": "--search grid --param C=1,10,100,1000 --param gamma=0.03,0.3", "auto": ""}
    for search, options in searches.items():
        told, trials = [], []
        for out in f"{search}1", f"{search}2":
            command = f"{tune} {options} --out {out}".split()
            _, errors = python(*command, cwd=tmp_path, NUMBA_CACHE_DIR=tmp_path / "cache")
            told.append(errors.count("Compiling"))
            trials.append((tmp_path / out / "trials.csv").read_text())
        assert trials[0] == trials[1]
        assert told[1] == 0 and (told[0] == 1 or search == "auto")  # the grid may have compiled for auto too


def test_a_damaged_file_is_compiled_again_and_replaced(ask, tmp_path):
    assert ask() == "42 compiled"
    (file,) = tmp_path.glob("__pycache__/*")
    whole = file.read_bytes()
    middle = len(whole) // 2
    for damaged in b"", whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]:
        file.write_bytes(damaged)
        assert ask() == "42 compiled"
    assert ask() == "42 loaded"


def test_a_constant_or_a_callee_that_changes_in_another_module_is_noticed(ask, tmp_path):
    assert ask() == "42 compiled"
    (tmp_path / "constants.py").write_text(MODULES["constants"].replace("2", "3"))
    assert ask() == "63 compiled"
    (tmp_path / "callee.py").write_text(MODULES["callee"].replace("+ 1", "+ 2"))
    assert ask() == "66 compiled"
    assert len(list(tmp_path.glob("__pycache__/*"))) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="no variable moves the user's cache folder there")
def test_a_read_only_install_uses_the_home_folder_and_needs_none(ask, tmp_path):
    # A file in a folder's place stops even root from writing there.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert ask() == "42 compiled"
    (tmp_path / "home").unlink()
    assert [ask(), ask()] == ["42 compiled", "42 loaded"]


def test_an_index_that_an_earlier_release_left_is_not_read(ask, tmp_path):
    names_a_lost_module = b"csvmfleet.core.solver.layout\nFits\n."
    index = tmp_path / "__pycache__" / f"caller.answer-4.py{sys.version_info[0]}{sys.version_info[1]}.nbi"
    index.parent.mkdir()
    index.write_bytes(pickle.dumps(numba.__version__) + names_a_lost_module)
    assert ask() == "42 compiled"
