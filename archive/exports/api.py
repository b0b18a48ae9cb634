"""Exports for research, de-identified unless told otherwise."""

from collections.abc import Iterable
from pathlib import Path

from rotascan.acquisition.files import expanded
from rotascan.archive.api import AnyScan, path_of
from rotascan.archive.exports import publish
from rotascan.archive.folders import site
from rotascan.archive.index import ProgressCallback


def export_name(scan: AnyScan, format: str, *, keep_identity: bool = False) -> str:
    """A name for the export that identifies nobody: pseudonym, side and a part of its ID.

    With `keep_identity`, it says IDENTIFIED in place of the pseudonym.
    """
    return publish.export_name(site(), path_of(scan), format, keep_identity)


def export(
    scan: AnyScan,
    format: str,
    path: str | Path | None = None,
    *,
    keep_identity: bool = False,
    operator: str | None = None,
) -> Path:
    """Write a scan in one of `RESEARCH_FORMATS`, by default into the current folder.

    A damaged scan is refused. One that is simulated, incomplete or flagged is marked as such.
    """
    name = path or export_name(scan, format, keep_identity=keep_identity)
    target = expanded(name).absolute()
    publish.export(site(), path_of(scan), format, target, keep_identity, operator)
    return target


def export_table(
    scans: Iterable[AnyScan],
    path: str | Path,
    *,
    keep_identity: bool = False,
    operator: str | None = None,
    progress: ProgressCallback | None = None,
) -> Path:
    """Write a CSV table with a row for each scan, such as those that `search_scans` gives."""
    target, sources = expanded(path).absolute(), [path_of(scan) for scan in scans]
    publish.export_table(site(), sources, target, keep_identity, operator, progress)
    return target
