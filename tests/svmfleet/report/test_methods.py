"""Every sentence of the methods paragraph, checked against the result and the tasks that really ran."""

import re
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import svmfleet
from svmfleet.core.cells import Cells
from svmfleet.core.folds import split_rows
from svmfleet.core.tasks import execute
from svmfleet.core.tasks.types import Fit, Learn
from svmfleet.core.transform import IS_BLANK
from svmfleet.report.methods import sentences

GRID = {"search": "grid", "params": {"C": [1, 16], "gamma": [0.2, 0.5]}}
ROWS = 70
TITLES = {"ls-svm": "least-squares", "eps-svr": "ε-support", "nu-svr": "ν-support", "svc": "C-support"}


def table(rows):
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(-2, 2, (3, rows))
    y = np.sin(2 * a) + b + rng.normal(0, 0.1, rows)
    columns = {"a": a, "b": b, "c": c, "tail": np.exp(2 * c), "kind": rng.choice(["p", "q"], rows)}
    columns |= {"gaps": np.where(rng.random(rows) < 0.2, np.nan, b + a), "t": np.arange(rows)}
    columns |= {
        "batch": np.arange(rows) % 7,
        "w": rng.uniform(1, 2, rows),
        "y": y,
        "z": a * b,
        "price": np.exp(y),
    }
    columns |= {"slip": np.where(np.arange(rows) == 5, -999, y), "two": np.where(y > 0.8, "bad", "ok")}
    columns |= {"three": np.array(["l", "m", "h"])[np.digitize(y, [-0.5, 0.5])]}
    columns |= {"series": 20 + np.sin(np.arange(rows) * np.pi / 3) + 0.1 * c}
    return pd.DataFrame(columns | {f"m{n}": y + n * a for n in range(5)})


FORECAST = {"target": "series", "features": None, "time_column": "t", "lags": "1-3", "horizon": 2}
JOBS = {
    "default": {},
    "two targets": {"target": "y,z", "estimate": False},
    "quick": {"effort": "quick"},
    "thorough": {"effort": "thorough", "budget": 14, "estimate": False},
    "no blend": {"blend": False, "estimate": False},
    "skew, blanks and text": {
        "target": "price",
        "features": "a,b,tail,gaps,kind",
        "folds": 12,
        "estimate": False,
    },
    "a wild target": {"target": "slip", "effort": "quick"},
    "groups": {"group": "batch", "weight": "w", "effort": "quick", "estimate": True},
    "given folds": {"folds": np.arange(ROWS) % 3, "effort": "quick"},
    "time": {"time_column": "t", "recency": True, "effort": "quick", "estimate": True},
    "forecast": FORECAST | {"effort": "quick", "estimate": True},
    "forecast by grid": FORECAST | GRID,
    "forecast, held out once": FORECAST | GRID | {"rows": 130},
    "cells, held out once": {"rows": 130, "cells": 40, "effort": "quick", "estimate": True},
    "selection": {"select_features": True, "effort": "quick"},
    "two classes": {"target": "two", "class_weight": "balanced"},
    "three classes": {"target": "three", "metric": "f1", "estimate": False},
    "classes by grid": {"target": "three", "class_weight": "balanced", **GRID},
    "fixed model": {"model": "eps-svr", "features": "a,b,c,tail", "rows": 150, "estimate": False},
    "time limit": {"model": "eps-svr", "time_limit": 1e-6},
    "time limit by default": {"time_limit": 1e-6},
    "grid": {"features": "a,b,gaps,kind", "test": True, **GRID},
    "shared bias": {"target": "y,z", "outputs": "shared-bias", "scale_x": "minmax", "pca": 2, **GRID},
    "separate": {"target": "y,z", "outputs": "separate", "model": "nu-svr", "scale_y": "none", **GRID},
    "many targets": {"target": "m0,m1,m2,m3,m4", "outputs": "separate", "model": "ls-svm", **GRID},
    "islands": {"search": "ga", "settings": {"islands": 3}, "budget": 40, "estimate": False},
    "a fixed kernel, blended": {"kernel": "rbf", "blend": True, "features": "a,b,tail", "estimate": False},
}


