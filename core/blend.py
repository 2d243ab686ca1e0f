"""How the members' outputs become a prediction: a weighted sum, then a floor or calibrated probabilities."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats


class Calibration(Struct, frozen=True, eq=False):
    """The probabilities are in proportion to exp(sharpness × score + offset)."""

    sharpness: float
    offsets: Floats  # (classes,)

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.sharpness * scores + self.offsets)


class Blend(Struct, frozen=True, eq=False):
    weights: Floats  # (members, targets); each target's add up to 1
    classes: int = 0
    floor: tuple[int, ...] = ()  # the targets that are never predicted below 0
    favour: Floats | None = None  # (classes,) added to the scores, before the largest wins
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or not np.allclose(self.weights.sum(axis=0), 1):
            raise ValueError("each target's weights must add up to 1")
        if not set(self.floor) <= set(range(self.targets)):
            raise ValueError("the floor is for a target that there is not")
        for vector in self.favour, self.calibration.offsets if self.calibration else None:
            if vector is not None and vector.shape != (self.classes,):
                raise ValueError("the calibration needs an entry a class")

    @classmethod
    def plain(cls, targets: Sequence[tuple[int, ...]], classes: int = 0) -> "Blend":
        """For members that have these targets to themselves."""
        weights = np.zeros((len(targets), sum(map(len, targets))))
        for own, some in zip(weights, targets, strict=True):
            own[list(some)] = 1
        return cls(weights, classes)

    @property
    def targets(self) -> int:
        return int(self.weights.shape[1])

    def scores(self, outputs: Iterable[tuple[tuple[int, ...], Floats]]) -> Floats:
        """The weighted sum, given each member's targets and its values for them, or its class scores."""
        total = np.empty(0)
        for place, (weights, (targets, output)) in enumerate(zip(self.weights, outputs, strict=True)):
            if not place:
                total = np.zeros((len(output), self.classes or self.targets))
            total[:, slice(None) if self.classes else list(targets)] += output * weights[list(targets)]
        return total

    def predictions(self, scores: Floats) -> Floats:
        """(rows, targets); class codes for classes."""
        if self.classes:
            favoured = scores if self.favour is None else scores + self.favour
            return np.array(favoured.argmax(axis=1)[:, None], np.float64)
        floored: Floats = np.maximum(scores, self.least)
        return floored

    @property
    def least(self) -> Floats:
        """(targets,) the lowest value that is ever predicted."""
        return np.array([0.0 if target in self.floor else -np.inf for target in range(self.targets)])

    def probabilities(self, scores: Floats) -> Floats | None:
        """(rows, classes); None without a calibration."""
        if self.calibration is None:
            return None
        return self.calibration(scores)


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares
