"""Intervals hold where the noise is high as well as where it is low, and widen where rows are few."""

import numpy as np
import pandas as pd
import pytest

import svmfleet

ONE = {"search": "grid", "params": {"C": [3], "gamma": [0.1], "epsilon": [0.05]}, "threads": 1}
NOISES = {
    "prediction": lambda rows: 0.1 * np.exp(2 * rows.a),
    "feature": lambda rows: 0.05 + rows.b**2,
    "category": lambda rows: np.where(rows.gauge == "old", 0.6, 0.1),
}


def drawn(count, seed, noise):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"a": rng.random(count), "b": rng.random(count)})
    rows["gauge"] = rng.choice(["old", "new", "newer"], count)
    return rows.assign(y=6 * rows.a + noise(rows) * rng.normal(size=count))


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_quiet_rows_and_noisy_rows_are_covered_alike(noise):
    model, new = svmfleet.tune(drawn(700, 0, noise), target="y", **ONE).model, drawn(5000, 1, noise)
    low, high = model.intervals(new, 0.9)
    covered = ((low <= new.y) & (new.y <= high)).to_numpy()
    assert 0.87 < covered.mean() < 0.93
    fifths = np.array_split(covered[np.argsort(noise(new), kind="stable")], 5)
    assert all(0.83 < fifth.mean() < 0.98 for fifth in fifths)


def test_even_noise_gives_even_intervals():
    model = svmfleet.tune(drawn(300, 0, lambda rows: 0.3), target="y", **ONE).model
    low, high = model.intervals(drawn(500, 1, lambda rows: 0.3), 0.9)
    assert np.quantile((high - low) / 2, [0.05, 0.95]) == pytest.approx([1.645 * 0.3] * 2, rel=0.2)


def test_they_widen_in_a_gap_and_beyond_the_rows():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(0, 3, 100), rng.uniform(7, 10, 100)])
    model = svmfleet.tune(x[:, None], x + rng.normal(0, 0.2, 200), **ONE).model
    low, high = model.intervals([[1.5], [5], [13]], 0.9)
    among, between, beyond = high - low
    assert between > 2 * among < beyond


def test_an_amount_that_was_never_negative_has_no_negative_end():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 2))
    y = np.maximum(x[:, 0] + rng.normal(0, 0.5, 150), 0)
    assert svmfleet.tune(x, y, effort="quick", estimate=True, threads=1).model.intervals(x)[0].min() == 0
