from pathlib import Path

import h5py
import numpy as np
import pytest

import rotascan
from benchmarks import fault_campaign
from tests.stored_scans import edited

UNMENDED = Path(__file__).parents[1] / "data" / "unmended.toml"


@pytest.fixture
def interrupted(rig_up, tiny, exam, steer):
    def run(sweep=30, motion="stepped"):
        simulator, scanner = rig_up()
        job = steer(sweep, "abort", lambda: scanner.start_scan(exam, tiny, motion=motion))
        with pytest.raises(rotascan.AbortedError):
            job.wait()
        assert not simulator.rf_on
        return simulator, scanner, rotascan.open_scan(job.path)

    return run


def kinds_set_aside(scan):
    with h5py.File(scan.path) as file:
        extra = file["entry/extra_sweeps"]
        return extra["kind"].asstr()[: extra["count"][()]].tolist()


@pytest.mark.parametrize("motion", ["stepped", "continuous"])
@pytest.mark.parametrize("sweep", [1, 24, 30, 72])
def test_resume_measures_only_what_is_missing(interrupted, rig_up, error_db, sweep, motion):
    _, _, before = interrupted(sweep, motion)
    kept = before.s21[before.acquired]
    assert before.status == "aborted"
    assert not rotascan.verify(before).ok

    simulator, scanner = rig_up(like=before, seed=2)
    after = scanner.resume(before.path)
    assert (after.status, after.verdict) == ("complete", "passed")
    assert np.array_equal(after.s21[before.acquired], kept)
    assert error_db(after, simulator) < -55
    if motion == "stepped":
        assert "superseded" not in kinds_set_aside(after)


def test_resume_refuses_a_breast_that_moved_and_a_new_scan_is_linked(interrupted):
    simulator, scanner, before = interrupted()
    kept = before.s21
    simulator.inject("patient-shift:1.5")
    with pytest.raises(rotascan.MovedError, match="cannot be joined"):
        scanner.resume(before.path)
    assert np.array_equal(rotascan.open_scan(before.path).s21, kept, equal_nan=True)

    new = scanner.scan(replaces=before.path)
    assert (new.header.replaces, new.exam) == (before.header.scan_id, before.exam)
    with pytest.raises(rotascan.InputError, match="same patient and side"):
        scanner.scan(before.exam.replace(side="right"), replaces=before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"calibrated": True}, "calibration"),
        ({"analyzer": "znb"}, "it was 'CMT"),
        (
            {
                "rig": rotascan.REFERENCE_RIG.replace(
                    rx=rotascan.REFERENCE_RIG.rx.replace(zero_deg=-9)
                )
            },
            "rx.zero_deg",
        ),
    ],
)
def test_resume_refuses_another_set_up_before_moving(interrupted, rig_up, options, message):
    _, _, before = interrupted()
    stored = before.path.read_bytes()
    _, scanner = rig_up(**options)
    with pytest.raises(rotascan.InputError, match=message):
        scanner.resume(before.path)
    assert not scanner.homed
    assert before.path.read_bytes() == stored


def test_simulated_sweeps_never_join_measured_ones(interrupted):
    _, scanner, before = interrupted()
    with edited(before.path) as file:
        file["entry/acquisition/source"][()] = b"measured"
    with pytest.raises(rotascan.InputError, match="never mixed"):
        scanner.resume(before.path)


def test_a_complete_scan_is_not_resumed(rig_up, tiny, exam):
    _, scanner = rig_up()
    with pytest.raises(rotascan.InputError, match="already complete"):
        scanner.resume(scanner.scan(exam, tiny))


def test_a_twitch_is_flagged_and_mended_by_repeating_its_pass(rig_up, exam, error_db):
    simulator, scanner = rig_up(faults=["patient-twitch@67:2"])
    flagged = scanner.scan(exam, UNMENDED)
    assert (flagged.status, flagged.verdict, flagged.doubtful_passes) == (
        "complete",
        "flagged",
        (1,),
    )

    mended = scanner.resume(flagged, repeat=flagged.doubtful_passes)
    assert (mended.verdict, mended.findings) == ("passed", ())
    assert error_db(mended, simulator) < -55
    assert kinds_set_aside(mended).count("superseded") == 40


def test_a_repeat_that_is_stopped_leaves_the_scan_as_it_was(rig_up, exam, steer):
    _, scanner = rig_up(faults=["patient-twitch@67:2"])
    before = scanner.scan(exam, UNMENDED)
    s21 = before.s21
    with pytest.raises(rotascan.AbortedError):
        steer(160 + 50, "abort", lambda: scanner.start_resume(before, repeat=[1, 3])).wait()
    after = rotascan.verify(before.path)
    assert after.ok
    assert (after.scan.verdict, after.scan.findings) == ("flagged", before.findings)
    assert np.array_equal(after.scan.s21, s21)


def test_sweeps_unmarked_by_hand_are_measured_again(rig_up, tiny, exam):
    _, scanner = rig_up()
    path = scanner.scan(exam, tiny).path
    with edited(path) as file:
        file["entry/acquisition/acquired"][1, 20:] = 0
    assert scanner.resume(path).complete


def test_a_file_that_another_program_rewrote_is_refused(interrupted):
    _, scanner, before = interrupted()
    s21 = before.s21
    with h5py.File(before.path, "r+") as file:
        attributes = dict(file.pop("entry/data/s21").attrs)
        file.create_dataset("entry/data/s21", data=s21, compression="gzip").attrs.update(attributes)
    with pytest.raises(rotascan.RotascanError, match="another program rewrote"):
        scanner.resume(before.path)


def test_a_pass_can_be_repeated_while_the_scan_runs(rig_up, tiny, exam, steer):
    _, scanner = rig_up()
    scan = steer(30, "repeat_pass", lambda: scanner.start_scan(exam, tiny), 0).wait()
    assert scan.verdict == "passed"
    assert kinds_set_aside(scan).count("superseded") == 24


@pytest.mark.parametrize("fault", ["analyzer-gone", "no-signal", "stall-rx", "controller-reset"])
def test_a_lasting_fault_ends_the_scan_and_repair_lets_it_resume(rig_up, exam, error_db, fault):
    simulator, scanner = rig_up(faults=[f"{fault}@67"])
    with pytest.raises(rotascan.ScanError) as caught:
        scanner.scan(exam, "quick")
    assert rotascan.open_scan(caught.value.path).status == "failed"
    simulator.repair()
    scan = scanner.resume(caught.value.path)
    assert (scan.status, scan.verdict) == ("complete", "passed")
    assert error_db(scan, simulator) < -55


def test_a_pass_that_had_hardly_begun_does_not_vouch_for_the_one_before():
    result = fault_campaign.run(fault_campaign.Trial(1, faults=("drift@1", "analyzer-gone@34")))
    assert (result.endings, result.violations) == (["stopped", "passed"], [])


def test_sweeps_spoilt_by_a_fault_that_has_since_gone_are_measured_again(
    rig_up, exam, steer, error_db
):
    simulator, scanner = rig_up(faults=["patient-shift@89:1.5"])
    job = steer(100, "abort", lambda: scanner.start_scan(exam, "quick"))
    with pytest.raises(rotascan.AbortedError):
        job.wait()
    simulator.set_scene(rotascan.load_phantom("lesion"))
    scan = scanner.resume(job.path)
    assert scan.verdict == "passed"
    assert error_db(scan, simulator) < -55
    assert kinds_set_aside(scan).count("superseded") == 20
