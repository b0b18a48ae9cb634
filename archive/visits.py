"""A visit: one patient's scans of one day, what was decided about each, and the notes on it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, get_args

from rotascan.acquisition.exam import Patient, Side
from rotascan.acquisition.files import sole_writer
from rotascan.acquisition.identity import id_key
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.archive import audit, places, visit_notes
from rotascan.archive.correcting import Signature
from rotascan.archive.folders import site
from rotascan.archive.names import scan_key
from rotascan.archive.pseudonyms import PSEUDONYM, pseudonym
from rotascan.archive.search import AnyScan, ScanRecord, path_of, search_scans
from rotascan.archive.visit_notes import NoteKind, VisitNote
from rotascan.protocols.errors import InputError

ScanState = Literal["unaccepted", "accepted", "rejected", "replaced"]
"""What has become of a scan. It is "replaced" if nobody decided on it, and it was made again."""


@dataclass(frozen=True)
class VisitScan:
    """One scan of a visit, and what was decided about it."""

    record: ScanRecord
    """The scan."""
    state: ScanState
    """What has become of it. An acceptance lapses if the scan is resumed or repaired."""

    @property
    def usable(self) -> bool:
        """Whether it counts as her scan of that breast: it is accepted, or sound and undecided."""
        return self.state == "accepted" or (self.state == "unaccepted" and _sound(self.record))


@dataclass(frozen=True)
class Visit:
    """The scans that were made under one patient ID on one day, and the notes on them."""

    scans: tuple[VisitScan, ...] = ()
    """The scans, oldest first."""
    notes: tuple[VisitNote, ...] = ()
    """The decisions and notes, oldest first."""

    def usable(self, side: Side | None) -> list[VisitScan]:
        """Return the scans that count for one breast. There should be one at most."""
        return [scan for scan in self.scans if scan.usable and scan.record.side == side]

    def state_of(self, scan_id: str) -> ScanState:
        """Return what has become of one of the scans."""
        states = {scan.record.scan_id: scan.state for scan in self.scans}
        return states.get(scan_key(scan_id), "unaccepted")

    def excused(self, side: Side) -> VisitNote | None:
        """Return the latest note of why a breast was not scanned, if there is one."""
        notes = (n for n in reversed(self.notes) if (n.kind, n.side) == ("not-scanned", side))
        return next(notes, None)

    @property
    def warning(self) -> str | None:
        """A sentence if one breast has several scans, since one may be of the other breast."""
        for side in get_args(Side):
            if (count := len(self.usable(side))) > 1:
                return f"This visit has {count} scans of her {side} breast."
        return None


def visit_of(scan: AnyScan) -> Visit:
    """Return the visit that a scan belongs to. It is empty if the scan is not of a patient."""
    scan = open_scan(path_of(scan))
    if scan.exam.patient is None:
        return Visit()
    return find_visit(scan.exam.patient.id, scan.header.start_time.date(), simulated=scan.simulated)


def find_visit(patient_id: str, day: date | None = None, *, simulated: bool = False) -> Visit:
    """Return a patient's visit of today, or of `day`. It is empty if she had none."""
    day, hers = day or _now().date(), pseudonym(patient_id)
    found = search_scans(patient_id=patient_id, since=day, until=day)
    # By ID, since the archive may hold two files of one scan.
    records = list({r.scan_id: r for r in reversed(found) if r.simulated == simulated}.values())
    kept = visit_notes.read(site(), [hers, *(record.scan_id for record in records)])
    notes = [note for note in kept.pop(hers, []) if note.time.date() == day]
    notes += [note for of_scan in kept.values() for note in of_scan]
    return Visit(tuple(scan_states(records)), tuple(sorted(notes, key=lambda note: note.time)))


def unaccepted_scans(since: date | None = None) -> list[ScanRecord]:
    """Return the patient scans that nobody has accepted, rejected or replaced, newest first."""
    found = search_scans(subject="patient", since=since)
    # An export that was added to the archive has a pseudonym for an ID, and is part of no visit.
    scans = scan_states([r for r in found if not PSEUDONYM.fullmatch(r.patient_id or "")])
    return [scan.record for scan in scans if scan.state == "unaccepted"]


