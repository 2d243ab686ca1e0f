"""A model's members in the user's terms, and in plain words."""

import numpy as np

from svmfleet.core.cells import Cells
from svmfleet.core.model import Member, Predictor
from svmfleet.options.request import Request
from svmfleet.results.summary import BlendMember
from svmfleet.results.trials import parameters

_TARGETS = {0.0: "the target's logarithm", 0.5: "the target's square root"}


def describe_members(request: Request, model: Predictor) -> tuple[BlendMember, ...]:
    job, schema, described = request.job, request.attachment.schema, []
    for member, weights in zip(model.members, model.blend.weights, strict=True):
        name, shares = (
            member.candidate.model(job.model),
            schema.target_scores(range(len(weights)), weights.tolist()),
        )
        described.append(
            BlendMember(
                model=name,
                kernel=member.candidate.kernel,
                description=", ".join([name, *_features(member)]),
                params=parameters(member.candidate, job),
                weights={target: share for target, share in shares.items() if share},
                cells=len(member.bias) if isinstance(member, Cells) else 1,
                support_vectors=support_count(member),
            )
        )
    return tuple(described)


def support_count(member: Member) -> int:
    """Rows that several cells share count once."""
    return int(np.count_nonzero(np.bincount(member.support)))


def _features(member: Member) -> list[str]:
    candidate, transform = member.candidate, member.transform
    recipe, power = candidate.recipe, candidate.preprocessing.target_power
    kernel = f"{candidate.kernel} kernel"
    if recipe and recipe.curved:
        kernel = "smooth and rough kernel" if transform.ranks else "smooth kernel"
    facts = {
        kernel: True,
        f"on {transform.outputs} whitened components": recipe and recipe.whitened,
        "a learned mix of the features": recipe and recipe.mixed and not recipe.whitened,
        "a width per feature": candidate.widths and not (recipe and recipe.mixed),
        "long tails compressed": candidate.preprocessing.unskew,
        f"fitted to {_TARGETS.get(power)}": power != 1,
        "later rows count more": candidate.oldest_weight < 1,
        f"in {len(member.bias):,} cells of {candidate.cells:,} rows": isinstance(member, Cells),
    }
    return [fact for fact, holds in facts.items() if holds]
