"""Find the best support-vector model for a table, on one PC or on every PC in the lab."""

from importlib import import_module
from typing import TYPE_CHECKING

from svmfleet.core.errors import InputError, SvmfleetError

if TYPE_CHECKING:
    from svmfleet.api import tune
    from svmfleet.model.model import Model, load
    from svmfleet.result import Result
    from svmfleet.results.trials import Trial

__all__ = ["InputError", "Model", "Result", "SvmfleetError", "Trial", "load", "tune"]

# Imported on first use, so that the quick commands start without numpy.
_HOMES = {
    "tune": "api",
    "Model": "model.model",
    "load": "model.model",
    "Result": "result",
    "Trial": "results.trials",
}


def __getattr__(name: str) -> object:
    if name in ("estimators", "export"):
        return import_module(f"svmfleet.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'svmfleet' has no attribute {name!r}")
    return getattr(import_module(f"svmfleet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
