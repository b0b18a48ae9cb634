"""Scans of a breast that moves: through the drivers, and then on many breasts in this process."""

import re
from contextlib import suppress

import h5py
import numpy as np
import pytest

import rotascan
from benchmarks import fault_campaign
from rotascan import events

QUICK = rotascan.load_protocol("quick")
FOUR = QUICK.replace(
    sweep=QUICK.sweep.replace(points=16, if_bandwidth_hz=1e3),
    tx=QUICK.tx.replace(angles_deg=(0, 9, 72, 81)),
)
RING = 40


def between(pass_number):
    """The count of sweeps at which a stepped pass has just ended, the checks' sweeps included."""
    return 5 + pass_number * (RING + 2) - 2


def of_type(kind, heard):
    return [event for event in heard if isinstance(event, kind)]


def superseded(scan):
    with h5py.File(scan.path) as file:
        extra = file["entry/extra_sweeps"]
        return sorted(set(extra["tx"][extra["kind"][()] == b"superseded"].tolist()))


def error_now_db(scan, simulator):
    """The worst sweep's distance from the truth for where the breast is now."""
    truth = [
        [simulator.truth(tx, rx, scan.frequency_hz, shifted=True) for rx in ring]
        for tx, ring in zip(scan.tx_deg, scan.rx_deg, strict=True)
    ]
    size = np.linalg.norm(truth, axis=2).mean()
    return 20 * np.log10(np.linalg.norm(scan.s21 - truth, axis=2).max() / size)


@pytest.fixture
def s21_alone(monkeypatch):
    monkeypatch.setattr("rotascan.drivers.scpi.driver.measurable", lambda *_: ("S21",))


@pytest.mark.parametrize("motion", ["stepped", "continuous"])
def test_a_lasting_shift_costs_only_the_passes_before_it(rig_up, exam, motion):
    simulator, scanner = rig_up(faults=["patient-shift@80:2"], breathing_mm=0.2)
    heard = []
    scan = scanner.scan(exam, FOUR, motion=motion, listeners=[heard.append])
    assert (scan.verdict, scan.findings, scan.motion) == ("passed", (), motion)
    assert error_now_db(scan, simulator) < -30  # breathing leaves -35 dB, and the shift -15

    (mending,) = of_type(events.Mending, heard)
    assert superseded(scan) == list(mending.passes) == [0, 1]
    assert float(re.search(r"about ([\d.]+) mm", mending.message)[1]) == pytest.approx(2, abs=0.5)
    assert mending.message in [entry.message for entry in scan.log]
    assert max(event.moved_mm for event in of_type(events.Located, heard)) > 1.5
    assert rotascan.verify(scan).ok


def test_the_extra_time_is_what_the_operator_was_told(rig_up, exam):
    took_s, heard = [], []
    for faults in ([], [f"patient-shift@{between(2)}:2"]):
        simulator, scanner = rig_up(faults=faults, breathing_mm=0.2)
        scanner.home()
        began = simulator.now
        scanner.scan(exam, FOUR, listeners=[heard.append])
        took_s.append(simulator.now - began)
    (mending,) = of_type(events.Mending, heard)
    assert mending.extra_s == pytest.approx(took_s[1] - took_s[0], rel=0.15)

    ahead = of_type(events.MendingAhead, heard)[0]
    before = of_type(events.SweepStored, heard[: heard.index(ahead)])[-1].progress
    assert ahead.passes == mending.passes
    assert before.acquired < before.total
    assert ahead.progress.remaining_s - before.remaining_s == pytest.approx(mending.extra_s)


def test_a_shift_that_returns_costs_only_the_passes_that_it_touched(rig_up, exam):
    faults = f"patient-shift@{between(2) + 2}:1", f"patient-return@{between(3) + 2}"
    simulator, scanner = rig_up(faults=faults)
    scan = scanner.scan(exam, FOUR)
    assert (scan.verdict, superseded(scan)) == ("passed", [2, 3])
    assert error_now_db(scan, simulator) < -55


