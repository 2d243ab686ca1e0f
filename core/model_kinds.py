"""The models that can be fitted, and what each is for."""

from dataclasses import dataclass
from typing import Literal

ModelName = Literal["eps-svr", "nu-svr", "svc", "ls-svm"]


@dataclass(frozen=True, kw_only=True)
class ModelKind:
    title: str
    parameters: tuple[str, ...]  # besides the kernel's
    for_values: bool = False
    for_classes: bool = False
    least_squares: bool = False  # solved by a Cholesky factor; otherwise by the SMO


MODELS: dict[ModelName, ModelKind] = {
    "eps-svr": ModelKind(title="ε-support-vector regression", parameters=("C", "epsilon"), for_values=True),
    "nu-svr": ModelKind(title="ν-support-vector regression", parameters=("C", "nu"), for_values=True),
    "svc": ModelKind(title="C-support-vector classification", parameters=("C",), for_classes=True),
    "ls-svm": ModelKind(
        title="least-squares support-vector machine",
        parameters=("C",),
        for_values=True,
        for_classes=True,
        least_squares=True,
    ),
}


def default_model(classes: bool) -> ModelName:
    """Of a named search."""
    return "svc" if classes else "eps-svr"


def is_paired(model: ModelName, classes: int) -> bool:
    """Whether its decision values are for pairs of classes, rather than one for each class."""
    return classes <= 2 or not MODELS[model].least_squares
