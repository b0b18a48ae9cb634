"""The audit trail: adding to it, reading it and verifying it."""

from dataclasses import replace
from pathlib import Path

from rotascan.acquisition.files import expanded
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.archive import audit, trail
from rotascan.archive.api import pseudonym, search_scans
from rotascan.archive.audit import Action, AuditEntry, Detail
from rotascan.archive.folders import site
from rotascan.archive.site import Site
from rotascan.archive.trail import AuditCheck
from rotascan.protocols.errors import InputError


def record(action: Action, scan: Scan, operator: str | None = None, **details: Detail) -> None:
    """`details` are numbers, truth values or lower-case terms of the program, never users' text."""
    audit.record(site(), action, operator, scan.exam.patient, [scan.header.scan_id], details)


def audit_entries(patient_id: str | None = None) -> list[AuditEntry]:
    """Oldest first. For one patient: all that concerns a scan that was ever filed under her ID."""
    entries = audit.read_entries(site())
    if patient_id is None:
        return entries
    hers = pseudonym(patient_id)
    scans = {scan_id for entry in entries if entry.pseudonym == hers for scan_id in entry.scans}
    return [e for e in entries if e.pseudonym == hers or not scans.isdisjoint(e.scans)]


def verify_audit(backup: str | Path | None = None) -> AuditCheck:
    """Check the chain. Only a `backup` from before can show a trail that was rewritten whole."""
    lines, head = audit.snapshot(site())
    check = trail.check(lines, head)
    problems, notes = list(check.problems), list(check.notes)
    if backup is not None:
        if not (saved := audit.snapshot(Site(expanded(backup)))[0]):
            raise InputError(f"{backup} holds no backup of an audit trail.")
        if not lines.startswith(saved):
            problems.append(f"it does not begin as its copy in {backup} does")
    recorded = {scan_id for entry in audit_entries() for scan_id in entry.scans}
    scans = {r.scan_id for r in search_scans() if r.source not in (None, "imported")}
    if unrecorded := len(scans - recorded):
        notes.append(f"Scans in the archive that have no entry: {unrecorded}.")
        if not lines and not problems:
            problems.append("it is missing, though the archive has scans")
    return replace(check, problems=tuple(problems), notes=tuple(notes))
