"""Job and token files as Notepad and PowerShell save them."""

import pytest

from svmfleet.core.errors import InputError
from svmfleet.options.jobfile import with_job_file
from svmfleet.protocol.keys import given_token

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_job_file(tmp_path, encoding):
    (file := tmp_path / "job.toml").write_bytes('target = "température °C"\r\nseed = 4\r\n'.encode(encoding))
    options = with_job_file(file, {})
    assert (options.target, options.seed) == (("température °C",), 4)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_token_file(tmp_path, encoding):
    (file := tmp_path / "token").write_bytes("Zq3-x_9TTab07+~-kLmn4PwQ\r\n".encode(encoding))
    assert given_token(file) == "Zq3-x_9TTab07+~-kLmn4PwQ"


@pytest.mark.parametrize("path", [r"runs\test.csv", r"runs\new.csv", r"C:\Users\ann\a.csv", r"lab\data.csv"])
def test_a_windows_path_between_double_quotes_gets_a_message(tmp_path, path):
    (file := tmp_path / "job.toml").write_text(f'data = "{path}"\n')
    with pytest.raises(InputError, match="backslash"):
        with_job_file(file, {})
    file.write_text(f"data = '{path}'\n")
    assert with_job_file(file, {}).data.endswith(path)


def test_empty_files(tmp_path):
    (file := tmp_path / "empty").touch()
    assert (given_token(file), with_job_file(file, {}).target) == ("", ())
