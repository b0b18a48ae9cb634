"""A slice of the fault campaign, and proof that its judge can convict."""

import pytest

from benchmarks import fault_campaign
from benchmarks.fault_campaign import RIGS, Trial, draw, run


@pytest.mark.parametrize("seed", range(len(RIGS)))
def test_a_scan_with_random_trouble_is_right_or_says_that_it_is_not(seed):
    result = run(draw(seed))
    assert result.violations == []
    assert result.endings


def test_the_judge_convicts_a_scan_that_is_wrong_and_passes(monkeypatch):
    monkeypatch.setattr(fault_campaign, "BY_DEGREE", set())
    result = run(Trial(0, faults=("breathing",)))
    assert result.endings == ["passed"]
    assert [v.partition(":")[0] for v in result.violations] == ["silently wrong"]


def test_a_resume_finds_drift_in_a_pass_that_ended_in_the_shadow():
    faults = "drift@7", "limit-warning@37"
    result = run(Trial(1241, turntable="zaber", phantom="healthy", faults=faults))
    assert (result.endings, result.violations) == (["stopped", "passed"], [])
