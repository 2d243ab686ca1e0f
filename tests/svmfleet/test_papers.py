"""The job files of the source papers, and the command that runs them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from svmfleet.core.data import Dataset
from svmfleet.core.jobs.plan import check
from svmfleet.options.jobfile import with_job_file
from svmfleet.options.request import make_job

PAPERS = Path(__file__).parents[2] / "examples" / "papers"


@pytest.mark.parametrize("file", sorted(PAPERS.glob("*/*.toml")), ids=lambda file: file.stem)
def test_every_job_file_is_a_valid_job(file):
    options, rows = with_job_file(file, {}), np.arange(40)
    x, y = np.random.default_rng(0).random((40, 13)), rows[:, None] % 2.0
    data = Dataset(x, y, classes=2 * (options.model == "svc"), time=rows if options.time_column else None)
    job = make_job(options, classes=options.model == "svc")
    check(job, data)
    assert job.search != "auto" and job.params


def test_the_command_replaces_only_its_own_table_in_a_page(tmp_path):
    np.savetxt(tmp_path / "housing.data", np.random.default_rng(0).random((20, 14)))
    page = tmp_path / "page.md"
    page.write_text("<!-- pca-swarm -->\n| old |\n\nText\n<!-- recency -->\n| kept |\n")
    command = [sys.executable, PAPERS / "run.py", tmp_path, "pca-swarm", "--update", page]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "| the swarm |" in printed
    assert page.read_text() == printed.lstrip() + "\nText\n<!-- recency -->\n| kept |\n"
