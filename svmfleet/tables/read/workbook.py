"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
import zlib
from collections import Counter
from itertools import chain, pairwise
from typing import Any
from xml.etree import ElementTree

import numpy as np
import polars as pl
from msgspec import structs
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.names import Names, tidy
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.numbers import parse_cells
from svmfleet.tables.read.body import table_from_grid
from svmfleet.tables.read.grid import Grid
from svmfleet.tables.read.header import Purpose
from svmfleet.tables.table import Table
from svmfleet.tables.wording import counted, listed, shown

_TABLE = 60  # cells from which a sheet is more than a cover note
_FAR, _STRAYS = 200, 100  # up to so many cells, beyond so many empty rows or columns, are not of the table
_PLACE = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>'
_DAMAGED = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    KeyError,
    EOFError,
    RuntimeError,
    ValueError,
)


def read_workbook(content: bytes, options: ReadOptions, purpose: Purpose) -> Table:
    try:
        book = _Book(content)
        names = book.visible
        if options.sheet is not None:
            every = book.reader.sheet_names
            names = [every[Names([tidy(name) for name in every], "sheet").one(options.sheet, "--sheet")]]
        grids: dict[str, tuple[Grid, list[str]]] = {}
        for name in names:  # a cover sheet or a page of notes is passed over
            grids[name] = book.grid(name)
            if (largest := max(grid.filled.sum() for grid, _ in grids.values())) >= _TABLE:
                break
        others = [
            name for name in names if (grids[name][0].filled.any() if name in grids else book.has_cells(name))
        ]
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"The file is not a workbook that can be read: {shown(error)}.") from None
    if not others:
        problem = (
            f"The sheet {shown(names[0])} is empty."
            if options.sheet
            else "The workbook has no sheet with data."
        )
        raise Question(problem, "sheet", tuple(book.reader.sheet_names))
    chosen = next(name for name, (grid, _) in grids.items() if grid.filled.sum() >= min(_TABLE, largest / 2))
    grid, notes = grids[chosen]
    if others := [shown(name) for name in others if name != chosen]:
        notes.append(f"Read the sheet {shown(chosen)}, not {listed(others)}; --sheet chooses.")
    table = table_from_grid(grid, options, purpose)
    return structs.replace(
        table, notes=(*notes, *table.notes), sheets=tuple(dict.fromkeys([chosen, *book.visible]))
    )


class _Book:
    def __init__(self, content: bytes) -> None:
        self.members: dict[str, str] = {}  # of an xlsx file, by sheet
        self.merges = True
        if content.startswith(b"PK"):
            self.archive = zipfile.ZipFile(io.BytesIO(content))
            limits.check(
                "The unpacked workbook", sum(part.file_size for part in self.archive.infolist()), "bytes"
            )
            self.merges = (
                "content.xml" not in self.archive.namelist()
            )  # the library cannot list an ods file's
            if "xl/workbook.xml" in self.archive.namelist():
                links = ElementTree.fromstring(self.archive.read("xl/_rels/workbook.xml.rels"))
                paths = {link.get("Id"): "xl/" + link.attrib["Target"].removeprefix("/xl/") for link in links}
                for sheet in ElementTree.fromstring(self.archive.read("xl/workbook.xml")).iterfind(
                    ".//{*}sheet"
                ):
                    (link_id,) = (value for key, value in sheet.items() if key.endswith("}id"))
                    self.members[sheet.attrib["name"]] = paths[link_id]
        self.reader = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown_ = (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
        self.visible = [
            about.name for about in self.reader.sheets_metadata if (about.visible, about.typ) == shown_
        ]

    def has_cells(self, name: str) -> bool:
        if name not in self.members:
            return self.reader.get_sheet_by_name(name, load_merged_cells=False).end is not None
        with self.archive.open(self.members[name]) as member:
            return bool(re.search(_PLACE, member.read(2**16)))

    def grid(self, name: str) -> tuple[Grid, list[str]]:
        reader, notes = self._without_strays(name) if name in self.members else (self.reader, [])
        sheet = reader.get_sheet_by_name(name, load_merged_cells=self.merges)
        limits.check_shape(sheet.height, sheet.width, f"The sheet {shown(name)}")
        rows, (first, margin) = sheet.to_python(), sheet.start or (0, 0)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges if self.merges else ():
            merged = rows[top - first : bottom - first + 1] if top >= first else []
            for row in merged if left == right and 0 <= left - margin < sheet.width else ():
                row[left - margin] = merged[0][left - margin]  # a cell merged down holds for each of its rows
        cells: list[Any] = [*chain.from_iterable(rows), ""]
        texts = [str(cell).strip() if type(cell) is str else str(cell).removesuffix(".0") for cell in cells]
        counts = np.array([*map(len, rows), 1])
        return Grid(
            pl.Series(texts), parse_cells(cells), counts, "", np.array(cells, object), first + 1
        ), notes

    def _without_strays(self, name: str) -> tuple[CalamineWorkbook, list[str]]:
        """The library would allocate every cell up to the farthest, so it gets a copy that lacks those."""
        xml = self.archive.read(self.members[name])
        places = re.findall(_PLACE, xml)
        letters, digits = Counter(column for column, _ in places), Counter(row for _, row in places)
        (far_columns, width), (far_rows, height) = _far(letters, _column_number), _far(digits, int)
        limits.check(f"The sheet {shown(name)}", width * height, "cells", "Delete cells far from the table.")
        if not (far := [column + row for column, row in places if column in far_columns or row in far_rows]):
            return self.reader, []
        xml = re.sub(rb'(?s)<(\w+:|)c [^>]*?\br="(?:%b)".*?</\1c>' % b"|".join(far), b"", xml)
        with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
            copy.writestr(self.members[name], xml)
            for member in set(self.archive.namelist()) - set(self.members.values()):
                copy.writestr(member, self.archive.read(member))
        note = f"Skipped {counted(len(far), 'cell')} far from the table: {listed([*map(bytes.decode, far)])}."
        return CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue())), [note]


def _far(counts: Counter[bytes], number: Any) -> tuple[set[bytes], int]:
    """Of the rows or columns that have so many cells: the strays, and how many the others span."""
    order = sorted(counts, key=number)
    gaps = (i + 1 for i, (a, b) in enumerate(pairwise(order)) if number(b) - number(a) > _FAR)
    end = next(
        (i for i in gaps if sum(counts[far] for far in order[i:]) <= min(_STRAYS, counts.total() / 2)),
        len(order),
    )
    return set(order[end:]), number(order[end - 1]) - number(order[0]) + 1 if order else 0


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
