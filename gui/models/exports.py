"""Writes the console's reports and exports, under file names that identify nobody."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from rotascan.archive import ScanRecord, export_name
from rotascan.gui.models.message import Message

import rotascan
from rotascan import Scan

CLINICAL = {"pdf": "PDF report", "dicom": "DICOM image"}
RESEARCH = {"hdf5": "HDF5", "touchstone": "Touchstone", "mat": "MATLAB"}


def write_clinical(
    scan: Scan, other: Scan | None, format: str, folder: Path, operator: str
) -> Message:
    """Write a PDF report or a DICOM image, both of which name the patient.

    The file is named by the time. Her pseudonym in its name would reveal whose pseudonym it is.
    """
    marked = not scan.sound
    if format == "pdf":
        path = folder / _dated("report", ".pdf")
        rotascan.export_pdf(scan, path, other=other, operator=operator, allow_flagged=marked)
    else:
        path = folder / _dated("image", ".dcm")
        rotascan.export_dicom(scan, path, operator=operator, allow_flagged=marked)
    return _saved(path, identified=True)


def write_research(
    scan: Scan, format: str, folder: Path, keep_identity: bool, operator: str
) -> Message:
    """Write a scan's data in a research format, de-identified unless `keep_identity` is set."""
    name = export_name(scan, format)
    path = folder / (_dated("scan", Path(name).suffix) if keep_identity else name)
    rotascan.export(scan, format, path, keep_identity=keep_identity, operator=operator)
    return _saved(path, keep_identity)


def write_table(
    records: Sequence[ScanRecord], folder: Path, keep_identity: bool, operator: str
) -> Message:
    """Write a CSV file with a row for each scan that can be read."""
    path = folder / _dated("scans", ".csv")
    readable = [record for record in records if record.status != "unreadable"]
    rotascan.export_table(readable, path, keep_identity=keep_identity, operator=operator)
    return _saved(path, keep_identity)


def _saved(path: Path, identified: bool) -> Message:
    return Message("good", f"Saved, {'with' if identified else 'without'} identity", path.name)


def _dated(stem: str, suffix: str) -> str:
    return f"{stem}-{datetime.now().astimezone():%Y%m%d-%H%M%S}{suffix}"
