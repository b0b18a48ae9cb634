"""Verify a scan file, with the audit trail vouching for what format 1 has no checksum for."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.scanfile import verify as in_file
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.acquisition.scanfile.verify import Verification
from rotascan.archive.audit import AuditEntry
from rotascan.archive.folders import site
from rotascan.archive.names import UUID

# A scan's first entry is written a moment after its start time, unless the disk is very slow.
_TOLERANCE_S = 50


def verify(source: Scan | str | Path) -> Verification:
    """Check a scan file's sweeps, and all else in it, against their stored checksums.

    The ID and start time in a file of format 1 are compared with this site's audit trail, if the
    scan is in it. Damage is reported in the result. A file that cannot be opened raises
    `ScanFileError`.
    """
    result = in_file.verify(source)
    if result.scan.format_version > 1 or not (problem := _contradiction(result.scan.header)):
        return result
    damage = (*result.other_damage, problem)
    return replace(result, scan=replace(result.scan, damaged=True), other_damage=damage)


def _contradiction(header: Header) -> str | None:
    for entry in _starts_like(header.scan_id):
        if header.scan_id not in entry.scans:
            return f"its ID was altered, since the audit trail has {entry.scans[0]}"
        if abs(entry.time.timestamp() - header.start_time.timestamp()) > _TOLERANCE_S:
            return f"its start time differs from the audit trail's, {entry.time.isoformat()}"
    return None


def _starts_like(scan_id: str) -> Iterator[AuditEntry]:
    """Yield the entries that began a scan with either half of this ID, which no other has."""
    if not UUID.fullmatch(scan_id):
        return
    first, last = scan_id[:18].encode(), scan_id[18:].encode()
    with suppress(OSError, StorageError), site().trail.open("rb") as trail:
        for line in trail:
            if first in line or last in line:
                with suppress(ValidationError):
                    if (entry := AuditEntry.model_validate_json(line)).action == "scan":
                        yield entry
