"""Decide where a file goes when the user may have named either the file or its folder."""

import os
from collections.abc import Callable
from pathlib import Path

from rotascan.acquisition.files import expanded


def destination(given: str | Path, name: str | Callable[[], str]) -> Path:
    """Return the path of a new file: `given`, or `name` inside it if it is a folder.

    It is a folder if it exists as one or ends in a slash. `Path` drops that slash, so pass on the
    text that the user typed. `name` may be a function that makes the name.
    """
    path = expanded(given)
    if str(given).endswith(("/", os.sep)) or os.path.isdir(path):  # noqa: PTH112 (never raises)
        return path / (name() if callable(name) else name)
    return path
