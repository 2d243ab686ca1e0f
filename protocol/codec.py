"""Typed values, numpy arrays included, to and from msgpack. Decoding builds data, never code."""

import hashlib
from collections.abc import Hashable
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_args

import msgpack
import msgspec

from svmfleet.core.errors import SvmfleetError

T = TypeVar("T")

# An array travels as (dtype, shape, bytes), widened to the one dtype that is allowed for its kind.
_DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}
_Shape = Annotated[tuple[Annotated[int, msgspec.Meta(ge=0, lt=2**31)], ...], msgspec.Meta(max_length=4)]
_Array = tuple[str, _Shape, bytes]


class DecodeError(SvmfleetError):
    """The bytes are not a value of the type asked for."""


def encode(value: object) -> bytes:
    plain = msgspec.to_builtins(value, builtin_types=(bytes, memoryview), enc_hook=_from_numpy)
    packed: bytes = msgpack.packb(plain)
    return packed


def decode(packed: bytes | memoryview, kind: type[T]) -> T:
    """Check the bytes against `kind` while reading them. Arrays come out as writable copies."""
    try:
        value: T = _decoder(cast(Hashable, kind)).decode(packed)
    # A Struct's own checks may trip over an array with too few dimensions, hence IndexError.
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, IndexError) as error:
        raise DecodeError(str(error)[:200]) from None
    return value


def fingerprint(value: object) -> bytes:
    """The same for equal values, unlike `encode`, which omits a default but not a copy of it."""
    return hashlib.blake2b(msgpack.packb(value, default=_spelled_out), digest_size=16).digest()


def _spelled_out(value: object) -> object:
    if isinstance(value, msgspec.Struct):
        return type(value).__name__, *msgspec.structs.astuple(value)
    return _from_numpy(value)


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_to_numpy)


def _from_numpy(value: object) -> object:
    import numpy as np  # messages without arrays spare the quick commands this import

    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.kind not in _DTYPES:
        raise TypeError(f"cannot encode {type(value).__name__}")
    dtype = _DTYPES[value.dtype.kind]
    return dtype, value.shape, np.ascontiguousarray(value, dtype).reshape(-1).view(np.uint8).data


def _to_numpy(kind: Any, value: object) -> object:
    import numpy as np

    dtype, shape, content = msgspec.convert(value, _Array, builtin_types=(bytes,))
    (scalar,) = get_args(get_args(kind)[1])  # NDArray[scalar] is ndarray[shape, dtype[scalar]]
    expected = _DTYPES[np.dtype(scalar).kind]
    if dtype != expected:
        raise ValueError(f"Expected an array of {expected}")
    return np.frombuffer(content, dtype).reshape(shape).astype(scalar)
