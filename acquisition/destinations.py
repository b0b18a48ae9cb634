"""Decide where a file goes when the user may have named either the file or its folder."""

import os
from collections.abc import Callable
from pathlib import Path

from rotascan.acquisition.files import expanded


def is_folder(given: str | Path) -> bool:
    """Return whether a path is a folder that exists, or ends in a slash.

    `Path` drops that slash, so pass on the text that the user typed.
    """
    return str(given).endswith(("/", os.sep)) or os.path.isdir(expanded(given))  # noqa: PTH112


def destination(given: str | Path, name: str | Callable[[], str]) -> Path:
    """Return the path of a new file: `given`, or `name` inside it if it `is_folder`.

    `name` may be a function that makes the name.
    """
    if is_folder(given):
        return expanded(given) / (name() if callable(name) else name)
    return expanded(given)
