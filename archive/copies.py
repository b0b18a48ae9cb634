"""The copies of scans in a backup.

A copy is named after its scan's ID and its own SHA-256. So it can be checked without a list, and
a changed or damaged scan can never take the place of the copy that was made before.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from rotascan.archive.folders import Site

FOLDERS = ("scans", "earlier", "damaged")
NAME = re.compile(r"(?P<scan_id>[0-9a-z-]+)_(?P<digest>[0-9a-f]{24})\.h5")


def within(site: Site, folders: Iterable[str]) -> list[Path]:
    paths = (path for folder in folders for path in (site.folder / folder).glob("*.h5"))
    return sorted(path for path in paths if NAME.fullmatch(path.name))


def scan_id(copy: Path) -> str:
    return copy.name.partition("_")[0]


def matches_digest(copy: Path) -> bool:
    return copy.stem.endswith(digest(copy))


def digest(path: Path) -> str:
    with path.open("rb") as file:
        if hasattr(os, "posix_fadvise"):  # read the disk, and not what was just written to it
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
