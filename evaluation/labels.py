"""Which of the table's words mean a positive finding."""

import re
from collections.abc import Collection, Sequence

from rotascan.evaluation.table import Row
from rotascan.protocols.errors import InputError

# MF, BF and NF are the paper's malignant, benign and no finding.
_MALIGNANT = {"malignant", "cancer", "mf"}
_BENIGN = {"benign", "bf"}
_POSITIVE = {"1", "yes", "y", "true", "positive", "pos", "lesion", *_MALIGNANT}
_NEGATIVE = {"0", "no", "n", "false", "negative", "neg", "healthy", "normal", "none", "nf"}
_NEGATIVE |= {"no finding", "no findings", "no lesion"}
_UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?", "unknown", "pending"}


def spelling(label: str) -> str:
    """Return a label in lower case, with single spaces, and with 1.0 or 1,00 as 1."""
    text = " ".join(label.casefold().replace("_", " ").split())
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def meanings(
    rows: Sequence[Row], positive: Collection[str] = (), negative: Collection[str] = ()
) -> dict[str, bool]:
    """Return whether each `spelling` in the rows is positive, but for blanks and the like.

    Raises `InputError` for a word of unknown meaning: nothing is guessed.
    """
    lines = {spelling(row.label): row.line for row in reversed(rows)}
    yes, no = set(map(spelling, positive)), set(map(spelling, negative))
    if both := yes & no:
        raise InputError(f"{min(both)!r} cannot be both positive and negative.")
    if not (yes or no):
        # Benign is negative beside malignant. Beside "lesion" or alone, it could be either.
        beside_malignant = bool(lines.keys() & _MALIGNANT) and "lesion" not in lines
        yes, no = _POSITIVE, _NEGATIVE | (_BENIGN if beside_malignant else set())
    if strange := lines.keys() - yes - no - _UNKNOWN:
        first = min(strange, key=lines.__getitem__)
        # Anything longer than a term may be a note about the patient.
        quoted = f" {first!r}" if len(first) <= 20 else ""
        raise InputError(
            f"Is the finding{quoted} on line {lines[first]} positive or negative?",
            "Name every value in the column with --positive and --negative.",
        )
    return {label: label in yes for label in sorted(lines.keys() & (yes | no))}
