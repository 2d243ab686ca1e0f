"""Moves large values in chunks that the receiver pulls, so that heartbeats pass between them."""

import hashlib
from collections.abc import Mapping

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.protocol.messages import CHUNK, MAX_BLOB, Blob, Chunk, Fetch

_WINDOW = 4  # chunks asked for and not yet received


class TransferError(SvmfleetError):
    pass


def describe(content: bytes) -> Blob:
    if len(content) > MAX_BLOB:
        raise InputError(
            f"A fleet moves data sets and models of up to {MAX_BLOB / 2**30:g} GB;"
            f" this one has {len(content) / 2**30:.1f} GB."
        )
    return Blob(hashlib.sha256(content).digest(), len(content))


def split(content: bytes) -> list[bytes]:
    return [content[start : start + CHUNK] for start in range(0, len(content), CHUNK)]


def serve(fetch: Fetch, contents: Mapping[bytes, bytes]) -> Chunk:
    """`contents` is keyed by digest."""
    start = fetch.place * CHUNK
    return Chunk(fetch.digest, fetch.place, contents.get(fetch.digest, b"")[start : start + CHUNK] or None)


class Download:
    """One blob on its way here. It takes memory as chunks arrive, never for the size that was announced."""

    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        self.chunks: list[bytes] = []
        self._count = -(-blob.size // CHUNK)
        self._asked = 0
        self._hash = hashlib.sha256()

    @property
    def done(self) -> bool:
        return len(self.chunks) == self._count

    def requests(self) -> list[Fetch]:
        """What to send now."""
        first, self._asked = self._asked, min(len(self.chunks) + _WINDOW, self._count)
        return [Fetch(self.blob.digest, place) for place in range(first, self._asked)]

    def reconnected(self) -> None:
        """The requests that were on their way are lost."""
        self._asked = len(self.chunks)

    def add(self, chunk: Chunk) -> None:
        """Ignores a chunk that is not the next one of this blob."""
        if self.done or (chunk.digest, chunk.place) != (self.blob.digest, len(self.chunks)):
            return
        if chunk.content is None:
            raise TransferError("The data was deleted while it was being sent.")
        self._hash.update(chunk.content)
        whole = len(chunk.content) == min(CHUNK, self.blob.size - chunk.place * CHUNK)
        if not whole or (chunk.place == self._count - 1 and self._hash.digest() != self.blob.digest):
            raise TransferError("The data that arrived does not match its checksum.")
        self.chunks.append(chunk.content)
