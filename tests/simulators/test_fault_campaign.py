"""A slice of the fault campaign, and proof that its judge can convict."""

from dataclasses import replace

import pytest

from benchmarks import fault_campaign
from benchmarks.fault_campaign import RIGS, Trial, draw, run
from rotascan.acquisition.rounds import Rounds
from rotascan.acquisition.scanfile.writer import ScanWriter
from rotascan.acquisition.sightings import Displaced


# One seed for each analyzer, with the two turntables in turn.
@pytest.mark.parametrize("seed", [seed + seed // 2 % 2 for seed in range(0, len(RIGS), 2)])
def test_a_scan_with_random_trouble_is_right_or_says_that_it_is_not(seed):
    result = run(draw(seed))
    assert result.violations == []
    assert result.endings


def test_the_judge_convicts_a_scan_that_is_wrong_and_passes(monkeypatch):
    monkeypatch.setattr(fault_campaign, "BY_DEGREE", set())
    result = run(Trial(0, faults=("breathing",)))
    assert result.endings == ["passed"]
    assert [v.partition(":")[0] for v in result.violations] == ["silently wrong"]


def test_the_judge_convicts_a_scan_at_more_power_than_its_file_says(monkeypatch):
    monkeypatch.setattr("rotascan.drivers.scpi.setup.limit_power", lambda *_: [])
    assert run(Trial(0, faults=("power-slope",))).violations == ["too much power: 5 dBm"]


def test_the_judge_is_lenient_only_to_the_sweeps_that_a_fault_touched(monkeypatch):
    store = ScanWriter.store

    def spoil_one(self, tx, rx, sweep):
        gain = 1.01 if (tx, rx) == (1, 2) else 1
        store(self, tx, rx, replace(sweep, s21=gain * sweep.s21))

    monkeypatch.setattr(ScanWriter, "store", spoil_one)
    result = run(Trial(0, faults=("patient-twitch@69:0.2",)))
    assert result.endings == ["passed"]
    (violation,) = result.violations
    assert violation.startswith("silently wrong: 1 sweeps from [1 2]")


def test_the_judge_accepts_a_mended_scan_and_convicts_one_of_two_places(monkeypatch):
    trial = Trial(0, faults=("patient-shift@30",))
    mended = run(trial)
    assert (mended.endings, mended.violations) == (["passed"], [])
    monkeypatch.setattr(Rounds, "close", lambda self: ([], Displaced()))
    assert run(trial).violations[0].startswith("silently wrong: 24 sweeps")


@pytest.mark.parametrize("analyzer", ["s2vna", "nanovna"])
def test_a_shift_that_ends_in_the_first_sweep_of_a_pass_is_mended(analyzer):
    faults = {"s2vna": (46, 58), "nanovna": (39, 49)}[analyzer]
    faults = f"patient-shift@{faults[0]}", f"patient-return@{faults[1]}"
    result = run(Trial(72162, analyzer, phantom="healthy", faults=faults))
    assert (result.endings, result.violations) == (["passed"], [])


def test_a_twitch_along_the_skin_in_the_last_sweeps_of_a_coarse_ring_is_mended():
    result = run(Trial(162583, "znb", "zaber", faults=("patient-twitch@26",)))
    assert (result.endings, result.violations) == (["passed"], [])


def test_a_resume_finds_steps_that_passed_for_latency():
    faults, stop = ("lost-steps@16",), (("abort", 80),)
    result = run(Trial(71928, motion="continuous", faults=faults, interruptions=stop))
    assert (result.endings, result.violations) == (["aborted", "passed"], [])


def test_a_resume_finds_drift_in_a_pass_that_ended_in_the_shadow():
    faults = "drift@12", "limit-warning@44"
    result = run(Trial(1241, turntable="zaber", phantom="healthy", faults=faults))
    assert (result.endings, result.violations) == (["stopped", "passed"], [])
