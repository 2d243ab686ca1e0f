"""Random search, the baseline that the other searches have to beat."""

from itertools import count

from msgspec import Struct

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Dataset
from svmfleet.core.search.budget import score_in_waves
from svmfleet.core.search.cube import candidate_at, free_axes
from svmfleet.core.search.scoring import Scorer, generator
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Study


class Settings(Struct, frozen=True):
    """The budget and the seed are all that it needs."""


def run(data: Dataset, study: Study, settings: Settings) -> Strategy[list[Trial]]:
    scorer, rng, dimensions = Scorer(data, study), generator(study), len(free_axes(study.space))
    yield from score_in_waves(scorer, (candidate_at(study.space, rng.random(dimensions)) for _ in count()))
    return scorer.trials