def scan_states(records: Sequence[ScanRecord]) -> list[VisitScan]:
    """Return what has become of each scan. Only another of them can count as replacing one."""
    notes = visit_notes.read(site(), (record.scan_id for record in records))
    replaced = {scan_key(r.replaces) for r in records if r.replaces and r.acquired}
    sound = defaultdict(list)
    for record in filter(_sound, records):
        sound[_breast(record)].append(record.start_time)

    def state(record: ScanRecord) -> ScanState:
        if decided := _decision(record, notes[record.scan_id]):
            return decided
        began = record.start_time
        later = any(began and time and time > began for time in sound[_breast(record)])
        outdone = record.scan_id in replaced or (later and not _sound(record))
        return "replaced" if outdone else "unaccepted"

    return [VisitScan(record, state(record)) for record in records]


def add_note(
    about: AnyScan | Patient, kind: NoteKind, text: str, *, operator: str, side: Side | None = None
) -> VisitNote:
    """Record why a breast was not scanned, a deviation, an adverse event or a later note.

    `about` is any scan of the visit, or the patient if she has no scan today. `side` is for the
    kind "not-scanned".
    """
    if kind not in get_args(NoteKind):
        raise InputError(f"The kind of note must be one of: {', '.join(get_args(NoteKind))}.")
    signature = Signature(operator=operator, reason=text)
    if not text.strip():
        raise InputError("The note is empty.")
    if side not in (get_args(Side) if kind == "not-scanned" else (None,)):
        raise InputError("Give the side, left or right, only for a breast that was not scanned.")
    if isinstance(about, Patient):
        patient, scan_id = about, None
    else:
        patient, scan_id = _enrol(open_scan(path_of(about)))
    note = new_note(kind, signature, scan_id, side=side)
    audit.record(site(), "note", operator, patient, filter(None, [scan_id]), {"kind": kind})
    visit_notes.write(site(), scan_id or pseudonym(patient.id), note)
    return note


def record_decision(scan: Scan, accepted: bool, signature: Signature) -> VisitNote:
    """Record that a scan is accepted or rejected. It is refused while the scan is running."""
    if not (signature.reason.strip() or (accepted and scan.sound)):
        doing = f"Accepting a scan that is {scan.doubt}" if accepted else "Rejecting a scan"
        raise InputError(f"{doing} needs a reason.")
    with sole_writer(scan.path.resolve()):
        patient, scan_id = _enrol(scan)
        judged = int(scan.acquired.sum()), scan.verdict
        note = new_note("accepted" if accepted else "rejected", signature, scan_id, judged=judged)
        action: audit.Action = "accept" if accepted else "reject"
        details = {"quality": scan.verdict}
        audit.record(site(), action, signature.operator, patient, [scan_id], details)
        visit_notes.write(site(), scan_id, note)
    return note


def new_note(kind: str, signature: Signature, scan_id: str | None, **more: object) -> VisitNote:
    """Return a note that is written now."""
    fields = {"kind": kind, "time": _now(), "operator": signature.operator, "scan_id": scan_id}
    return VisitNote.model_validate(fields | more | {"text": signature.reason.strip()})


def _enrol(scan: Scan) -> tuple[Patient, str]:
    """Return a scan's patient and ID, and see that the archive, and so erasure, can find it."""
    if scan.exam.patient is None or scan.header.deidentified:
        raise InputError(f"{scan.path} is no patient's original scan, so it is part of no visit.")
    places.remember(site(), {scan.path: scan.header.scan_id})
    return scan.exam.patient, scan_key(scan.header.scan_id)


def _decision(record: ScanRecord, notes: Iterable[VisitNote]) -> ScanState | None:
    decisions = [note for note in notes if note.judged]
    if not decisions:
        return None
    if decisions[-1].kind == "rejected":
        return "rejected"
    return "accepted" if decisions[-1].judged == (record.acquired, record.quality) else None


def _sound(record: ScanRecord) -> bool:
    return record.status == "complete" and record.quality != "flagged"


def _breast(record: ScanRecord) -> tuple[object, ...]:
    """Return what the scans of one breast in one visit have in common."""
    day = record.start_time and record.start_time.date()
    who = id_key(record.patient_id) if record.patient_id else record.scan_id
    return who, day, record.side, record.simulated


def _now() -> datetime:
    return datetime.now().astimezone()
