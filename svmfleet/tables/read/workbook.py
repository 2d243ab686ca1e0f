"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
from typing import Any

from msgspec import structs
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetVisibleEnum,
)

from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.names import Names, tidy
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.header import HEAD, filled_rows, find_layout, table_from_rows
from svmfleet.tables.table import Table
from svmfleet.tables.wording import listed, shown


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    merges = True
    try:
        if content.startswith(b"PK"):
            _check_size(archive := zipfile.ZipFile(io.BytesIO(content)))
            merges = "content.xml" not in archive.namelist()  # the library cannot list those of an ods file
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet, notes = _choose(book, options.sheet, merges)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"The file is not a workbook that can be read: {shown(error)}.") from None
    if sheet.end is None:
        raise Question(f"The sheet {shown(sheet.name)} is empty.", "sheet", tuple(book.sheet_names))
    limits.check_shape(sheet.end[0], sheet.end[1] + 1)
    rows = list(filled_rows(_unmerged(sheet, merges)))
    layout = find_layout(rows[: HEAD + (options.header_row or 0)], options.header_row)
    table = table_from_rows(rows, structs.replace(layout, notes=notes + layout.notes), options)
    visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    return structs.replace(table, sheets=tuple(dict.fromkeys([sheet.name, *visible])))


def _choose(
    book: CalamineWorkbook, wanted: str | None, merges: bool
) -> tuple[CalamineSheet, tuple[str, ...]]:
    if wanted is not None:
        names = Names([tidy(name) for name in book.sheet_names], "sheet")
        return book.get_sheet_by_index(names.one(wanted, "--sheet"), load_merged_cells=merges), ()
    visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in visible)
    filled = [sheet for sheet in sheets if sheet.end is not None]
    if not filled:
        raise InputError("The workbook has no sheet with data.")
    # A cover sheet or a page of notes is passed over.
    largest = max(sheet.height * sheet.width for sheet in filled)
    chosen = next(sheet for sheet in filled if sheet.height * sheet.width >= min(60, largest / 2))
    others = listed([shown(sheet.name) for sheet in filled if sheet is not chosen])
    return chosen, (f"Read the sheet {shown(chosen.name)}, not {others}; --sheet chooses.",) if others else ()


def _unmerged(sheet: CalamineSheet, merges: bool) -> list[list[Any]]:
    """A cell merged down a column holds its value for each of those rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def _check_size(archive: zipfile.ZipFile) -> None:
    """The reader unpacks a sheet, then allocates every cell up to the farthest: refuse before it does."""
    limits.check("The unpacked workbook", sum(member.file_size for member in archive.infolist()), "bytes")
    for member in archive.namelist():
        if not member.startswith("xl/worksheets/"):
            continue
        with archive.open(member) as sheet:
            declared = re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
        if (
            declared and _cells(declared) > limits.LIMITS["cells"]
        ):  # which counts cells that are only formatted
            filled = re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', archive.read(member))
            limits.check("A sheet", _cells(filled), "cells", "Delete stray cells far from the table.")


def _cells(places: list[tuple[bytes, bytes]]) -> int:
    """In the rectangle from A1 that holds these places, each a column's letters and a row's digits."""
    letters = max((letters for letters, _ in places), key=lambda text: (len(text), text), default=b"")
    columns = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(columns * max((int(row) for _, row in places), default=0))
