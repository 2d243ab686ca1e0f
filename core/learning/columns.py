"""The columns that a kernel is learned on, and the transform that comes of it."""

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Recipe
from svmfleet.core.data import Floats, Ints
from svmfleet.core.preprocessing import fit_ranks, leading_axes
from svmfleet.core.transform import IS_BLANK, NUMBER, Ranks, Transform

_INDICATOR = 0.5**0.5  # so that two categories are 1 apart
_AXIS_ROWS = 3000


class Columns:
    """What a recipe makes of the preprocessed features, before anything is learned."""

    def __init__(self, recipe: Recipe, transform: Transform, points: Floats) -> None:
        self.ranks: Ranks | None = None
        if transform.components is None:
            unit = np.where(transform.category == NUMBER, 1, _INDICATOR)
            transform, points = transform.stretched(unit), points * unit
        if recipe.whitened and np.ptp(points, axis=0).any():
            some = points[:: -(-len(points) // _AXIS_ROWS)]
            axes, variances = leading_axes(some - some.mean(axis=0), recipe.whitened)
            axes = axes / np.sqrt(variances)
            both = axes if transform.components is None else transform.components @ axes
            transform, points = structs.replace(transform, components=both, variances=None), points @ axes
        self.transform, self.points = transform, points
        self.groups = np.arange(points.shape[1])
        if transform.components is None:
            # A category's indicators share a width. That of a blank has its own.
            self.groups = np.unique(
                2 * transform.source + (transform.category == IS_BLANK), return_inverse=True
            )[1]
            between = (points > points.min(axis=0)) & (points < points.max(axis=0))
            if recipe.rough and between.any():
                self.ranks = fit_ranks(points, np.flatnonzero(between.any(axis=0)))
        self.ranked = self.ranks.columns if self.ranks else np.empty(0, np.int64)
        self.variance = float(points.var(axis=0).sum()) or 1.0

    def learned(self, factors: Floats, rough: Floats, mixed: Ints, mix: Floats) -> Transform:
        """The transform with a factor for each column and for each rank, and then the mix."""
        if (components := self.transform.components) is not None:
            components = components * factors
            components[:, mixed] = components[:, mixed] @ mix
            return structs.replace(self.transform, components=components, variances=None)
        transform = self.transform.stretched(factors)
        if mixed.size:
            transform = structs.replace(transform, mixed=mixed, components=mix)
        if ranks := self.ranks:
            ranks = Ranks(
                ranks.columns, ranks.knots * factors[ranks.columns, None], ranks.levels * rough[:, None]
            )
        return structs.replace(transform, ranks=ranks)

    def widths(self, factors: Floats, features: int) -> tuple[float, ...]:
        """Of the features themselves; none if the columns are components."""
        if self.transform.components is not None:
            return ()
        widths, own = np.ones(features), self.transform.category != IS_BLANK
        widths[self.transform.source[own]] = 1 / factors[own]
        return tuple(widths.tolist())
