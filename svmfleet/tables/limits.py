"""How large a table may be."""

from svmfleet.core.errors import InputError

LARGEST = 1e150  # sums of squares stay finite
LIMITS = {
    "bytes": 2**31,
    "rows": 5_000_000,
    "columns": 20_000,
    "cells": 200_000_000,
    "categories": 1_000,
    "classes": 200,
}


def check(subject: str, count: int, unit: str, advice: str = "") -> None:
    if count > LIMITS[unit]:
        raise InputError(f"{subject} has {count:,} {unit}; the limit is {LIMITS[unit]:,}. {advice}".rstrip())


def check_shape(rows: int, columns: int, subject: str = "The table") -> None:
    check(subject, rows, "rows")
    check(subject, columns, "columns")
    check(subject, rows * columns, "cells")
