"""Text with separators: CSV, TSV and columns lined up with spaces."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.names import folded
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.cells import Kind, spelling
from svmfleet.tables.parse.numbers import joined, parse_texts
from svmfleet.tables.read.grid import COMMENT, Grid
from svmfleet.tables.read.header import Purpose
from svmfleet.tables.schema import Written
from svmfleet.tables.wording import shown

_SEPARATORS = "\t;|,"  # the first of equals wins, since the later ones are commoner inside cells
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_QUOTED = r'"(?:[^"]|"")*"'
_BLOCK = 2**21  # characters that are split at a time


def text_grid(text: str, options: ReadOptions, purpose: Purpose) -> Grid:
    separator = _chosen(options.separator) if options.separator else _separator(text, options, purpose)
    lines = text.count("\n") - 1
    limits.check("The table", lines, "rows")
    end = rf"\x{{{ord(separator):x}}}"
    cell = rf"(?:[ &&[^{end}]]*{_QUOTED} *|[^{end}\n]*)[{end}\n]"
    if separator == " ":
        cell = rf"[ \t]*(?:{_QUOTED}|[^ \t\n]*)(?:[ \t]*\n|[ \t])"
    texts, parsed, counts, rows = [], [], [], 0
    for block in _blocks(text):
        cells = pl.Series([block]).str.extract_all(cell)[0]
        ends = np.flatnonzero(cells.str.ends_with("\n").to_numpy())
        cells = cells.str.strip_suffix(separator).str.strip_chars()
        if (quoted := cells.str.starts_with('"')).any():
            if (stray := quoted & ~cells.str.contains(r'(?s)^".*"$')).any():
                row = rows + np.searchsorted(ends, stray.arg_true()[0]) + 1
                raise InputError(f"Row {row} has a stray or unclosed quotation mark.")
            inner = cells.str.strip_prefix('"').str.strip_suffix('"').str.strip_chars()
            inner = inner.str.replace_all('""', '"', literal=True) if '""' in block else inner
            cells = inner.zip_with(quoted, cells)
        texts.append(cells)
        parsed.append(parse_texts(cells))
        counts.append(np.diff(ends, prepend=-1))
        rows += len(ends)
        limits.check_shape(lines, int(np.median(counts[-1])))
    return Grid(pl.concat(texts, rechunk=True), joined(parsed), np.concatenate(counts), separator)


def _blocks(text: str) -> Iterator[str]:
    """Whole rows, and last an empty one. A line's end within quotes does not end a block."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        quotes = text.count('"', start, end)
        while quotes % 2 and end < len(text):
            end, before = text.find("\n", end) + 1, end
            quotes += text.count('"', before, end)
        yield text[start:end]
        start = end
    yield "\n"


def _chosen(name: str) -> str:
    separator = _SPELLED.get(name.lower(), name)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {shown(name)}.")
    return separator


def _separator(text: str, options: ReadOptions, purpose: Purpose) -> str:
    """The mark that most rows have, that no cell mixes with another, and that gives rows of one length."""
    if declared := re.match(r'"?sep=([^"\n])"?\n', text):  # Excel's convention
        return declared[1]
    start = re.sub(_QUOTED, "q", text[: text.find("\n", _BLOCK // 8) + 1 or None])
    lines = [line.strip(" ") for line in islice(start.split("\n"), 5_000) if line.strip()]
    lines = [line for line in lines if not re.match(rf"{COMMENT}(?!\w)", line)] or lines or [""]
    later = lines[max(len(lines) // 2, len(lines) - 48) :]
    sample = later[:: len(later) // 12 + 1]
    present = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in sample) >= len(sample)]

    def fitness(mark: str) -> tuple[bool, int]:
        cells = [cell.strip() for line in sample for cell in line.split(mark, 50)[:50]]
        mixed = any(other in cell for cell in cells if spelling(cell).kind < Kind.DATE for other in present)
        usual = Counter(line.count(mark) for line in sample).most_common(1)[0][0]
        return not mixed, sum(line.count(mark) == usual for line in lines)

    best = max(present, key=fitness, default="")
    # Spaces also occur inside cells, so they separate only where nothing else could.
    aligned = best == "\t" and all(re.search(r"(?<!\S)-?\d*\.\d+ +-?[\d.]+(?!\S)", line) for line in sample)
    known = options.decimal == "comma"
    if (schema := purpose.schema) and len(schema.inputs) == 1:  # "1,9" may be one number or two
        name, written = schema.inputs[0].name, schema.notation.columns
        known |= folded(lines[0]) == folded(name) or written.get(name, Written()).decimal == ","
    if best and not aligned and not (best == "," and _decimal_commas(lines[:1] + sample, known)):
        return best
    return " " if 2 * sum(" " in line for line in sample) >= len(sample) else "\t"


def _decimal_commas(lines: list[str], evident: bool) -> bool:
    """Whether every comma lies within a number, as in "1,5 2,5" but not "Sample 1,25"."""
    for line in lines:
        words = line.split()
        numbers = [word for word in words if not word.endswith(",") and spelling(word).kind >= Kind.PLAIN]
        commas = sum(word.count(",") for word in numbers)
        if commas < line.count(","):
            return False
        evident |= len(numbers) > 1 and (commas > 1 or numbers == words or "," not in lines[0])
    return evident
