"""Expands wildcards in lists of files on Windows, whose shells leave that to the program."""

import glob
import os
from pathlib import Path

from rotascan import InputError


def expand(paths: list[Path] | None) -> list[Path]:
    """Return the paths, with each that has * or ? replaced by those that match it.

    No Windows file name has either. Brackets are common in names, so they match only themselves.
    """
    found = []
    for path in paths or ():
        if os.name != "nt" or not {"*", "?"} & set(str(path).removeprefix(path.drive)):
            found.append(path)
        elif matches := sorted(glob.glob(str(path).replace("[", "[[]"))):  # noqa: PTH207
            found += map(Path, matches)
        else:
            raise InputError(f"No file matches {path}.")
    return found
