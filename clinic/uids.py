"""DICOM UIDs that follow from the scan, so that sending it again makes no duplicate."""

import hashlib
import re
import uuid
from importlib.metadata import version

from rotascan.acquisition.identity import id_key
from rotascan.acquisition.scanfile.corrections import corrections
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.archive.pseudonyms import pseudonym
from rotascan.protocols.errors import InputError

_UID = re.compile(r"[0-9]+(\.[0-9]+)+")


def derived_uid(*parts: object) -> str:
    """Return a UID that depends only on `parts`, under 2.25, the root for UIDs made from UUIDs."""
    digest = hashlib.sha256(repr(parts).encode()).digest()
    return f"2.25.{uuid.UUID(bytes=digest[:16], version=4).int}"


def instance_uid(scan: Scan) -> str:
    """Return the image's UID. It changes with anything that could change its pixels or text."""
    return derived_uid(
        scan.header.scan_id,
        scan.exam.model_dump_json(),
        len(corrections(scan)),
        hashlib.sha256(scan.s21.tobytes()).hexdigest(),
        scan.status,
        scan.verdict,
        version("rotascan"),
    )


def audit_term(uid: str) -> str:
    """Return a UID in a form that the audit trail takes, which has no dots."""
    return f"uid-{uid.replace('.', '-')}"


def uid_of_term(term: object) -> str | None:
    """Return the UID that `audit_term` was given, or None if there is no term."""
    return str(term).removeprefix("uid-").replace("-", ".") if term else None


def study_uid(scan: Scan) -> str:
    """Return the worklist's study UID, or else one that a patient's scans of one day share."""
    exam = scan.exam
    _check_order_is_hers(scan)
    if exam.study_instance_uid:
        if not _UID.fullmatch(exam.study_instance_uid):
            raise InputError(
                f"The Study Instance UID of {scan.path} is not digits and dots.",
                "Put it right with `rotascan archive correct`.",
            )
        return exam.study_instance_uid
    if exam.patient is None:
        return derived_uid("study", scan.header.scan_id)
    # The pseudonym differs from site to site, so two sites' "patient 001" share no study.
    who = pseudonym(exam.patient.id), exam.patient.model_dump_json()
    day = scan.header.start_time.date().isoformat()
    return derived_uid("study", who, day, exam.accession_number, scan.simulated)


def _check_order_is_hers(scan: Scan) -> None:
    """Refuse a scan that was moved to another patient but kept the first one's order.

    A PACS files images by their order, so it would put this one under the first patient again.
    """
    history = corrections(scan)
    moves = [c for c in history if c.field == "patient_id"]
    for field in ("accession_number", "study_instance_uid"):
        if not (scan.exam.patient and getattr(scan.exam, field)):
            continue
        changes = [c.time for c in history if c.field == field]
        since = [move for move in moves if not changes or move.time > changes[-1]]
        if since and id_key(since[0].old) != id_key(scan.exam.patient.id):
            raise InputError(
                f"{scan.path} was moved to another patient ID, but kept the first patient's order.",
                "Correct or clear its accession number and Study Instance UID too.",
            )
