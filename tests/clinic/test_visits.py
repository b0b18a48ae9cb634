"""A visit as a whole: decisions, notes, corrections, and what they mean for the PACS."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

import rotascan
from rotascan import InputError, Patient
from rotascan.acquisition.identity import readable_name
from rotascan.acquisition.orders import ordered_side
from rotascan.archive import add_note, find_visit, unaccepted_scans, visit_of
from rotascan.clinic import accept_scan, close_pacs_task, pacs_tasks, reject_scan, swap_sides

WHO = {"operator": "Test Operator"}
SIGNED = WHO | {"reason": "Mistyped"}
OTHER = Patient(id="TEST-0999", name="Other^Woman")


def states(scan):
    return [(one.record.side, one.state) for one in visit_of(scan).scans]


def exams(*scans):
    return [rotascan.open_scan(scan.path).exam for scan in scans]


def holding(text, *folders):
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if text.encode() in path.read_bytes()]


def test_a_decision_needs_a_reason_unless_a_sound_scan_is_accepted(stored):
    stopped, left = stored(side="left", status="aborted"), stored(side="left")
    flagged = stored(side="right", flagged=True)
    assert states(left) == [("left", "replaced"), ("left", "unaccepted"), ("right", "unaccepted")]
    assert [record.path for record in unaccepted_scans()] == [flagged.path, left.path]
    with pytest.raises(InputError, match="needs a reason"):
        accept_scan(flagged, **WHO)
    with pytest.raises(InputError, match="needs a reason"):
        reject_scan(left, reason=" ", **WHO)

    accept_scan(left, **WHO)
    accept_scan(flagged, reason="She could not lie longer", **WHO)
    assert not unaccepted_scans()
    assert visit_of(stopped).warning is None
    again = stored(side="left")
    assert visit_of(again).warning == "This visit has 2 scans of her left breast."
    reject_scan(left, reason="Not centred", **WHO)
    assert [one.record.path for one in visit_of(left).usable("left")] == [again.path]


def test_notes_follow_the_scan_are_backed_up_and_go_with_an_erasure(stored, tmp_path, monkeypatch):
    scan, backup, home = stored(side="left"), tmp_path / "backup", rotascan.home()
    add_note(scan, "not-scanned", "SECRET dressing", side="right", **WHO)
    reject_scan(scan, reason="SECRET slipped", **WHO)
    add_note(OTHER, "adverse-event", "PRIVATE fainted", **WHO)
    with pytest.raises(InputError, match="side"):
        add_note(scan, "not-scanned", "Which?", **WHO)
    assert {path.parent.name for path in holding("SECRET", home)} == {"visits"}
    assert rotascan.back_up(backup, new=True).ok

    shutil.rmtree(home / "visits")  # an accident, which the next backup must not repeat
    rotascan.back_up(backup)
    monkeypatch.setenv("ROTASCAN_HOME", str(home := tmp_path / "restored"))
    assert rotascan.restore_backup(backup).ok
    (record,) = rotascan.search_scans()
    rotascan.correct(record, patient_id="TEST-0777", **SIGNED)
    assert find_visit("TEST-0777").excused("right").text == "SECRET dressing"
    assert [note.text for note in find_visit(OTHER.id).notes] == ["PRIVATE fainted"]

    for gone, patient_id in (("SECRET", scan.exam.patient.id), ("PRIVATE", OTHER.id)):
        rotascan.erase(patient_id, confirm=patient_id, **WHO)
        rotascan.back_up(backup, drop_erased=True)
        assert holding(gone, home, backup) == []
    assert states(record) == [("left", "rejected")]
    rotascan.erase("TEST-0777", confirm="TEST-0777", **WHO)
    rotascan.back_up(backup, drop_erased=True)
    assert not [*(home / "visits").iterdir(), *(backup / "visits").iterdir()]


def test_a_correction_reaches_the_visit_or_the_patient_but_no_other_woman(stored, exam):
    left = stored(side="left", visit_id="V1", accession_number="A-1", procedure="Left")
    right = stored(side="right", visit_id="V1", accession_number="A-2", procedure="Right")
    prior = stored(start_time=left.header.start_time - timedelta(days=200), visit_id="V1")
    stranger = stored(
        patient=Patient(id=exam.patient.id, name="Some Stranger"),
        start_time=left.header.start_time - timedelta(days=9),
    )
    rotascan.correct(left, scope="patient", patient_name="Mended Name", visit_id="V2", **SIGNED)
    assert [(e.patient.name, e.visit_id) for e in exams(left, right, prior)] == [
        ("Mended Name", "V2"),
        ("Mended Name", "V2"),
        ("Mended Name", "V1"),
    ]
    assert exams(stranger) == [stranger.exam]

    swap_sides(left, **SIGNED)
    assert [(e.side, e.accession_number) for e in exams(left, right)] == [
        ("right", "A-2"),
        ("left", "A-1"),
    ]
    rotascan.correct(left, scope="visit", patient_id="TEST-0777", accession_number=None, **SIGNED)
    assert [(e.patient.id, e.accession_number, e.procedure) for e in exams(left, right, prior)] == [
        ("TEST-0777", None, None),
        ("TEST-0777", None, None),
        (exam.patient.id, None, None),
    ]


def test_an_image_that_was_sent_and_then_corrected_is_a_task_until_it_is_closed(stored, pacs):
    scan = stored(side="left")
    accept_scan(scan, **WHO)
    rotascan.deliver()
    assert not pacs_tasks()
    rotascan.correct(scan, patient_id=OTHER.id, side="right", **SIGNED)
    rotascan.deliver()
    (task,) = pacs_tasks()
    assert (task.filed_as["patient_id"], task.filed_as["side"]) == (scan.exam.patient.id, "left")
    assert task.scan.patient_id == pacs.images[1].PatientID == OTHER.id

    close_pacs_task(task.number, note="Removed by the help desk", **WHO)
    reject_scan(scan, **SIGNED)
    assert [task.cause for task in pacs_tasks()] == ["rejected"]
    assert "help desk" not in (rotascan.home() / "archive" / "audit.jsonl").read_text()


def test_a_scan_of_format_1_is_accepted_annotated_and_corrected(tmp_path):
    sample = Path(__file__).parents[1] / "data" / "format-1.h5"
    path = Path(shutil.copy(sample, tmp_path))
    accept_scan(path, reason="Reviewed later", **WHO)
    add_note(path, "note", "Called back", **WHO)
    assert path.read_bytes() == sample.read_bytes()
    rotascan.correct(path, scope="visit", patient_name="Mended Name", alerts="Pacemaker", **SIGNED)
    assert [note.kind for note in visit_of(path).notes] == ["accepted", "note"]
    assert states(path)[0][1] == "accepted"
    assert rotascan.open_scan(path).exam.alerts == "Pacemaker"
    assert rotascan.verify(path).intact


def test_the_side_of_an_order_is_read_from_its_words():
    sides = {
        "left": ["Microwave breast LEFT", "MWI breast (L)", "Mammella sinistra", "Lt breast, R/O"],
        "right": ["Breast, right", "Brust rechts", "MW-BREAST-R"],
        None: ["", "Both sides", "Left and right", "Bilateral, left first", "Breast L/R", "Cleft"],
    }
    for side, orders in sides.items():
        assert [ordered_side(order) for order in orders] == [side] * len(orders)


def test_names_are_shown_without_dicom_separators():
    assert readable_name("Sample^Ada^Jo^Dr^PhD") == "Sample, Dr Ada Jo, PhD"
    assert readable_name("Sample^Zoë^^=试验^样本") == "Sample, Zoë / 试验, 样本"
    assert readable_name("Ada Sample") == "Ada Sample"
