"""The site's scans: finding, correcting, backing up and erasing them."""

import logging
import os
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from rotascan.acquisition.exam import Patient
from rotascan.acquisition.files import expanded
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.archive import (
    audit,
    backup,
    erasure,
    index,
    patients,
    places,
    restore,
    search,
)
from rotascan.archive.backup import Backup
from rotascan.archive.correcting import Signature
from rotascan.archive.erasure import Erasure
from rotascan.archive.folders import PATIENT_WAITING_S, site
from rotascan.archive.index import ProgressCallback
from rotascan.archive.names import id_key
from rotascan.archive.patients import Clash
from rotascan.archive.pseudonyms import load_pseudonyms
from rotascan.archive.restore import Restoration
from rotascan.archive.search import ScanRecord
from rotascan.protocols.errors import InputError, RotascanError

_log = logging.getLogger("rotascan")

AnyScan = Scan | ScanRecord | str | Path


def path_of(scan: AnyScan) -> Path:
    return scan.path if isinstance(scan, Scan | ScanRecord) else expanded(scan)


def search_scans(
    text: str = "",
    *,
    patient_id: str | None = None,
    since: date | None = None,
    until: date | None = None,
    side: str | None = None,
    status: str | None = None,
    quality: str | None = None,
    subject: str | None = None,
    study_id: str | None = None,
    limit: int | None = None,
) -> list[ScanRecord]:
    """The scans that meet every condition, newest first, as their files are now.

    `text` is a part of an ID or a name, or a whole pseudonym. `since` and `until` are included.
    """
    return search.search(
        site(),
        text,
        patient_id=patient_id,
        since=since,
        until=until,
        study_id=study_id,
        limit=limit,
        side=side,
        status=status,
        quality=quality,
        subject=subject,
    )


def interrupted_scans(patient_id: str | None = None) -> list[ScanRecord]:
    """Scans that are worth resuming, newest first."""
    return search.interrupted(site(), patient_id)


def find_patient(patient_id: str) -> Patient | None:
    """A returning patient's name and birth date, as last recorded."""
    return patients.find_patient(site(), patient_id)


def find_clash(patient: Patient) -> Clash | None:
    """Ask this before a scan. Trouble with the index is logged, and does not hold the scan up."""
    try:
        return patients.find_clash(site(PATIENT_WAITING_S), patient, PATIENT_WAITING_S)
    except RotascanError as error:
        _log.warning("The patient could not be compared with the archive. %s", error)
        return None


def pseudonym(patient_id: str) -> str:
    """What stands for this patient in the audit trail and in de-identified exports."""
    return load_pseudonyms(site()).patient(patient_id)


def pseudonyms(patient_ids: Iterable[str]) -> dict[str, str]:
    """The same for many at once."""
    stand_ins = load_pseudonyms(site())
    return {patient_id: stand_ins.patient(patient_id) for patient_id in patient_ids}


def add_scans(paths: Iterable[str | Path], *, operator: str | None = None) -> list[Path]:
    """Take scan files, or the folders that hold them, into the archive where they lie.

    Gives those that were new to it.
    """
    files = []
    for path in map(path_of, paths):
        names = sorted(places.files_under(bytes(path))) if path.is_dir() else [bytes(path)]
        files += [Path(os.fsdecode(name)) for name in names]
    known = places.stamps(site())
    new = {p.resolve(): open_scan(p).header for p in files if bytes(p.resolve()) not in known}
    for header in new.values():
        audit.record(site(), "add", operator, header.exam.patient, [header.scan_id])
    places.remember(site(), {path: header.scan_id for path, header in new.items()})
    return list(new)


def rebuild_index(progress: ProgressCallback | None = None) -> int:
    """Read every scan file again. Gives their number."""
    return index.rebuild(site(), progress)


def back_up(
    folder: str | Path,
    *,
    operator: str | None = None,
    quick: bool = False,
    drop_erased: bool = False,
    progress: ProgressCallback | None = None,
) -> Backup:
    """Copy what is new, with the audit trail, the site secret and the settings, and check it all.

    `quick` checks only the new copies. Nothing is deleted there, unless `drop_erased` asks for
    the scans of erased participants to go.
    """
    return backup.back_up(site(), expanded(folder), operator, quick, drop_erased, progress)


def restore_backup(
    folder: str | Path, *, operator: str | None = None, progress: ProgressCallback | None = None
) -> Restoration:
    """Fill a data folder that has no audit trail yet from a backup, and check every scan.

    The scans of participants whom the backup knows to be erased are left out.
    """
    return restore.restore(site(), expanded(folder), operator, progress)


def plan_erasure(patient_id: str, *, allow_clash: bool = False) -> Erasure:
    """What `erase` would remove, and what it cannot reach. Nothing is changed."""
    return erasure.plan_erasure(site(), Patient(id=patient_id).id, allow_clash)


def erase(patient_id: str, *, confirm: str, operator: str, allow_clash: bool = False) -> Erasure:
    """Delete a participant's scans for good. `confirm` is her ID, typed again.

    Scans under that ID that differ in both name and birth date raise `ClashError`, unless
    `allow_clash` is set.
    """
    operator = Signature(operator=operator).operator
    if not isinstance(confirm, str) or id_key(confirm) != id_key(patient_id):
        raise InputError("The confirmation is not the patient's ID, so nothing was erased.")
    return erasure.erase(site(), Patient(id=patient_id).id, operator, allow_clash)
