"""Which settings answer a specification: the best and its alternatives, or the front between several aims."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.optimise.outlook import Surface
from svmfleet.optimise.search import Candidates, Search, nothing
from svmfleet.optimise.specification import Requirement, Specification
from svmfleet.tables.wording import listed

_APART = 0.1  # the share of its range by which the most relevant feature must differ between two settings
_BLIND_MARGIN = 0.1  # of a response's deviation, kept from a limit by a model without intervals
_CONCESSION = 0.95  # of the best chance, asked for when the user's is out of reach: the aims need some room
_SAME = 0.01  # of the front's extent
_TIE_BREAK = 0.02  # the weight of the aims that are not the worst


class Unreachable(SvmfleetError):
    """No setting is predicted to meet the requirements. The message says which is in the way."""


class Chooser:
    def __init__(self, surface: Surface, wanted: Specification, chance: float) -> None:
        self.notes: list[str] = []
        self._wanted, self._search = wanted, Search(surface, wanted)
        self._features = len(surface.design.low)
        self._blind = not surface.levels
        predicted, _ = surface.predict(surface.design.rows, ())
        spans = surface.design.high - surface.design.low
        deviations = np.concatenate([spans / 4, predicted.std(axis=0)])
        self._units = np.where(deviations > 0, deviations, 1)
        self._asked = chance
        self._chances = dict.fromkeys(wanted.requirements, min(chance, surface.surest))

    def choose(self, count: int) -> list[Candidates]:
        self._settle_requirements()
        return self._front(count) if len(self._wanted.aims) > 1 else self._alternatives(count)

    def _settle_requirements(self) -> None:
        """Refuse what no setting meets, and lower a chance that none has."""
        requirements = list(self._wanted.requirements.values())
        nearest = self._search.best(self._doubt, partial(self._excess, requirements))
        if nearest.unusual[0] > 1:
            raise InputError(
                "No setting with those fixed values and ranges is like the training rows: they did not occur"
                " together, so the model cannot be trusted there. Free one of them."
            )
        if self._excess(requirements, nearest)[0] > 0:
            raise Unreachable(" ".join(["No setting meets the requirements.", *self._obstacles()]))
        for response, (reached,) in nearest.chances.items():
            if reached < self._chances[response]:
                self._chances[response] = _CONCESSION * reached
            if reached < self._asked:
                self.notes.append(
                    f"No setting has a chance of {self._asked:.0%} of meeting"
                    f" {self._wanted.requirements[response]}{' with the rest' * (len(requirements) > 1)}:"
                    f" the model's error leaves {math.floor(100 * reached)}% at best."
                )
        if requirements and self._blind:
            self.notes.append(
                "This model was tuned without the error estimate, so there are no chances. The margin from"
                " each limit is only a tenth of the target's deviation."
            )

    def _obstacles(self) -> list[str]:
        """The requirements that fail alone; or else those that fail only because of the others."""
        requirements = list(self._wanted.requirements.values())
        if alone := [sentence for own in requirements if (sentence := self._obstacle(own, []))]:
            return alone
        together = [self._obstacle(own, [r for r in requirements if r != own]) for own in requirements]
        return [*filter(None, together)] or [f"{listed(requirements)} can each be met, but not together."]

    def _obstacle(self, own: Requirement, others: list[Requirement]) -> str:
        found = self._search.best(partial(self._excess, [own]), partial(self._excess, others))
        if self._excess([own], found)[0] <= 0 or self._excess(others, found)[0] > 0:
            return ""
        given = f"with {listed(others)}, " if others else ""
        return (
            f"{own} is in the way: {given}the nearest prediction is {found.predicted[0, own.response]:.4g}."
        )

    def _excess(self, requirements: Iterable[Requirement], found: Candidates) -> Floats:
        """How far the predictions lie beyond their limits."""
        total = nothing(found)
        for own in requirements:
            unit, values = self._units[self._features + own.response], found.predicted[:, own.response]
            margin = self._blind * min(_BLIND_MARGIN * unit, (own.high - own.low) / 4)
            total += np.maximum(np.maximum(own.low - values, values - own.high) + margin, 0) / unit
        return total

    def _doubt(self, found: Candidates) -> Floats:
        """How far the chances fall short of those asked for."""
        lacking = (np.maximum(self._chances[r] - own, 0) for r, own in found.chances.items())
        return sum(lacking, nothing(found))

    def _shortfall(self, found: Candidates) -> Floats:
        return self._excess(self._wanted.requirements.values(), found) + self._doubt(found)

    def _aims(self, found: Candidates) -> Floats:
        """(settings, aims), to be made small."""
        columns = [aim.column for aim in self._wanted.aims]
        signs = np.array([aim.sign for aim in self._wanted.aims])
        aims: Floats = signs * found.columns[:, columns] / self._units[columns]
        return aims

    def _alternatives(self, count: int) -> list[Candidates]:
        """Each is the best that differs from those before it. Without an aim, the surest is the best."""
        design, chosen = self._wanted.design, list[Candidates]()
        weights = np.sqrt(design.relevance / (design.relevance.max() or 1))
        weights[[aim.column for aim in self._wanted.aims if aim.column < self._features]] = 1
        spans = np.where(design.high > design.low, design.high - design.low, 1)
        spans[list(self._wanted.schema.categories)] = 1

        def loss(found: Candidates) -> Floats:
            if self._wanted.aims:
                return self._aims(found)[:, 0]
            return -sum(found.chances.values(), nothing(found))

        def shortfall(found: Candidates) -> Floats:
            total = self._shortfall(found)
            for other in chosen:
                apart = (weights * np.minimum(np.abs(found.x - other.x) / spans, 1)).max(axis=1)
                total += np.maximum(_APART - apart, 0)
            return total

        while len(chosen) < count:
            found = self._search.best(loss, shortfall)
            if shortfall(found)[0] > 0 or found.unusual[0] > 1:
                break
            chosen.append(found)
        return sorted(chosen, key=lambda found: loss(found)[0])

    def _front(self, count: int) -> list[Candidates]:
        """The even compromise, then the others in the order of the first aim. None is beaten in all."""
        size = len(self._wanted.aims)
        ends = [self._best_by(self._weighted, weights) for weights in np.eye(size) + _TIE_BREAK]
        reached = np.vstack([self._aims(found) for found in ends])
        ideal, extent = reached.min(axis=0), np.maximum(np.ptp(reached, axis=0), _SAME)

        def beyond(reference: Floats, found: Candidates) -> Floats:
            """Wierzbicki's achievement function, whose best points include those of a hollow front."""
            shares = (self._aims(found) - ideal) / extent - reference
            achieved: Floats = shares.max(axis=1) + _TIE_BREAK * shares.sum(axis=1)
            return achieved

        even, *others = (
            self._best_by(beyond, mix @ (reached - ideal) / extent) for mix in _mixes(size, count - size)
        )
        settings = [even, *ends, *others][:count]
        shares = (np.vstack([self._aims(found) for found in settings]) - ideal) / extent
        kept: list[int] = []
        for i, own in enumerate(shares):
            beaten = ((shares <= own).all(axis=1) & (shares < own).any(axis=1)).any()
            if not beaten and all(np.abs(own - shares[k]).max() > _SAME for k in kept):
                kept.append(i)
        return [settings[i] for i in (kept[0], *sorted(kept[1:], key=lambda i: shares[i, 0]))]

    def _weighted(self, weights: Floats, found: Candidates) -> Floats:
        return self._aims(found) @ weights

    def _best_by(self, loss: Callable[[Floats, Candidates], Floats], vector: Floats) -> Candidates:
        return self._search.best(partial(loss, vector), self._shortfall)


def _mixes(size: int, count: int) -> list[Floats]:
    """The even mix of `size` things, then each time the mix furthest from the earlier and the pure ones."""
    pool = np.random.default_rng(0).dirichlet(np.ones(size), 1000)
    taken = [*np.eye(size), np.full(size, 1 / size)]
    while len(taken) < size + count:
        taken.append(pool[np.linalg.norm(pool[:, None] - np.array(taken), axis=2).min(axis=1).argmax()])
    return taken[size:]
