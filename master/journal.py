"""The SQLite file that holds jobs, their data and their tasks' results. One process owns it at a time."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.master.journal_format import FORMAT, bring_up_to_date, checksum
from svmfleet.protocol.disk import make_folder

# Even a deletion needs room, for the pages that it changes. A spare file holds that room, and is given up
# for the length of a deletion, which goes in steps that fit it.
SPARE_BYTES = 2**24
_ROWS_A_STEP = 500
_PAGES_A_STEP = 1024

# A rollback journal, unlike a write-ahead log, holds nothing that a full disk could keep out of the file.
# The exclusive lock lasts as long as the process, however that ends, on every system.
_SETTINGS = """
PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_mode = DELETE;
PRAGMA journal_size_limit = 0; PRAGMA secure_delete = OFF; PRAGMA cell_size_check = ON
"""
_WAS_DELETED = """
SELECT 1 FROM sqlite_sequence WHERE :job BETWEEN 1 AND seq AND :job NOT IN (SELECT number FROM jobs)
"""
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT


class JournalError(SvmfleetError):
    """The journal could not be read or written. What it held before is intact."""


class Damaged(JournalError):
    """What was read is not what was written."""


class Journal:
    """Safe to share between threads. Each change is on the disk when its method returns.

    Whatever it returns has been checked, but for a single `chunk`, whose receiver checks the whole blob.
    """

    def __init__(self, path: Path, *, spare_room: bool = False) -> None:
        """With `spare_room`, a job can be deleted even when the disk is full."""
        self.path = path
        self._spare = path.with_name(path.name + "-spare") if spare_room else None
        self._lock = threading.RLock()
        make_folder(path.parent)
        with self._explained():
            self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise
        self._keep_spare_room()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._db.close()

    def check(self, data: str) -> None:
        """Of a local search on the data with this digest. Raises Damaged if the file's own structure is."""
        self._read("SELECT job, key, result, checksum FROM results LIMIT 1")  # damage may rename a column
        basis = self.basis(0)
        if self._read("PRAGMA integrity_check(1)") != [("ok",)] or (basis and basis[0] != data.encode()):
            raise Damaged(f"The journal {self.path} is damaged.")

    def records(self) -> list[tuple[int, bytes | None]]:
        """Each job's number and record; None for a record that is damaged."""
        query = "SELECT CAST(record AS BLOB), CAST(checksum AS BLOB) FROM jobs WHERE number = ?"
        numbers = self._read("SELECT number FROM jobs ORDER BY number")
        return [(number, self._checked(number, b"", query, number)) for (number,) in numbers]

    def add_job(self, record: bytes, blobs: dict[bytes, list[bytes]]) -> int:
        """Store a job with the chunks of its blobs, by digest. Numbers are never used twice."""
        with self._transaction() as db:
            self._add_blobs(blobs)
            number = db.execute("INSERT INTO jobs (record) VALUES (x'')").lastrowid or 0
            self._write_record(number, record)
            return number

    def update_job(self, number: int, record: bytes) -> None:
        with self._transaction():
            self._write_record(number, record)

    def complete_job(self, number: int, record: bytes, blobs: dict[bytes, list[bytes]]) -> None:
        """The job's outcome takes the place of its tasks' results."""
        with self._transaction():
            self._drop_results(number)
            self._add_blobs(blobs)
            self._write_record(number, record)

    def delete_job(self, number: int, keep: Collection[bytes]) -> None:
        """With every blob whose digest is not in `keep`, and whatever an interrupted deletion has left."""
        with self._lock:
            if self._spare:
                self._spare.unlink(missing_ok=True)
            try:
                with self._transaction() as db:
                    db.execute("DELETE FROM jobs WHERE number = ?", (number,))
                with suppress(JournalError):  # the job is gone, and the next deletion tries these again
                    self._delete_unused(keep)
                    self._shrink()
            finally:
                self._keep_spare_room()

    def chunk(self, digest: bytes, place: int) -> bytes | None:
        query = "SELECT CAST(content AS BLOB) FROM chunks WHERE digest = ? AND place = ?"
        rows = self._read(query, digest, place)
        return rows[0][0] if rows else None

    def chunks(self, digest: bytes) -> Iterator[bytes]:
        """Raises Damaged at the end, unless they add up to the digest."""
        seen = hashlib.sha256()
        for place in count():
            if (content := self.chunk(digest, place)) is None:
                break
            seen.update(content)
            yield content
        if seen.digest() != digest:
            raise Damaged(f"The journal {self.path} is damaged.")

    def blob(self, digest: bytes) -> bytes:
        return b"".join(self.chunks(digest))

    def is_sound(self, digest: bytes) -> bool:
        with suppress(Damaged):
            for _ in self.chunks(digest):
                pass
            return True
        return False

    def basis(self, job: int) -> tuple[bytes, bytes] | None:
        """As ASCII, the digest of the data and the version of the numerics behind a job's stored results."""
        rows = self._read("SELECT CAST(data AS BLOB), CAST(numerics AS BLOB) FROM bases WHERE job = ?", job)
        return rows[0] if rows else None

    def keys(self, job: int) -> set[bytes]:
        return {key for (key,) in self._read("SELECT CAST(key AS BLOB) FROM results WHERE job = ?", job)}

    def result(self, job: int, key: bytes) -> bytes | None:
        """None if it is missing or damaged: either way, the task must be run."""
        query = "SELECT CAST(result AS BLOB), CAST(checksum AS BLOB) FROM results WHERE job = ? AND key = ?"
        return self._checked(job, key, query, job, key)

    def add_results(self, job: int, basis: tuple[str, int], results: Iterable[tuple[bytes, bytes]]) -> None:
        rows = [(job, key, result, checksum(job, key, result)) for key, result in results]
        with self._transaction() as db:
            if db.execute(_WAS_DELETED, {"job": job}).fetchone():  # while its thread was still stopping
                return
            db.execute("INSERT OR IGNORE INTO bases VALUES (?, ?, ?)", (job, *basis))
            db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", rows)

    def drop_results(self, job: int) -> None:
        with self._transaction():
            self._drop_results(job)

    def _prepare(self) -> None:
        with self._transaction() as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(
                    f"{self.path} has format {version}, and this release reads up to {FORMAT}."
                    " Upgrade svmfleet."
                )
            db.executescript(_SETTINGS)
            if not version:
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            db.execute("BEGIN EXCLUSIVE")
            bring_up_to_date(db, version)

    def _checked(self, job: int, key: bytes, query: str, *values: object) -> bytes | None:
        """`query` selects a value and its checksum."""
        with suppress(Damaged):
            for content, stored in self._read(query, *values):
                if isinstance(content, bytes) and checksum(job, key, content) == stored:
                    return content
        return None

    def _write_record(self, number: int, record: bytes) -> None:
        row = record, checksum(number, b"", record), number
        self._db.execute("UPDATE jobs SET record = ?, checksum = ? WHERE number = ?", row)

    def _add_blobs(self, blobs: dict[bytes, list[bytes]]) -> None:
        """A blob that is stored already is kept where it is sound, and mended where it is not."""
        for digest, chunks in blobs.items():
            for place, content in enumerate(chunks):
                if self._stored_chunk_differs(digest, place, content):
                    row = digest, place, content
                    self._db.execute("INSERT OR REPLACE INTO chunks VALUES (?, ?, ?)", row)

    def _stored_chunk_differs(self, digest: bytes, place: int, content: bytes) -> bool:
        query = "SELECT 1 FROM chunks WHERE digest = ? AND place = ? AND content = ?"
        return self._db.execute(query, (digest, place, content)).fetchone() is None

    def _drop_results(self, job: int) -> None:
        self._db.execute("DELETE FROM results WHERE job = ?", (job,))
        self._db.execute("DELETE FROM bases WHERE job = ?", (job,))

    def _delete_unused(self, keep: Collection[bytes]) -> None:
        chunks = self._read("SELECT rowid, CAST(digest AS BLOB) FROM chunks")
        unused = {"chunks": [(row,) for row, digest in chunks if digest not in keep]}
        for table in "results", "bases":
            unused[table] = self._read(
                f"SELECT rowid FROM {table} WHERE job NOT IN (SELECT number FROM jobs)"
            )
        for table, rows in unused.items():
            for start in range(0, len(rows), _ROWS_A_STEP):
                with self._transaction() as db:
                    db.executemany(f"DELETE FROM {table} WHERE rowid = ?", rows[start : start + _ROWS_A_STEP])

    def _shrink(self) -> None:
        """Each step frees room on the disk, so the next may be larger."""
        ((left,),), pages = self._read("PRAGMA freelist_count"), _PAGES_A_STEP
        while left > 0:
            with self._transaction() as db:
                db.executescript(f"PRAGMA incremental_vacuum({pages})")
            left, pages = left - pages, pages + pages // 4

    def _keep_spare_room(self) -> None:
        with suppress(OSError):  # on a disk that is nearly full, it takes what there is
            if self._spare and not (self._spare.exists() and self._spare.stat().st_size == SPARE_BYTES):
                self._spare.write_bytes(os.urandom(SPARE_BYTES))  # zeros take no room on some disks

    def _read(self, query: str, *values: object) -> list[Any]:
        with self._transaction() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._db:
            yield self._db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:  # SQLite's message quotes a table's damaged definition
            raise Damaged(f"The journal {self.path} is damaged.") from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise JournalError(f"Another svmfleet process is using {self.path}.") from None
            if code in _DAMAGE:
                raise Damaged(f"The journal {self.path} is damaged: {error}.") from None
            advice = " Free some space, or delete jobs that have ended." * (code == sqlite3.SQLITE_FULL)
            raise JournalError(f"Cannot use the journal {self.path}: {error}.{advice}") from None


def remove_journal(path: Path) -> None:
    """With the logs that a killed process leaves beside it."""
    for suffix in "-wal", "-journal", "":
        path.with_name(path.name + suffix).unlink(missing_ok=True)
