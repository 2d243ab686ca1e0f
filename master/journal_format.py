"""The journal's tables, the checksum of a row, and the upgrade of a journal from an earlier release."""

import hashlib
import secrets
import sqlite3
from contextlib import suppress

import msgpack

FORMAT = 2
_SCHEMA = """
CREATE TABLE jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, record BLOB NOT NULL, checksum BLOB);
CREATE TABLE chunks (digest BLOB, place INTEGER, content BLOB NOT NULL, PRIMARY KEY (digest, place));
CREATE TABLE bases (job INTEGER PRIMARY KEY, data TEXT NOT NULL, numerics INTEGER NOT NULL);
CREATE TABLE results (job INTEGER, key BLOB, result BLOB NOT NULL, checksum BLOB, PRIMARY KEY (job, key))
"""


def checksum(job: int, key: bytes, content: bytes) -> bytes:
    """It covers the row's job and key too, so that a sound value in the wrong place is noticed."""
    digest = hashlib.sha256(b"%d:%b:" % (job, key))
    digest.update(content)
    return digest.digest()[:8]


def bring_up_to_date(db: sqlite3.Connection, version: int) -> None:
    """Inside the caller's transaction. Version 0 is an empty file."""
    if version == 0:
        for statement in _SCHEMA.split(";"):
            db.execute(statement)
    elif version == 1:
        _from_format_1(db)
    if version != FORMAT:
        db.execute(f"PRAGMA user_version = {FORMAT}")


def _from_format_1(db: sqlite3.Connection) -> None:
    """Format 1 had no checksums, gave a job no id, and kept its error as a list."""
    db.create_function("checksum", 3, checksum)
    db.create_function("upgraded", 1, _upgraded_record)
    db.execute("ALTER TABLE jobs ADD COLUMN checksum BLOB")
    db.execute("UPDATE jobs SET record = upgraded(CAST(record AS BLOB))")
    db.execute("UPDATE jobs SET checksum = checksum(number, x'', record)")
    db.execute("ALTER TABLE results ADD COLUMN checksum BLOB")
    db.execute("UPDATE results SET checksum = checksum(job, CAST(key AS BLOB), CAST(result AS BLOB))")


def _upgraded_record(packed: bytes) -> bytes:
    """One that is already damaged stays as it is, and fails its own job when it is read."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        record = msgpack.unpackb(packed)
        info = record["info"]
        info["id"] = secrets.token_hex(16)
        if info.get("error"):
            _, reason, bad_input = info["error"]
            info["error"] = {"reason": reason, "bad_input": bad_input}
        packed = msgpack.packb(record)
    return packed