@pytest.fixture(params=JOBS)
def ran(request, monkeypatch):
    options = {"target": "y", "features": "a,b,c", "threads": 1} | JOBS[request.param]
    frame, tasks, run = table(options.pop("rows", ROWS)), [], execute.execute
    if options.get("lags"):
        frame = frame[["t", options.pop("features") or "series"]]
    if options.get("test"):
        options["test"] = table(20)
    monkeypatch.setattr(execute, "execute", lambda task, *a, **k: tasks.append(task) or run(task, *a, **k))
    monkeypatch.setattr("svmfleet.core.jobs.estimate.NESTED_ROWS", 100)
    result = svmfleet.tune(frame, **options)
    return SimpleNamespace(
        options=options,
        result=result,
        json=result.summary,
        data=result.request.data,
        trials=result.trials,
        model=result.model.fitted,
        members=result.summary["best"]["members"],
        forecast=result.model.schema.forecast,
        tasks=tasks,
    )


def test_each_sentence_is_true(ran):
    said = sentences(ran.result)
    for sentence in said:
        ((check, match),) = [
            (check, m) for form, check in CLAIMS if (m := re.fullmatch(form + r"\.", sentence))
        ]
        assert check(ran, *match.groups()), sentence
    text = " ".join(said).lower()
    for words, holds in {
        "weighted average": len(ran.members) > len(ran.model.blend.weights[0]),
        "marginal likelihood": any(member.candidate.recipe for member in ran.model.members),
        "blank numbers": np.isnan(ran.data.x).any(),
        "cells are": any(member["cells"] > 1 for member in ran.members),
        "held out": ran.json["estimate"],
        "time limit": "time_limit" in ran.options,
        "far from all": ran.options["target"] == "slip",
    }.items():
        assert words in text or not holds, words


def tuned(r):
    return [trial for trial in r.trials if trial.model is None]


def learned(r):
    return [trial for trial in r.trials if trial.model]


def near(text, value):
    return float(text.replace(",", "")) == pytest.approx(value, rel=1e-3, abs=1e-9)


def inner_fits(r, keep):
    """Those of the main search, which has no outer fold."""
    return [
        task
        for task in r.tasks
        if isinstance(task, Fit) and task.keep == keep and all(cut.repeat < 1000 for cut in task.split.cuts)
    ]


def describes(r, text, member):
    """The facts that a member's description states or leaves out."""
    transform, candidate = member.transform, member.candidate
    stated = {
        "rough": transform.rough > 0,
        "smooth": bool(candidate.recipe) and candidate.kernel == "imq",
        "linear kernel": candidate.kernel == "linear",
        "RBF": candidate.kernel == "rbf",
        "logarithm": bool(member.warp) and member.warp.power == 0,
        "square root": bool(member.warp) and member.warp.power == 0.5,
        "long tails": transform.knee.any(),
        "later rows": candidate.oldest_weight < 1,
        "cells": isinstance(member, Cells),
    }
    numbers = {"C": candidate.C, "γ": candidate.gamma, "ε": candidate.epsilon, "ν": candidate.nu}
    return (
        all((words in text) == holds for words, holds in stated.items())
        and all(near(value, numbers[name]) for name, value in re.findall(r"(\S) = ([^,;]+)", text))
        and all(int(count) == len(set(member.support)) for count in re.findall(r"(\d+) support vector", text))
    )


def modelled(r, targets, classes, features, rows):
    named = (
        re.split(", | and ", targets) == r.json["targets"] or targets == f"{len(r.json['targets'])} targets"
    )
    return named and (int(classes or 0), int(rows), int(features)) == (r.data.classes, *r.data.x.shape)


def are_the_models(r, text):
    said = {title: int(number) for number, title in re.findall(r"(\d+) (least-squares|.-support)", text)}
    return said == Counter(TITLES[member["model"]] for member in r.members)


def blend(r, models, own):
    weights = r.model.blend.weights
    return are_the_models(r, models) and weights.min() >= 0 and bool(own) == (weights != weights[:, :1]).any()


