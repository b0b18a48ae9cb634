"""Other programs keep files open: notebooks, viewers and virus scanners."""

import os
import threading
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest

import rotascan
from rotascan.acquisition import files
from rotascan.acquisition.scanfile import replacing
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import MeasuredSweep, ScanWriter, create, write_imported

windows = pytest.mark.skipif(os.name != "nt", reason="only Windows guards an open file")
SIGNED = {"operator": "Test Operator", "reason": "wrong side"}


@pytest.fixture
def s21(tiny):
    return np.random.default_rng(1).normal(size=tiny.shape) + 1j


@pytest.fixture
def stored(tiny, exam, s21):
    path = rotascan.home() / "scans" / "scan.h5"
    header = Header(exam=exam, protocol=tiny, source="measured")
    write_imported(path, header, tiny.sweep.frequency_hz, s21)
    return path


@pytest.fixture
def empty(tiny, exam, tmp_path):
    header = Header(exam=exam, protocol=tiny, source="measured")
    create(path := tmp_path / "scan.h5", header, tiny.sweep.frequency_hz)
    return path


@pytest.fixture
def unreplaceable(monkeypatch):
    """A set of paths that nothing can be renamed to, as on Windows while they are open."""
    held, replace = set(), Path.replace

    def refusing(self, target):
        if target in held:
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", refusing)
    return held


def fill(writer, s21, log_lines):
    for tx, rx in np.ndindex(s21.shape[:2]):
        writer.store(tx, rx, MeasuredSweep(s21[tx, rx], 0.0, 0.0, 0.0))
        if tx * s21.shape[1] + rx < log_lines:
            writer.log("note", f"line {tx} {rx}")
    writer.set_status("complete")


def test_a_scan_file_grows_while_a_notebook_holds_it(empty, s21, notebook, unreplaceable):
    notebook(empty)
    unreplaceable.add(empty)
    with closing(ScanWriter(empty)) as writer:
        fill(writer, s21, log_lines=72)
    scan = rotascan.open_scan(empty)
    assert rotascan.verify(empty).ok
    assert len(scan.log) == 72
    np.testing.assert_array_equal(scan.s21, s21)
    with h5py.File(empty) as file:
        np.testing.assert_array_equal(file["entry/data/s21"], s21)
        assert file["entry/log/count"][()] == 72


def test_a_correction_leaves_the_notebook_its_data(stored, s21, notebook, unreplaceable):
    before = notebook(stored)
    unreplaceable.add(stored)
    for side in ("right", "left", "right"):
        assert rotascan.correct(stored, side=side, **SIGNED).exam.side == side
        assert notebook(stored) == before == s21.sum()
    assert rotascan.verify(stored).ok
    with h5py.File(stored) as file:
        assert file["entry/exam/side"].asstr()[()] == "right"


def test_the_next_change_drops_the_versions_that_were_kept(stored, unreplaceable):
    size = stored.stat().st_size
    with stored.open("rb"):
        unreplaceable.add(stored)
        rotascan.correct(stored, side="right", **SIGNED)
    assert stored.stat().st_size > 2 * size
    unreplaceable.clear()
    rotascan.correct(stored, side="left", **SIGNED)
    assert stored.stat().st_size < 1.5 * size


@pytest.mark.parametrize("writes", [0, 1])
def test_a_crash_while_appending_leaves_the_old_version(stored, unreplaceable, monkeypatch, writes):
    class Crash(BaseException):
        pass

    def crashing(file, offset, data):
        if len(done) == writes:
            write_at(file, offset, data[: len(data) // 2] if len(data) > 512 else b"")
            raise Crash
        done.append(write_at(file, offset, data))

    done, write_at = [], replacing.write_at
    with stored.open("rb"):
        unreplaceable.add(stored)
        with monkeypatch.context() as patch:
            patch.setattr(replacing, "write_at", crashing)
            with pytest.raises(Crash):
                rotascan.correct(stored, cup_mm=95, **SIGNED)
        assert rotascan.verify(stored).ok
        assert rotascan.open_scan(stored).exam.cup_mm == 110
        exam = rotascan.correct(stored, side="right", **SIGNED).exam
    assert (exam.side, exam.cup_mm) == ("right", 110)


def test_a_readers_mandatory_lock_stops_no_write(empty, s21, monkeypatch):
    """Windows refuses plain writes under another program's shared lock. Wine does not."""
    refused, plain_open = [], Path.open

    class Locked:
        def __init__(self, file):
            self._file = file

        def __getattr__(self, name):
            return getattr(self._file, name)

        def write(self, data):
            refused.append(len(data))
            raise PermissionError(13, "Permission denied")

    def locked_open(self, mode="r", *arguments, **options):
        file = plain_open(self, mode, *arguments, **options)
        return Locked(file) if (self, mode) == (empty, "r+b") else file

    monkeypatch.setattr(Path, "open", locked_open)
    with closing(ScanWriter(empty)) as writer:
        fill(writer, s21, log_lines=3)
    assert refused
    assert rotascan.verify(empty).ok
    np.testing.assert_array_equal(rotascan.open_scan(empty).s21, s21)


@windows
def test_a_virus_scanner_that_bars_writers_is_waited_for(empty, s21):
    import win32file

    shared = win32file.GENERIC_READ, win32file.FILE_SHARE_READ, None, win32file.OPEN_EXISTING
    scanning = threading.Timer(1, win32file.CreateFile(str(empty), *shared, 0, None).close)
    scanning.start()
    with closing(ScanWriter(empty)) as writer:
        fill(writer, s21, log_lines=0)
    scanning.join()
    assert rotascan.verify(empty).ok


@windows
def test_a_file_that_stays_open_is_named_as_the_cause(stored, exam, monkeypatch):
    monkeypatch.setattr(files, "HELD_LIMIT_S", 0.2)
    with stored.open("rb"), pytest.raises(rotascan.StorageError, match="open in another program"):
        rotascan.erase(exam.patient.id, confirm=exam.patient.id, operator="Test Operator")
    assert rotascan.verify(stored).ok
