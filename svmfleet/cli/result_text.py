"""result.json as the lines that end a search on the terminal."""

from collections.abc import Iterator

from svmfleet.cli.terminal import aligned
from svmfleet.results.error_table import error_rows
from svmfleet.results.summary import Json

_SHOWN_FEATURES = 6


def recap(summary: Json) -> Iterator[str]:
    metric, best = summary["metric"], summary["best"]
    yield from _choice(summary)
    shares = sorted(summary["relevance"].items(), key=lambda pair: -pair[1])
    if len(shares) > 1 and shares[0][1] > 0:
        leaders = ", ".join(f"{name} {share:.0%}" for name, share in shares[:_SHOWN_FEATURES])
        yield f"Features that matter most: {leaders}"
    yield (
        f"Search score: {metric} {best['search_score']:.4g}, the best of {summary['evaluations']:,} tried in"
        f" {summary['seconds']['search']:.2f} s. It chose the model, so it is optimistic."
    )
    if summary["last_value_score"] is not None:
        yield f"Repeating the last value scores {metric} {summary['last_value_score']:.4g} on the same folds."
    yield ""
    if basis := summary["estimate_basis"]:
        yield f"Error to expect on {basis['covers']} ({basis['method']}, {basis['rows']:,} rows):"
        yield from _errors(summary["estimate"])
    else:
        yield "The error to expect on new rows was not estimated."
    if test := summary["test"]:
        yield ""
        yield f"On the test rows ({test['rows']:,}), {metric} {test['score']:.4g}:"
        yield from _errors(test["errors"])
    if summary["notes"]:
        yield ""
        yield from (f"Note: {note}" for note in summary["notes"])


def _choice(summary: Json) -> Iterator[str]:
    best = summary["best"]
    if best["outputs"] == "separate" and len(summary["targets"]) > 1:
        yield f"Best model: {summary['model']}, tuned for each target"
        for target in summary["targets"]:
            facts = {fact: values[target] for fact, values in best.items() if isinstance(values, dict)}
            yield f"  {target}: {_candidate(facts)}"
    else:
        bias = ", one bias for all targets" if best["outputs"] == "shared-bias" else ""
        yield f"Best model: {summary['model']}, {_candidate(best)}{bias}"


def _candidate(facts: Json) -> str:
    parts = [f"{facts['kernel']} kernel"]
    for name, value in facts["params"].items():
        parts.append("a width per feature" if name == "widths" else f"{name}={value:.4g}")
    parts += _preprocessing(facts["preprocessing"])
    if dropped := facts["dropped_features"]:
        named = len(dropped) <= _SHOWN_FEATURES
        parts.append(f"without {', '.join(dropped) if named else f'{len(dropped)} of the features'}")
    return ", ".join(parts)


def _preprocessing(how: Json) -> list[str]:
    """Where it is not the default, since the parameters hold only on data prepared in the same way."""
    steps = {
        "long tails compressed": how["unskew"],
        f"features scaled from {how['low']:g} to {how['high']:g}": how["scale_x"] == "minmax",
        "features not scaled": how["scale_x"] == "none",
        "targets not scaled": how["scale_y"] == "none",
        f"PCA {how['pca']:g}": how["pca"],
    }
    return [step for step, used in steps.items() if used]


def _errors(errors: Json) -> list[str]:
    return ["  " + line for line in aligned(error_rows(errors))]
