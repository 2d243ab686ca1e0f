"""The tables and candidates that hurt users of other tuners."""

import numpy as np
import pytest
from inline import RAW, search, table

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.relevance import relevance

GRID = {"C": [1, 8], "gamma": [0.05, 0.3], "epsilon": [0.1]}
SVC = {"model": "svc", "metric": "accuracy"}
X, Y = table(0, 60, targets=2)


def scores(outcome):
    return [trial.score for trial in outcome.trials]


@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1, 1e6), (1e6, -3)])
def test_other_units_give_the_same_model(factor, offset):
    plain, other = (
        search(Dataset(x, y), GRID) for x, y in [(X, Y), (X * factor + offset, Y * factor + offset)]
    )
    assert other.best[0].candidate == plain.best[0].candidate
    assert (other.model.predict(X * factor + offset) - offset) / factor == pytest.approx(
        plain.model.predict(X), abs=5e-3
    )


def test_tiny_units_without_scaling_are_still_learned():
    plain, tiny = (search(Dataset(X * k, Y * k), preprocessing=RAW, effort="quick") for k in (1, 2**-20))
    assert tiny.score == pytest.approx(plain.score, rel=0.02)


def test_a_candidate_that_overflows_is_marked_and_cannot_win():
    params = {"C": [1], "gamma": [0.1, 1e40], "degree": [7], "coef0": [1], "epsilon": [0.1]}
    outcome = search(Dataset(X, Y), params, kernel="poly")
    assert [trial.status for trial in outcome.trials] == ["ok", "overflow"]
    assert outcome.best[0].candidate.gamma == 0.1
    assert any("1 overflow" in note for note in outcome.notes)
    with pytest.raises(SvmfleetError, match="No candidate converged"):
        search(Dataset(X, Y), params | {"gamma": [1e40]}, kernel="poly")


def test_a_wide_tube_gives_a_constant_model():
    outcome = search(Dataset(X, Y), GRID | {"epsilon": [50]})
    assert not len(outcome.model.members[0].support)
    assert not np.ptp(outcome.model.predict(X), axis=0).any()
    assert np.isfinite(scores(outcome)).all()


AWKWARD = {
    "a constant feature": (np.column_stack([X, np.full(60, 0.1)]), Y),
    "only constant features": (np.ones((60, 2)), Y),
    "a constant target": (X, np.column_stack([Y[:, 0], np.full(60, 0.1)])),
    "duplicate rows": (np.tile(X[:6], (10, 1)), Y),
    "one feature": (X[:, :1], Y),
    "more features than rows": table(1, 12, 90),
    "three rows": (X[:3], Y[:3]),
}


@pytest.mark.parametrize("options", [{}, {"search": "random", "budget": 5, "model": "nu-svr", "metric": "r"}])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_have_finite_scores_and_predictions(case, options):
    x, y = AWKWARD[case]
    outcome = search(Dataset(x, y), estimate=len(x) < 20, **options)
    judged = [trial.score for trial in outcome.trials if trial.status != "beaten"]
    assert (
        judged
        and np.isfinite(
            [*judged, *outcome.model.predict(x).ravel(), *relevance(outcome.model, x).ravel()]
        ).all()
    )


def test_fewer_rows_than_folds_is_said():
    assert "The rows allow only 3 of the 5 folds asked for." in search(Dataset(X[:3], Y[:3]), GRID).notes


def test_a_class_with_one_row_is_learned_and_said():
    y = np.append(2.0, X[1:, 0] > 0)[:, None]
    outcome = search(Dataset(X, y, classes=3), {"C": [100], "gamma": [1]}, **SVC)
    assert outcome.model.predict(X[:1]) == 2
    assert any("one row" in note for note in outcome.notes)


def test_weight_zero_is_the_same_as_leaving_the_row_out():
    weight = np.random.default_rng(0).choice([0, 1, 3.0], 60)
    kept = weight > 0
    spoiled = Dataset(np.where(kept[:, None], X, 1e9), Y, weight=weight)
    with_zeros, without = search(spoiled), search(Dataset(X[kept], Y[kept], weight=weight[kept]))
    assert scores(with_zeros) == scores(without)
    assert np.array_equal(with_zeros.model.predict(X), without.model.predict(X))


def test_rows_with_one_target_blank_serve_the_other():
    y, one = Y.copy(), {name: values[:1] for name, values in GRID.items()}
    y[::2, 1] = np.nan
    both = search(Dataset(X, y), one, preprocessing=RAW).model.predict(X)
    for target, rows in (0, slice(None)), (1, slice(1, None, 2)):
        alone = search(Dataset(X[rows], Y[rows, target, None]), one, preprocessing=RAW).model.predict(X)
        assert both[:, target] == pytest.approx(alone[:, 0], abs=5e-3)


def test_a_best_value_on_the_edge_of_the_users_range_is_said():
    notes = search(Dataset(X, Y), GRID | {"C": [1e-3, 1e-2]}).notes
    assert any("best C, 0.01, is at the upper end" in note for note in notes)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": np.zeros((60, 1)), "classes": 2}, SVC, "one class only"),
        ({"y": np.column_stack([Y[:, 0], np.full(60, np.nan)])}, {}, "Target 2 has a value in 0"),
        ({"group": np.zeros(60, int)}, {}, "one group"),
        ({"fold": np.zeros(60, int)}, {}, "two different values"),
        ({"time": np.arange(60)}, {"gap": 70}, "too few time steps"),
        ({"weight": np.full(60, -1.0)}, {}, "not negative"),
        ({}, {"recency": True}, "needs --time-column"),
        ({}, {"metric": "accuracy"}, "does not suit"),
        ({}, {"kernel": "linear", "params": {"gamma": [1]}}, "no parameter 'gamma'"),
        ({}, {"params": {"nu": [0.5]}}, "It needs --model nu-svr"),
        ({}, {"settings": {"islands": 2}}, "auto has no settings"),
    ],
)
def test_a_senseless_job_names_its_cause(columns, options, message):
    with pytest.raises(InputError, match=message):
        search(Dataset(**{"x": X, "y": Y} | columns), **options)


@pytest.mark.parametrize("cells", [0, 100])
def test_an_unscaled_target_far_from_zero_keeps_its_digits(cells):
    x, y = table(0, 300)
    options = {"any_model": True, "effort": "quick", "preprocessing": RAW, "cells": cells}
    near, far = (search(Dataset(x, y + level), **options).model.predict(x) - level for level in (-10, -1e9))
    assert far == pytest.approx(near, abs=1e-3)


def test_relevance_of_a_column_whose_squares_underflow():
    x = X * [1, 1, 1e-170, 1]
    assert np.isfinite(relevance(search(Dataset(x, Y), GRID).model, x)).all()
