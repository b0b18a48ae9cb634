from pathlib import Path

import h5py
import pytest

import rotascan
from rotascan.acquisition.files import sole_writer
from rotascan.archive.folders import site
from tests.stored_scans import ADA, BEA, identity, store, traces

SIGNED = {"reason": "Adèle was booked for this slot", "operator": "Test Operator"}


def contents(path):
    """Every dataset and attribute but the exam, the checksums and the corrections."""
    found = {}

    def note(name, node):
        changed = ("exam", "corrections", "acquisition/header_", "checksums")
        if not name.removeprefix("entry/").startswith(changed):
            value = node[()] if isinstance(node, h5py.Dataset) else None
            found[name] = (
                getattr(value, "tobytes", lambda: value)(),
                repr(sorted(node.attrs.items())),
            )

    with h5py.File(path) as file:
        note("", file)
        file.visititems(note)
    return found


def test_a_correction_keeps_the_old_values_and_changes_nothing_else():
    path = store(notes="unchanged")
    before = contents(path)
    rotascan.correct(path, side="RIGHT", **SIGNED)
    scan = rotascan.correct(path, patient_id="TEST-0009", birth_date=None, **SIGNED)

    assert (scan.exam.side, scan.exam.notes) == ("right", "unchanged")
    assert scan.exam.patient == rotascan.Patient(id="TEST-0009", name=ADA.name)
    assert [(c.field, c.old, c.new, c.reason) for c in rotascan.corrections(path)] == [
        ("side", "left", "right", SIGNED["reason"]),
        ("patient_id", ADA.id, "TEST-0009", SIGNED["reason"]),
        ("birth_date", "1970-03-04", "", SIGNED["reason"]),
    ]
    assert contents(path) == before
    assert rotascan.verify(path).intact
    assert rotascan.search_scans(patient_id=ADA.id) == []
    assert rotascan.search_scans(patient_id="TEST-0009")[0].corrected
    assert rotascan.audit_entries()[-1].details == {
        "fields": "patient_id,birth_date",
        "old_pseudonym": rotascan.pseudonym(ADA.id),
    }
    assert traces([*identity(ADA), "TEST-0009", "booked"], site().trail) == []
    assert ADA.id not in str(rotascan.summarize(scan))


def test_a_corrected_scan_can_still_be_measured_into(rig_up, tiny, exam):
    _, scanner = rig_up()
    scan = rotascan.correct(scanner.scan(exam, tiny), side="right", **SIGNED)
    scan = scanner.resume(scan, repeat=[1])
    assert rotascan.verify(scan).ok
    assert (scan.exam.side, len(rotascan.corrections(scan))) == ("right", 1)


@pytest.mark.parametrize(
    ("owner", "step"),
    [(h5py.File, "flush"), (h5py.Group, "create_dataset"), (Path, "replace")],
)
def test_a_crash_during_a_correction_loses_nothing(owner, step, monkeypatch):
    path = store()
    before, at_the_crash = path.read_bytes(), []
    rotascan.pseudonym(ADA.id)

    def crash(*arguments, **options):
        at_the_crash.append(path.read_bytes())
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, crash)
        with pytest.raises(KeyboardInterrupt):
            rotascan.correct(path, side="right", **SIGNED)
    assert at_the_crash == [before] == [path.read_bytes()]
    assert rotascan.correct(path, side="right", **SIGNED).exam.side == "right"
    assert rotascan.verify_audit().ok


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"side": "left"}, "Nothing would change"),
        ({"side": "up"}, "side"),
        ({"side": None}, "needs the side"),
        ({"patient_id": " "}, "patient.id"),
        ({"subject": "phantom"}, "subject cannot be corrected"),
        ({"side": "right", "reason": " "}, "needs a reason"),
        ({"side": "right", "operator": ""}, "operator"),
        ({"patient_id": BEA.id}, "with another name and birth date"),
    ],
)
def test_a_bad_correction_changes_nothing(changes, cause):
    path = store()
    store(BEA)
    before = path.read_bytes()
    with pytest.raises(rotascan.InputError, match=cause):
        rotascan.correct(path, **SIGNED | changes)
    assert path.read_bytes() == before
    assert rotascan.audit_entries() == []


def test_a_running_scan_is_not_corrected():
    path = store()
    with sole_writer(path), pytest.raises(rotascan.BusyError):
        rotascan.correct(path, side="right", **SIGNED)
