"""Store what operators write about a visit: decisions on its scans, and notes.

Each note is a small file in the folder `visits`. Its name begins with the ID of its scan, so that
it follows the scan through any correction. If she has no scan that day, it begins with her
pseudonym. The text is kept here, where erasure removes it, and never in the audit trail.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.exam import Side
from rotascan.archive.folders import Site, write_atomically

NoteKind = Literal["not-scanned", "deviation", "adverse-event", "note"]
"""The kinds of note that `add_note` takes."""


class VisitNote(BaseModel):
    """One thing that an operator recorded about a visit. It is never edited afterwards."""

    model_config = ConfigDict(frozen=True)

    kind: Literal[NoteKind, "accepted", "rejected", "task-closed"]
    """What is recorded."""
    time: AwareDatetime
    """When it was written, with the local offset from UTC."""
    operator: str
    """Who wrote it."""
    text: str = Field(default="", repr=False)
    """The reason, or the note itself."""
    scan_id: str | None = None
    """The scan that it is kept with, or None if she had no scan that day."""
    side: Side | None = None
    """The breast that was not scanned."""
    judged: tuple[int | None, str | None] | None = None
    """For a decision, the scan's number of sweeps and quality verdict at the time."""


def write(site: Site, owner: str, note: VisitNote) -> None:
    """Store a note under a scan ID or a pseudonym."""
    path = site.visits / f"{owner}_{secrets.token_hex(8)}.json"
    write_atomically(path, note.model_dump_json().encode())


def owner(path: Path) -> str:
    """Return the scan ID or the pseudonym under which a note's file, or its draft, is kept."""
    return path.name.lstrip(".").partition("_")[0]


def files(site: Site, owners: Iterable[str | None]) -> list[Path]:
    """Return the files that are kept under these scan IDs and pseudonyms, drafts included."""
    wanted = set(owners)
    return sorted(path for path in site.visits.glob("*") if owner(path) in wanted)


def read(site: Site, owners: Iterable[str | None]) -> defaultdict[str | None, list[VisitNote]]:
    """Return the notes of each scan ID and pseudonym, oldest first."""
    found: defaultdict[str | None, list[VisitNote]] = defaultdict(list)
    for path in files(site, owners):
        if not path.name.startswith("."):
            found[owner(path)].append(_read(path))
    for notes in found.values():
        notes.sort(key=lambda note: note.time)
    return found


def replace_texts(site: Site, scan_id: str, until: datetime, text: str) -> None:
    """Replace the text of the notes that a scan had at a given time."""
    for path in files(site, [scan_id]):
        if not path.name.startswith(".") and (note := _read(path)).text and note.time <= until:
            blanked = note.model_copy(update={"text": text})
            write_atomically(path, blanked.model_dump_json().encode())


def is_sound(content: bytes) -> bool:
    """Return whether the content of a file is a note."""
    try:
        VisitNote.model_validate_json(content)
    except ValidationError:
        return False
    return True


def _read(path: Path) -> VisitNote:
    try:
        return VisitNote.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):  # it may be a rejection, so it cannot be passed over
        raise StorageError(
            f"Cannot read the visit note {path}.", "Copy it from a backup, or move it away."
        ) from None
