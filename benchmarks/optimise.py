"""The first setting of `optimise` on simulated processes: its share of the possible gain on the mean run.

The possible gain is that of the best setting whose runs meet the limit nine times in ten, as `optimise` is
asked to. The peer is the table's best run among those measured within the limit. Each has ten seeds.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

import svmfleet
from benchmarks.harness import Row
from svmfleet.report.local_effects import curve

SEEDS = range(10)
_DENSE = 1_000_000  # settings among which the true optimum is sought


@dataclass(frozen=True)
class Process:
    """`gain` is to be maximised, with `cost` at most `limit`."""

    runs: int
    draw: Callable[[np.random.Generator, int], pd.DataFrame]
    truth: Callable[[pd.DataFrame], tuple[pd.Series, pd.Series]]  # gain and cost
    noise: tuple[float, float]
    limit: float
    curves: tuple[str, ...] = ()  # features that can move alone


def _box(**ranges: tuple[float, float]) -> Callable[[np.random.Generator, int], pd.DataFrame]:
    return lambda rng, n: pd.DataFrame({name: rng.uniform(*ends, n) for name, ends in ranges.items()})


def _hill(x: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    gain = 80 - 12 * (x.a - 0.4) ** 2 - 8 * (x.b + 0.2) ** 2 - 6 * (x.c - 0.3) ** 2 + 5 * x.a * x.b
    return gain, 5 + 2 * x.a + x.c + 0.5 * x.b**2


def _reactor(x: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    warmth = 1 / 350 - 1 / (x.celsius + 273.15)
    k1, k2 = 0.04 * np.sqrt(x.catalyst) * np.exp(5000 * warmth), 0.006 * np.exp(7000 * warmth)
    product = k1 / (k2 - k1) * (np.exp(-k1 * x.minutes) - np.exp(-k2 * x.minutes))
    return 100 * product, 100 * (1 - np.exp(-k1 * x.minutes) - product)


def _parts(rng: np.random.Generator, n: int) -> pd.DataFrame:
    return pd.DataFrame(rng.dirichlet(np.ones(4), n), columns=list("pqrs"))


def _blend(x: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    gain = 20 * x.p + 14 * x.q + 10 * x.r + 8 * x.s + 40 * x.p * x.q + 30 * x.q * x.r + 60 * x.p * x.q * x.r
    return gain, 9 * x.p + 4 * x.q + 2 * x.r + x.s


def _logged(rng: np.random.Generator, n: int) -> pd.DataFrame:
    """As a plant's log: the pressure follows the feed."""
    feed = rng.uniform(0, 10, n)
    pressure = feed / 2 + rng.uniform(-1, 1, n)
    others = {"passes": rng.integers(1, 9, n), "tool": rng.choice(list("ABC"), n), "idle": rng.random(n)}
    return pd.DataFrame({"feed": feed, "pressure": pressure, **others})


def _plant(x: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    gain = 10 * np.sin(x.feed / 4) - (x.pressure - 3) ** 2 - 0.4 * (x.passes - 5) ** 2 + 3 * (x.tool == "B")
    return gain, x.feed + 0.5 * x.passes + (x.tool == "B")


PROCESSES = {
    "hill, 3 factors": Process(50, _box(a=(-1, 1), b=(-1, 1), c=(-1, 1)), _hill, (0.5, 0.1), 5.6, ("a", "b")),
    "mixture of 4": Process(80, _parts, _blend, (0.3, 0.1), 5),
    "correlated, with a count and a category": Process(
        150, _logged, _plant, (0.3, 0.15), 8, ("feed", "pressure")
    ),
    "reactor": Process(
        300,
        _box(celsius=(55, 105), minutes=(5, 90), catalyst=(0.5, 3), stirring=(200, 800)),
        _reactor,
        (1, 1),
        10,
        ("celsius", "minutes", "catalyst"),
    ),
}


def run(data: Path) -> Iterator[Row]:
    for name, process in PROCESSES.items():
        tables = [measured(process, seed) for seed in SEEDS]
        yield judged(name, process, [(x, y, svmfleet.tune(x, y, threads=1).model) for x, y in tables])


def measured(process: Process, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    x = process.draw(rng, process.runs)
    y = np.column_stack(process.truth(x)) + rng.normal(0, process.noise, (process.runs, 2))
    return x, pd.DataFrame(y, columns=["gain", "cost"])


def judged(
    name: str, process: Process, tuned: list[tuple[pd.DataFrame, pd.DataFrame, svmfleet.Model]]
) -> Row:
    gain, cost = process.truth(process.draw(np.random.default_rng(0), _DENSE))
    mean, best = gain.mean(), gain[cost <= process.limit - norm.ppf(0.9) * process.noise[1]].max()
    on_the_limit = gain[cost <= process.limit].max()
    first = pd.DataFrame(
        [model.optimise(maximise="gain", require=f"cost<={process.limit}", count=1)[0] for *_, model in tuned]
    )
    tried = pd.DataFrame([x.loc[y.gain[y.cost <= process.limit].idxmax()] for x, y, _ in tuned])
    reached, costs = process.truth(first)
    shares = 100 * (reached - mean) / (best - mean)
    met = norm.cdf((process.limit - costs) / process.noise[1]).mean()
    note = (
        f"least {shares.min():.1f}%; {shares.mean() * (best - mean) / (on_the_limit - mean):.1f}% of the gain"
        f" with no margin; meets the limit in {met:.1%} of runs, and claims {first.cost_chance.mean():.1%}"
    )
    if process.curves:
        errors = [_curve_error(process, x, model) for x, _, model in tuned]
        note += f"; effect curves are off by {np.mean(errors):.1%} of their height"
    peer = 100 * (process.truth(tried)[0].mean() - mean) / (best - mean)
    return Row(f"{name}, {process.runs} runs", shares.mean(), peer, "best run", "%", note)


def _curve_error(process: Process, x: pd.DataFrame, model: svmfleet.Model) -> float:
    """The worst curve's RMS distance from the formula's own, as a share of the highest curve."""
    numbers = x.select_dtypes("number")

    def effects(function: Callable[[pd.DataFrame], np.ndarray], feature: str) -> np.ndarray:
        def predict(rows: np.ndarray) -> np.ndarray:
            table = x.iloc[rows[:, -1].astype(int)].assign(**dict(zip(numbers, rows.T, strict=False)))
            return np.column_stack([function(table)])

        rows = np.column_stack([numbers, np.arange(len(x))])
        return curve(predict, rows, numbers.columns.get_loc(feature)).effects

    true = [effects(lambda table: process.truth(table)[0], feature) for feature in process.curves]
    ours = [effects(lambda table: model.predict(table)[:, 0], feature) for feature in process.curves]
    return max(np.std(a - b) for a, b in zip(true, ours, strict=True)) / max(map(np.ptp, true))
