"""Any model as JSON. docs/export.md gives the formula; the fields of a format may only be added to."""

import json
from typing import Any

import msgspec

from svmfleet.core.kernels import KERNELS
from svmfleet.core.model import Expansion
from svmfleet.model.model import Model
from svmfleet.tables.schema import Schema

FORMAT = 1
_STEPS = ("fill", "pivot", "knee", "centre", "scale", "shift")


def to_json(model: Model) -> str:
    """ASCII text whose numbers read back exactly. Positions count from 1."""
    schema = model.schema
    names = {
        "features": describe_features(schema),
        "targets": schema.targets,
        "outputs": schema.outputs,
        "classes": schema.classes,
        "forecast": msgspec.to_builtins(schema.forecast),
    }
    # msgspec writes numbers many times faster, but only json escapes the user's text down to ASCII.
    document = {
        "format": FORMAT,
        **{key: msgspec.Raw(json.dumps(value)) for key, value in names.items()},
        "parts": [_part(expansion) for expansion in model.fitted.expansions],
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=1).decode() + "\n"


def describe_features(schema: Schema) -> list[dict[str, Any]]:
    """For each feature, the column that it is read from, and for a forecast how it is made from that."""
    dates = {column.name for column in schema.inputs if column.date}
    return [
        {
            "name": source.name,
            "column": source.column,
            "steps_back": source.steps_back,
            "kind": source.kind,
            "span": source.span,
            "date": source.column in dates,
            "categories": schema.categories.get(position, ()),
        }
        for position, source in enumerate(schema.sources)
    ]


def _part(expansion: Expansion) -> dict[str, Any]:
    candidate, transform = expansion.candidate, expansion.transform
    parameters = {name: getattr(candidate, name) for name in KERNELS[candidate.kernel].parameters}
    return {
        "targets": [target + 1 for target in expansion.targets],
        "kernel": {"name": candidate.kernel, **parameters},
        "feature": (transform.source + 1).tolist(),
        "category": (transform.category + 1).tolist(),
        **{name: getattr(transform, name).tolist() for name in _STEPS},
        "components": [] if transform.components is None else transform.components.T.tolist(),
        "bias": expansion.bias.tolist(),
        "coefficients": expansion.coefficients.T.tolist(),
        "vectors": expansion.vectors.tolist(),
    }
