"""A model in forms that other programs can use."""

from svmfleet.export.document import to_json
from svmfleet.export.libsvm import to_libsvm

__all__ = ["to_json", "to_libsvm"]
