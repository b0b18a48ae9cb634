"""Recognise a returning patient, and an ID that does not fit her name or birth date."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from rotascan.acquisition.exam import Patient
from rotascan.acquisition.identity import id_key, name_key
from rotascan.acquisition.scanfile.header import stored_patient
from rotascan.archive import index
from rotascan.archive.folders import PATIENT_WAITING_S, Site, site
from rotascan.protocols.errors import InputError, RotascanError

_log = logging.getLogger("rotascan")

_IDENTITY = "patient_id, patient_name, birth_date"


@dataclass(frozen=True)
class Clash:
    """A disagreement between a patient's details and those in the archive."""

    known: Patient
    """The patient on record."""
    fields: tuple[str, ...]
    """What differs: "name", "birth date" or both; or "ID" where those two are the same."""

    @property
    def message(self) -> str:
        """The disagreement as a sentence, which identifies nobody."""
        if self.fields == ("ID",):
            return "The archive has this name and birth date under another patient ID."
        return f"The archive has this patient ID with another {' and '.join(self.fields)}."


class ClashError(InputError):
    """A patient's details disagree with the archive. The attribute `clash` says how."""

    def __init__(self, clash: Clash, remedy: str) -> None:
        super().__init__(clash.message, remedy)
        self.clash = clash


def find_patient(patient_id: str) -> Patient | None:
    """Return a patient's name and birth date as last recorded, or None if her ID is new."""
    key = id_key(patient_id).encode(errors="replace").decode()
    sql = f"SELECT {_IDENTITY} FROM scans WHERE id_key = ? ORDER BY started DESC"
    return _latest(index.query(site(PATIENT_WAITING_S), sql, [key], about=(key, None)))


def find_clash(patient: Patient) -> Clash | None:
    """Return how a patient's details disagree with the archive, or None if they do not.

    Call it before a scan. If the index is missing, busy or broken, the files themselves are
    searched. Only if they cannot be listed does it log a warning and return None, so that the scan
    is not held up.
    """
    try:
        return compare_with_archive(site(PATIENT_WAITING_S), patient)
    except RotascanError as error:
        _log.warning("The patient could not be compared with the archive. %s", error)
        return None


def compare_with_archive(site: Site, patient: Patient) -> Clash | None:
    """Return the clash as `find_clash` does, but raise if the scans cannot be listed."""
    key, born = id_key(patient.id), patient.birth_date.isoformat() if patient.birth_date else None
    name = patient.name and name_key(patient.name)
    sql = f"""SELECT id_key, {_IDENTITY} FROM scans
        WHERE id_key = ? OR (name_key = ? AND birth_date = ?) ORDER BY started DESC"""
    rows = index.query(site, sql, [key, name, born], about=(key, born))
    if known := _latest([row[1:] for row in rows if row[0] == key]):
        fields = patient.differences(known)
        return Clash(known, fields) if fields else None
    namesake = _latest([row[1:] for row in rows])
    return Clash(namesake, ("ID",)) if namesake else None


def _latest(rows: Sequence[Sequence[str | None]]) -> Patient | None:
    """Return a patient with each value taken from the newest scan that gives it."""
    if not rows:
        return None
    known_id, name, born = (next(filter(None, column), None) for column in zip(*rows, strict=True))
    return stored_patient(id=known_id, name=name, birth_date=born)
