"""A model in the form that `optimise` searches."""

from typing import TYPE_CHECKING

from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError
from svmfleet.optimise.design import MAX_FEATURES, Design
from svmfleet.optimise.outlook import Interval, Surface
from svmfleet.tables.schema import Label

if TYPE_CHECKING:
    from svmfleet.model.model import Model


def surface_of(model: "Model") -> Surface:
    if model.schema.forecast:
        raise InputError("A forecast has no settings to choose. Tune a model without --lags.")
    if len(model.features) > MAX_FEATURES:
        raise InputError(f"Settings are found for at most {MAX_FEATURES:,} features.")
    if model.design is None:
        raise InputError(
            "This model is from svmfleet 0.1, which kept too little of the training rows to find settings."
            " Tune it again: svmfleet tune --job job.toml, in its result folder."
        )

    return _of_classes(model, model.design) if model.schema.classes else _of_values(model, model.design)


def _of_classes(model: "Model", design: Design) -> Surface:
    def predict(x: Floats, levels: tuple[float, ...]) -> tuple[Floats, list[Interval]]:
        if (probabilities := model.fitted.probabilities(x)) is None:
            raise InputError("This model has no probabilities to optimise. Tune it again.")
        return probabilities, [model.ends(x, level) for level in levels]  # which refuses them

    def label(x: Floats) -> list[Label]:
        return list(model.schema.decode(model.fitted.predict(x))[:, 0].tolist())

    names = tuple(f"{model.targets[0]}_probability_{own}" for own in model.schema.classes)
    return Surface(model.schema, design, names, 0, predict, model.extent.outside, label)


def _of_values(model: "Model", design: Design) -> Surface:
    def predict(x: Floats, levels: tuple[float, ...]) -> tuple[Floats, list[Interval]]:
        predicted = model.fitted.predict(x)
        return predicted, [model.ends(x, level, predicted) for level in levels]

    held_out = min(map(len, model.residuals), default=0)
    return Surface(model.schema, design, model.targets, held_out, predict, model.extent.outside)
