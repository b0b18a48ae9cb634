"""Makes an export appear whole, audited and sound, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rotascan.acquisition.errors import BusyError, ScanFileError
from rotascan.acquisition.exam import Patient
from rotascan.acquisition.files import check_new, new_file, writing
from rotascan.acquisition.scanfile.reader import open_scan
from rotascan.acquisition.scanfile.verify import verify
from rotascan.archive import audit, places
from rotascan.archive.exports.hdf5 import write_hdf5
from rotascan.archive.exports.mat import write_mat
from rotascan.archive.exports.release import Release, release
from rotascan.archive.exports.table import write_table
from rotascan.archive.exports.touchstone import write_touchstone
from rotascan.archive.index import ProgressCallback
from rotascan.archive.names import scan_key, words
from rotascan.archive.pseudonyms import load_pseudonyms
from rotascan.archive.site import Site
from rotascan.protocols.errors import InputError

_FORMATS: dict[str, tuple[str, Callable[[Release, Path], None]]] = {
    "hdf5": (".h5", write_hdf5),
    "touchstone": ("", write_touchstone),
    "mat": (".mat", write_mat),
}
RESEARCH_FORMATS = tuple(_FORMATS)


def export_name(site: Site, source: Path, format: str, keep_identity: bool) -> str:
    made = release(open_scan(source), load_pseudonyms(site), keep_identity)
    return _stem(made) + _FORMATS[_known(format)][0]


def export(
    site: Site, source: Path, format: str, path: Path, keep_identity: bool, operator: str | None
) -> None:
    format = _known(format)
    suffix, write = _FORMATS[format]
    scan = open_scan(source)
    stamp, checked = places.stamp(scan.path), verify(scan.path)
    scan = checked.scan
    if not checked.intact:
        raise ScanFileError(f"{source} is not exported: {'; '.join(checked.problems)}.")
    if not scan.acquired.any():
        raise InputError(f"{source} has no sweep to export.")
    made = release(scan, load_pseudonyms(site), keep_identity)
    if not (keep_identity or scan.header.deidentified or path.stem == _stem(made)):
        _refuse_telling_name(path, scan.exam.patient)
    if suffix:
        check_new(path, scan.path.stat().st_size)
    with (new_file if suffix else _new_folder)(path) as draft:
        write(made, draft)
        if places.stamp(scan.path) != stamp:
            raise BusyError(f"{source} is being written. Export it when the scan has ended.")
        if made.header.deidentified:  # an export is often made on the day of the scan
            when = made.header.start_time.timestamp()
            for written in (*(draft.rglob("*") if draft.is_dir() else ()), draft):
                os.utime(written, (when, when))
        details: dict[str, audit.Detail] = {"format": format, "identity": keep_identity}
        audit.record(site, "export", operator, scan.exam.patient, [scan.header.scan_id], details)


def export_table(
    site: Site,
    sources: Sequence[Path],
    path: Path,
    keep_identity: bool,
    operator: str | None,
    progress: ProgressCallback | None,
) -> None:
    if not sources:
        raise InputError("There is no scan to put in the table.")
    check_new(path)
    pseudonyms, rows, scan_ids, patients = load_pseudonyms(site), [], [], set()
    for source in sources:
        scan = open_scan(source)
        patients.add(scan.exam.patient)
        rows.append(release(scan, pseudonyms, keep_identity).facts())
        scan_ids.append(scan.header.scan_id)
        if progress:
            progress(len(rows), len(sources))
    if not keep_identity and len({row["pseudonym"] for row in rows}) == 1:
        for patient in patients:
            _refuse_telling_name(path, patient)
    # In the order of the true dates, the rows would give the shifts away.
    rows.sort(key=lambda row: (row["pseudonym"] or "", row["start_time"], row["scan_id"]))
    with new_file(path) as draft:
        write_table(rows, draft)
        details: dict[str, audit.Detail] = {"format": "csv", "identity": keep_identity}
        audit.record(site, "export", operator, None, scan_ids, details)


def _stem(made: Release) -> str:
    exam = made.header.exam
    if not made.header.deidentified:  # under the pseudonym, it would pass for one that is safe
        return "_".join(filter(None, ("IDENTIFIED", exam.side, scan_key(made.header.scan_id)[:8])))
    return "_".join(filter(None, (made.pseudonym or exam.subject, exam.side, made.export_id[:8])))


def _known(format: str) -> str:
    if (name := format.strip().lower()) not in _FORMATS:
        raise InputError(f"No research format {format!r}. Choose: {', '.join(_FORMATS)}.")
    return name


def _refuse_telling_name(path: Path, patient: Patient | None) -> None:
    """Short IDs and single names are let through: they occur in file names by chance."""
    if not patient:
        return
    found = words(path.name)
    joined, name = "".join(found), words(patient.name or "")
    spellings = [
        "".join(words(patient.id)),
        patient.birth_date and f"{patient.birth_date:%Y%m%d}",
        *(["".join(name), "".join(reversed(name))] if len(name) > 1 else ()),
    ]
    if any(text and len(text) >= 4 and text in joined for text in spellings) or (
        len(name) > 1 and set(name) <= set(found)
    ):
        raise InputError(
            "The output's name holds the patient's ID, name or birth date. "
            "Choose another for a de-identified export."
        )


@contextmanager
def _new_folder(path: Path) -> Iterator[Path]:
    """As `new_file`. An empty folder may be there already."""
    with writing(path):
        waiting = path.is_dir() and not any(path.iterdir())
        if not waiting:
            check_new(path)
        draft = Path(tempfile.mkdtemp(".draft", f".{path.name}.", path if waiting else path.parent))
        try:
            yield draft
            if waiting:  # it may be someone's working folder, so it is filled and not replaced
                times = draft.stat().st_atime, draft.stat().st_mtime
                for made in list(draft.iterdir()):
                    made.rename(path / made.name)
                draft.rmdir()
                os.utime(path, times)
            else:
                check_new(path)
                draft.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
