"""However a job ends, the rig is safe, the scan is kept, and the operator is told."""

import itertools

import numpy as np
import pytest

import rotascan
from rotascan import events
from rotascan.acquisition.rounds import Rounds
from rotascan.acquisition.scanfile.in_place import InPlaceFile
from rotascan.drivers.scpi.driver import ScpiAnalyzer
from rotascan.gui.models.live_scan import LiveScan
from rotascan.gui.models.scan_request import ScanRequest


@pytest.mark.parametrize("motion", ["stepped", "continuous"])
@pytest.mark.parametrize("fault", ["wild-value", "zeroed-bytes"])
def test_a_subtly_damaged_trace_is_never_the_scans_data(
    rig_up, tiny, exam, error_db, fault, motion
):
    simulator, scanner = rig_up(faults=[f"{fault}@{sweep}" for sweep in (2, 30, 55)])
    scan = scanner.scan(exam, tiny, motion=motion)
    assert scan.verdict == "passed"
    assert error_db(scan, simulator) < -55


def spoil_fetch(monkeypatch, numbers, spoil):
    """Pass the traces with these numbers, counted from now, through `spoil`."""
    fetch, count = ScpiAnalyzer.fetch, itertools.count(1)
    monkeypatch.setattr(
        ScpiAnalyzer,
        "fetch",
        lambda self: (spoil if next(count) in numbers else np.array)(fetch(self)),
    )


def time_out(*_):
    raise TimeoutError("Zoë Fictional")


def test_a_resonance_that_returns_is_kept_but_a_stuck_number_is_not(
    rig_up, tiny, exam, monkeypatch
):
    _, scanner = rig_up()
    spoil_fetch(monkeypatch, range(1, 200), lambda s21: s21 * np.where(np.arange(21) == 9, 0.5, 1))
    scan = scanner.scan(exam, tiny)
    assert scan.verdict == "passed"
    assert len(scan.log) < 5

    spoil_fetch(monkeypatch, range(9, 200), lambda s21: np.where(np.arange(21) == 4, 0.3, s21))
    with pytest.raises(rotascan.ScanError, match="wild value"):
        scanner.scan(exam, tiny)


def test_a_wild_value_between_coarse_frequencies_flags_its_pass(rig_up, tiny, exam, monkeypatch):
    _, scanner = rig_up()
    spoil_fetch(monkeypatch, {30}, lambda s21: np.where(np.arange(5) == 2, 0.5, s21))
    scan = scanner.scan(exam, tiny.replace(sweep=tiny.sweep.replace(points=5)))
    assert ("wild-value", (1,)) in [(finding.kind, finding.passes) for finding in scan.findings]
    assert scanner.resume(scan, repeat=scan.doubtful_passes).verdict == "passed"


@pytest.mark.parametrize("motion", ["stepped", "continuous"])
def test_a_scan_is_complete_at_every_instant_of_a_repeat(
    rig_up, tiny, exam, monkeypatch, error_db, motion
):
    simulator, scanner = rig_up()
    before = scanner.scan(exam, tiny, motion=motion)
    old, sync, syncs, seen = before.s21, InPlaceFile.sync, itertools.count(), []

    def look(self):
        sync(self)
        if next(syncs) % 19 == 0:
            seen.append(rotascan.verify(before.path))
            seen[-1].scan.s21  # noqa: B018 - read it now

    monkeypatch.setattr(InPlaceFile, "sync", look)
    after = scanner.resume(before, repeat=[1])
    assert len(seen) > 5
    for result in seen:
        assert result.ok
        assert result.scan.verdict == "passed"
        assert any(np.array_equal(result.scan.s21, s21) for s21 in (old, after.s21))
    assert (after.s21 != old).all(axis=(1, 2)).tolist() == [False, True, False]
    assert error_db(after, simulator) < -55
    assert rotascan.verify(after).ok


