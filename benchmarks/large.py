"""Large tables on one thread: one fit (C = 16, ε = 0.1, γ = 1 ÷ features), predictions, and memory."""

import multiprocessing
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from benchmarks.datasets import friedman, load
from benchmarks.grid import ours
from benchmarks.harness import Row, mean_row, timed
from svmfleet import estimators

SETTINGS = {"C": 16, "gamma": "auto"}
CACHE_MB = 2000


def run(data: Path) -> Iterator[Row]:
    if find_spec("sklearnex"):
        from sklearnex.svm import SVR as IntelSVR

        rows = []
        for name in ("kin8nm", "ccpp", "california"):
            x, y = map(scale, load(data, name))
            seconds, _ = timed(
                partial(estimators.SVR(**SETTINGS, cache_size=CACHE_MB).fit, x, y[:, 0]), repeats=2
            )
            peer, _ = timed(
                partial(IntelSVR(**SETTINGS, cache_size=CACHE_MB, n_jobs=1).fit, x, y[:, 0]), repeats=2
            )
            rows.append(Row(f"fit {name}, {len(x)} rows", seconds, peer, "scikit-learn-intelex"))
            yield rows[-1]
        yield mean_row("three fits", rows)
        yield large_c(*map(scale, load(data, "kin40k")), IntelSVR)
    yield from predictions(*map(scale, load(data, "concrete")))
    # A process of its own for each, so that the peak is that fit's.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (seconds, peak), (peer, peer_peak) = pool.map(hundred_thousand, [estimators.SVR, SVR], chunksize=1)
    yield Row("fit 100,000 simulated rows, C = 1, 2,000 MB allowed", seconds, peer, "scikit-learn")
    yield Row("its peak memory, whole process", peak, peer_peak, "scikit-learn", "MB")


def large_c(x: np.ndarray, y: np.ndarray, peer: type) -> Row:
    """The peer may need an hour, so it is stopped at ten times our time."""
    settings = SETTINGS | {"C": 256, "cache_size": CACHE_MB}
    seconds, _ = timed(partial(estimators.SVR(**settings).fit, x, y[:, 0]))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(peer)  # its import is not timed
        fit = pool.apply_async(peer(**settings, n_jobs=1).fit, (x, y[:, 0]))
        peer_seconds, _ = timed(partial(fit.wait, 10 * seconds))
        note = "" if fit.ready() and fit.get() else "the peer was stopped"
    return Row(
        f"fit kin40k at C = 256, {len(x)} rows", seconds, peer_seconds, "scikit-learn-intelex", note=note
    )


def predictions(x: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    model = ours(x, y, {"C": [16], "gamma": [1 / x.shape[1]], "epsilon": [0.1]}).model
    peer = SVR(**SETTINGS).fit(x, y[:, 0])
    for count, repeats in (100_000, 2), (1, 1000):
        queries = np.resize(x, (count, x.shape[1]))
        seconds = (timed(partial(predictor.predict, queries), repeats)[0] for predictor in (model, peer))
        yield Row(f"predict {count} rows, {len(peer.support_)} support vectors", *seconds, "scikit-learn")


def hundred_thousand(estimator: type) -> tuple[float, float]:
    x, y = map(scale, friedman(100_000))
    seconds, _ = timed(partial(estimator(gamma="auto", epsilon=0.25, cache_size=CACHE_MB).fit, x, y[:, 0]))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, int(status["VmHWM"].split()[0]) / 1024
