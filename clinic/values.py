"""Fit people's text into DICOM values, which are short, and which a backslash would split."""

import unicodedata

_BACKSLASH = "\N{FULLWIDTH REVERSE SOLIDUS}"  # reads the same, and separates nothing
_CUT = "..."


def fits(text: str, limit: int) -> bool:
    """Return whether text fits in `limit` bytes. DICOM counts characters, but databases bytes."""
    return len(text.encode()) <= limit


def single(text: str) -> str:
    """Return text as one DICOM value on one line: without backslashes or control characters."""
    printable = (" " if unicodedata.category(c) == "Cc" else c for c in text)
    return "".join(printable).replace("\\", _BACKSLASH)


def shortened(text: str, limit: int = 64) -> str:
    """Return text as one value of at most `limit` bytes, ending in "..." if it was cut."""
    text = single(text)
    if fits(text, limit):
        return text
    return text.encode()[: limit - len(_CUT)].decode(errors="ignore") + _CUT


def person_name(name: str, from_worklist: bool = False) -> str:
    """Return a DICOM person name: up to three spellings (=) of up to five parts (^).

    A name from the worklist stays whole as far as the standard allows, since the PACS compares it
    with its own.
    """
    spellings = [_at_most(one, "^", 5) for one in _at_most(single(name), "=", 3).split("=")]
    if from_worklist and max(map(len, spellings)) <= 64:
        return "=".join(spellings)
    return shortened("=".join(spellings))


def _at_most(text: str, separator: str, parts: int) -> str:
    *first, last = text.split(separator, parts - 1)
    return separator.join([*first, last.replace(separator, " ")])
