import csv
import os
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io
import skrf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rotascan
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.archive import RESEARCH_FORMATS
from rotascan.archive.exports import publish
from rotascan.archive.exports.table import write_table
from tests.stored_scans import ADA, BEA, SMALL, damage, edited, store, traces

FORMATS = RESEARCH_FORMATS


def rows_of(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_an_hdf5_export_is_a_scan_file_with_the_same_numbers(talkative, tmp_path):
    scan = rotascan.open_scan(rotascan.export(talkative, "hdf5", tmp_path / "a.h5"))
    assert rotascan.verify(scan).ok
    assert scan.s21.tobytes() == talkative.s21.tobytes()
    assert (scan.simulated, scan.verdict, scan.exam.side) == (True, "flagged", "left")
    assert scan.doubtful_passes == talkative.doubtful_passes
    assert rotascan.summarize(scan)["deidentified"]
    with h5py.File(talkative.path) as old, h5py.File(scan.path) as new:
        for table in ("entry/continuous/sweeps", "entry/extra_sweeps"):
            count = old[table]["count"][()]
            assert new[table]["count"][()] == count > 0
            assert np.array_equal(new[table]["s21"][:count], old[table]["s21"][:count])
    before, after = (rotascan.image(s, "das", allow_flagged=True) for s in (talkative, scan))
    np.testing.assert_array_equal(after.values, before.values)


def test_an_export_is_neither_resumed_nor_corrected(tmp_path, rig_up):
    path = rotascan.export(store(status="aborted"), "hdf5", tmp_path / "a.h5")
    with pytest.raises(rotascan.InputError, match="is an export"):
        rig_up()[1].resume(path)
    with pytest.raises(rotascan.InputError, match="is an export"):
        rotascan.correct(path, side="right", reason="typing", operator="Test Operator")


def test_scikit_rf_and_our_import_read_touchstone_with_equal_values(talkative, tmp_path):
    folder = rotascan.export(talkative, "touchstone", tmp_path / "files")
    network = skrf.Network(str(folder / "tx02_rx17.s2p"))
    assert np.array_equal(network.f, talkative.frequency_hz)
    assert np.array_equal(network.s[:, 1, 0], talkative.s21[2, 17])
    assert not network.s[:, [0, 0, 1], [0, 1, 1]].any()
    assert "S11, S12 and S22 were NOT MEASURED" in network.comments

    exam = rotascan.Exam(subject="phantom", cup_mm=110)
    back = rotascan.import_touchstone(folder, tmp_path / "a.h5", folder / "protocol.toml", exam)
    assert back.s21.tobytes() == talkative.s21.tobytes()
    assert np.array_equal(back.rx_deg, talkative.rx_deg)
    assert back.simulated


def test_scipy_reads_the_mat_file_with_equal_values(talkative, tmp_path):
    mat = scipy.io.loadmat(rotascan.export(talkative, "mat", tmp_path / "a.mat"), simplify_cells=1)
    for name in ("s21", "frequency_hz", "tx_deg", "rx_deg", "acquired"):
        assert np.array_equal(mat[name], getattr(talkative, name))
    assert (mat["info"]["pseudonym"], mat["info"]["cup_mm"]) == (rotascan.pseudonym(ADA.id), 110)


def test_a_reference_field_goes_with_every_format(tmp_path):
    path, cube = tmp_path / "scan.h5", np.arange(1, 31).reshape(SMALL.shape) * (1 + 2j)
    header = Header(exam=rotascan.Exam(subject="phantom"), protocol=SMALL, source="imported")
    write_imported(path, header, SMALL.sweep.frequency_hz, cube, 2 * cube)
    hdf5, folder, mat = (rotascan.export(path, f, tmp_path / f"out.{f}") for f in FORMATS)
    assert np.array_equal(rotascan.open_scan(hdf5).reference, 2 * cube)
    assert np.array_equal(scipy.io.loadmat(mat)["reference"], 2 * cube)
    network = skrf.Network(str(folder / "reference" / "tx01_rx02.s2p"))
    assert np.array_equal(network.s[:, 1, 0], 2 * cube[1, 2])


@pytest.mark.parametrize("format", [*FORMATS, "csv"])
def test_every_export_says_simulated_incomplete_and_flagged_when_it_is(format, tmp_path):
    doubtful = store(status="aborted", header={"source": "replayed"})
    with edited(doubtful) as file:
        file["entry/quality/verdict"][()] = b"flagged"
    marks = ["SIMULATED: ", "INCOMPLETE: ", "FLAGGED for"]
    for source, expected in ((doubtful, marks), (store(), [])):
        path = tmp_path / str(len(expected))
        if format == "csv":
            rotascan.export_table([source], path)
        else:
            rotascan.export(source, format, path)
        assert traces(marks, path / "tx00_rx01.s2p" if path.is_dir() else path) == expected
        if path.is_dir():
            assert len(list(path.glob("*.s2p"))) == (3 if expected else 6)


@pytest.mark.parametrize("format", FORMATS)
def test_a_refused_export_leaves_nothing_and_overwrites_nothing(format, tmp_path, monkeypatch):
    damaged, sound, taken = store(), store(), tmp_path / "taken"
    damage(damaged)
    taken.write_text("mine")
    with pytest.raises(rotascan.ScanFileError, match="TX 0, RX 0 is damaged"):
        rotascan.export(damaged, format, tmp_path / "out")
    with pytest.raises(rotascan.InputError, match="never overwritten"):
        rotascan.export(sound, format, taken)
    verify = publish.verify
    monkeypatch.setattr(publish, "verify", lambda path: os.utime(path, (1, 1)) or verify(path))
    with pytest.raises(rotascan.BusyError, match="is being written"):
        rotascan.export(sound, format, tmp_path / "out")
    assert (list(tmp_path.iterdir()), taken.read_text()) == ([taken], "mine")
    assert rotascan.audit_entries() == []


def test_touchstone_goes_into_a_folder_only_while_it_is_empty(tmp_path):
    path = store()
    assert len(list(rotascan.export(path, "touchstone", tmp_path).iterdir())) == 8
    with pytest.raises(rotascan.InputError, match="never overwritten"):
        rotascan.export(path, "touchstone", tmp_path)


def test_the_identified_table_is_the_key_to_the_deidentified_one(tmp_path):
    store(), store(BEA.replace(name="=2+5 试验"), notes="one\r\n@two")
    records = rotascan.search_scans()
    public, key = (
        [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        for keep in (False, True)
        for rows in [
            rows_of(rotascan.export_table(records, tmp_path / f"{keep}", keep_identity=keep))
        ]
    )
    assert [(r["scan_id"], r["pseudonym"]) for r in public] == [
        (r["scan_id"], rotascan.pseudonym(r["patient_id"])) for r in key
    ]
    assert ("'=2+5 试验", "one\n'@two") in [(row["patient_name"], row["notes"]) for row in key]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('=+-@ \t\r\n;,"a', max_size=6))
def test_no_cell_turns_into_a_formula_whichever_separator_reads_it(tmp_path, text):
    write_table([{"first": text, "second": text, "number": 1}], tmp_path / "a.csv")
    for delimiter in ",;\t":
        cells = [cell for row in rows_of(tmp_path / "a.csv", delimiter) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize("exported", [False, True])
def test_the_scan_file_passes_a_nexus_validator(exported, talkative, tmp_path, peer):
    peer("nexusformat")
    path = tmp_path / "a.h5"  # a copy, since nxcheck opens it for writing
    rotascan.export(talkative, "hdf5", path) if exported else shutil.copy(talkative.path, path)
    with h5py.File(path) as file:  # nxcheck lets attributes' names pass, and punx does not
        names = []
        file.visititems(lambda name, node: names.extend([*name.split("/"), *node.attrs]))
    assert all(re.fullmatch(r"[A-Za-z_]\w*", name) for name in names)
    command = [sys.executable, "-c", "from nexusformat.scripts.nxcheck import main; main()", path]
    report = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Total number of errors: 0" in report.stdout + report.stderr
