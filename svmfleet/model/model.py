"""A tuned model as users hold it: it reads their rows and answers in their units and labels."""

import math
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from svmfleet.core.data import Floats, Mask
from svmfleet.core.errors import InputError
from svmfleet.core.model import Predictor
from svmfleet.model.file import pack_model, read_model
from svmfleet.model.spread import FIRST_FEATURE, PREDICTION, Spread, conformal_rank, signs_of
from svmfleet.model.thresholds import choose_by
from svmfleet.model.training_range import TrainingRange
from svmfleet.optimise.design import Design
from svmfleet.storage import drafts
from svmfleet.tables.dataset.encode import Encoded, encode
from svmfleet.tables.forecast.origins import Origins
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.schema import Label, Schema

if TYPE_CHECKING:
    from svmfleet.optimise.settings import Settings
    from svmfleet.optimise.specification import Texts, Values

FILE_NAME = "model.svmf"
_MAX_DEGREE = 1000


class Model(Struct, frozen=True, eq=False):
    """`X` is an array, a list of rows, a pandas or polars frame, or the path of a table.

    These fields, and those of the types in them, are the model file's format: they may only be added to.
    """

    fitted: Predictor
    schema: Schema
    extent: TrainingRange
    residuals: tuple[Floats, ...] = ()  # for each target, the sizes of the held-out errors, ascending
    flat: bool = False  # predictions are a vector rather than a matrix
    design: Design | None = None  # for `optimise`
    spreads: tuple[Spread | None, ...] = ()  # for each target, how its errors' size changes from row to row

    def __post_init__(self) -> None:
        targets = len(self.schema.outputs)
        for used in (self.extent.features, self.fitted.features):
            if not ((used >= 0) & (used < len(self.schema.features))).all():
                raise ValueError("the model uses a feature that it does not name")
        if self.fitted.blend.targets != targets or (self.flat and len(self.targets) > 1):
            raise ValueError("the model does not name its targets")
        if self.fitted.classes != len(self.schema.classes) or (self.fitted.classes and targets > 1):
            raise ValueError("the model does not name its classes")
        if len(self.residuals) not in (0, targets) or any(sizes.ndim != 1 for sizes in self.residuals):
            raise ValueError("the residuals do not match the targets")
        signs = FIRST_FEATURE + len(self.schema.features)
        if len(self.spreads) not in (0, targets) or any(own and not own.reads(signs) for own in self.spreads):
            raise ValueError("the spreads do not match the targets and the features")
        if not all(1 <= member.candidate.degree <= _MAX_DEGREE for member in self.fitted.members):
            raise ValueError("the kernel's degree is out of range")
        if self.design and self.design.low.shape != (len(self.schema.features),):
            raise ValueError("the design does not match the features")

    def __repr__(self) -> str:
        return f"<svmfleet.Model of {', '.join(self.targets)} from {len(self.features)} features>"

    @property
    def features(self) -> tuple[str, ...]:
        return self.schema.features

    @property
    def targets(self) -> tuple[str, ...]:
        return self.schema.targets

    @property
    def classes(self) -> tuple[Label, ...]:
        """In the order of the columns of `predict_proba`; none for a model of values."""
        return self.schema.classes

    def predict(self, X: Any, threshold: Mapping[Any, float] | None = None) -> NDArray[Any]:
        """A value or a class label for each row and target. For a forecast, `X` is the history.

        `threshold={"fault": 0.1}` chooses that class from this probability up.
        """
        encoded = self._encoded(X)
        predicted = self.decided(self.fitted.scores(encoded.x), threshold or {})
        return self._shaped(self.schema.decode(encoded.answer(predicted)))

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes`."""
        return self.probabilities(self.fitted.scores(self._encoded(X).x))

    def decided(self, scores: Floats, thresholds: Mapping[Any, Any]) -> Floats:
        """The predictions that these scores give, as the search sees the targets."""
        predicted = self.fitted.blend.predictions(scores)
        if not thresholds:
            return predicted
        return choose_by(thresholds, self.classes, predicted, self.probabilities(scores))

    def probabilities(self, scores: Floats) -> Floats:
        if not self.classes:
            raise InputError("Probabilities and thresholds are for classes, and this model predicts numbers.")
        if (shares := self.fitted.blend.probabilities(scores)) is None:
            raise InputError(
                "This model has no probabilities: it is from svmfleet 0.1, or it did not converge on every"
                " fold. Tune it again: svmfleet tune --job job.toml, in its result folder."
            )
        return shares

    def intervals(self, X: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        """The ends of intervals that hold about `level` of the true values of rows like these."""
        encoded = self._encoded(X)
        low, high = self.ends(encoded.x, level, origins=encoded.origins)
        return self._shaped(encoded.answer(low)), self._shaped(encoded.answer(high))

    def ends(
        self, x: Floats, level: float, predicted: Floats | None = None, origins: Origins | None = None
    ) -> tuple[Floats, Floats]:
        """Those of the intervals for encoded rows, as the search sees the targets."""
        margins = self.margins(level) * (origins.unrest() if origins else np.ones((len(x), 1)))
        predicted = self.fitted.predict(x) if predicted is None else predicted
        if any(self.spreads):
            signs = signs_of(x, self.extent.distances(x))
            for target, spread in enumerate(self.spreads):
                if spread:
                    signs[:, PREDICTION] = predicted[:, target]
                    margins[:, target] = spread.margins(signs, level)
        return np.maximum(predicted - margins, self.fitted.blend.least), predicted + margins

    def outside_training(self, X: Any) -> Mask:
        """True for each row that lies far from the training rows. Its prediction and interval mean little."""
        encoded = self._encoded(X)
        return encoded.flags(self.extent.outside(encoded.x))

    def optimise(
        self,
        *,
        maximise: "Texts" = (),
        minimise: "Texts" = (),
        require: "Texts" = (),
        fix: "Values" = (),
        range: "Values" = (),
        chance: float = 0.9,
        count: int | None = None,
        interval: float | None = None,
    ) -> "Settings":
        """A few distinct settings of the features, like the training rows, that best meet a specification.

        The arguments are the options of `svmfleet optimise`, each a text or a list of them, such as
        `require="impurity<=4"`. `fix` may also be a dict of values, and `range` one of (low, high) pairs.
        If no setting is predicted to meet the requirements, a `SvmfleetError` says which is in the way.
        """
        from svmfleet.model.surface import surface_of
        from svmfleet.optimise.settings import find_settings
        from svmfleet.optimise.specification import Specification

        surface = surface_of(self)
        wanted = Specification(self.schema, surface.responses, surface.design)
        wanted.aim(maximise, "--maximise", -1)
        wanted.aim(minimise, "--minimise", 1)
        wanted.require(require)
        wanted.bound(range)
        wanted.fix(fix)
        return find_settings(surface, wanted, chance, count, interval)

    def margins(self, level: float) -> Floats:
        """Half-widths that hold on average over the rows. Raises InputError where there are no intervals."""
        if not 0 < level < 1:
            raise InputError(f"An interval's level must lie between 0 and 1, such as 0.9, not {level:g}.")
        if self.schema.classes:
            raise InputError("Intervals are for numbers, and this model predicts classes.")
        if not self.residuals:
            raise InputError(
                "This model has no held-out errors to make intervals from. Tune it again with the error"
                " estimate, which --no-estimate and --effort quick skip."
            )
        margins = []
        for target, sizes in zip(self.schema.outputs, self.residuals, strict=True):
            rank = conformal_rank(len(sizes), level)
            if rank > len(sizes):
                raise InputError(
                    f"An interval at {level:g} needs {max(math.ceil(level / (1 - level) - 1e-6), 1)} held-out"
                    f" errors, and the model has {len(sizes)} for {target}. Ask for a lower level."
                )
            margins.append(sizes[rank - 1])
        return np.array(margins)

    def save(self, path: str | os.PathLike[str]) -> None:
        with drafts([Path(path)]) as (draft,):
            draft.write_bytes(pack_model(self))

    def _encoded(self, X: Any) -> Encoded:
        if isinstance(X, str | os.PathLike):
            from svmfleet.tables.read.files import read_new_rows

            X = read_new_rows(X, ReadOptions(), self.schema)
        encoded = encode(X, self.schema)
        for note in encoded.notes:
            warnings.warn(note, stacklevel=3)
        return encoded

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, 0] if self.flat else values


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file, or the model of a result folder. The file holds data only, and is checked."""
    file = Path(path)
    return read_model(file / FILE_NAME if file.is_dir() else file, Model)
