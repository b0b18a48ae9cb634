"""Rules on which the console, the command line and scripts must agree."""

import pytest

import rotascan
from rotascan.acquisition import remedy
from rotascan.acquisition.request import make_request
from rotascan.protocols.rig import REFERENCE_RIG
from tests.stored_scans import ADA, store


@pytest.mark.parametrize(
    ("change", "differences"),
    [
        ({"id": "test-0001"}, ()),
        ({"name": "FICTIONAL^ADELE"}, ()),
        ({"name": None, "birth_date": None}, ()),
        ({"id": "TEST-0002"}, ("ID",)),
        ({"name": "Cleo Madeup", "birth_date": "1971-03-04"}, ("name", "birth date")),
    ],
)
def test_a_scan_replaces_only_one_of_the_same_patient(tmp_path, tiny, change, differences):
    first = rotascan.open_scan(store(status="abandoned"))
    exam = first.exam.replace(patient=ADA.replace(**change))
    assert ADA.differences(exam.patient) == differences
    arguments = rotascan.load_rig(REFERENCE_RIG), exam, tiny, tmp_path / "new.h5", "stepped", first
    if differences:
        with pytest.raises(rotascan.InputError, match="same patient"):
            make_request(*arguments)
    else:
        assert make_request(*arguments).replaces is first


@pytest.mark.parametrize(
    ("status", "header", "expected"),
    [
        (None, None, None),
        ("aborted", None, "resume"),
        ("abandoned", None, "rescan"),
        ("aborted", {"source": "imported"}, "rescan"),
        ("aborted", {"deidentified": True}, "rescan"),
    ],
)
def test_a_resume_is_offered_only_if_it_would_be_accepted(status, header, expected):
    path = store(status=status, header=header)
    scan = rotascan.open_scan(path)
    assert remedy(scan) == expected
    assert remedy(scan, rotascan.MovedError("She moved.")) == "rescan"
    assert [r.path for r in rotascan.interrupted_scans()] == [path] * (expected == "resume")
    assert (scan.sound, scan.stamps) == ((False, ("INCOMPLETE",)) if status else (True, ()))


def test_a_stall_is_remembered_by_later_connections_until_the_rig_is_homed(
    rig_up, tiny, exam, after_sweep
):
    simulator, scanner = rig_up(turntable="zaber")
    scanner.home()
    scanner.close()
    with rotascan.connect(simulator.rig) as scanner:
        assert scanner.homed
        after_sweep(5, lambda: simulator.inject("stall-rx"))
        with pytest.raises(rotascan.ScanError):
            scanner.scan(exam, tiny)
    simulator.repair()
    with rotascan.connect(simulator.rig) as scanner:
        assert not scanner.homed
        scanner.home()
    with rotascan.connect(simulator.rig) as scanner:
        assert scanner.homed
