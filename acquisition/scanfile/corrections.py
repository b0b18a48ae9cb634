"""The record, inside a scan file, of what was corrected in its exam."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path

import numpy as np

from rotascan.acquisition.exam import Exam, Patient
from rotascan.acquisition.scanfile.building import rebuilding
from rotascan.acquisition.scanfile.checksums import text_of
from rotascan.acquisition.scanfile.header import add_group, add_value, write_exam
from rotascan.acquisition.scanfile.reader import Scan, reading
from rotascan.acquisition.scanfile.stored import StoredFile

GROUP = "entry/corrections"


@dataclass(frozen=True, repr=False)
class Correction:
    """A change to one field of a scan's exam. An empty value is one that was not given."""

    time: datetime
    """When the change was made."""
    operator: str
    """Who made it."""
    field: str
    """The field's name, as `correct` takes it."""
    old: str
    """The value before."""
    new: str
    """The value after."""
    reason: str
    """The reason that the operator gave."""

    def __repr__(self) -> str:
        return f"<Correction of {self.field}>"


_COLUMNS = [column.name for column in fields(Correction)]


def corrections(scan: Scan | str | Path) -> tuple[Correction, ...]:
    """Return the corrections that were made to a scan's exam, oldest first."""
    with reading(scan.path if isinstance(scan, Scan) else Path(scan)) as file:
        return read_corrections(file)


def read_corrections(file: StoredFile) -> tuple[Correction, ...]:
    """Return the corrections in an open scan file, oldest first."""
    if GROUP not in file:
        return ()
    columns = ([text_of(np.array(v)) for v in file.read(f"{GROUP}/{name}")] for name in _COLUMNS)
    rows = zip(*columns, strict=True)
    return tuple(Correction(datetime.fromisoformat(time), *rest) for time, *rest in rows)


def write_corrected(source: Path, draft: Path, exam: Exam, history: Sequence[Correction]) -> None:
    """Copy a scan file to `draft` with another exam and history of corrections.

    The file is made afresh, because changing one in place would leave the old text in its bytes.
    """
    replaced = {f"entry/exam/{name}" for name in Exam.model_fields if name != "patient"}
    replaced |= {f"entry/exam/patient/{name}" for name in Patient.model_fields}
    with rebuilding(
        source, draft, lambda path: path in replaced or f"{path}/".startswith(f"{GROUP}/")
    ) as new:
        write_exam(new["entry"], exam)
        table = add_group(new, GROUP)
        for name in _COLUMNS:
            values = [getattr(correction, name) for correction in history]
            text = [v.isoformat() if isinstance(v, datetime) else v for v in values]
            add_value(table, name, text)
