"""Find the archive's scan files, and tell when one has changed.

A file is either in the scans folder, whose links are followed, or on the list of those that are
kept elsewhere.
"""

import json
import logging
import os
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rotascan.acquisition.errors import StorageError
from rotascan.archive.folders import Site, write_atomically
from rotascan.archive.names import UUID, scan_key

_log = logging.getLogger("rotascan")

# The coarsest clock that file systems keep, which is FAT's.
_TICK_NS = 2_000_000_000
_CHUNK_BYTES = 2**24
# The top folder of a disk has these, and only the system may read them.
_SYSTEM_FOLDERS = (b"lost+found", b"System Volume Information", b"$RECYCLE.BIN")


@dataclass(frozen=True)
class Listing:
    """What `walk` found. Paths are resolved, but for the links themselves."""

    files: list[bytes] = field(default_factory=list)
    """The .h5 files."""
    folders: set[Path] = field(default_factory=set)
    """The folders that were searched."""
    links: dict[Path, Path] = field(default_factory=dict)
    """Where each link leads."""
    unreachable: list[str] = field(default_factory=list)
    """One message for each folder that cannot be read, and each link that leads nowhere."""


def fingerprints(site: Site) -> dict[bytes, int]:
    """Return the fingerprint of every reachable scan file. This is most of a search's time."""
    found, listing = {}, walk(site.scans)
    for message in listing.unreachable:
        _log.warning("Scans may be missing from the archive. %s", message)
    for path in (*listing.files, *map(os.fsencode, elsewhere(site))):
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


def walk(top: Path) -> Listing:
    """List the .h5 files under a folder, following links and leaving out what is hidden."""
    listing = Listing()
    waiting = [_follow(top, listing)] if top.is_symlink() else [top.resolve()]
    while waiting:
        if (folder := waiting.pop()) in listing.folders:  # links may form a circle
            continue
        listing.folders.add(folder)
        try:
            with os.scandir(bytes(folder)) as entries:
                for entry in entries:
                    if entry.name[:1] == b"." or entry.name in _SYSTEM_FOLDERS:
                        continue
                    path = entry.path
                    if entry.is_symlink():
                        path = bytes(_follow(Path(os.fsdecode(path)), listing))
                    with suppress(OSError):  # a link that cannot be followed is reported already
                        if entry.is_dir():
                            waiting.append(Path(os.fsdecode(path)))
                        elif entry.name.endswith((b".h5", b".H5")) and entry.is_file():
                            listing.files.append(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            listing.unreachable.append(f"Cannot read {folder}: {error.strerror}.")
    return listing


def _follow(link: Path, listing: Listing) -> Path:
    target = listing.links[link] = Path(os.path.realpath(link))
    try:
        link.stat()
    except OSError as error:
        listing.unreachable.append(f"Cannot follow the link {link} to {target}: {error.strerror}.")
    return target


def files_under(folder: bytes) -> list[bytes]:
    """Return the .h5 files that `walk` finds, or raise `StorageError` if it may have missed any."""
    listing = walk(Path(os.fsdecode(folder)))
    if listing.unreachable:
        raise StorageError(listing.unreachable[0])
    return listing.files


def scan_folders(site: Site) -> set[Path]:
    """Return the scans folder and every folder in it, linked ones included, all resolved."""
    return walk(site.scans).folders


def mentioned_ids(path: Path) -> set[str]:
    """Return the UUIDs in a file's bytes. Those of a damaged scan may still include its ID."""
    found, end, pattern = set(), b"", re.compile(UUID.pattern.encode())
    with suppress(OSError), path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            found |= {match[0].decode() for match in pattern.finditer(end + chunk)}
            end = chunk[-36:]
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


def _found_without_list(site: Site, path: Path) -> bool:
    listed = path.suffix.lower() == ".h5" and not path.name.startswith(".")
    return listed and path.parent == site.scans.resolve()


def _save(site: Site, known: Mapping[str, str]) -> None:
    write_atomically(site.elsewhere, json.dumps(known, indent=0).encode())
