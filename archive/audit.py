"""Who did what to which scan, and when. A patient appears only as her pseudonym."""

import getpass
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.exam import Patient
from rotascan.archive import trail
from rotascan.archive.names import name_key, scan_key
from rotascan.archive.pseudonyms import PSEUDONYM, load_pseudonyms
from rotascan.archive.site import Site

Action = Literal[
    "scan",
    "resume",
    "repeat",
    "end",
    "add",
    "correct",
    "export",
    "queue",
    "send",
    "backup",
    "restore",
    "erase",
    "redact",
]
Detail = bool | int | str | None

_TERMS = re.compile(rf"[a-z][a-z0-9_,-]{{0,200}}|{PSEUDONYM.pattern}")


class AuditEntry(BaseModel):
    model_config = ConfigDict(frozen=True)

    number: int
    time: datetime
    action: str
    operator: str | None = None
    account: str | None = None
    """The operating system's name for the user."""
    pseudonym: str | None = None
    scans: tuple[str, ...] = ()
    details: dict[str, bool | int | str] = Field(default_factory=dict)


def record(
    site: Site,
    action: Action,
    operator: str | None,
    patient: Patient | None = None,
    scans: Iterable[str] = (),
    details: Mapping[str, Detail] | None = None,
) -> None:
    """Entries outlive an erasure, so `details` takes only numbers and the program's own terms."""
    given = {name: value for name, value in (details or {}).items() if value is not None}
    for name, value in given.items():
        if isinstance(value, str) and not _TERMS.fullmatch(value):
            raise ValueError(f"the audit trail takes no free text, as in {name}")
    pseudonyms = load_pseudonyms(site)
    pseudonym = patient and pseudonyms.patient(patient.id)
    # Researchers scan themselves, and a name can be typed into the wrong box.
    hers = {name_key(text) for text in (patient.id, patient.name) if text} if patient else set()
    who = {"operator": (operator or "").strip()[:200] or None, "account": _account()}
    trail.append(
        site,
        {
            "action": action,
            **{key: pseudonym if v and name_key(v) in hers else v for key, v in who.items()},
            "pseudonym": pseudonym,
            "scans": [scan_key(scan_id) for scan_id in scans],
            "details": given,
        },
    )


def snapshot(site: Site) -> tuple[bytes, bytes]:
    try:
        return trail.snapshot(site)
    except OSError as error:
        raise StorageError(f"Cannot read {error.filename}: {error.strerror}.") from None


def read_entries(site: Site) -> list[AuditEntry]:
    """Oldest first."""
    found = []
    for fields in trail.entries(snapshot(site)[0]):
        with suppress(ValidationError):  # an edited entry, which verifying reports
            found.append(AuditEntry(**fields))
    return found


def _account() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