def members(r, listing):
    parts = re.findall(r"(\d+)% \((.+?)\)", listing)
    for share, kind in parts:
        alike = [
            weights.mean()
            for member, told, weights in zip(r.model.members, r.members, r.model.blend.weights, strict=True)
            if describes(r, kind, member)
            and told["description"].endswith(kind.partition("kernel")[2])
            and told["description"].count(",") == kind.removeprefix(told["model"] + ", ").count(",") + 1
            and (told["model"] in kind or len({other["model"] for other in r.members}) == 1)
        ]
        assert kind == "others" or abs(int(share) - 100 * sum(alike)) < 0.51
    return abs(sum(int(share) for share, _ in parts) - 100) <= len(parts) / 2


def one_model(r, target, title, facts):
    (place,) = [n for n, member in enumerate(r.members) if not target or target in member["weights"]]
    alone = set(r.members[place]["weights"].values()) == {1}
    return (
        alone and TITLES[r.members[place]["model"]] in title and describes(r, facts, r.model.members[place])
    )


def prepared(r, steps):
    def fits(member):
        transform, how = member.transform, member.candidate.preprocessing
        blanks = np.isnan(r.data.x).any()
        stated = {
            "the median": blanks and not transform.relations,
            "other features": blanks and bool(transform.relations),
            "indicator": (transform.category == IS_BLANK).any(),
            "one-hot": bool(r.data.categorical),
            "features were standardised": how.scale_x == "standard",
            "scaled to [-1, 1]": how.scale_x == "minmax",
            "principal component": "pca" in r.options,
            "target values were standardised": not r.data.classes and "scale_y" not in r.options,
        }
        return all((words in steps.lower()) == holds for words, holds in stated.items())

    return all(map(fits, r.model.members))


def folds_are(r, text, counts):
    (count,) = re.findall(r"(\d+)(?:-fold| validation| predefined)", text)
    kinds = {"forward in time": r.data.time is not None, "no group split": "group" in r.options}
    return counts == {int(count)} and all((words in text) == holds for words, holds in kinds.items())


def judged(r, unit, folds):
    models = {trial.model or r.result.request.job.model for trial in r.trials}  # one may have been given up
    fits = [task for task in inner_fits(r, "values") if task.problem.model in models]
    cuts = {task.split.cuts[0].folds for task in fits if task.split.cuts}
    if any(trial.cells for trial in r.trials):  # a cell's task does not know its fold
        cuts = {r.result.request.job.folds}
    real = "group" if "group" in r.options else "predefined fold" if r.data.fold is not None else "row"
    closed = unit == real if inner_fits(r, "left out") else unit is None
    return closed and (folds_are(r, folds, cuts) if folds else not cuts)


def covered(r, spans):
    kernels = {"RBF": "rbf", "Matérn 3/2": "matern", "linear": "linear"}
    names = {"C": "C", "γ": "gamma", "ε": "epsilon", "ν": "nu"}
    found = re.findall(r"the (.+?) kernel \((.+?)\)", spans)
    for kernel, ranges in found:
        for name, low, high in re.findall(
            r"(\S) (?:=|from) ([^, ]+(?:,\d{3})*)(?: to ([^, ]+(?:,\d{3})*))?", ranges
        ):
            values = [trial.params[names[name]] for trial in tuned(r) if trial.kernel == kernels[kernel]]
            assert near(low, min(values)) and near(high or low, max(values))
    return {kernels[kernel] for kernel, _ in found} == {trial.kernel for trial in tuned(r)}


def criterion(r, title, folds):
    words = {
        "nmse": "divided by the target's variance",
        "accuracy": "accuracy",
        "balanced-accuracy": "balanced",
    }
    counts = {trial.folds for trial in tuned(r) if trial.full and trial.folds} or {r.result.request.job.folds}
    return words[r.json["metric"]] in title and folds_are(r, folds, counts)


