"""The SQLite file that holds jobs, their data and their tasks' results. One process owns it at a time."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from svmfleet.core.errors import InputError, SvmfleetError

FORMAT = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, record BLOB NOT NULL);
CREATE TABLE chunks (digest BLOB, place INTEGER, content BLOB NOT NULL, PRIMARY KEY (digest, place));
CREATE TABLE bases (job INTEGER PRIMARY KEY, data TEXT NOT NULL, numerics INTEGER NOT NULL);
CREATE TABLE results (job INTEGER, key BLOB, result BLOB NOT NULL, PRIMARY KEY (job, key));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_WAS_DELETED = """
SELECT 1 FROM sqlite_sequence WHERE :job BETWEEN 1 AND seq AND :job NOT IN (SELECT number FROM jobs)
"""


class JournalError(SvmfleetError):
    """The journal could not be read or written. What it held before is intact."""


class Journal:
    """Safe to share between threads. Each change is on the disk when its method returns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._db.close()

    def records(self) -> list[tuple[int, bytes]]:
        return self._read("SELECT number, record FROM jobs ORDER BY number")

    def add_job(self, record: bytes, blobs: dict[bytes, list[bytes]]) -> int:
        """Store a job with the chunks of its blobs, by digest. Numbers are never used twice."""
        with self._transaction() as db:
            _add_blobs(db, blobs)
            return db.execute("INSERT INTO jobs (record) VALUES (?)", (record,)).lastrowid or 0

    def update_job(self, number: int, record: bytes) -> None:
        with self._transaction() as db:
            db.execute("UPDATE jobs SET record = ? WHERE number = ?", (record, number))

    def complete_job(self, number: int, record: bytes, blobs: dict[bytes, list[bytes]]) -> None:
        """The job's outcome takes the place of its tasks' results."""
        with self._transaction() as db:
            _drop_results(db, number)
            _add_blobs(db, blobs)
            db.execute("UPDATE jobs SET record = ? WHERE number = ?", (record, number))

    def delete_job(self, number: int, digests: Iterable[bytes]) -> None:
        with self._transaction() as db:
            _drop_results(db, number)
            db.execute("DELETE FROM jobs WHERE number = ?", (number,))
            db.executemany("DELETE FROM chunks WHERE digest = ?", [(digest,) for digest in digests])
        with suppress(JournalError), self._transaction() as db:  # even unshrunk, the file reuses the space
            db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def chunk(self, digest: bytes, place: int) -> bytes | None:
        rows = self._read("SELECT content FROM chunks WHERE digest = ? AND place = ?", digest, place)
        return rows[0][0] if rows else None

    def blob(self, digest: bytes) -> bytes:
        rows = self._read("SELECT content FROM chunks WHERE digest = ? ORDER BY place", digest)
        return b"".join(content for (content,) in rows)

    def basis(self, job: int) -> tuple[str, int] | None:
        """The data and the version of the numerics behind the job's stored results, if it has any."""
        rows = self._read("SELECT data, numerics FROM bases WHERE job = ?", job)
        return rows[0] if rows else None

    def keys(self, job: int) -> set[bytes]:
        return {key for (key,) in self._read("SELECT key FROM results WHERE job = ?", job)}

    def result(self, job: int, key: bytes) -> bytes | None:
        rows = self._read("SELECT result FROM results WHERE job = ? AND key = ?", job, key)
        return rows[0][0] if rows else None

    def add_results(self, job: int, basis: tuple[str, int], results: Iterable[tuple[bytes, bytes]]) -> None:
        with self._transaction() as db:
            if db.execute(_WAS_DELETED, {"job": job}).fetchone():  # while its runner was still stopping
                return
            db.execute("INSERT OR IGNORE INTO bases VALUES (?, ?, ?)", (job, *basis))
            db.executemany("INSERT OR IGNORE INTO results VALUES (?, ?, ?)", [(job, *r) for r in results])

    def drop_results(self, job: int) -> None:
        with self._transaction() as db:
            _drop_results(db, job)

    def _prepare(self) -> None:
        with self._transaction() as db:
            # The exclusive lock lasts as long as the process, however that ends, on every system.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(
                    f"{self.path} has format {version}, and this release reads up to {FORMAT}."
                    " Upgrade svmfleet."
                )
            if not version:  # a new file, with nothing to lose yet
                db.executescript("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;" + _SCHEMA)
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16000000;"
                " BEGIN EXCLUSIVE; COMMIT"
            )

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
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise JournalError(f"Another svmfleet process is using {self.path}.") from None
            advice = " Free some space, then resume the job." if code == sqlite3.SQLITE_FULL else ""
            raise JournalError(f"Cannot use the journal {self.path}: {error}.{advice}") from None


def remove_journal(path: Path) -> None:
    """With the log that a killed process leaves beside it."""
    for file in (path.with_name(path.name + "-wal"), path):
        file.unlink(missing_ok=True)


def _add_blobs(db: sqlite3.Connection, blobs: dict[bytes, list[bytes]]) -> None:
    rows = ((digest, *chunk) for digest, chunks in blobs.items() for chunk in enumerate(chunks))
    db.executemany("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)", rows)


def _drop_results(db: sqlite3.Connection, job: int) -> None:
    db.execute("DELETE FROM results WHERE job = ?", (job,))
    db.execute("DELETE FROM bases WHERE job = ?", (job,))
