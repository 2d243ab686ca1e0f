"""Feature selection, and searches inside other strategies, with the real solver."""

import numpy as np
import pytest
from inline import search
from msgspec import structs
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from sklearn.svm import SVR

import svmfleet
from svmfleet.core.candidate import Candidate, Preprocessing, Problem, best_trial
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Cut, Split, split_rows
from svmfleet.core.search import bfs
from svmfleet.core.search.feature_selection import feature_weights, select_features
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.search.space import Axis, Space
from svmfleet.core.strategy import drive, gather
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Fit, Score, Study, Task
from svmfleet.core.workspace import Control, Workspace
from svmfleet.protocol.codec import decode, encode


def table(rows, features, seed=0):
    """Only the first two features matter. The second target is in far larger units."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features))
    y = np.column_stack([x[:, 0] + 0.3 * x[:, 1], np.tanh(x[:, 1])]) + 0.1 * rng.normal(size=(rows, 2))
    return Dataset(x, y * [1, 1000])


def study_of(candidate, *axes):
    return Study(Problem(targets=(0, 1)), Space(candidate, axes), budget=40)


def solver(data):
    workspace = Workspace(2**28, 1)
    return lambda task: execute(task, data, workspace, Control())


def score(data, study, candidate):
    return drive(Scorer(data, study).score([candidate]), solver(data))[0]


def weights(data, study, candidate):
    return feature_weights(data, study, solver(data)(Fit(study.problem, study.scope, candidate)).expansion)


def select(data, candidate, executor=None):
    study = study_of(candidate)
    return drive(select_features(data, study, score(data, study, candidate)), executor or solver(data))


@pytest.mark.parametrize("pca", [0, 3])
def test_weights_are_those_of_libsvm_on_standardised_targets(pca):
    data, candidate = table(80, 5), Candidate(gamma=0.1, preprocessing=Preprocessing(pca=pca))
    back = PCA(pca).fit(scale(data.x)).components_ if pca else np.eye(5)
    fits = [SVR(gamma=0.1).fit(scale(data.x) @ back.T, y) for y in scale(data.y).T]
    expected = np.linalg.norm([(fit.dual_coef_ @ fit.support_vectors_ @ back)[0] for fit in fits], axis=0)
    np.testing.assert_allclose(weights(data, study_of(candidate), candidate), expected, atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_gives_exactly_the_trials_of_the_one_by_one_method(seed):
    data, start = table(40, 14, seed), Candidate(C=4, gamma=0.01)
    data = structs.replace(data, y=data.y + np.outer(data.x[:, 2:9].sum(axis=1), [0.2, 100]))
    study = study_of(start)
    expected, untried = [score(data, study, start)], set(range(14))
    current = expected[0]
    while untried:
        feature = min(untried, key=weights(data, study, current.candidate).__getitem__)
        untried.remove(feature)
        dropped = tuple(sorted((*current.candidate.dropped, feature)))
        expected.append(score(data, study, structs.replace(start, dropped=dropped)))
        current = best_trial([current, expected[-1]])
    sizes, run = [], solver(data)

    def watch(task):
        sizes.append(len(task.candidates) if isinstance(task, Score) else 0)
        return run(task)

    assert select(data, start, watch) == expected
    assert max(sizes) > 1


def test_keeps_the_two_features_that_matter_among_200():
    trials = select(table(60, 200), Candidate(C=10, gamma=0.005))
    best = best_trial(trials)
    assert len(trials) == 201
    assert not {0, 1} & set(best.candidate.dropped)
    assert len(best.candidate.dropped) > 100
    assert best.loss < trials[0].loss / 2


def test_the_saved_model_ignores_the_dropped_features(tmp_path):
    data = table(60, 6)
    options = {"search": "uniform", "budget": 10, "select_features": True, "estimate": False}
    result = svmfleet.tune(data.x, data.y, **options)
    result.model.save(tmp_path / "model.svmf")
    model, spoilt = svmfleet.load(tmp_path / "model.svmf"), data.x.copy()
    dropped = result.outcome.best[0].candidate.dropped
    spoilt[:, dropped] = 99
    assert dropped
    np.testing.assert_array_equal(model.predict(spoilt), result.model.predict(data.x))


def test_never_drops_the_last_feature():
    data = table(30, 3)
    noise = structs.replace(data, x=data.x[:, 2:])
    assert [trial.candidate.dropped for trial in select(noise, Candidate())] == [()]


def test_keeps_what_it_has_when_the_time_runs_out():
    data, start = table(40, 8), Candidate(gamma=0.05)
    run, left = solver(data), iter(range(20))
    early = select(data, start, lambda task: None if next(left, None) is None else run(task))
    assert 1 < len(early) < 9
    assert early == select(data, start)[: len(early)]


@pytest.mark.parametrize("regions", [1, 2])
def test_bfs_nests_inside_outer_folds_and_never_sees_their_rows(regions):
    study = study_of(Candidate(), Axis("C", 0.5, 100), Axis("gamma", 0.01, 1))
    splits = [Split().cut(Cut(3, index)) for index in range(3)]

    def held_out(data, split):
        trials = yield from bfs.run(data, structs.replace(study, scope=split), bfs.Settings(regions=regions))
        (fitted,) = yield [Fit(study.problem, split, best_trial(trials).candidate, "values")]
        return trials, fitted.values

    def nested(data):
        return drive(gather(held_out(data, split) for split in splits), solver(data))

    data = table(90, 2)
    folds, validation = nested(data), [split_rows(data, split)[1] for split in splits]
    errors = np.vstack([predictions for _, predictions in folds]) - data.y[np.concatenate(validation)]
    assert (errors.std(axis=0) < 0.3 * data.y.std(axis=0)).all()

    spoilt = data.y.copy()
    spoilt[validation[0]] *= -5
    again = nested(structs.replace(data, y=spoilt))
    assert [trials == before for (trials, _), (before, _) in zip(again, folds, strict=True)] == [
        True,
        False,
        False,
    ]
    np.testing.assert_array_equal(again[0][1], folds[0][1])


def test_a_table_in_cells_is_never_fitted_in_one_piece():
    data, workspace = table(6000, 3), Workspace(2**26, 1)  # its whole kernel would take four times that
    candidate = Candidate(gamma=0.1, cells=100)
    study = structs.replace(study_of(candidate), problem=Problem("ls-svm", (0, 1)), folds=2)

    def sent(task):
        return execute(decode(encode(task), Task), data, workspace, Control())

    trials = drive(select_features(data, study, score(data, study, candidate)), sent)
    assert best_trial(trials).candidate.dropped == (2,)


def test_a_blend_reads_no_feature_that_was_dropped():
    outcome = search(table(60, 6), kernel="rbf", effort="quick", blend=True, select_features=True)
    dropped = best_trial(outcome.trials).candidate.dropped
    assert dropped
    assert {member.candidate.dropped for member in outcome.model.members} == {dropped}
