"""The search index: an SQLite table with a row for each scan file.

It holds only what the files say, so it can be deleted and rebuilt at any time. Each query first
compares every file's fingerprint with the `stamp` column, and reads those that changed.
"""

import json
import math
import os
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from rotascan.acquisition.errors import BusyError, ScanFileError, StorageError
from rotascan.acquisition.identity import id_key, name_key, words
from rotascan.acquisition.resume import remedy
from rotascan.acquisition.scanfile.corrections import corrections
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.archive import folders, places
from rotascan.archive.folders import Site
from rotascan.archive.names import scan_key

T = TypeVar("T")
ProgressCallback = Callable[[int, int], None]
"""A function that is called with the number of items done and their total."""
Functions = Mapping[str, Callable[[str], bool]]

# Paths are stored as bytes, since a file's name need not be valid text.
_COLUMNS = (
    "path PRIMARY KEY, stamp, scan_id, start_time, subject, patient_id, patient_name, birth_date, "
    "side, cup_mm, operator, study_id, site_id, visit_id, protocol, source, status, quality, "
    "acquired, total, replaces, corrected, "
    "started, day, id_key, name_key, searchable, former, resumable"
)
_SCHEMA = f"CREATE TABLE scans({_COLUMNS})"
_BATCH = 200


class _DiscardedError(StorageError):
    """The index was damaged, and has been deleted."""


def query(
    site: Site,
    sql: str,
    values: Sequence[Any] = (),
    budget_s: float = math.inf,
    functions: Functions | None = None,
) -> list[Any]:
    """Bring the index up to date with the files, run an SQL query on it, and return the rows.

    Raises `BusyError` if updating takes longer than `budget_s`. The SQL may call `functions`.
    """
    deadline = time.monotonic() + budget_s

    def ask(index: sqlite3.Connection) -> list[Any]:
        for name, function in (functions or {}).items():
            index.create_function(name, 1, function, deterministic=True)
        return index.execute(sql, values).fetchall()

    with suppress(_DiscardedError):
        _refresh(site, deadline)
        return _using(site, ask)
    _refresh(site, deadline)
    return _using(site, ask)


def index_file(site: Site, path: Path) -> None:
    """Index one file now."""
    with suppress(_DiscardedError):  # the next query reads every file
        _store(site, [_read(bytes(path.resolve()), places.fingerprint(path))])


def rebuild_index(progress: ProgressCallback | None = None) -> int:
    """Discard the search index, read every scan file again, and return their number."""
    site = folders.site()
    with site.lock(site.index):
        _discard(site)
    _refresh(site, progress=progress)
    return int(_fetch(site, "SELECT count(*) FROM scans")[0][0])


def purge(site: Site) -> None:
    """Update the index and rewrite its file, so that deleted rows leave no bytes behind."""
    query(site, "VACUUM")


def _refresh(
    site: Site, deadline: float = math.inf, progress: ProgressCallback | None = None
) -> None:
    # The index is read first, or a scan indexed in between would be taken for a deleted one.
    known = dict(_fetch(site, "SELECT path, stamp FROM scans"))
    present = places.fingerprints(site)
    if known == present:
        return
    if gone := [(path,) for path in known.keys() - present.keys()]:
        _using(site, lambda index: index.executemany("DELETE FROM scans WHERE path = ?", gone))
    changed = [path for path, now in present.items() if known.get(path) != now]
    rows = []
    for done, path in enumerate(changed, 1):
        rows.append(_read(path, present[path]))
        late = time.monotonic() > deadline and done < len(changed)
        if late or done == len(changed) or len(rows) == _BATCH:
            _store(site, rows)
            rows = []
        if late:
            raise BusyError("The index is out of date.", "Run `rotascan archive rebuild`.")
        if progress:
            progress(done, len(changed))


def _fetch(site: Site, sql: str) -> list[Any]:
    return _using(site, lambda index: index.execute(sql).fetchall())


def _read(path: bytes, fingerprint: int) -> dict[str, Any]:
    file = Path(os.fsdecode(path))
    try:
        facts = {"stamp": fingerprint if places.is_fingerprint_reliable(file) else None} | _facts(
            open_scan(file)
        )
    except ScanFileError:
        # What was known stays, so that it is found under its patient. With no fingerprint, it is
        # tried again next time.
        facts = {"status": "unreadable", "resumable": False, "stamp": None}
    return {"path": path, **facts}


def _facts(scan: Scan) -> dict[str, Any]:
    header, exam, patient = scan.header, scan.exam, scan.exam.patient
    history = corrections(scan)
    former = [id_key(c.old) for c in history if c.field == "patient_id" and c.old]
    return {
        "scan_id": scan_key(header.scan_id),
        "start_time": header.start_time.isoformat(),
        "started": header.start_time.timestamp(),
        "day": header.start_time.date().isoformat(),
        "patient_id": patient and patient.id,
        "patient_name": patient and patient.name,
        "birth_date": patient and patient.birth_date and patient.birth_date.isoformat(),
        "id_key": patient and id_key(patient.id),
        "name_key": patient and patient.name and name_key(patient.name),
        "searchable": patient and " ".join(words(f"{patient.id} {patient.name or ''}")),
        **exam.model_dump(
            include={"subject", "side", "cup_mm", "operator", "study_id", "site_id", "visit_id"}
        ),
        "protocol": scan.protocol.name,
        "source": header.source,
        "status": scan.status,
        "quality": scan.verdict,
        "acquired": int(scan.acquired.sum()),
        "total": scan.acquired.size,
        "replaces": header.replaces,
        "corrected": bool(history),
        "former": json.dumps(former) if former else None,
        "resumable": remedy(scan) == "resume",
    }


def _store(site: Site, rows: Sequence[Mapping[str, Any]]) -> None:
    def store(index: sqlite3.Connection) -> None:
        for row in rows:
            names, marks = ", ".join(row), ", ".join(f":{name}" for name in row)
            index.execute(
                f"INSERT INTO scans ({names}) VALUES ({marks}) "
                f"ON CONFLICT (path) DO UPDATE SET ({names}) = ({marks})",
                row,
            )

    _using(site, store)


def _using(site: Site, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run one transaction, under our own lock: SQLite's would not cover replacing a bad file."""
    with site.lock(site.index):
        if not site.index.exists():
            _discard(site)
            site.index.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(site.index, site.lock_timeout_s)) as index, index:
                index.execute("PRAGMA secure_delete = ON")
                schema = index.execute("SELECT sql FROM sqlite_master").fetchone()
                if schema is None:
                    index.execute(_SCHEMA)
                    index.execute("CREATE INDEX by_patient ON scans(id_key)")
                elif schema != (_SCHEMA,):
                    raise sqlite3.DatabaseError("it is of another version")
                return work(index)
        except sqlite3.Error as error:
            message = f"Cannot use the index {site.index}: {error}."
            if type(error) is not sqlite3.DatabaseError:  # the disk's fault and not the file's
                raise StorageError(message) from error
            _discard(site)
            raise _DiscardedError(message) from error


def _discard(site: Site) -> None:
    for path in site.records.glob(f"{site.index.name}*"):
        path.unlink()
