import itertools
import subprocess
from datetime import UTC, datetime

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotascan
from rotascan import InputError, Patient
from rotascan.clinic.uids import instance_uid, study_uid
from rotascan.clinic.values import person_name

SIGNED = {"reason": "A slip", "operator": "Test Operator"}


@pytest.fixture
def exported(tmp_path, validate):
    numbers = itertools.count()

    def export(scan, **options):
        path = rotascan.export_dicom(scan, tmp_path / f"{next(numbers)}.dcm", **options)
        assert validate(path) == []
        return pydicom.dcmread(path)

    return export


def test_it_is_a_valid_secondary_capture_of_her_breast(stored, exported):
    dataset = exported(stored(side="right"))
    assert dataset.SOPClassUID.name == "Secondary Capture Image Storage"
    assert (dataset.Modality, dataset.BodyPartExamined, dataset.Laterality) == ("OT", "BREAST", "R")
    assert (dataset.PatientName, dataset.PatientID) == ("Zoë Fictional 试验", "TEST-0001")
    assert dataset.PatientBirthDate == "19700304"
    assert "SIMULATED" not in str(dataset)
    assert rotascan.audit_entries()[-1].details == {"format": "dicom", "identity": True}


def test_her_two_images_agree_on_their_study(stored, exported, program):
    starts = {"left": 10, "right": 20}
    left, right = (
        exported(stored(side=side, start_time=datetime(2024, 5, 6, 9, minute, tzinfo=UTC)))
        for side, minute in starts.items()
    )
    assert left.StudyInstanceUID == right.StudyInstanceUID
    assert (left.SeriesTime, right.SeriesTime) == ("091000", "092000")
    command = [program("dcentvfy"), left.filename, right.filename]
    done = subprocess.run(command, capture_output=True, check=False)
    assert b"Error" not in done.stdout + done.stderr


def test_awkward_text_stays_one_valid_value_and_is_kept_as_typed(stored, exported):
    name, accession = "A\\B^c^d^e^f^g" + "试" * 80, "1234567890\\1234567"
    patient = Patient(id="TEST\\1", name=name)
    dataset = exported(stored(patient=patient, operator="x\\y=" * 50, accession_number=accession))
    assert dataset.PatientID == "TEST\uff3c1"
    assert str(dataset.PatientName).startswith("A\uff3cB^c^d^e^f g试")
    assert dataset.AccessionNumber == ""
    assert all(typed in dataset.PatientComments for typed in (name, accession, "TEST\\1"))


@given(st.text("ab试é^=\\ ", max_size=200))
def test_any_name_fits_the_standard(name):
    spellings = person_name(name).split("=")
    assert len(spellings) <= 3
    assert len("=".join(spellings).encode()) <= 64
    assert all(s.count("^") < 5 and "\\" not in s for s in spellings)


def test_a_name_from_the_worklist_is_kept_though_it_takes_over_64_bytes(stored, tmp_path):
    patient = Patient(id="TEST-1", name="Fictional^Somying=" + "สมหญิง" * 4)
    scan = stored(patient=patient, study_instance_uid="1.2.3")
    assert pydicom.dcmread(rotascan.export_dicom(scan, tmp_path / "a")).PatientName == patient.name


def test_an_id_is_never_cut_short(stored, tmp_path):
    with pytest.raises(InputError, match="longer than DICOM"):
        rotascan.export_dicom(stored(patient=Patient(id="试" * 30)), tmp_path / "a.dcm")


def test_a_phantom_and_a_research_export_are_valid_and_say_what_they_are(
    stored, exported, tmp_path
):
    phantom = exported(stored(subject="phantom", patient=None, side=None, source="simulated"))
    assert phantom.SeriesDescription == "SIMULATED Phantom (research)"
    anonymous = exported(rotascan.export(stored(), "hdf5", tmp_path / "export.h5"))
    assert anonymous.PatientIdentityRemoved == "YES"
    assert anonymous.PatientID == rotascan.pseudonym("TEST-0001")


def test_an_unsound_scan_is_refused_or_marked_in_text_and_pixels(stored, exported):
    scan = stored(flagged=True)
    with pytest.raises(rotascan.UnsoundScanError):
        exported(scan)
    marked = exported(scan, allow_flagged=True)
    assert marked.SeriesDescription.startswith("FLAGGED")
    assert marked.pixel_array[:50, -200:].any()
    assert not exported(stored()).pixel_array[:50, -200:].any()


def test_uids_last_until_the_scan_is_corrected(stored, exported):
    scan = stored()
    first, again = exported(scan), exported(scan.path)
    assert first == again
    corrected = exported(rotascan.correct(scan, side="right", **SIGNED))
    assert corrected.SOPInstanceUID != first.SOPInstanceUID
    assert corrected.SeriesInstanceUID != first.SeriesInstanceUID
    assert corrected.StudyInstanceUID == first.StudyInstanceUID
    assert instance_uid(rotascan.correct(scan, side="left", **SIGNED)) != first.SOPInstanceUID


def test_an_unscheduled_patients_day_is_one_study_and_nobody_elses(stored):
    hers = study_uid(stored())
    assert study_uid(stored(side="right")) == hers
    assert study_uid(stored(patient=Patient(id="TEST-2"))) != hers
    assert study_uid(stored(source="simulated")) != hers


def test_a_scan_moved_to_another_patient_cannot_keep_the_first_ones_order(stored):
    scan = stored(accession_number="A1", study_instance_uid="1.2.3")
    with pytest.raises(InputError, match="first patient's order"):
        study_uid(rotascan.correct(scan, patient_id="TEST-2", **SIGNED))
    mended = rotascan.correct(scan, accession_number=None, study_instance_uid="1.2.4", **SIGNED)
    assert study_uid(mended) == "1.2.4"
