"""Column names: tidying them, and finding the columns that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from svmfleet.core.errors import InputError, Question
from svmfleet.tables.wording import shown

_RANGE = re.compile(r"(\d{1,9})(?: ?- ?(\d{1,9}))?")


def tidy(name: object) -> str:
    """One line of printable text with single spaces."""
    text = " ".join(str(int(name) if isinstance(name, float) and name.is_integer() else name).split())
    if not text.isprintable():
        text = "".join(filter(str.isprintable, text))
    return unicodedata.normalize("NFC", text)


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def folded(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores or the sign that starts a comment."""
    return tidy(unicodedata.normalize("NFKC", name).casefold().replace("_", " ")).removeprefix("% ")


class Names:
    def __init__(self, names: Sequence[str], noun: str = "column", caveat: str = "") -> None:
        self.names, self.noun, self.caveat = names, noun, caveat
        self.exact = {name: position for position, name in enumerate(names)}
        self.loose: dict[str, list[int]] = {}

    def find(self, name: str) -> int | None:
        """The exact name wins, so that T and t can both be columns."""
        if (position := self.exact.get(tidy(name))) is not None:
            return position
        if not self.loose:
            for position, known in enumerate(self.names):
                self.loose.setdefault(folded(known), []).append(position)
        found = self.loose.get(folded(name), [])
        if len(found) > 1:
            options = " or ".join(shown(self.names[position]) for position in found)
            raise InputError(f"{shown(name)} could be the {self.noun} {options}.")
        return found[0] if found else None

    def select(self, arguments: Iterable[str], option: str) -> tuple[int, ...]:
        """The positions that an option's arguments name, each once, in the order given."""
        positions: list[int] = []
        for argument in arguments:
            parts = [argument] if self.find(argument) is not None else argument.split(",")
            try:
                positions += [position for part in parts if part.strip() for position in self._part(part)]
            except LookupError as error:
                advice = self.suggestion(argument, 0.8) or self.suggestion(error.args[0]) or self.numbered()
                problem = f"there is no {self.noun} {shown(error.args[0])}"
                field = option.lstrip("-").replace("-", "_")
                raise Question(
                    f"{option}: {problem}. {self.caveat}{advice}", field, tuple(self.names)
                ) from None
        return tuple(dict.fromkeys(positions))

    def one(self, argument: str, option: str) -> int:
        found = self.select([argument], option)
        if len(found) != 1:
            raise InputError(f"{option} takes one {self.noun}; {shown(argument)} names {len(found)}.")
        return found[0]

    def suggestion(self, name: str, likeness: float = 0.6) -> str:
        known = {folded(known): known for known in self.names}
        wanted = folded(name)
        close = difflib.get_close_matches(wanted, known, 1, likeness) or [
            other for other in known if len(wanted) > 2 and wanted in other
        ]
        return f"Did you mean {shown(known[close[0]])}?" if close else ""

    def numbered(self) -> str:
        lines = [f"{position:>5}  {name}" for position, name in enumerate(self.names, 1)]
        if len(lines) > 60:
            lines[40:-20] = ["  ..."]
        return "\n".join([f"The {self.noun}s are:", *lines])

    def _part(self, part: str) -> Sequence[int]:
        if (position := self.find(part)) is not None:
            return [position]
        span = whole_range(part)
        if not span or span[-1] > len(self.names):
            raise LookupError(part)
        return range(span.start - 1, span.stop - 1)


def whole_range(text: str) -> range:
    """The numbers that '7' or '1-12' stand for; empty for anything else, and for a range from 0."""
    match = _RANGE.fullmatch(text.strip())
    return range(int(match[1]), int(match[2] or match[1]) + 1) if match and int(match[1]) else range(0)
