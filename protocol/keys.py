"""The join token: where it comes from, and the CURVE keys that follow from it."""

import hashlib
import os
import secrets
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import zmq
from zmq.utils import z85

from svmfleet.core.errors import InputError
from svmfleet.core.text import decode
from svmfleet.protocol.disk import sync_file, sync_names

MIN_TOKEN = 20
_MAX_TOKEN = 1024


@dataclass(frozen=True, repr=False)
class Keys:
    """In Z85. All workers and clients share one pair."""

    master_public: bytes
    master_secret: bytes
    client_public: bytes
    client_secret: bytes


@cache
def derive_keys(token: str) -> Keys:
    if not MIN_TOKEN <= len(token) <= _MAX_TOKEN or not (token.isascii() and token.isprintable()):
        raise InputError(
            f"The token must be {MIN_TOKEN} to {_MAX_TOKEN} printable ASCII characters; this one has"
            f" {len(token)} characters. A master started without a token makes a good one."
        )
    # A recorded handshake lets anyone test guesses, so each guess is made to cost some work.
    seed = hashlib.scrypt(token.encode(), salt=b"svmfleet keys 1", n=2**12, r=8, p=1, dklen=64)
    master, client = z85.encode(seed[:32]), z85.encode(seed[32:])
    return Keys(zmq.curve_public(master), master, zmq.curve_public(client), client)


def given_token(file: Path | None = None) -> str | None:
    """From the file if there is one, else from SVMFLEET_TOKEN."""
    if file is None:
        return os.environ.get("SVMFLEET_TOKEN", "").strip() or None
    try:
        with file.open("rb") as stream:
            return decode(stream.read(4 * _MAX_TOKEN))[0].strip()
    except InputError:
        raise InputError(f"The token file {file} does not hold text.") from None
    except OSError as error:
        raise InputError(f"Cannot read the token file {file}: {error.strerror}.") from None


def find_token(file: Path | None = None) -> str:
    token = given_token(file)
    if token is None:
        raise InputError(
            "No token: set SVMFLEET_TOKEN or pass --token-file. The master prints it when it starts."
        )
    return token


def kept_token(file: Path) -> str:
    """The token in this file, which is made on first use and is readable by its owner alone."""
    if not file.exists():
        draft = file.with_suffix(".new")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(secrets.token_hex(16) + "\n")
        sync_file(draft)
        draft.replace(file)
        sync_names(file.parent)
    return find_token(file)
