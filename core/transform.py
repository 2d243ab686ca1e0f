"""The fitted maps on either side of a kernel: features to its inputs, and targets to what it fits."""

import hashlib
from functools import cached_property

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Floats, Ints

NUMBER, IS_BLANK = -1, -2  # the kinds of column, other than the indicator of a category


class Relations(Struct, frozen=True, eq=False):
    """How columns go together: (value − centre) ÷ spread is loadings @ factors + noise, both standard."""

    loadings: Floats  # (columns, factors)
    spread: Floats  # (columns,)

    def expected(self, offsets: Floats, blank: Floats) -> Floats:
        """Each column's likeliest offset from its centre, given those of the row that are not blank."""
        columns, factors = self.loadings.shape
        products = (self.loadings[:, :, None] * self.loadings[:, None]).reshape(columns, -1)
        precision = np.eye(factors) + ((1 - blank) @ products).reshape(len(blank), factors, factors)
        evidence = ((1 - blank) * offsets / self.spread) @ self.loadings
        expected: Floats = np.linalg.solve(precision, evidence[..., None])[..., 0] @ self.loadings.T
        return expected * self.spread


class Ranks(Struct, frozen=True, eq=False):
    """Some columns again, each through a rising broken line that is flat past its ends."""

    columns: Ints
    knots: Floats  # (ranked columns, knots)
    levels: Floats

    def __call__(self, columns: Floats) -> Floats:
        ranks = np.empty((len(self.columns), len(columns)))
        for rank, column, knots, levels in zip(ranks, self.columns, self.knots, self.levels, strict=True):
            rank[:] = np.interp(columns[:, column], knots, levels)
        return ranks.T


class Transform(Struct, frozen=True, eq=False, dict=True):
    """Features to the kernel's inputs. Every vector has one entry a column that it makes.

    A column is a copy of feature `source` or, by `category`, 1 where the feature has that code or is blank.
    A blank takes `fill`. Where `knee` is positive, the value becomes asinh((value - pivot) / knee).
    With `relations`, a blank then takes the value that the row's other columns suggest.
    Next comes (value - centre) * scale + shift. The product with `components` replaces the columns in
    `mixed`, or else all. These are the smooth inputs, and `ranks` adds the rough ones after them.
    """

    source: Ints
    category: Ints
    fill: Floats
    pivot: Floats
    knee: Floats
    centre: Floats
    scale: Floats
    shift: Floats
    components: Floats | None = None  # (columns, components)
    variances: Floats | None = None  # (components,) where they are principal components
    mixed: Ints | None = None
    relations: Relations | None = None
    ranks: Ranks | None = None

    def __post_init__(self) -> None:
        vectors = self.category, self.fill, self.pivot, self.knee, self.centre, self.scale, self.shift
        shape = self.source.shape
        if self.source.ndim != 1 or any(vector.shape != shape for vector in vectors):
            raise ValueError("a transform needs one entry a column in each of its vectors")
        if self.mixed is not None and np.shape(self.components) != 2 * self.mixed.shape:  # type: ignore[arg-type]
            raise ValueError("a transform's mixed columns need a square of components")
        if self.mixed is None and self.components is not None and self.components.shape[:-1] != shape:
            raise ValueError("a transform's components need one row a column")
        if (r := self.relations) and not (r.spread.shape == r.loadings.shape[:-1] == shape):
            raise ValueError("a transform's relations need one row a column")
        if (k := self.ranks) and (k.knots.shape != k.levels.shape or k.knots.shape[:-1] != k.columns.shape):
            raise ValueError("a transform's ranks need knots and levels for each of their columns")
        for named in self.mixed, self.ranks.columns if self.ranks else None:
            if named is not None and not ((named >= 0) & (named < len(self.source))).all():
                raise ValueError("a transform names a column that it does not make")

    def __eq__(self, other: object) -> bool:
        """By content, so that candidates which hold one compare alike wherever they were decoded."""
        return isinstance(other, Transform) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    @cached_property
    def _digest(self) -> bytes:
        digest, parts = hashlib.sha256(), list(structs.astuple(self))
        for part in parts:
            if isinstance(part, Struct):
                parts += structs.astuple(part)
            else:
                digest.update(b"none" if part is None else part.tobytes())
        return digest.digest()

    @property
    def rough(self) -> int:
        """How many of the outputs are."""
        return len(self.ranks.columns) if self.ranks else 0

    @property
    def outputs(self) -> int:
        replaced = self.components is not None and self.mixed is None
        return self.rough + (np.shape(self.components)[1] if replaced else len(self.source))  # type: ignore[arg-type]

    @cached_property
    def _special(self) -> tuple[Ints, Ints, Ints]:
        kinds = self.category >= 0, self.category == IS_BLANK, self.knee > 0
        coded, flags, bent = map(np.flatnonzero, kinds)
        return coded, flags, bent

    def columns(self, x: Floats) -> Floats:
        """Before the components and the ranks."""
        coded, flags, bent = self._special
        columns = x.take(self.source, axis=1)
        if coded.size:
            columns[:, coded] = columns[:, coded] == self.category[coded]
        if flags.size:
            columns[:, flags] = np.isnan(columns[:, flags])
        blank = np.isnan(columns)
        np.copyto(columns, self.fill, where=blank)
        if bent.size:
            columns[:, bent] = np.arcsinh((columns[:, bent] - self.pivot[bent]) / self.knee[bent])
        columns -= self.centre
        if self.relations and blank.any():
            rows = blank.any(axis=1)
            expected = self.relations.expected(columns[rows], 1.0 * blank[rows])
            columns[blank] = expected[blank[rows]]
        columns *= self.scale
        columns += self.shift
        return columns

    def __call__(self, x: Floats) -> Floats:
        columns = self.columns(x)
        rough = self.ranks(columns) if self.ranks else None
        if self.mixed is not None:
            columns[:, self.mixed] = columns[:, self.mixed] @ self.components  # type: ignore[operator]
        elif self.components is not None:
            columns = columns @ self.components
        return columns if rough is None else np.hstack([columns, rough])

    def stretched(self, factor: Floats) -> "Transform":
        """With each column multiplied by a positive factor."""
        return structs.replace(self, scale=self.scale * factor, shift=self.shift * factor)

    def widened(self, widths: tuple[float, ...]) -> "Transform":
        """With each feature divided by its width, if there are any."""
        return self.stretched(1 / np.array(widths)[self.source]) if widths else self


class Warp(Struct, frozen=True, eq=False):
    """A skewed target is fitted as (y + shift)^power, where power 0 stands for the logarithm."""

    power: float
    shift: Floats  # (targets,)
    top: Floats  # the largest warped value that is predicted: a stray one would grow without measure

    def suits(self, values: int) -> bool:
        return self.shift.shape == self.top.shape == (values,)

    def __call__(self, y: Floats) -> Floats:
        return (y + self.shift) ** self.power if self.power else np.log(y + self.shift)

    def undone(self, values: Floats) -> Floats:
        values = np.minimum(values, self.top)
        return (np.maximum(values, 0) ** (1 / self.power) if self.power else np.exp(values)) - self.shift
