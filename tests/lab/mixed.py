"""Runs a job again and again on two kinds of worker, and measures how far its predictions move.

python -m tests.lab.mixed [--runs 5] [--other "COMMAND THAT STARTS PYTHON"] -- TABLE --target ... [options]

By default the other worker is this Python, with numba and numpy held to the instructions of a 2008 processor.
"""

import json
import shlex
import subprocess
import sys
import tempfile

import click
import numpy as np

import svmfleet
from tests.lab import Lab, until

OLD_PROCESSOR = "env NUMBA_CPU_NAME=nehalem NUMBA_CPU_FEATURES= NPY_ENABLE_CPU_FEATURES=X86_V2"
LIMIT = 0.1  # of the model's own error


def distance(folder, reference, table):
    """Between two results' predictions for the table, as a share of the reference's held-out error."""
    estimate = json.loads((reference / "result.json").read_text("utf-8"))["estimate"].values()
    ours, theirs = (svmfleet.load(one).predict(table) for one in (folder, reference))
    if all("accuracy" in figures for figures in estimate):
        return np.mean(ours != theirs) / (1 - min(figures["accuracy"] for figures in estimate))
    apart = np.sqrt(np.mean((ours - theirs).reshape(len(ours), -1) ** 2, axis=0))
    return max(apart / [figures["rmse"] for figures in estimate])


@click.command(help=__doc__)
@click.option("--runs", default=5)
@click.option("--other", default=f"{OLD_PROCESSOR} {shlex.quote(sys.executable)}")
@click.argument("options", nargs=-1, required=True)
def main(runs, other, options):
    options = [*options, "--no-report", "--out"]
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        tune = [sys.executable, "-m", "svmfleet", "tune", "--threads=1", *options, lab.folder / "alone"]
        subprocess.run(tune, check=True, capture_output=True)
        lab.start_master()
        lab.start_worker(python=shlex.split(other))
        until(lambda: lab.client.workers() or not lab.living, 900)  # it compiles the solver first
        assert lab.living, lab.log("w0")
        distances = []
        for run in range(runs):
            if run == 1:  # the other kind does the first run alone
                lab.start_worker()
                lab.await_workers(2)
            done = lab.command("submit", "--json", *options, out := lab.folder / str(run))
            assert done.returncode == 0, done.stderr + lab.log("w0")
            distances.append(distance(out, lab.folder / "alone", options[0]))
            work = "; ".join(f"{one['tasks']} on {one['kind']}" for one in json.loads(done.stdout)["work"])
            click.echo(f"{distances[-1]:.2g} of the model's error from a run on this PC alone. Tasks: {work}")
    sys.exit(int(max(distances) > LIMIT))


if __name__ == "__main__":
    main()
