"""A model as the files that LIBSVM's svm-scale and svm-predict read."""

import json
from typing import Any

import numpy as np
from msgspec import structs

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.errors import InputError
from svmfleet.core.kernel_matrix import KernelTo
from svmfleet.core.kernels import KERNELS
from svmfleet.core.model import Expansion
from svmfleet.core.transform import IS_BLANK
from svmfleet.export.class_pairs import by_class
from svmfleet.export.document import describe_features
from svmfleet.model.model import Model
from svmfleet.tables.read.libsvm import feature_name
from svmfleet.tables.schema import Schema
from svmfleet.tables.wording import listed, shown

KEY = "key.json"
FORMAT = 1  # of the key
_KERNELS = {"rbf": "rbf", "poly": "polynomial", "sigmoid": "sigmoid", "linear": "linear"}
_PROBES = 200  # support vectors on which svm-scale's rounding is tried
_HARMLESS = 1e-3  # of the spread of the predictions


def to_libsvm(model: Model) -> dict[str, str]:
    """Each file's name and text: a model and a range file for each target, and the key to their numbers.

    Raises InputError, with the cause, for a model that LIBSVM would predict differently.
    """
    schema, files = model.schema, {}
    if schema.forecast and schema.forecast.window:
        raise _refusal("svm-scale cannot put each series on its own level and scale")
    indices, width = _indices(schema)
    for expansion in _expansions(model):
        _check_expressible(expansion, schema)
        expansion = _near_origin(expansion)
        _check_rounding(expansion)
        used = indices[expansion.transform.source]
        ranges = _range_file(expansion, used, width)
        vectors = _sparse_rows(expansion.vectors, used)
        for value, target in enumerate(expansion.targets):
            lines = (
                _classifier(expansion, vectors, schema)
                if schema.classes
                else _regressor(expansion, vectors, value)
            )
            files[f"target{target + 1}.model"] = "\n".join(lines) + "\n"
            files[f"target{target + 1}.range"] = ranges
    return files | {KEY: _key(model, indices)}


def _refusal(cause: str) -> InputError:
    return InputError(
        f"LIBSVM cannot express this model: {cause}. Use --format json, which covers any model."
    )


def _expansions(model: Model) -> list[Expansion]:
    members = model.fitted.members
    if any(member.candidate.recipe for member in members) or len(members) > model.fitted.blend.targets:
        raise _refusal(
            "it is a blend, or its kernel was learned. --no-blend with a fixed kernel, such as --kernel rbf,"
            " gives a model that it can express"
        )
    if model.fitted.blend.favour is not None or (model.fitted.blend.weights % 1).any():
        raise _refusal("it is a blend. --no-blend gives one model")
    expansions = [member for member in members if isinstance(member, Expansion)]
    if len(expansions) < len(members):
        raise _refusal("it is fitted in cells. --cells 0 gives one fit")
    if not all(expansion.paired for expansion in expansions):
        raise _refusal(
            "it has a value for each class, where LIBSVM has one for each pair. --model svc has those"
        )
    return expansions


def _indices(schema: Schema) -> tuple[Ints, int]:
    """Each feature's index, and the last. They count the training table's columns without its targets."""
    if not schema.named and feature_name(0) in schema.columns:
        raise _refusal("its indices start at 0, and those of svm-scale at 1")
    others = [name for name in schema.columns if name not in schema.targets]
    place = {name: index for index, name in enumerate(others, 1)}
    read = [place[column.name] for column in schema.inputs if not column.stamp]
    width = len(others) + len(schema.features) - len(read)
    return np.array([*read, *range(len(others) + 1, width + 1)]), width


def _check_expressible(expansion: Expansion, schema: Schema) -> None:
    transform = expansion.transform

    def names(columns: Mask) -> str:
        return listed([shown(schema.features[feature]) for feature in np.unique(transform.source[columns])])

    if expansion.candidate.kernel not in _KERNELS:
        raise _refusal(f"it has no {expansion.candidate.kernel} kernel")
    if transform.components is not None:
        raise _refusal("svm-scale cannot mix features into principal components (PCA)")
    if (coded := transform.category >= 0).any():
        raise _refusal(f"svm-scale cannot turn the categories of {names(coded)} into columns")
    if (flags := transform.category == IS_BLANK).any():
        raise _refusal(
            f"svm-scale cannot tell where {names(flags)} is blank. With --kernel rbf no model needs to"
        )
    if (bent := transform.knee > 0).any():
        raise _refusal(f"svm-scale cannot compress the long tail of {names(bent)} (unskew)")


