"""Rows that break the training columns' correlations are flagged, and ordinary new rows are not."""

import numpy as np
import pytest

import svmfleet
from svmfleet.model.training_range import fit_training_range


def flagged(training, rows):
    return fit_training_range(training, np.arange(training.shape[1]), ()).outside(rows).mean()


def spectra(rng, rows, channels):
    peaks = np.exp(-((np.linspace(0, 1, channels) - np.linspace(0.1, 0.9, 5)[:, None]) ** 2) / 0.01)
    return rng.random((rows, 5)) @ peaks + rng.normal(0, 0.002, (rows, channels))


def with_one_cell(rng, rows, change):
    rows = rows.copy()
    rows[np.arange(len(rows)), rng.integers(rows.shape[1], size=len(rows))] += change
    return rows


@pytest.mark.parametrize(("rows", "channels"), [(200, 60), (30, 400)])
def test_a_spectrum_with_one_wrong_channel(rows, channels):
    rng, shares = np.random.default_rng(0), []
    for _ in range(5):
        training, new = spectra(rng, rows, channels), spectra(rng, 200, channels)
        cases = new, with_one_cell(rng, new, np.nan), with_one_cell(rng, new, 0.05)
        shares.append([flagged(training, case) for case in cases])
    ordinary, blank, broken = np.mean(shares, axis=0)
    assert ordinary < 0.05 and blank < 0.05 and broken > 0.9


@pytest.mark.parametrize("blanks", [0, 0.03])
def test_a_mix_that_does_not_add_up(blanks):
    rng = np.random.default_rng(0)
    mixes = rng.dirichlet([3] * 6, 600).round(3)
    training, new = np.where(rng.random((100, 6)) < blanks, np.nan, mixes[:100]), mixes[100:]
    assert flagged(training, new) < 0.05
    assert flagged(training, rng.permuted(new, axis=0)) > 0.9


def test_columns_that_are_blank_or_constant_do_no_harm():
    x = np.random.default_rng(0).normal(size=(400, 4))
    x[:, 1], x[:, 2], x[1:, 3] = 7, np.nan, 0
    assert flagged(x[:200], x[200:]) < 0.05


@pytest.mark.parametrize("search", ["auto", "uniform"])
def test_a_blank_channel_is_either_filled_well_or_flagged(search):
    rng = np.random.default_rng(0)
    x = spectra(rng, 160, 40)
    options = {"effort": "quick"} if search == "auto" else {"budget": 10, "estimate": False}
    model = svmfleet.tune(x[:100], x[:100, 12] - x[:100, 13], search=search, threads=1, **options).model
    new = np.where(np.arange(40) == 12, np.nan, x[100:])
    with pytest.warns(UserWarning, match="Blank cells"):
        moved, outside = np.abs(model.predict(new) - model.predict(x[100:])), model.outside_training(new)
    assert (outside | (moved < 0.3 * np.std(x[:, 12] - x[:, 13]))).all()
    assert (outside.mean() < 0.1) == (search == "auto")
