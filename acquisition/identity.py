"""Decides when two spellings of a patient's ID or name mean the same."""

import unicodedata


def id_key(patient_id: str) -> str:
    """Return an ID in the form that is compared: without letter case or surrounding spaces."""
    return unicodedata.normalize("NFKC", patient_id).strip().casefold()


def words(text: str) -> list[str]:
    """Split a text into words, without case, accents or punctuation (a DICOM name has `^`)."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = (c for c in letters if not unicodedata.combining(c) and c not in "'\u2019")
    return "".join(" " if unicodedata.category(c)[0] in "PZS" else c for c in kept).split()


def name_key(name: str) -> str:
    """Return a name in the form that is compared, whichever of its parts was typed first."""
    return " ".join(sorted(words(name)))


def readable_name(name: str | None) -> str:
    """Return a name for people to read: DICOM's "Sample^Ada^Jo^Dr" as "Sample, Dr Ada Jo".

    Text with other symbols than DICOM's separators is no such name, and stays as it was typed.
    """
    symbols = {c for c in name or "" if unicodedata.category(c)[0] == "S"}
    if not name or symbols - {"="} != {"^"}:
        return name or ""
    spellings = []
    for spelling in name.split("="):
        family, given, middle, prefix, *suffixes = [*spelling.split("^"), "", "", ""]
        first = " ".join(filter(None, (prefix, given, middle)))
        spellings.append(", ".join(filter(None, (family, first, *suffixes))))
    return " / ".join(filter(None, spellings))
