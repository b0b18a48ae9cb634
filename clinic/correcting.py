"""Correct a scan, and queue it for the PACS again if it was queued or sent before."""

from typing import Any

from rotascan.acquisition.scanfile.reader import Scan
from rotascan.archive.correcting import Signature, correct_exam
from rotascan.archive.folders import site
from rotascan.archive.search import AnyScan, path_of
from rotascan.clinic.queue import add_again


def correct(
    scan: AnyScan, *, reason: str, operator: str, allow_clash: bool = False, **changes: Any
) -> Scan:
    """Correct mistyped details of a scan's exam, and return the corrected scan.

    The old values stay in the file, where `corrections` reads them.

    `changes` are any of patient_id, patient_name, birth_date, side, cup_mm, study_id, site_id,
    visit_id, accession_number, study_instance_uid and notes; None clears one. A new ID that is
    on record with another name or birth date raises `ClashError`, unless `allow_clash` is set.
    """
    signature = Signature(operator=operator, reason=reason)
    corrected = correct_exam(site(), path_of(scan), changes, signature, allow_clash)
    add_again(site(), corrected.header.scan_id, corrected.path)
    return corrected