def _near_origin(expansion: Expansion) -> Expansion:
    """The same function with far-off inputs moved to zero, where svm-scale's six digits go further."""
    kernel, vectors, transform = expansion.candidate.kernel, expansion.vectors, expansion.transform
    if not len(vectors) or not (KERNELS[kernel].radial or kernel == "linear"):
        return expansion
    mean = vectors.mean(axis=0)
    offset = np.where(np.abs(mean) > 10 * np.ptp(vectors, axis=0), mean, 0.0)
    moved = structs.replace(
        expansion,
        transform=structs.replace(transform, shift=transform.shift - offset),
        vectors=vectors - offset,
    )
    if kernel != "linear":
        return moved
    # Each value's coefficients add up to zero, so moving the vectors leaves their weighted sum as it was.
    return structs.replace(moved, bias=expansion.bias + offset @ moved.vectors.T @ expansion.coefficients)


def _check_rounding(expansion: Expansion) -> None:
    vectors = expansion.vectors
    if not len(vectors):
        return
    probes = vectors[:: -(-len(vectors) // _PROBES)]
    kernel = KernelTo(expansion.candidate, vectors)
    exact, rounded = (
        kernel.times(points, expansion.coefficients)
        for points in (probes, np.char.mod("%g", probes).astype(np.float64))
    )
    error, spread = np.abs(rounded - exact).max(axis=0), np.ptp(exact, axis=0)
    if (error > _HARMLESS * spread + 1e-9 * np.abs(expansion.coefficients).sum(axis=0)).any():
        raise _refusal("svm-scale keeps six digits, too few for features this far from zero (see --scale-x)")


def _range_file(expansion: Expansion, used: Ints, width: int) -> str:
    """Gives the values that become −1 and 1. Equal ends make svm-scale drop an index.

    Every index is listed: older releases of svm-scale take a missing one's range from the rows to predict.
    """
    transform = expansion.transform
    kept = transform.scale != 0
    ends = np.zeros((width, 2))
    centre, scale, shift = (
        vector[kept, None] for vector in (transform.centre, transform.scale, transform.shift)
    )
    ends[used[kept] - 1] = centre + (np.array([-1.0, 1.0]) - shift) / scale
    return "x\n-1 1\n" + "".join(f"{index} {_words(pair)}\n" for index, pair in enumerate(ends.tolist(), 1))


def _sparse_rows(vectors: Floats, used: Ints) -> list[str]:
    prefixes = [f" {index}:" for index in used.tolist()]
    return [
        "".join([prefix + repr(value) for prefix, value in zip(prefixes, row, strict=True) if value])
        for row in vectors.tolist()
    ]


def _regressor(expansion: Expansion, vectors: list[str], value: int) -> list[str]:
    """A ν-SVR predicts as an ε-SVR does, so it is written as one."""
    coefficients = expansion.coefficients[:, value].tolist()
    rows = [f"{c!r}{vector}" for c, vector in zip(coefficients, vectors, strict=True) if c]
    return [*_header("epsilon_svr", expansion, 2, len(rows), expansion.bias[[value]]), "SV", *rows]


def _classifier(expansion: Expansion, vectors: list[str], schema: Schema) -> list[str]:
    order, counts, coefficients = by_class(expansion.coefficients, len(schema.classes))
    return [
        *_header("c_svc", expansion, len(counts), len(order), expansion.bias),
        f"label {_words(_labels(schema))}",
        f"nr_sv {_words(counts.tolist())}",
        "SV",
        *(_words(row) + vectors[n] for row, n in zip(coefficients.tolist(), order, strict=True)),
    ]


def _header(kind: str, expansion: Expansion, classes: int, count: int, bias: Floats) -> list[str]:
    candidate = expansion.candidate
    return [
        f"svm_type {kind}",
        f"kernel_type {_KERNELS[candidate.kernel]}",
        *(f"{name} {candidate.value(name)}" for name in KERNELS[candidate.kernel].parameters),
        f"nr_class {classes}",
        f"total_sv {count}",
        f"rho {_words((-bias).tolist())}",
    ]


def _labels(schema: Schema) -> list[int]:
    """LIBSVM's labels are C integers: the classes themselves if they all are, else their positions."""
    whole = [int(c) for c in schema.classes if not isinstance(c, str) and abs(c) < 2**31 and c == int(c)]
    return whole if len(whole) == len(schema.classes) else list(range(1, len(schema.classes) + 1))


def _key(model: Model, indices: Ints) -> str:
    schema, features = model.schema, describe_features(model.schema)
    fills = {
        feature: fill
        for expansion in model.fitted.members
        for feature, fill in zip(expansion.transform.source.tolist(), expansion.transform.fill, strict=True)
    }
    key = {
        "format": FORMAT,
        "targets": {f"target{position}": name for position, name in enumerate(schema.targets, 1)},
        "labels": dict(zip(_labels(schema), schema.classes, strict=True)),
        "floor": [f"target{target + 1}" for target in model.fitted.blend.floor],
        "indices": {int(indices[n]): features[n] | {"fill": fills[n]} for n in sorted(fills)},
    }
    return json.dumps(key, indent=1) + "\n"


def _words(numbers: list[Any]) -> str:
    return " ".join(map(repr, numbers))