def estimated(r, covers, count, rest):
    outer = {task.split for task in r.tasks if type(task).__name__ == "Guess" and task.split.cuts}
    sides = [split_rows(r.data, split) for split in outer]
    earlier = r.data.time is not None and all(r.data.time[a].max() < r.data.time[b].min() for a, b in sides)
    once = r.json["estimate_basis"]["method"] == "hold-out"
    return (
        covers == r.json["estimate_basis"]["covers"]
        and (count is None if once else int(count) == len(outer))
        and (rest == "earlier rows") == earlier
        and ("nested" in rest) == (not once and not earlier)
    )


def figures(text, errors):
    if match := re.fullmatch(r"R² from (\S+) to (\S+) \(median (\S+)\)", text):
        r2 = [own["r2"] for own in errors.values()]
        return all(map(near, match.groups(), (min(r2), max(r2), np.median(r2))))
    keys = {"RMSE": "rmse", "R²": "r2", "AUC": "auc"}
    for part, (target, own) in zip(text.split("; "), errors.items(), strict=True):
        form = rf"(.+?) (\S+)(?: \(baselines: (.+)\))? and (.+) (\S+) for {target}"
        first, value, others, second, other_value = re.fullmatch(form, part).groups()
        first, second = (keys.get(name, name.replace(" ", "_").lower()) for name in (first, second))
        beside = [other.split()[-1] for other in others.split(", ")] if others else []
        true = [own[first], own[second], *(other[first] for other in own["baselines"].values())]
        assert all(near(*pair) for pair in zip([value, other_value, *beside], true, strict=True))
    return True


def decided(r, rule):
    chances = r.model.probabilities(r.data.x)
    if "share" in rule:
        chances = chances / (np.bincount(r.data.y[:, 0].astype(int)) + 0.5)
    return (
        r.json["metric"] == "f1"
        if "F1" in rule
        else (chances.argmax(1) == r.model.predict(r.data.x)[:, 0]).all()
    )


def blocks(r, most):
    sizes = [task.candidate.recipe.block for task in r.tasks if isinstance(task, Learn)]
    return int(most) == max(sizes) if most else len(r.data.y) <= max(sizes)


def loss(r, name):
    return name == ("log loss" if r.data.classes else "squared error")


