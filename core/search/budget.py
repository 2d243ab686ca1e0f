"""How a search divides its work: long lists into waves, and a budget among regions or islands."""

from collections.abc import Iterable, Sequence
from itertools import islice

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Dataset
from svmfleet.core.search.scoring import Routine, Scorer, delegate
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.types import Ran, Run, Study

DEFAULT_BUDGET = 200
WAVE = 4096  # candidates in flight at once, which bounds the driver's memory and its delay at a time limit


def score_in_waves(scorer: Scorer, candidates: Iterable[Candidate]) -> Strategy[None]:
    """Score candidates, drawing them from the iterable only while budget and time last."""
    pending = iter(candidates)
    while not scorer.spent and (wave := list(islice(pending, min(WAVE, scorer.study.budget - scorer.asked)))):
        yield from scorer.score(wave)


def shares(total: int, count: int) -> list[int]:
    """`total` divided as evenly as whole numbers allow, the larger shares first."""
    return [total // count + (number < total % count) for number in range(count)]


def origin(study: Study, kind: str, number: int) -> str:
    """Names part `number`, counted from 0, such as "island 2"."""
    return ", ".join(filter(None, [study.origin, f"{kind} {number + 1}"]))


def run_parts(data: Dataset, runs: Sequence[Run], routine: Routine) -> Strategy[list[Ran]]:
    """Run regions or islands side by side. A lone one is driven here, so that it can use many threads."""
    if len(runs) == 1:
        return [(yield from routine(data, runs[0]))]
    return (yield from gather(delegate(data, run, routine) for run in runs))