@pytest.mark.parametrize("back", [[], [f"patient-return@{2 * RING}"]], ids=["stays", "returns"])
def test_with_s21_alone_a_shift_between_passes_is_mended(rig_up, exam, s21_alone, back):
    simulator, scanner = rig_up(faults=[f"patient-shift@{RING}:2", *back])
    scan = scanner.scan(exam, FOUR)
    assert scan.verdict == "passed"
    assert 3 not in superseded(scan)
    assert error_now_db(scan, simulator) < -55


def test_a_twitch_is_mended(rig_up, exam):
    simulator, scanner = rig_up(faults=["patient-twitch@67:2"])
    heard = []
    scan = scanner.scan(exam, FOUR, listeners=[heard.append])
    over = [(one.tx, one.moved_mm > 0.5) for one in of_type(events.PassChecked, heard)]
    assert over == [(0, False), (1, True), (2, False), (3, False), (1, False)]
    assert [one.passes for one in of_type(events.MendingAhead, heard)] == [(1,), ()]
    assert (scan.verdict, superseded(scan)) == ("passed", [1])
    assert error_now_db(scan, simulator) < -55


def test_a_twitch_in_the_opening_sweeps_costs_nothing(rig_up, exam):
    _, scanner = rig_up(faults=["patient-twitch@1:2"], breathing_mm=0.2)
    scan = scanner.scan(exam, FOUR)
    assert (scan.verdict, superseded(scan)) == ("passed", [])


def test_a_twitch_while_the_backlash_is_measured_spoils_no_backward_turn(rig_up, exam):
    faults = "backlash:0.3", "patient-shift@10:1", "patient-return@11"
    simulator, scanner = rig_up(faults=faults)
    assert error_now_db(scanner.scan(exam, FOUR, motion="continuous"), simulator) < -50


def test_steps_lost_in_the_opening_sweeps_stop_the_scan(rig_up, tiny, exam):
    with pytest.raises(rotascan.ScanError, match=r"slipped by about 1\.0"):
        rig_up(faults=["lost-steps@1"])[1].scan(exam, tiny)


@pytest.mark.parametrize("fault", ["lost-steps", "drift"])
def test_a_fault_of_the_rig_while_a_shift_is_mended_is_found(rig_up, exam, fault):
    faults = f"patient-shift@{between(1) + 20}:2", f"{fault}@{between(4) + 25}"
    _, scanner = rig_up(faults=faults, breathing_mm=0.2)
    heard = []
    with suppress(rotascan.ScanError):
        scanner.scan(exam, FOUR, listeners=[heard.append])
    assert of_type(events.Mending, heard)
    kind = of_type(events.Flagged, heard)[-1].finding.kind
    assert kind == fault.replace("lost-steps", "stalled-axis")


def test_past_the_budget_a_twitch_is_not_announced_as_the_loss_of_the_scan(rig_up, exam):
    heard, unmended = [], FOUR.replace(mending_budget=0)
    scan = rig_up(faults=["patient-twitch@67:2"])[1].scan(exam, unmended, listeners=[heard.append])
    assert (scan.doubtful_passes, of_type(events.MendingAhead, heard)) == ((1,), [])


def test_a_single_frequency_shows_a_shift_within_a_pass_or_says_that_it_cannot(rig_up, exam):
    simulator, scanner = rig_up(faults=["patient-shift@50:5", "patient-return@70"])
    single = FOUR.replace(sweep=FOUR.sweep.replace(frequencies_hz=[2.4e9]))
    assert error_now_db(scanner.scan(exam, single), simulator) < -55
    sparse = single.replace(rx=single.rx.replace(step_deg=90, count=4))
    with pytest.raises(rotascan.InputError, match="may not scan a patient"):
        scanner.scan(exam, sparse)
    phantom = scanner.scan(rotascan.Exam(subject="phantom"), sparse)
    assert [entry.kind for entry in phantom.log] == ["limit"]


