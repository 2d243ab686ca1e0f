"""scikit-learn estimators: single fits that stand in for its own, and searches."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError(
        "svmfleet.estimators needs scikit-learn, an optional extra: pip install scikit-learn", name="sklearn"
    )

from svmfleet.estimators.machines import SVC, SVR, NuSVR
from svmfleet.estimators.searches import SVCSearchCV, SVRSearchCV

__all__ = ["SVC", "SVR", "NuSVR", "SVCSearchCV", "SVRSearchCV"]
