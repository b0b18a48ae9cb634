"""Work out from the audit trail which scans the archive should hold, and which were erased."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rotascan.archive.audit import AuditEntry

_CHANGES = ("scan", "resume", "repeat", "end", "add", "correct", "redact")


@dataclass(frozen=True)
class Holdings:
    """What the trail says became of each scan. A scan ID is in one of these at most."""

    kept: dict[str, AuditEntry] = field(default_factory=dict)
    """The scans that should be there, each with the last entry that made or changed it."""
    erased: dict[str, AuditEntry] = field(default_factory=dict)
    """The scans whose erasure was begun, each with the last entry about that."""
    given_up: set[str] = field(default_factory=set)
    """The scans that never stored a sweep, or whose loss an operator has accepted."""

    @property
    def known(self) -> set[str]:
        """The IDs of all those scans."""
        return {*self.kept, *self.erased, *self.given_up}

    def erased_after(self, scan_id: str, number: int) -> bool:
        """Return whether a scan was erased after the trail's entry of this number."""
        return scan_id in self.erased and self.erased[scan_id].number > number

    def changed_after(self, scan_id: str, number: int) -> bool:
        """Return whether a scan was made or changed after the trail's entry of this number."""
        return scan_id in self.kept and self.kept[scan_id].number > number

    def describe(self, scan_id: str) -> str:
        """Return words by which an operator can find a scan in `rotascan audit show`."""
        if (entry := self.kept.get(scan_id)) is None:
            return f"Scan {scan_id}"
        return f"Scan {scan_id} (audit entry {entry.number}, {entry.time:%Y-%m-%d})"


def holdings(entries: Iterable[AuditEntry]) -> Holdings:
    """Return what these entries, oldest first, say became of each scan."""
    found = Holdings()
    for entry in entries:
        if entry.action not in (*_CHANGES, "erasing", "erase", "lost"):
            continue
        empty = entry.details.get("sweeps") == 0 or entry.details.get("status") == "no-file"
        for scan_id in entry.scans:
            before = found.kept.pop(scan_id, None)
            found.erased.pop(scan_id, None)
            found.given_up.discard(scan_id)
            if entry.action in ("erasing", "erase"):
                found.erased[scan_id] = entry
            elif entry.action == "lost" or (empty and before and before.action == "scan"):
                found.given_up.add(scan_id)
            else:
                found.kept[scan_id] = entry
    return found
