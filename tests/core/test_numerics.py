import shutil
from pathlib import Path

import pytest

from svmfleet.core import numerics
from svmfleet.core.numerics import NUMERICS, fingerprint_of
from svmfleet.protocol.messages import version


@pytest.fixture
def core(tmp_path):
    source = Path(numerics.__file__).parent
    return shutil.copytree(source, tmp_path / "core", ignore=shutil.ignore_patterns("__pycache__"))


def test_a_copy_with_windows_line_ends_and_an_editor_s_leavings_has_the_same_number(core):
    for path in core.rglob("*.py"):
        path.write_text(path.read_text("utf-8"), "utf-8", newline="\r\n")
    (core / "._kernels.py").write_bytes(b"\0\xff")
    assert fingerprint_of(core) == NUMERICS


@pytest.mark.parametrize("module", ["solver/types.py", "kernels.py", "search/ga/operators.py"])
def test_a_change_anywhere_in_core_gives_another(core, module):
    with (core / module).open("a") as source:
        source.write("LANES = 16\n")
    assert fingerprint_of(core) != NUMERICS


def test_the_handshake_carries_it():
    assert str(NUMERICS) in version()
