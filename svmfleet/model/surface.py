"""A model in the form that `optimise` searches."""

from typing import TYPE_CHECKING

from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError
from svmfleet.optimise.design import MAX_FEATURES
from svmfleet.optimise.outlook import Interval, Surface

if TYPE_CHECKING:
    from svmfleet.model.model import Model


def surface_of(model: "Model") -> Surface:
    if model.schema.forecast:
        raise InputError("A forecast has no settings to choose. Tune a model without --horizon and --lags.")
    if model.schema.classes:
        raise InputError("Settings are found for numeric targets, and this model predicts classes.")
    if len(model.features) > MAX_FEATURES:
        raise InputError(f"Settings are found for at most {MAX_FEATURES:,} features.")
    if model.design is None:
        raise InputError(
            "This model is from svmfleet 0.1, which kept too little of the training rows to find settings."
            " Tune it again: svmfleet tune --job job.toml, in its result folder."
        )

    def predict(x: Floats, levels: tuple[float, ...]) -> tuple[Floats, list[Interval]]:
        predicted = model.fitted.predict(x)
        return predicted, [model.ends(x, level, predicted) for level in levels]

    held_out = min(map(len, model.residuals), default=0)
    return Surface(model.schema, model.design, model.targets, held_out, predict, model.extent.outside)
