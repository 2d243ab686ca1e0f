"""Text with separators: CSV, TSV and columns lined up with spaces."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.cells import any_number
from svmfleet.tables.read.header import HEAD, Layout, Row, filled_rows, find_layout, table_from_rows
from svmfleet.tables.table import Table
from svmfleet.tables.wording import shown

_SEPARATORS = ",;\t|"
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_text(text: str, options: ReadOptions) -> Table:
    separator, _, layout = survey(text, options)
    limits.check_shape(text.count("\n") - layout.start + 1, layout.width)
    return table_from_rows(list(split_rows(text, separator)), layout, options, separator == ";")


def survey(text: str, options: ReadOptions) -> tuple[str, list[Row], Layout]:
    """The separator, the first rows, and where the table lies among them."""
    separator = _chosen(options.separator) if options.separator else _separator(text)
    head = list(islice(split_rows(text, separator), HEAD + (options.header_row or 0)))
    return separator, head, find_layout(head, options.header_row)


def lines(text: str) -> Iterator[str]:
    """One by one, so that a look at the first few costs nothing. The text ends with a newline."""
    start = 0
    while end := text.find("\n", start) + 1:
        yield text[start:end]
        start = end


def _chosen(name: str) -> str:
    separator = _SPELLED.get(name.lower(), name)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {shown(name)}.")
    return separator


def _separator(text: str) -> str:
    if declared := re.match(r'"?sep=([^"\n])"?\n', text):  # Excel's convention
        return declared[1]
    head = [line for line in islice(lines(text), HEAD) if line.strip()]
    if not head:
        return ","
    later = head[len(head) // 2 :][: max(2, min(12, 8000 // len(head[-1])))]
    sample = [re.sub(r" *([,;\t|]) *", r"\1", line).strip(" \n") for line in later]
    present = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in sample) >= len(sample)]
    # Spaces also occur inside cells, so they separate only where nothing else could.
    mixed = present == ["\t"] and all(
        re.search(r"(?<!\S)-?\d*\.\d+ +-?[\d.]+(?!\S)", line) for line in sample
    )
    if not present or mixed or (present == [","] and _has_decimal_commas(head[:1] + later)):
        return " " if 2 * sum(" " in line for line in sample) >= len(sample) else ","
    if len(present) == 1:
        return present[0]
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=present)
    if dialect is None or not dialect.delimiter:
        problem = f"The columns could be divided by {' or '.join(map(repr, present))}. Give --separator."
        raise Question(problem, "separator", tuple(mark.replace("\t", "tab") for mark in present))
    return dialect.delimiter


def _has_decimal_commas(head: list[str]) -> bool:
    """Whether every comma lies within a number, as in "1,5 2,5" but not "Sample 1,25"."""
    evident = False
    for line in head:
        words = line.split()
        numbers = [word for word in words if word[-1].isdigit() and any_number(word) is not None]
        commas = sum(word.count(",") for word in numbers)
        if commas < line.count(","):
            return False
        evident |= len(numbers) > 1 and (commas > 1 or numbers == words)
    return evident


def split_rows(text: str, separator: str) -> Iterator[Row]:
    source = lines(text)
    if separator == " ":
        source = (line.replace("\t", " ").strip() + "\n" for line in source)
    padded = re.compile(rf'" +(?={re.escape(separator)}|\n)')
    source = (padded.sub('"', line) if '" ' in line and separator != " " else line for line in source)
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for row in filled_rows(reader):
            number = row.number
            yield row
    except csv.Error as error:
        raise InputError(f"Row {number + 1} has a stray or unclosed quotation mark ({error}).") from None