def test_past_the_budget_a_lasting_shift_abandons_the_scan(rig_up, exam):
    _, scanner = rig_up(faults=[f"patient-shift@{between(3)}:2"])
    with pytest.raises(rotascan.MovedError, match="would take too long") as caught:
        scanner.scan(exam, FOUR.replace(mending_budget=0.5))
    scan = rotascan.open_scan(caught.value.path)
    assert (scan.status, scan.verdict, superseded(scan)) == ("abandoned", "flagged", [])
    with pytest.raises(rotascan.MovedError):
        scanner.resume(scan)


def test_past_the_budget_a_shift_that_returned_is_flagged_for_a_repeat(rig_up, exam):
    _, scanner = rig_up(faults=[f"patient-shift@{between(2)}:2", f"patient-return@{between(3)}"])
    flagged = scanner.scan(exam, FOUR.replace(mending_budget=0))
    assert (flagged.verdict, flagged.doubtful_passes) == ("flagged", (1, 2))
    assert scanner.resume(flagged, repeat=flagged.doubtful_passes).verdict == "passed"


def test_a_resume_keeps_the_passes_that_match_where_she_is_now(rig_up, exam, steer):
    simulator, scanner = rig_up(faults=[f"patient-shift@{between(1)}:2"], breathing_mm=0.2)
    job = steer(3 * RING + 5, "abort", lambda: scanner.start_scan(exam, FOUR))
    with pytest.raises(rotascan.AbortedError):
        job.wait()
    heard = []
    scan = scanner.resume(job.path, listeners=[heard.append])
    assert (scan.verdict, superseded(scan)) == ("passed", [0])
    assert [event.passes for event in of_type(events.Mending, heard)] == [(0,)]
    assert error_now_db(scan, simulator) < -30


def test_a_resume_finds_a_twitch_in_the_turns_of_the_first_run(rig_up, exam, steer):
    _, scanner = rig_up(faults=["patient-twitch@80:0.6"], breathing_mm=0.2)
    job = steer(3 * RING, "abort", lambda: scanner.start_scan(exam, FOUR, motion="continuous"))
    with pytest.raises(rotascan.AbortedError):
        job.wait()
    assert rotascan.open_scan(job.path).log[0].kind == "aborted"
    scan = scanner.resume(job.path)
    assert (scan.verdict, superseded(scan)) == ("passed", [0, 1])


def test_a_twitch_along_the_skin_in_the_last_sweep_before_a_resume_is_mended():
    trial = fault_campaign.Trial(
        94418, faults=("patient-twitch@33",), interruptions=(("abort", 31),)
    )
    result = fault_campaign.run(trial)
    assert (result.endings[-1], result.violations) == ("passed", [])


def test_a_shift_that_the_sweeps_at_rest_hardly_sense_is_not_taken_for_latency():
    faults = "settings-changed@39", "patient-shift@6", "patient-return@23"
    trial = fault_campaign.Trial(111555, "pna", "zaber", motion="continuous", faults=faults)
    result = fault_campaign.run(trial)
    assert (result.endings, result.violations) == (["passed"], [])


def test_a_damaged_reflection_is_found_and_an_export_keeps_the_rest(rig_up, tiny, exam, tmp_path):
    scan = rig_up()[1].scan(exam, tiny)
    rotascan.export(scan, "hdf5", tmp_path / "copy.h5")
    with h5py.File(scan.path, "r+") as file, h5py.File(tmp_path / "copy.h5") as copy:
        s22 = file["entry/quality/reflections/s22"]
        assert np.array_equal(s22[:8], copy[s22.name][:8])
        s22[3, 0] += 1e-9
    assert rotascan.verify(scan.path).problems == ["row 3 of /entry/quality/reflections is damaged"]
