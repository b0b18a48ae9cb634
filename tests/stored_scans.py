"""Scan files of fictional patients, made without running a scan."""

from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np

import rotascan
from rotascan.acquisition.scanfile import checksums
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.reader import reading
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.archive.folders import new_scan_path

SMALL = rotascan.Protocol(
    name="small",
    sweep={"start_hz": 1e9, "stop_hz": 2e9, "points": 5},
    tx={"radius_mm": 300, "angles_deg": [0, 90]},
    rx={"radius_mm": 70, "step_deg": 120, "count": 3},
)
ADA = rotascan.Patient(id="TEST-0001", name="Adèle Fictional", birth_date="1970-03-04")
BEA = rotascan.Patient(id="TEST-0002", name="Béatrix Invented", birth_date="1955-11-30")


def store(patient=ADA, path=None, *, day="2024-05-06", status=None, header=None, **exam):
    """Into the scans folder, unless a path is given. A `status` leaves the last pass out."""
    path = Path(path or new_scan_path())
    exam = {"side": "left", "cup_mm": 110, "operator": "Test Operator"} | exam
    fields = {
        "exam": rotascan.Exam(patient=patient, **exam),
        "protocol": SMALL,
        "source": "measured",
        "start_time": datetime.fromisoformat(day).replace(hour=9, tzinfo=UTC),
    }
    s21 = np.random.default_rng(0).normal(size=(*SMALL.shape, 2)).view(complex)[..., 0]
    write_imported(path, Header(**fields | (header or {})), SMALL.sweep.frequency_hz, s21)
    if status:
        with edited(path) as file:
            file["entry/acquisition/status"][()] = status.encode()
            file["entry/acquisition/acquired"][-1] = 0
    return path.resolve()


@contextmanager
def edited(path):
    """Change values with h5py, and renew their checksums as if rotascan had written them."""
    with h5py.File(path, "r+") as file:
        yield file
    with reading(Path(path), damage=[]) as stored:
        listed, read = stored.listed, stored.read
        values = [
            checksums.value_checksum(checksums.in_use(name, read(name), listed, read))
            for name in listed
        ]
    with h5py.File(path, "r+") as file:
        file[checksums.VALUES][...] = values


def damage(path):
    with h5py.File(path, "r+") as file:
        file["entry/data/s21"][0, 0, 0] += 1


def identity(patient):
    return [patient.id, *patient.name.split(), str(patient.birth_date)]


def traces(texts, *places):
    """Which of the texts are in the name or the bytes of any file at or under these paths."""
    files = [file for place in places for file in (place, *place.rglob("*"))]
    content = b"".join(f.name.encode() + (f.read_bytes() if f.is_file() else b"") for f in files)
    spellings = {
        text: [
            spelt.encode(encoding)
            for spelt in (text, text.casefold())
            for encoding in ("utf-8", "utf-16-le", "utf-32-le", "unicode_escape")
        ]
        for text in texts
    }
    return [text for text, forms in spellings.items() if any(form in content for form in forms)]
