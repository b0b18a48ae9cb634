"""Scans that carry their antennas, and their maps in documents."""

import re
import threading

import numpy as np
import pydicom
import pytest
from pydicom.pixels import apply_modality_lut

import rotascan
from rotascan.acquisition import MapMaker, has_map
from rotascan.cli import clinic
from tests import mapped_scans
from tests.mapped_scans import ANTENNAS, FAT, TUMOUR


@pytest.fixture
def scan(exam, monkeypatch):
    mapped_scans.stand_in(monkeypatch)
    return rotascan.open_scan(mapped_scans.store(exam))


def test_the_map_is_the_default_unless_a_radar_option_is_given(scan, exam):
    assert rotascan.image(scan).method == "tomography"
    assert rotascan.image(scan, artefact_removal="average").method == "focused"
    assert not has_map(rotascan.open_scan(mapped_scans.store(exam, antennas=None)))


def test_the_antennas_survive_a_correction_and_a_deidentified_export(scan, tmp_path):
    rotascan.correct(scan.path, operator="Test Operator", reason="Wrong side", side="right")
    exported = rotascan.verify(rotascan.export(scan.path, "hdf5", tmp_path / "shared.h5"))
    assert exported.ok
    assert exported.scan.header.deidentified
    assert np.array_equal(exported.scan.antennas.incident, ANTENNAS.incident)


def test_damaged_antennas_are_not_imaged_with(scan):
    content = scan.path.read_bytes()
    at = content.index(ANTENNAS.incident.tobytes())
    scan.path.write_bytes(content[:at] + b"\1" + content[at + 1 :])
    with pytest.raises(rotascan.ScanFileError, match="antennas"):
        rotascan.image(scan.path)


def test_dicom_pixels_read_as_permittivity(scan, tmp_path):
    dataset = pydicom.dcmread(rotascan.export_dicom(scan, tmp_path / "map.dcm"))
    values = apply_modality_lut(dataset.pixel_array, dataset)
    middle, per_mm = len(values) // 2, 1 / dataset.PixelSpacing[0]
    lesion = values[middle - round(15 * per_mm), middle + round(20 * per_mm)]
    assert (values[middle, middle], lesion) == pytest.approx((FAT, TUMOUR), abs=0.02)
    assert "Relative permittivity at 3 GHz" in dataset.DerivationDescription


def test_a_map_is_valid_dicom(scan, tmp_path, validate):
    assert validate(rotascan.export_dicom(scan, tmp_path / "map.dcm")) == []


def test_the_report_has_a_page_for_the_map_and_one_for_the_radar_image(scan, tmp_path):
    report = rotascan.export_pdf(scan, tmp_path / "report.pdf").read_bytes()
    assert len(re.findall(rb"/Type /Page\b", report)) == 2


def test_the_command_line_leaves_a_map_to_another_process(scan, pacs, monkeypatch):
    started = []
    monkeypatch.setattr(clinic, "_send_in_background", lambda: started.append(True))
    clinic.send_if_queued(scan)
    assert started == []
    rotascan.queue_send(scan)
    clinic.send_if_queued(scan)
    assert (started, pacs.images) == ([True], [])


def test_a_paused_map_rests_and_closing_ends_it(scan):
    shares, resting, errors = [], threading.Semaphore(0), []

    def paused():
        if shares:
            resting.release()
        return bool(shares)

    def wait_for_map():
        with pytest.raises(rotascan.AbortedError) as error:
            maker.map_of(scan)
        errors.append(error)

    maker = MapMaker(paused, lambda _, share: shares.append(share))
    (waiting := threading.Thread(target=wait_for_map)).start()
    for _ in range(3):
        resting.acquire()
    maker.close()
    waiting.join()
    assert (shares, len(errors)) == ([0.25], 1)