# The form of each sentence, and what makes it true. A sentence of any other form fails the test.
CLAIMS = [
    (
        r"We modelled (.+?)(?: \((\d+) classes\))? from (\d+) features? in (\d+) rows, using .* seed 0",
        modelled,
    ),
    (r"The fit left out 1 target value that .*", lambda r: r.options["target"] == "slip"),
    (
        r"The forecast was up to (\d+) time steps ahead, and the features included (\d+) past values .*",
        lambda r, steps, lags: (
            (int(steps), int(lags)) == (r.data.y.shape[1], sum("_lag" in name for name in r.json["features"]))
        ),
    ),
    (
        r"Each step was forecast directly, .* latest (\d+) changes .*",
        lambda r, n: int(n) == r.forecast.window,
    ),
    (r"A season had 6 steps", lambda r: r.json["forecast"]["seasons"] == [6]),
    (
        r"The model was a weighted average of (.+), fitted on all rows(, with separate .*)?",
        blend,
    ),
    (r"By kind of member, the (?:mean )?weights were (.+)", members),
    (r"The model(?: for (\w+))? was one (.+?) \((.+)\), fitted on all rows", one_model),
    (r"The targets had (.+) between them, fitted on all rows", are_the_models),
    (
        r"The (?:target|step)s shared one set of parameters( and one bias|, with a bias each)",
        lambda r, bias: (
            len(r.members) == 1 and ("one bias" in bias) == (r.json["best"]["outputs"] == "shared-bias")
        ),
    ),
    (
        r"A smooth kernel is the inverse multiquadric of .* rows(, .*trend)?",
        lambda r, trend: (
            any(member["kernel"] == "imq" for member in r.members)
            and bool(trend) == any(member.candidate.trend for member in r.model.members)
        ),
    ),
    (r"A rough one also counts .*", lambda r: any(member.transform.rough for member in r.model.members)),
    (r"Whitened components .*", lambda r: any("whitened" in member["description"] for member in r.members)),
    (r"Long tails .*", lambda r: any(member.transform.knee.any() for member in r.model.members)),
    (
        r"Cells are overlapping .*",
        lambda r: any(len(set(member.support)) < len(member.support) for member in r.model.members),
    ),
    (r"((?:Blank numbers|Categorical features|Numeric features|Features) were .*)", prepared),
    (r"Each row's penalty C was multiplied by its given weight", lambda r: "weight" in r.options),
    (
        r"Classes were weighted inversely .*",
        lambda r: all(t.problem.balanced for t in inner_fits(r, "model")),
    ),
    (
        r"Classes were fitted (.+)",
        lambda r, how: all(
            ("one against one" if member["model"] == "svc" else "each against the rest") in how
            for member in r.members
        ),
    ),
    (r"Probabilities came from .*", lambda r: r.model.probabilities(r.data.x) is not None),
    (r"The predicted class was that of the highest (.+)", decided),
    (
        r"Predictions were kept from falling below zero",
        lambda r: r.model.blend.least.tolist() == [0],
    ),
    (
        r"The default search \(effort = (\w+)\) tried (\d+) candidates?(?:, of which a genetic .* (\d+))?",
        lambda r, effort, count, bred: (
            (effort, int(count), int(bred or 0))
            == (
                r.options.get("effort", "normal"),
                len(learned(r)),
                sum("island" in t.origin for t in r.trials),
            )
        ),
    ),
    (r"Kernels and penalties were learned by .* process(?:, on sets of at most (\d+) rows)?", blocks),
    (
        r"Held-out predictions came from "
        r"(?:leaving out each (.+?) in turn(?: for .* otherwise from )?)?(.+)?",
        judged,
    ),
    (r"The (?:members were chosen and weighted|choice was made) by the (.+) of these, .*", loss),
    (r"The best of each part of the search were then weighted by their held-out (.+)", loss),
    (r"Parameters were chosen by .* in (\d+) trials?", lambda r, count: int(count) == len(tuned(r))),
    (r"These covered (.+)", covered),
    (r"The criterion was the (.+), on the pooled predictions of (.+), with all preparation .*", criterion),
    (r"Screenings, .* were (\d+) of the trials", lambda r, n: int(n) == sum(not t.full for t in tuned(r))),
    (
        r"The chosen parameters were scored in full",
        lambda r: any(t.full and t.params == r.json["best"]["params"] for t in r.trials),
    ),
    (
        r"The choice rested on a screening",
        lambda r: not any(t.full and t.params == r.json["best"]["params"] for t in r.trials),
    ),
    (
        r"Feature widths were proposed .*",
        lambda r: "widths" in r.json["best"]["params"] and any(isinstance(task, Learn) for task in r.tasks),
    ),
    (
        r"Candidates behind .* \((\d+) trials\)",
        lambda r, n: int(n) == sum(t.status == "beaten" for t in r.trials),
    ),
    (
        r"In (\d+) trials? the solver did not converge, .*",
        lambda r, n: int(n) == sum(t.status not in ("ok", "beaten") for t in r.trials),
    ),
    (
        r"Backward selection left out (\d+) features?",
        lambda r, n: int(n) == r.data.x.shape[1] - len(r.model.features),
    ),
    (r"The search included weights that favour later rows", lambda r: "recency" in r.options),
    (r"The job had a time limit of (\S+) s", lambda r, seconds: near(seconds, r.options["time_limit"])),
    (
        r"To estimate the error on (.+), (?:the last period|one set of rows|each of \D*(\d+) \D+) was "
        r"(?:in turn )?held out, and predicted after the whole search and fit were repeated on (.+)",
        estimated,
    ),
    (
        r"On these (\d+) rows(?:, over all 2 steps)?, this gave (.+)",
        lambda r, rows, text: (
            int(rows) == r.json["estimate_basis"]["rows"] and figures(text, r.json["estimate"])
        ),
    ),
    (r"On 20 test rows, the final model gave (.+)", lambda r, text: figures(text, r.json["test"]["errors"])),
    (r"The error on new rows was not estimated", lambda r: not r.json["estimate"] and not r.json["test"]),
]
