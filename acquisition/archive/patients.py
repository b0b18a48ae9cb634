"""Recognises a returning patient, and an ID that does not fit her name or birth date."""

import math
from dataclasses import dataclass

from acquisition.archive import index
from acquisition.archive.names import id_key, name_key
from acquisition.archive.site import Site
from acquisition.exam import Patient
from protocols.errors import InputError

_SELECT = "SELECT patient_id, patient_name, birth_date FROM scans"


@dataclass(frozen=True)
class Clash:
    known: Patient
    """The patient on record."""
    fields: tuple[str, ...]
    """What differs: "name", "birth date" or both; or "ID" where those two are the same."""

    @property
    def message(self) -> str:
        if self.fields == ("ID",):
            return "The archive has this name and birth date under another patient ID."
        return f"The archive has this patient ID with another {' and '.join(self.fields)}."


class ClashError(InputError):
    def __init__(self, clash: Clash, advice: str) -> None:
        super().__init__(f"{clash.message} {advice}")
        self.clash = clash


def find_patient(site: Site, patient_id: str, budget_s: float = math.inf) -> Patient | None:
    """Her latest name and birth date, from whichever scans give them."""
    key = id_key(patient_id).encode(errors="replace").decode()
    sql = f"{_SELECT} WHERE id_key = ? ORDER BY started DESC"
    if not (rows := index.query(site, sql, [key], budget_s)):
        return None
    known_id, name, born = (next(filter(None, column), None) for column in zip(*rows, strict=True))
    return Patient(id=known_id, name=name, birth_date=born)


def find_clash(site: Site, patient: Patient, budget_s: float = math.inf) -> Clash | None:
    name, born = patient.name and name_key(patient.name), patient.birth_date
    if known := find_patient(site, patient.id, budget_s):
        differs = {
            "name": name and known.name and name != name_key(known.name),
            "birth date": born and known.birth_date and born != known.birth_date,
        }
        fields = tuple(field for field, different in differs.items() if different)
        return Clash(known, fields) if fields else None
    if name and born:
        sql = f"{_SELECT} WHERE name_key = ? AND birth_date = ? ORDER BY started DESC LIMIT 1"
        for other_id, spelt, _ in index.query(site, sql, [name, born.isoformat()], budget_s):
            return Clash(Patient(id=other_id, name=spelt, birth_date=born), ("ID",))
    return None
