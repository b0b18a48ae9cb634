import os
import shutil
import stat
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotascan
from rotascan.acquisition.files import sole_writer
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import MeasuredSweep, ScanWriter, create

SAMPLE = Path(__file__).parents[1] / "data" / "format-1.h5"


def sweep(value):
    return MeasuredSweep(np.full(21, complex(value, -value)), 1e9, 0.0, 0.0)


@pytest.fixture
def writer(tmp_path, tiny, exam):
    path = tmp_path / "scan.h5"
    create(path, Header(exam=exam, protocol=tiny, source="measured"), tiny.sweep.frequency_hz)
    with closing(ScanWriter(path)) as writer:
        yield writer


def test_plain_h5py_reads_a_file_that_is_being_written(writer):
    writer.store(1, 2, sweep(3))
    with h5py.File(writer.path) as file:
        s21, acquired = file["entry/data/s21"][()], file["entry/acquisition/acquired"][()]
        assert file["entry/exam/patient/name"].asstr()[()] == "Zoë Fictional 试验"
        assert file["entry/acquisition/status"].asstr()[()] == "incomplete"
    assert s21.dtype == np.complex128
    assert (s21[1, 2] == 3 - 3j).all()
    assert np.argwhere(acquired).tolist() == [[1, 2]]
    assert np.isnan(s21[acquired == 0]).all()


def test_a_superseded_pass_is_kept_beside_the_cube(writer):
    for rx in range(24):
        writer.store(1, rx, sweep(rx))
    writer.add_finding(rotascan.Finding("movement", "She moved.", (1, 2), 0.7))
    writer.supersede(1)
    scan = rotascan.open_scan(writer.path)
    assert not scan.acquired.any()
    assert scan.findings == (rotascan.Finding("movement", "She moved.", (2,), 0.7),)
    assert rotascan.verify(scan).intact
    with h5py.File(writer.path) as file:
        extra = file["entry/extra_sweeps"]
        assert extra["s21"][: extra["count"][()], 0].real.tolist() == list(range(24))


def test_the_log_grows_and_cuts_long_text_between_characters(writer):
    for number in range(100):
        writer.log("retry", f"{number} " + "试" * 300)
    log = rotascan.open_scan(writer.path).log
    assert [int(entry.message.split()[0]) for entry in log] == list(range(100))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_only_the_owner_can_read_it_even_after_it_grew(writer):
    for _ in range(40):
        writer.log("retry", "again")
    assert stat.S_IMODE(writer.path.stat().st_mode) == 0o600
    assert [path.name for path in writer.path.parent.iterdir()] == ["scan.h5"]


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot delete an open file")
def test_a_file_deleted_in_mid_scan_is_noticed(writer):
    writer.path.unlink()
    with pytest.raises(rotascan.StorageError):
        writer.store(0, 0, sweep(1))


def test_a_status_of_complete_is_not_believed_over_missing_sweeps(writer):
    writer.set_status("complete")
    assert not rotascan.verify(writer.path).ok


def test_a_file_has_one_writer(tmp_path):
    with sole_writer(tmp_path / "a.h5"), pytest.raises(rotascan.BusyError):  # noqa: SIM117
        with sole_writer(tmp_path / "a.h5"):
            pass


def test_format_1_opens_whole():
    scan = rotascan.open_scan(SAMPLE)
    assert rotascan.verify(scan).ok
    assert (scan.exam.patient.name, scan.exam.side) == ("Zoë Fictional 试验", "left")
    assert (scan.s21.shape, scan.verdict, scan.simulated) == ((2, 24, 11), "passed", True)
    assert scan.header.rig.rx.radius_mm == 70
    assert [entry.kind for entry in scan.log] == ["retry"]


@pytest.mark.parametrize(
    ("dataset", "index", "named"),
    [
        ("data/s21", (1, 5, 3), "the sweep at TX 1, RX 5 is damaged"),
        ("data/frequency", 3, "the frequencies"),
        ("extra_sweeps/s21", (0, 3), "row 0 of /entry/extra_sweeps"),
    ],
)
def test_verify_names_the_damage(tmp_path, dataset, index, named):
    path = shutil.copy(SAMPLE, tmp_path)
    with h5py.File(path, "r+") as file:
        file["entry"][dataset][index] *= 1 + 1e-12
    (problem,) = rotascan.verify(path).problems
    assert named in problem


@pytest.mark.parametrize("dataset", ["exam/side", "exam/patient/id", "acquisition/source"])
def test_verify_notices_an_altered_header(tmp_path, dataset):
    path = shutil.copy(SAMPLE, tmp_path)
    with h5py.File(path, "r+") as file:
        file["entry"][dataset][()] = "replayed" if "source" in dataset else "right"
    assert "was altered" in rotascan.verify(path).problems[0]


def test_a_later_format_is_refused(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(rotascan.ScanFileError, match="later rotascan"):
        rotascan.open_scan(path)


@given(st.floats(0, 0.99), st.binary(max_size=40))
def test_a_cut_file_or_garbage_gives_a_typed_error(tmp_path_factory, share, junk):
    path, whole = tmp_path_factory.mktemp("cut") / "scan.h5", SAMPLE.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))] + junk)
    with pytest.raises(rotascan.ScanFileError):
        rotascan.verify(path)


def test_a_file_with_any_dataset_missing_gives_a_typed_error_or_the_same_data(tmp_path):
    names, s21 = [], rotascan.open_scan(SAMPLE).s21
    with h5py.File(SAMPLE) as file:
        file.visit(names.append)
    for name in names:
        path = shutil.copy(SAMPLE, tmp_path)
        with h5py.File(path, "r+") as file:
            del file[name]
        try:
            scan = rotascan.verify(path).scan
        except rotascan.ScanFileError:
            continue
        assert np.array_equal(scan.s21, s21)
        assert scan.simulated
