"""The data sets that a worker has fetched or is fetching, within a bound."""

import threading
from collections import OrderedDict
from collections.abc import Collection

from svmfleet.core.data import Dataset
from svmfleet.core.workspace import TooLittleMemory
from svmfleet.protocol.blobs import Download
from svmfleet.protocol.codec import decode
from svmfleet.protocol.messages import Blob

DATA_SHARE = 4  # data sets may take this part of a worker's memory


class CachedData:
    """`download` is None once all of it is here."""

    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        self.download: Download | None = Download(blob)
        self._chunks = self.download.chunks
        self._dataset: Dataset | None = None
        self._lock = threading.Lock()

    def dataset(self) -> Dataset:
        """Unpacked by the first task that needs it, which leaves the loop free for heartbeats."""
        with self._lock:
            if self._dataset is None:
                self._chunks[:] = [b"".join(self._chunks)]
                self._dataset = decode(self._chunks[0], Dataset)
                self._chunks.clear()
            return self._dataset


class DataCache:
    def __init__(self, memory: int) -> None:
        self.tables: OrderedDict[bytes, CachedData] = OrderedDict()  # least recently used first
        self._room = memory // DATA_SHARE

    def admit(self, blob: Blob, in_use: Collection[bytes]) -> CachedData | None:
        """Make room for a data set that is not here. None while those in use leave too little."""
        if blob.size > self._room:
            needed = blob.size * DATA_SHARE / 2**20 + 1
            raise TooLittleMemory(f"This table needs --memory {needed:.0f}M or more.")
        free = self._room - sum(table.blob.size for table in self.tables.values())
        for digest in [digest for digest in self.tables if digest not in in_use]:
            if free < blob.size:
                free += self.tables.pop(digest).blob.size
        if free < blob.size:
            return None
        self.tables[blob.digest] = CachedData(blob)
        return self.tables[blob.digest]

    def get(self, digest: bytes) -> CachedData | None:
        if digest in self.tables:
            self.tables.move_to_end(digest)
        return self.tables.get(digest)
