"""The default search."""

from msgspec import structs

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Dataset
from svmfleet.core.job import Job
from svmfleet.core.search.climb import climb
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks import Study


def run(job: Job, data: Dataset, study: Study) -> Strategy[tuple[list[Trial], list[Trial]]]:
    scorer = Scorer(data, structs.replace(study, budget=job.budget or study.budget))
    axes = study.space.axes
    best = yield from climb(scorer, axes, [study.space.at([0.5] * len(axes))], (2, 1), 0.002)
    return scorer.trials, [best] if best else []
