"""Read a text file that a user has named, without ever reading more than a limit."""

from pathlib import Path

from rotascan.protocols.errors import InputError


def read_text(path: Path, max_characters: int, errors: str = "replace") -> str:
    """Return a UTF-8 file's text, or raise `InputError` if it is longer than the limit.

    The file's stated size is no guide, since that of a pipe or a device is 0.
    """
    with path.open(encoding="utf-8-sig", errors=errors) as file:
        text = file.read(max_characters + 1)
    if len(text) > max_characters:
        raise InputError(f"it is longer than the limit of {max_characters:,} characters")
    return text
