"""Accept or reject a scan, which decides whether its image goes to the PACS."""

from rotascan.acquisition.scanfile.reader import open_scan
from rotascan.archive.correcting import Signature
from rotascan.archive.folders import site
from rotascan.archive.search import AnyScan, path_of
from rotascan.archive.visit_notes import VisitNote
from rotascan.archive.visits import record_decision, visit_of
from rotascan.clinic import queue


def accept_scan(scan: AnyScan, *, operator: str, reason: str = "") -> VisitNote:
    """Accept a patient's scan, and queue it for the PACS if the site sends automatically.

    An incomplete or flagged scan needs a `reason`, and its image is marked.
    """
    scan = open_scan(path_of(scan))
    sent = queue.receipt(site(), scan.header.scan_id)
    rejected = visit_of(scan).state_of(scan.header.scan_id) == "rejected"
    in_pacs = sent and not (sent.allow_flagged or rejected)
    note = record_decision(scan, True, Signature(operator=operator, reason=reason))
    if queue.is_automatic(scan.header) and not in_pacs:
        queue.add(site(), scan.header.scan_id, scan.path, allow_flagged=not scan.sound)
    return note


def reject_scan(scan: AnyScan, *, operator: str, reason: str) -> VisitNote:
    """Reject a patient's scan. Its file is kept, but its image is not sent.

    If the PACS has the image already, removing it becomes one of the `pacs_tasks`.
    """
    scan = open_scan(path_of(scan))
    note = record_decision(scan, False, Signature(operator=operator, reason=reason))
    queue.remove(site(), scan.header.scan_id)
    return note
