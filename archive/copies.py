"""The copies of scans in a backup.

A copy is named after its scan's ID and its own SHA-256. So it can be checked without a list, and
a changed or damaged scan can never take the place of the copy that was made before.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from rotascan.archive.folders import Site

FOLDERS = ("scans", "earlier", "damaged")
"""A backup's folders for current, replaced and damaged copies."""
UNKNOWN = "unreadable"
"""What a copy's name has in place of a scan ID that could not be read."""
NAME = re.compile(r"(?P<scan_id>[0-9a-z-]+)_(?P<digest>[0-9a-f]{24})\.h5")


def fingerprints_file(backup: Site) -> Path:
    """Return the file that lists each scan's fingerprint and copy, and marks a backup as one."""
    return backup.folder / "backup.json"


def as_of_file(backup: Site) -> Path:
    """Return the file that `as_of` reads."""
    return backup.folder / "as-of.json"


def as_of(backup: Site) -> dict[str, int]:
    """Return, by scan ID, the audit trail's length when the copy was last found up to date.

    A later entry that changes the scan shows that the copy is out of date. A later erasure shows
    that it is to go, and an earlier one that the scan has been put back since.
    """
    try:
        return {key: int(n) for key, n in json.loads(as_of_file(backup).read_bytes()).items()}
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}


def within(site: Site, folders: Iterable[str]) -> list[Path]:
    """Return the copies in these folders of a backup, sorted."""
    paths = (path for folder in folders for path in (site.folder / folder).glob("*.h5"))
    return sorted(path for path in paths if NAME.fullmatch(path.name))


def scan_id(copy: Path) -> str:
    """Return the scan ID in a copy's name."""
    return copy.name.partition("_")[0]


def matches_digest(copy: Path) -> bool:
    """Return whether a copy's bytes still have the digest that its name gives."""
    return copy.stem.endswith(digest(copy))


def digest(path: Path) -> str:
    """Return the first 24 hex digits of a file's SHA-256."""
    with path.open("rb") as file:
        if hasattr(os, "posix_fadvise"):  # read the disk, and not what was just written to it
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
