"""A fair comparison: variants of one job on the same rows, folds and budget, over several seeds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
from msgspec import structs

from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError, NoModel
from svmfleet.core.folds import Cut, Split, fold_count, fold_kind, inner_splits, split_rows
from svmfleet.core.jobs.job import Job, Outcome
from svmfleet.core.jobs.plan import check
from svmfleet.core.kernels import KERNELS
from svmfleet.core.metrics import METRICS
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.search.budget import DEFAULT_BUDGET
from svmfleet.core.search.ranges import parameters
from svmfleet.core.search.registry import SEARCHES, setting_key
from svmfleet.core.search.space import WIDTH
from svmfleet.options.definitions import JobOptions, make_options
from svmfleet.options.params import parse_params
from svmfleet.options.request import Request, TestRows, make_job, request_from_files
from svmfleet.result import Result
from svmfleet.results.describing import describe_test
from svmfleet.running import Dask, Fleet, Local, OnProgress, run_job

MAX_RUNS = 10_000
_HELD_OUT = 5  # one part in this many


@dataclass(frozen=True)
class Entry:
    """One variant with one seed."""

    variant: str
    request: Request
    test_metric: str  # one for all variants, so that their test scores compare


@dataclass(frozen=True)
class Standing:
    """How an entry did. A figure that does not exist is NaN."""

    variant: str
    seed: int
    metric: str
    test_metric: str
    cv_score: float = math.nan
    test_score: float = math.nan
    evaluations: int = 0
    seconds: float = math.nan
    params: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    curve: tuple[float, ...] = ()  # the best score after each candidate


@dataclass(frozen=True)
class Comparison:
    variants: Mapping[str, Request]  # each on all the rows
    seeds: range
    hold_out: bool

    def __len__(self) -> int:
        return len(self.variants) * len(self.seeds)

    def __iter__(self) -> Iterator[Entry]:
        """Seed by seed, so that an interrupted comparison is still a fair one."""
        test_metric = next(iter(self.variants.values())).job.metric
        for seed, (variant, request) in product(self.seeds, self.variants.items()):
            options = structs.replace(request.attachment.options, seed=seed)
            attachment = structs.replace(request.attachment, options=options)
            seeded = Request(structs.replace(request.job, seed=seed), request.data, attachment)
            yield Entry(variant, _hold_out(seeded) if self.hold_out else seeded, test_metric)


def prepare(
    options: JobOptions, choices: Mapping[str, Sequence[str]], seeds: int, hold_out: bool = True
) -> Comparison:
    """A variant for each combination of the choices, which map an option to its values. All are checked now.

    Without test rows of the user's own, `hold_out` keeps a fifth of the rows from the searches to test on.
    """
    options = structs.replace(options, budget=options.budget or DEFAULT_BUDGET, estimate=False)
    choices = {name: list(dict.fromkeys(values)) for name, values in choices.items()}
    if math.prod(map(len, choices.values())) * seeds > MAX_RUNS:
        raise InputError(f"A comparison is limited to {MAX_RUNS:,} searches: variants × seeds.")
    picks = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    kinds = [kind for name, kind in MODELS.items() if name in choices.get("model", ())]
    if not all(kind.for_values for kind in kinds) and not all(kind.for_classes for kind in kinds):
        raise InputError("svc and regression have no score in common, so they cannot be compared.")
    for pick in picks:
        make_options({**pick, "seed": options.seed + seeds - 1})
    plain = structs.replace(
        options, **picks[0] | {"search": "random", "params": {}, "settings": {}, "blend": None}
    )
    base, variants = request_from_files(plain), {}
    for pick in picks:
        own = structs.replace(options, **pick)
        job = _own_part(make_job(own, bool(base.data.classes), base.job.gap))
        check(job, base.data)
        kept = structs.replace(base.attachment.options, **_described(own, job, pick))
        name = " ".join(value for option, value in pick.items() if len(choices[option]) > 1) or job.search
        variants[name] = Request(job, base.data, structs.replace(base.attachment, options=kept))
    _refuse_unused(make_job(options, bool(base.data.classes)), [request.job for request in variants.values()])
    return Comparison(variants, range(options.seed, options.seed + seeds), hold_out and options.test is None)


def run(entry: Entry, where: Local | Fleet | Dask, on_progress: OnProgress | None = None) -> Standing:
    """A search that finds no model gets a standing that says why; other failures are raised."""
    request, job = entry.request, entry.request.job
    standing = Standing(entry.variant, job.seed, job.metric, entry.test_metric)
    try:
        result = Result(request, run_job(job, request.data, where, request.packed(), on_progress))
    except NoModel as error:
        return replace(standing, failure=str(error))
    if (answers := result.test_answers) is not None:
        judged = replace(request, job=structs.replace(job, metric=entry.test_metric))
        standing = replace(standing, test_score=describe_test(judged, answers, result.test_steps).score)
    return replace(
        standing,
        cv_score=result.best_score,
        evaluations=len(result.outcome.trials),
        seconds=result.finished.seconds.search,
        params=result.best_params,
        curve=tuple(_convergence(result.outcome, job.metric).tolist()),
    )


def stacked(curves: Sequence[Sequence[float] | Floats]) -> Floats:
    """(curves, candidates): a search that ended early keeps its last score."""
    longest = max(map(len, curves))
    return np.array([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves])


def _convergence(outcome: Outcome, metric: str) -> Floats:
    """Targets that are tuned separately advance together, a candidate each."""
    running = np.fmax if METRICS[metric].higher_is_better else np.fmin
    curves = [
        running.accumulate(
            [t.score if t.full else math.nan for t in outcome.trials if t.targets == best.targets]
        )
        for best in outcome.best
    ]
    curve: Floats = np.average(stacked(curves), axis=0, weights=[len(best.targets) for best in outcome.best])
    return curve


def _hold_out(request: Request) -> Request:
    """Make test rows of a fold that respects groups, classes and time, and blank their targets."""
    job, data, attachment = request.job, request.data, request.attachment
    root = Split(job.seed, job.gap)
    folds = fold_count(data, split_rows(data, root)[0], _HELD_OUT - fold_kind(data).forward, job.gap)
    split = root.cut(Cut(folds, folds - 1))
    train, test = split_rows(data, split) if folds else split_rows(data, root)
    if not (test.size and train.size and inner_splits(data, split, job.folds)):
        raise InputError(
            "There are too few rows, groups or folds to hold some out. Add --no-hold-out or --test."
        )
    y = np.full_like(data.y, np.nan)
    y[train] = data.y[train]
    origins = attachment.history.origins.of(test) if attachment.history else None
    rows = TestRows(data.x[test], data.y[test], attachment.rows[test], origins=origins)
    return Request(job, structs.replace(data, y=y), structs.replace(attachment, test=rows))


def _own_part(job: Job) -> Job:
    """Without the parameters and the settings that are meant for other variants."""
    kernel = job.kernel or "rbf"
    known = (*parameters(job, kernel), WIDTH) if kernel in KERNELS else ()
    settings = {key: value for name, value in _scoped_last(job) if (key := _setting_for(job.search, name))}
    return structs.replace(
        job, params=tuple(axis for axis in job.params if axis.name in known), settings=settings
    )


def _scoped_last(job: Job) -> list[tuple[str, Any]]:
    return sorted(job.settings.items(), key=lambda item: "." in item[0])


def _setting_for(search: str, name: str) -> str | None:
    """`ga.split_c` is for ga alone, and `split_c` for every search that has such a setting."""
    scope, _, key = setting_key(name).rpartition(".")
    has = search in SEARCHES and key in SEARCHES[search].settings.__struct_fields__
    return key if scope == search or (has and not scope) else None


def _described(own: JobOptions, job: Job, pick: Mapping[str, str]) -> dict[str, Any]:
    """The options that set a variant apart, as a master keeps them for `svmfleet result`."""
    params = {
        name: given
        for name, given in own.params.items()
        if set(parse_params({name: given})) <= set(job.params)
    }
    return {**pick, "search": job.search, "params": params, "settings": job.settings}


def _refuse_unused(whole: Job, jobs: Sequence[Job]) -> None:
    for axis in whole.params:
        if not any(axis in job.params for job in jobs):
            raise InputError(f"None of the compared models and kernels has a parameter {axis.name!r}.")
    for name in whole.settings:
        if not any(_setting_for(job.search, name) for job in jobs):
            raise InputError(f"None of the compared searches has a setting {name!r}.")
