"""A race spares the folds of candidates that are behind, and changes no score that it gives."""

from collections import Counter

import numpy as np
from inline import run, table

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Dataset
from svmfleet.core.jobs.notes import failures
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import drive
from svmfleet.core.tasks.types import Study

DATA = Dataset(*table(0, 200, targets=2))
RIVAL, BETTER, HOPELESS = Candidate(C=0.1, gamma=0.2), Candidate(C=4, gamma=0.1), Candidate(C=1, gamma=100)


def scored(candidates, race):
    scorer, folds = Scorer(DATA, Study(Problem(targets=(0, 1)), Space(Candidate(), ()))), Counter()

    def execute(task):
        folds.update(task.candidates)
        return run(task, DATA)

    (rival,) = drive(scorer.score([RIVAL]), execute)
    return drive(scorer.score(candidates, rival if race else None), execute), folds


def test_the_hopeless_run_one_fold_and_the_others_get_their_usual_score():
    (hopeless, better), folds = scored([HOPELESS, BETTER], race=True)
    assert (folds[HOPELESS], folds[BETTER]) == (1, 5)
    assert (hopeless.status, hopeless.loss) == ("beaten", np.inf) and np.isnan(hopeless.target_scores).all()
    assert better == scored([HOPELESS, BETTER], race=False)[0][1]
    assert not failures([hopeless])


def test_one_that_fails_in_a_race_is_listed_with_its_reason():
    (trial,), _ = scored([Candidate("poly", gamma=1e30, degree=4)], race=True)
    assert trial.status == "overflow"
