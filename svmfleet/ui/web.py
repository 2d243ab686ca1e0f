"""JSON in and out of a request."""

from typing import TypeVar

import msgspec
import numpy as np
from flask import Response, request

from svmfleet.core.errors import InputError, Question

T = TypeVar("T")

_BODY_BYTES = 4 * 2**20  # of anything but an upload


def body(kind: type[T]) -> T:
    request.max_content_length = _BODY_BYTES
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(str(error).replace("`", "").replace("$.params.", "")) from None


def reply(value: object = None, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value, enc_hook=_plain), status, mimetype="application/json")


def problem(error: Exception) -> dict[str, object]:
    """A question comes with the option that settles it."""
    asked = {"option": error.option, "choices": error.choices} if isinstance(error, Question) else {}
    return {"error": str(error), **asked}


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise NotImplementedError(type(value))
