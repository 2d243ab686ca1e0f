"""Users' names and values inside messages: short, and unable to steer a terminal."""

from collections.abc import Iterable, Sequence


def shown(value: object) -> str:
    text = str(value).strip()
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def listed(items: Sequence[object], most: int = 8) -> str:
    text = ", ".join(map(str, items[:most]))
    return text if len(items) <= most else f"{text} and {len(items) - most:,} more"


def joined(items: Iterable[str], joint: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {joint} {last}" if first else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
