"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from itertools import chain, pairwise
from xml.etree.ElementTree import fromstring

import numpy as np
import polars as pl
from msgspec import structs
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from svmfleet.core.errors import Question
from svmfleet.tables import limits
from svmfleet.tables.names import Names, tidy
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.numbers import parse_cells
from svmfleet.tables.read.body import table_from_grid
from svmfleet.tables.read.containers import unless_damaged
from svmfleet.tables.read.grid import Grid
from svmfleet.tables.read.header import Purpose
from svmfleet.tables.table import Table
from svmfleet.tables.wording import counted, listed, shown

_TABLE = 60  # cells from which a sheet is more than a cover note
_FAR, _STRAYS = 200, 100  # up to so many cells, beyond so many empty rows or columns, are not of the table
_PLACE = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>'  # of a cell that is not empty
_VISIBLE = SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet


def read_workbook(content: bytes, options: ReadOptions, purpose: Purpose) -> Table:
    with unless_damaged("a workbook"):
        book = _Book(content)
        every = book.reader.sheet_names
        names = visible = [s.name for s in book.reader.sheets_metadata if (s.visible, s.typ) == _VISIBLE]
        if options.sheet is not None:
            names = [every[Names([tidy(name) for name in every], "sheet").one(options.sheet, "--sheet")]]
        if not (names := [name for name in names if book.has_cells(name)]):
            empty = f"The sheet {shown(options.sheet)}" if options.sheet else "The workbook"
            raise Question(f"{empty} is empty.", "sheet", tuple(every))
        read = {}
        for name in names:  # a cover sheet or a page of notes is passed over
            read[name] = book.grid(name)
            if (largest := max(grid.filled.sum() for grid, _ in read.values())) >= _TABLE:
                break
    chosen = next(name for name in read if read[name][0].filled.sum() >= min(_TABLE, largest / 2))
    grid, notes = read[chosen]
    if others := [shown(name) for name in names if name != chosen]:
        notes.append(f"Read the sheet {shown(chosen)}, not {listed(others)}; --sheet chooses.")
    table, sheets = table_from_grid(grid, options, purpose), tuple(dict.fromkeys([chosen, *visible]))
    return structs.replace(table, notes=(*notes, *table.notes), sheets=sheets)


class _Book:
    def __init__(self, content: bytes) -> None:
        self.archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        self.members: dict[str, str] = {}  # of an xlsx file, by sheet
        if self.archive and "xl/workbook.xml" in self.archive.namelist():
            links = fromstring(self.archive.read("xl/_rels/workbook.xml.rels"))
            paths = {link.get("Id"): "xl/" + link.attrib["Target"].removeprefix("/xl/") for link in links}
            for sheet in fromstring(self.archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
                (link_id,) = (value for key, value in sheet.items() if key.endswith("}id"))
                self.members[sheet.attrib["name"]] = paths[link_id]
        self.reader = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def has_cells(self, name: str) -> bool:
        if self.archive and name in self.members:
            return bool(re.search(rb"<(?:\w+:)?(?:v|is)>", self.archive.open(self.members[name]).read(2**20)))
        return self.reader.get_sheet_by_name(name, load_merged_cells=False).end is not None

    def grid(self, name: str) -> tuple[Grid, list[str]]:
        """The sheet's cells, and notes."""
        reader, notes = self.reader, []
        if self.archive and name in self.members:
            xml, far = _without_strays(self.archive.read(self.members[name]))
            if far:  # the library would allocate every cell up to the farthest, so it gets a copy
                with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
                    copy.writestr(self.members[name], xml)
                    for member in set(self.archive.namelist()) - set(self.members.values()):
                        copy.writestr(member, self.archive.read(member))
                reader = CalamineWorkbook.from_filelike(io.BytesIO(content.getvalue()))
                notes = [f"Skipped {counted(len(far), 'cell')} far from the table: {listed(far)}."]
        merges = not (
            self.archive and "content.xml" in self.archive.namelist()
        )  # it cannot list those of ods
        return _grid(reader.get_sheet_by_name(name, load_merged_cells=merges), merges), notes


def _grid(sheet: CalamineSheet, merges: bool) -> Grid:
    limits.check_shape(sheet.height, sheet.width, "The sheet")
    rows, (first, margin) = sheet.to_python(), sheet.start or (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        if top >= first and left == right and 0 <= left - margin < sheet.width:
            for row in rows[
                top - first : bottom - first + 1
            ]:  # a cell merged down holds for each of its rows
                row[left - margin] = rows[top - first][left - margin]
    cells, counts = [*chain.from_iterable(rows), ""], np.array([*map(len, rows), 1])
    texts = [cell.strip() if isinstance(cell, str) else str(cell).removesuffix(".0") for cell in cells]
    return Grid(pl.Series(texts), parse_cells(cells), counts, "", np.array(cells, object), first + 1)


def _without_strays(xml: bytes) -> tuple[bytes, list[str]]:
    """A sheet without the few cells that lie far from the rest, and their places."""
    places = re.findall(_PLACE, xml)
    far_columns, width = _far(Counter(column for column, _ in places), _column_number)
    far_rows, height = _far(Counter(row for _, row in places), int)
    limits.check("The sheet", width * height, "cells", "Delete cells far from the table.")
    if far := [column + row for column, row in places if column in far_columns or row in far_rows]:
        xml = re.sub(rb'(?s)<(\w+:|)c [^>]*?\br="(?:%b)".*?</\1c>' % b"|".join(far), b"", xml)
    return xml, [place.decode() for place in far]


def _far(cells: Counter[bytes], number: Callable[[bytes], int]) -> tuple[set[bytes], int]:
    """Of rows or columns, each with so many cells: the strays, and how many the others span."""
    order, few = sorted(cells, key=number), min(_STRAYS, cells.total() / 2)
    gaps = (i + 1 for i, (a, b) in enumerate(pairwise(order)) if number(b) - number(a) > _FAR)
    end = next((i for i in gaps if sum(cells[far] for far in order[i:]) <= few), len(order))
    return set(order[end:]), number(order[end - 1]) - number(order[0]) + 1 if order else 0


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
