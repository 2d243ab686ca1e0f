"""The envelope of a model file: a signature, a format number and a checksum around msgpack data."""

import struct
import zlib
from pathlib import Path
from typing import TypeVar

from svmfleet.core.errors import InputError
from svmfleet.protocol import codec
from svmfleet.protocol.migrations import from_format_1

T = TypeVar("T")

FORMAT = 2
_SIGNATURE = b"SVMFLEET"
_HEADER = struct.Struct("<8sII")  # signature, format, CRC-32 of the rest


def pack_model(content: object) -> bytes:
    body = codec.encode(content)
    return _HEADER.pack(_SIGNATURE, FORMAT, zlib.crc32(body)) + body


def read_model(file: Path, kind: type[T]) -> T:
    try:
        with file.open("rb") as stream:
            header = stream.read(_HEADER.size)
            if len(header) < _HEADER.size or not header.startswith(_SIGNATURE):
                raise InputError(f"{file} is not an svmfleet model file.")
            body = stream.read()
    except OSError as error:
        raise InputError(f"Cannot read the model {file}: {error.strerror}.") from None
    _, version, checksum = _HEADER.unpack(header)
    if not 1 <= version <= FORMAT:
        raise InputError(
            f"The model {file} has format {version}, and this svmfleet reads up to format {FORMAT}."
            " Upgrade svmfleet."
        )
    if zlib.crc32(body) != checksum:
        raise InputError(f"The model {file} is damaged: its checksum is wrong.")
    try:
        return codec.decode(from_format_1(body, "fitted") if version == 1 else body, kind)
    except codec.DecodeError as error:
        raise InputError(f"The model {file} is damaged: {error}.") from None