def test_a_repeat_that_fails_leaves_the_scan_as_it_was(rig_up, exam, monkeypatch):
    simulator, scanner = rig_up(faults=["patient-twitch@67:2"])
    before = scanner.scan(exam, rotascan.load_protocol("quick").replace(mending_budget=0))
    s21 = before.s21
    spoil_fetch(monkeypatch, {15}, time_out)
    with pytest.raises(rotascan.ScanError):
        scanner.resume(before, repeat=[1, 3])
    after = rotascan.verify(before.path)
    assert after.ok
    assert (after.scan.verdict, after.scan.findings) == ("flagged", before.findings)
    assert np.array_equal(after.scan.s21, s21)
    assert not simulator.rf_on


def test_a_foreign_error_ends_a_job_like_one_of_ours(rig_up, tiny, exam, monkeypatch):
    simulator, scanner = rig_up()
    spoil_fetch(monkeypatch, {30, 31}, time_out)
    heard = []
    with pytest.raises(rotascan.ScanError, match="unexpected TimeoutError") as caught:
        scanner.scan(exam, tiny, listeners=[heard.append])
    assert "Fictional" not in str(caught.value)
    assert isinstance(caught.value.__cause__, TimeoutError)
    assert (heard[-2].status, heard[-1].state, simulator.rf_on) == ("failed", "finished", False)
    with pytest.raises(rotascan.RotascanError, match="unexpected TimeoutError"):
        scanner.start_sweep(0, 0, tiny).wait()
    assert not simulator.rf_on
    assert scanner.resume(caught.value.path).verdict == "passed"


@pytest.mark.parametrize("lost", ["connection", "library"])
def test_rf_left_on_after_a_single_sweep_is_an_error(rig_up, tiny, monkeypatch, lost):
    simulator, scanner = rig_up()

    def lose(s21):
        if lost == "connection":
            simulator.inject("analyzer-gone")
        else:
            monkeypatch.setattr(ScpiAnalyzer, "set_rf", time_out)
        return s21

    spoil_fetch(monkeypatch, {1}, lose)
    with pytest.raises(rotascan.InstrumentError, match="RF may still be on"):
        scanner.start_sweep(0, 0, tiny).wait()
    assert simulator.rf_on
    monkeypatch.undo()


def test_an_analyzer_that_was_never_reached_is_said_to_be_perhaps_transmitting(caplog):
    with rotascan.simulate(speed="max", faults=["server-off"]) as simulator:
        with pytest.raises(rotascan.InstrumentError, match=r"Cannot reach.*RF may still be on"):
            rotascan.connect(simulator.rig)
        assert simulator.rf_on
    assert "RF may" not in caplog.text  # it is said once


def test_rf_left_on_after_a_whole_scan_costs_no_scan_and_is_told(
    rig_up, tiny, exam, monkeypatch, caplog
):
    simulator, scanner = rig_up()
    close = Rounds.close
    monkeypatch.setattr(
        Rounds, "close", lambda self: (close(self), simulator.inject("analyzer-gone"))[0]
    )
    heard = []
    scan = scanner.scan(exam, tiny, listeners=[heard.append])
    (warning,) = (event.message for event in heard if isinstance(event, events.Warned))
    assert scan.verdict == "passed"
    assert warning == scan.log[-1].message == caplog.messages[-1]


def test_a_repeat_that_is_not_made_is_refused_aloud(rig_up, tiny, exam, monkeypatch):
    _, scanner = rig_up()

    def ask(s21):
        if not asked:
            asked.extend(map(job.repeat_pass, (1, 7)))
        return s21

    asked, heard = [], []
    spoil_fetch(monkeypatch, {48}, ask)
    job = scanner.start_scan(exam, tiny, listeners=[heard.append])
    scan = job.wait()
    refusals = [event for event in heard if isinstance(event, events.RepeatRefused)]
    assert [event.passes for event in refusals] == [(7,)]
    assert "only 3 passes" in refusals[0].message
    assert refusals[0].message in [entry.message for entry in scan.log]
    with pytest.raises(rotascan.InputError, match="scan ended before"):
        job.repeat_pass(0)

    live = LiveScan(ScanRequest(exam, tiny, "stepped"))
    live.repeats_asked = {7}
    for event in heard:
        live.apply(event)
    assert live.repeats_asked == set()
    assert live.warning is None
