"""The record, inside a scan file, of what was corrected in its exam."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path

import h5py
from rotascan.acquisition.exam import Exam
from rotascan.acquisition.scanfile.header import add_group, write_exam
from rotascan.acquisition.scanfile.layout import (
    HEADER_CHECKSUM,
    header_checksum,
    store_header_checksum,
)
from rotascan.acquisition.scanfile.reader import Scan, reading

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
        if GROUP not in file:
            return ()
        rows = zip(*(file[GROUP][name].asstr()[()] for name in _COLUMNS), strict=True)
        return tuple(Correction(datetime.fromisoformat(time), *rest) for time, *rest in rows)


def write_corrected(source: Path, draft: Path, exam: Exam, history: Sequence[Correction]) -> None:
    """Copy a scan file to `draft` with another exam and history of corrections.

    The file is made afresh, because changing one in place would leave the old text in its bytes.
    """
    with h5py.File(source, locking=False) as old, h5py.File(draft, "w") as new:
        entry = new.create_group("entry")
        for before, after in ((old, new), (old["entry"], entry)):
            after.attrs.update(before.attrs)
            for name, node in before.items():
                if node.name not in ("/entry", "/entry/exam", f"/{GROUP}"):
                    before.copy(node, after, name)
        write_exam(entry, exam)
        # A header that failed its checksum keeps the old one, so that a correction hides no damage.
        if header_checksum(old) == old[HEADER_CHECKSUM][()]:
            store_header_checksum(new)
        table = add_group(new, GROUP)
        for name in _COLUMNS:
            values = [getattr(correction, name) for correction in history]
            text = [v.isoformat() if isinstance(v, datetime) else v for v in values]
            table.create_dataset(name, data=text, dtype=h5py.string_dtype())
