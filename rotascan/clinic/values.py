"""Fits people's text into DICOM values, whose length is limited and whose backslash is a comma."""

import unicodedata

_BACKSLASH = "\N{FULLWIDTH REVERSE SOLIDUS}"  # reads the same, and separates nothing
_CUT = "..."


def fits(text: str, limit: int) -> bool:
    """The standard counts characters, but validators and databases count bytes."""
    return len(text.encode()) <= limit


def single(text: str) -> str:
    """As one value on one line."""
    printable = (" " if unicodedata.category(c) == "Cc" else c for c in text)
    return "".join(printable).replace("\\", _BACKSLASH)


def shortened(text: str, limit: int = 64) -> str:
    text = single(text)
    if fits(text, limit):
        return text
    return text.encode()[: limit - len(_CUT)].decode(errors="ignore") + _CUT


def person_name(name: str) -> str:
    """Up to three spellings, parted by =, of up to five parts, parted by ^."""
    spellings = _at_most(name, "=", 3).split("=")
    return "=".join(shortened(_at_most(spelling, "^", 5)) for spelling in spellings)


def _at_most(text: str, separator: str, parts: int) -> str:
    *first, last = text.split(separator, parts - 1)
    return separator.join([*first, last.replace(separator, " ")])
