"""A summary in words, for the terminal and the report alike."""

from svmfleet.core.candidate import Preprocessing
from svmfleet.results.error_table import figure
from svmfleet.results.summary import Basis, BlendMember, Choice, Summary, Tested
from svmfleet.tables.wording import counted, listed

NO_ESTIMATE = "The error to expect on new rows was not estimated."
_NAMED_FEATURES = 6
_NAMED_TARGETS = 8
_NAMED_MEMBERS = 6


def search_score(summary: Summary) -> list[str]:
    lines = [
        f"Search score: {summary.metric} {figure(summary.best.search_score)},"
        f" {'of a blend from' if summary.best.blended else 'the best of'} {summary.evaluations:,}"
        f" tried in {summary.seconds.search:.2f} s."
        " It chose the model, so it is optimistic."
    ]
    if summary.last_value_score is not None:
        score = figure(summary.last_value_score)
        lines.append(f"Repeating the last value scores {summary.metric} {score} on the same folds.")
    return lines


def estimate_heading(basis: Basis) -> str:
    return f"Error to expect on {basis.covers} ({basis.method}, {counted(basis.rows, 'row')})"


def tested_heading(test: Tested, metric: str) -> str:
    return f"On the test rows ({test.rows:,}), {metric} {figure(test.score)}"


def leading_features(summary: Summary) -> list[str]:
    """For each target, unless there are many."""
    if len(summary.features) < 2 or not any(summary.relevance.values()):
        return []
    if not 1 < len(summary.targets) <= _NAMED_TARGETS:
        over = "" if len(summary.targets) == 1 else ", over all targets"
        return [f"Features that matter most{over}: {_leaders(summary.relevance)}"]
    lines = [f"  {target}: {_leaders(shares)}" for target, shares in summary.target_relevance.items()]
    return ["Features that matter most:", *lines]


def _leaders(shares: dict[str, float]) -> str:
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])[:_NAMED_FEATURES]
    return ", ".join(f"{name} {share:.0%}" for name, share in ranked) if ranked[0][1] else "none"


def chosen_models(summary: Summary) -> list[str]:
    best = summary.best
    if best.blended:
        return [
            f"Best model: a blend of {len(best.members)}",
            *_blend(best.members, len(best.target_search_scores)),
        ]
    if len(best.members) == 1 and best.members[0].kernel == "imq" and summary.search == "auto":
        return [f"Best model: {best.members[0].description}"]
    if len(best.choices) == 1:
        bias = ", one bias for all targets" if best.outputs == "shared-bias" else ""
        return [f"Best model: {summary.model}, {_choice(best.choices[0])}{bias}"]
    owners = {target: choice for choice in best.choices for target in choice.targets}
    lines = [f"  {target}: {_choice(owners[target])}" for target in best.target_search_scores]
    return [f"Best model: {summary.model}, tuned for each target", *lines]


def _blend(members: tuple[BlendMember, ...], targets: int) -> list[str]:
    """Each member with its mean weight over the targets."""
    lines = []
    for member in members[:_NAMED_MEMBERS]:
        whose = f", for {listed(list(member.weights), 3)}" if len(member.weights) < targets else ""
        lines.append(f"  {sum(member.weights.values()) / targets:4.0%} {member.description}{whose}")
    return lines + [f"  and {len(members) - _NAMED_MEMBERS} lighter ones"] * (len(members) > _NAMED_MEMBERS)


def _choice(choice: Choice) -> str:
    parts = [f"{choice.kernel} kernel"]
    for name, value in choice.params.items():
        parts.append("a width per feature" if name == "widths" else f"{name}={value:.4g}")
    parts += _preprocessing(choice.preprocessing)
    if dropped := choice.dropped_features:
        named = len(dropped) <= _NAMED_FEATURES
        parts.append(f"without {', '.join(dropped) if named else f'{len(dropped)} of the features'}")
    return ", ".join(parts)


def _preprocessing(how: Preprocessing) -> list[str]:
    """Where it is not the default, since the parameters hold only on data prepared in the same way."""
    steps = {
        "long tails compressed": how.unskew,
        f"features scaled from {how.low:g} to {how.high:g}": how.scale_x == "minmax",
        "features not scaled": how.scale_x == "none",
        "targets not scaled": how.scale_y == "none",
        f"PCA {how.pca:g}": how.pca,
    }
    return [step for step, used in steps.items() if used]
