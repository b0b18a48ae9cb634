"""Work out what a correction means for the other scans of a visit or of a patient."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from rotascan.acquisition.exam import ORDER_FIELDS, Side
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.archive.correcting import PATIENT_FIELDS, changed_exam
from rotascan.archive.search import AnyScan, path_of, search_scans
from rotascan.archive.visits import visit_of
from rotascan.protocols.errors import InputError

Scope = Literal["scan", "visit", "patient"]
"""How far a correction reaches: one scan, her scans of that day, or all her scans."""
Plan = list[tuple[Scan, dict[str, Any]]]


def related_scans(scan: AnyScan, scope: Scope) -> list[Scan]:
    """Return her other scans that a correction with this scope reaches.

    A scan that has her ID with another name or birth date is left out: it may be another woman's.
    """
    if scope not in get_args(Scope):
        raise InputError(f"The scope must be one of: {', '.join(get_args(Scope))}.")
    scan = open_scan(path_of(scan))
    if scope == "scan" or scan.exam.patient is None:
        return []
    day = scan.header.start_time.date() if scope == "visit" else None
    records = search_scans(patient_id=scan.exam.patient.id, since=day, until=day)
    paths = (record.path for record in records if record.status != "unreadable")
    others = (open_scan(path) for path in paths if path != scan.path.resolve())
    return [o for o in others if o.exam.same_patient(scan.exam) and o.simulated == scan.simulated]


def plan_correction(scan: Scan, changes: Mapping[str, Any], scope: Scope) -> Plan:
    """Return the changes for each scan, the given one last, so that a rerun finishes the work.

    Her identity changes in every scan, and the side in the given one alone. Anything else changes
    in the scans of the same day that have the same mistake.
    """
    new, plan = changed_exam(scan.exam, changes), []
    moved = not (new.patient and scan.exam.patient and scan.exam.patient.has_id(new.patient.id))
    for other in related_scans(scan, scope):
        same_day = other.header.start_time.date() == scan.header.start_time.date()
        theirs = {}
        for name, value in changes.items():
            shared = name in PATIENT_FIELDS or (same_day and _agree(other, scan, name))
            if shared and name != "side":
                theirs[name] = value
            elif moved and name in ORDER_FIELDS:  # her other orders came with the wrong ID too
                theirs[name] = None
        if changed_exam(other.exam, theirs) != other.exam:
            plan.append((other, theirs))
    return plan if plan and new == scan.exam else [*plan, (scan, dict(changes))]


def plan_swap(scan: Scan) -> Plan:
    """Return the changes that give each scan of a visit the other side.

    If each breast had an order of its own, the orders change places too.
    """
    scans = [*related_scans(scan, "visit"), scan]
    if len(scans) < len(visit_of(scan).scans):
        raise InputError(
            "A scan of this visit cannot be read, or differs in name or birth date.",
            "Put that right first.",
        )
    orders = {s.exam.ordered_side: s.exam.order for s in scans if s.exam.ordered_side}
    plan: Plan = []
    for one in scans:
        side: Side = "right" if one.exam.side == "left" else "left"
        plan.append((one, {"side": side, **orders.get(side, {})}))
    return plan


def _agree(one: Scan, other: Scan, name: str) -> bool:
    if name in ORDER_FIELDS:  # the parts of an order belong together
        return one.exam.order == other.exam.order
    return bool(getattr(one.exam, name) == getattr(other.exam, name))
