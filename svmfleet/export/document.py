"""Any model as JSON. docs/export.md gives the formula; the fields of a format may only be added to."""

import json
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from svmfleet.core.data import Floats
from svmfleet.core.kernels import KERNELS
from svmfleet.core.model import Expansion, Member, Predictor
from svmfleet.core.transform import Transform
from svmfleet.model.model import Model
from svmfleet.tables.schema import Schema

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
        "format": 1 if _is_plain(model.fitted) else 2,
        **{key: msgspec.Raw(json.dumps(value)) for key, value in names.items()},
        **_finish(model.fitted),
        "parts": list(map(_part, model.fitted.members, model.fitted.blend.weights)),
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


def _finish(predictor: Predictor) -> dict[str, Any]:
    blend, calibration = predictor.blend, predictor.blend.calibration
    return {
        "floor": [target + 1 for target in blend.floor],
        "favour": _listed(blend.favour),
        "calibration": calibration
        and {"sharpness": calibration.sharpness, "offsets": calibration.offsets.tolist()},
        "rows": _listed(predictor.rows),
    }


def _part(member: Member, weights: Floats) -> dict[str, Any]:
    candidate, transform = member.candidate, member.transform
    names = *KERNELS[candidate.kernel].parameters, *["trend", "additive"] * (candidate.kernel == "imq")
    part = {
        "targets": [target + 1 for target in member.targets],
        "weights": weights[list(member.targets)].tolist(),
        "kernel": {"name": candidate.kernel, **{name: candidate.value(name) for name in names}},
        **_features(transform),
        "warp": member.warp and _fields(member.warp),
        "paired": member.paired,
    }
    if isinstance(member, Expansion):
        sums = _sums(member.bias, member.coefficients)
        return part | sums | {"vectors": member.vectors.tolist(), "stretch": [], "cells": []}
    cells = [
        _sums(bias, member.coefficients[start:stop])
        | {"centre": centre.tolist(), "rows": (member.support[start:stop] + 1).tolist()}
        for bias, centre, (start, stop) in zip(
            member.bias, member.regions.centres, pairwise(member.edges), strict=True
        )
    ]
    return part | {"stretch": member.regions.stretch.tolist(), "cells": cells}


def _features(transform: Transform) -> dict[str, Any]:
    ranks = transform.ranks
    return {
        "feature": (transform.source + 1).tolist(),
        "category": (transform.category + 1).tolist(),
        **{name: getattr(transform, name).tolist() for name in _STEPS},
        "relations": transform.relations and _fields(transform.relations),
        "ranks": ranks and _fields(ranks) | {"columns": (ranks.columns + 1).tolist()},
        "components": [] if transform.components is None else transform.components.T.tolist(),
        "mixed": [] if transform.mixed is None else (transform.mixed + 1).tolist(),
    }


def _sums(bias: Floats, coefficients: Floats) -> dict[str, Any]:
    return {"bias": bias.tolist(), "coefficients": coefficients.T.tolist()}


def _fields(value: msgspec.Struct) -> dict[str, Any]:
    return {name: np.asarray(field).tolist() for name, field in msgspec.structs.asdict(value).items()}


def _listed(array: Floats | None) -> list[Any]:
    return [] if array is None else list(array.tolist())


def _is_plain(predictor: Predictor) -> bool:
    """Whether the formula of format 1, which knows none of these, gives its predictions."""
    blend = predictor.blend
    return not (blend.floor or blend.favour is not None or (blend.weights % 1).any()) and all(
        isinstance(member, Expansion)
        and member.paired
        and member.candidate.kernel != "imq"
        and member.candidate.preprocessing.fill == "median"
        for member in predictor.members
    )
