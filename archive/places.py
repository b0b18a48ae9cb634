"""Find the archive's scan files, and tell when one has changed.

A file is either in the scans folder, or on the list of those that are kept elsewhere.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from rotascan.acquisition.errors import StorageError
from rotascan.archive.folders import Site, write_atomically
from rotascan.archive.names import scan_key

# The coarsest clock that file systems keep, which is FAT's.
_TICK_NS = 2_000_000_000


def fingerprints(site: Site) -> dict[bytes, int]:
    """Return the fingerprint of every reachable scan file. This is most of a search's time."""
    found = {}
    for path in (*files_under(bytes(site.scans.resolve())), *map(os.fsencode, elsewhere(site))):
        try:
            found[path] = fingerprint(path)
        except OSError:
            continue
    return found


def fingerprint(path: bytes | Path) -> int:
    """Return a hash of a file's times, size and inode, which changes when the file does."""
    s = os.stat(path)  # noqa: PTH116 (making a Path for each file would double the time)
    return hash((s.st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino))


def is_fingerprint_reliable(path: Path) -> bool:
    """Return whether any later write is sure to change the file's fingerprint.

    It is not while the last write is so recent that another could get the same file time.
    """
    try:
        return abs(time.time_ns() - path.stat().st_mtime_ns) > _TICK_NS
    except OSError:
        return False


def files_under(folder: bytes) -> list[bytes]:
    """Return the .h5 files in a folder and its subfolders, leaving out hidden ones."""
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if entry.name[:1] != b"."]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise StorageError(f"Cannot read {os.fsdecode(folder)}: {error.strerror}.") from None
    found = []
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            found += files_under(entry.path)
        elif entry.name.endswith((b".h5", b".H5")) and entry.is_file():
            found.append(os.path.realpath(entry.path) if entry.is_symlink() else entry.path)
    return found


def elsewhere(site: Site) -> dict[str, str]:
    """Return the scan ID for each path on the list of files kept outside the scans folder."""
    try:
        return dict(json.loads(site.elsewhere.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError):
        raise StorageError(
            f"Cannot read {site.elsewhere}.",
            "Delete it, and name the scans that are kept outside "
            "the scans folder to `rotascan archive add`.",
        ) from None


def remember(site: Site, scan_ids: Mapping[Path, str]) -> None:
    """Put these files on the list of those kept elsewhere, unless they are found without it."""
    paths = {path.resolve(): scan_key(scan_id) for path, scan_id in scan_ids.items()}
    if outside := {str(p): key for p, key in paths.items() if not _found_without_list(site, p)}:
        with site.lock(site.elsewhere):
            known = elsewhere(site)
            if not outside.items() <= known.items():
                _save(site, known | outside)


def forget(site: Site, paths: Iterable[Path]) -> None:
    """Take these files off the list of those kept elsewhere."""
    gone = set(map(str, paths))
    with site.lock(site.elsewhere):
        _save(site, {path: key for path, key in elsewhere(site).items() if path not in gone})


def in_scans_folder(site: Site, path: Path) -> bool:
    """Return whether a resolved path is in the scans folder or one of its subfolders."""
    return path.is_relative_to(site.scans.resolve())


def _found_without_list(site: Site, path: Path) -> bool:
    listed = path.suffix.lower() == ".h5" and not path.name.startswith(".")
    return listed and path.parent == site.scans.resolve()


def _save(site: Site, known: Mapping[str, str]) -> None:
    write_atomically(site.elsewhere, json.dumps(known, indent=0).encode())
