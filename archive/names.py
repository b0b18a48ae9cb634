"""When two spellings of a name or an ID mean the same."""

import re
import unicodedata
import uuid

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def id_key(patient_id: str) -> str:
    """IDs that differ only in letter case, or in spaces around them, are one patient's."""
    return unicodedata.normalize("NFKC", patient_id).strip().casefold()


def words(text: str) -> list[str]:
    """Without case, accents and punctuation, such as the `^` of a DICOM name."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = (c for c in letters if not unicodedata.combining(c) and c not in "'\u2019")
    return "".join(" " if unicodedata.category(c)[0] in "PZS" else c for c in kept).split()


def name_key(name: str) -> str:
    """The same whichever of the given and family names comes first."""
    return " ".join(sorted(words(name)))


def scan_key(scan_id: str) -> str:
    """A scan's ID as it may stand in a file name or the audit trail, whoever wrote the file."""
    return scan_id if _UUID.fullmatch(scan_id) else str(uuid.uuid5(uuid.NAMESPACE_OID, scan_id))
