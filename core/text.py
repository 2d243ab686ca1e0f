"""Bytes to text, for every file that a user writes: tables, job files and tokens."""

from svmfleet.core.errors import Question

# What Notepad, PowerShell and spreadsheets write. With more to choose from, the guesses get worse.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    from chardet import detect

    whole = len(content) + 1  # the library refuses 0
    encoding = encoding or detect(content, max_bytes=whole, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise Question("The file does not hold text.", "encoding")
    try:
        return content.decode(encoding), encoding.lower()
    except (LookupError, UnicodeError) as error:
        raise Question(
            f"Cannot read the file as {encoding!r} ({error}). Set --encoding.", "encoding"
        ) from None
