"""The images that the PACS has and should not: those of scans corrected or rejected since.

DICOM gives a scanner no way to take an image back, so each is a task for a person. The tasks are
worked out from the audit trail, so that no crash can lose one.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.scanfile.corrections import corrections
from rotascan.archive import audit, visit_notes
from rotascan.archive.audit import AuditEntry
from rotascan.archive.correcting import Signature
from rotascan.archive.folders import site
from rotascan.archive.search import ScanRecord, search_scans
from rotascan.archive.visits import new_note
from rotascan.clinic.uids import uid_of_term
from rotascan.protocols.errors import InputError

_FILED_BY = ("patient_id", "patient_name", "side")


@dataclass(frozen=True)
class PacsTask:
    """An outdated image that someone must have removed from the PACS."""

    number: int
    """The number of the audit entry that records the sending. It names the task."""
    scan_id: str
    """The scan's UUID, which is also in the image's comments."""
    sent_at: datetime
    """When the image was sent."""
    instance_uid: str | None
    """The image's SOP Instance UID. Version 0.1.0 did not record it."""
    cause: str = "corrected"
    """Why it is outdated: "corrected", "rejected", or "replaced" by a newer image."""
    scan: ScanRecord | None = None
    """The scan as it is now, unless it has been erased or cannot be found."""
    filed_as: dict[str, str] = field(default_factory=dict, repr=False)
    """The "patient_id", "patient_name" and "side" under which the PACS has the image."""


def pacs_tasks() -> list[PacsTask]:
    """Return the open tasks, oldest first. Each stays until `close_pacs_task` closes it."""
    tasks = _open_tasks(audit.read_entries(site()))
    records = {record.scan_id: record for record in search_scans()} if tasks else {}
    return [_described(task, records.get(task.scan_id)) for task in tasks]


def close_pacs_task(number: int, *, note: str, operator: str) -> None:
    """Close a task. `note` says what was done, such as who removed the image from the PACS."""
    signature = Signature(operator=operator, reason=note)
    if not note.strip():
        raise InputError("Say what was done about the image.")
    task = next((task for task in pacs_tasks() if task.number == number), None)
    if task is None:
        raise InputError(f"No PACS task with the number {number} is open.")
    if task.scan:  # an erased participant must get no new text
        visit_notes.write(site(), task.scan_id, new_note("task-closed", signature, task.scan_id))
    audit.record(site(), "close-task", operator, None, [task.scan_id], {"task": number})


def _open_tasks(entries: Iterable[AuditEntry]) -> list[PacsTask]:
    current: dict[str, PacsTask] = {}  # the latest image of each scan
    tasks: dict[object, PacsTask] = {}
    for entry in entries:
        for scan_id in entry.scans:
            if entry.action == "send" and entry.details.get("outcome", "sent") == "sent":
                uid = uid_of_term(entry.details.get("image"))
                sent = PacsTask(entry.number, scan_id, entry.time, uid)
                if cause := entry.details.get("outdated"):  # while it was on its way
                    tasks[sent.number] = replace(sent, cause=str(cause))
                    continue
                if uid:  # the same image again: it was rejected, and is accepted after all
                    tasks = {n: task for n, task in tasks.items() if task.instance_uid != uid}
                if (old := current.get(scan_id)) and uid and old.instance_uid not in (None, uid):
                    tasks[old.number] = replace(old, cause="replaced")
                current[scan_id] = sent
            elif entry.action in ("correct", "reject") and (old := current.pop(scan_id, None)):
                tasks[old.number] = replace(old, cause=f"{entry.action}ed")
            elif entry.action == "close-task":
                tasks.pop(entry.details.get("task"), None)
    return sorted(tasks.values(), key=lambda task: task.number)


def _described(task: PacsTask, record: ScanRecord | None) -> PacsTask:
    """Add the scan, and the details that it had when it was sent."""
    if record is None:
        return task
    filed_as = {name: getattr(record, name) or "" for name in _FILED_BY}
    with suppress(ScanFileError):
        since = [c for c in corrections(record.path) if c.time > task.sent_at]
        filed_as |= {c.field: c.old for c in reversed(since) if c.field in _FILED_BY}
    return replace(task, scan=record, filed_as=filed_as)
