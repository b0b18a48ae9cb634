"""An RX that loses steps, alone or while the breast moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import fault_campaign, mending
from benchmarks.modelled_rig import MemoryWriter, ModelledRig, Patient
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.quality.reciprocity import MAX_APART_DEG
from rotascan.drivers.errors import InstrumentError
from rotascan.simulators.restless import Shift
from tests.acquisition.quality.conftest import TEN_PASSES as PROTOCOL


def slipping_rig(field, shifts, slip_deg, slip_s, has_s22=True):
    def at(tx_deg, rx_deg, *place):
        return field.at(tx_deg, rx_deg + slip_deg * (rig.now() >= slip_s), *place)

    rig = ModelledRig(SimpleNamespace(exact=field.exact, at=at), Patient(shifts), 0, has_s22)
    return rig


def scan(field, motion, *troubles):
    return mending.scan(slipping_rig(field, *troubles), 110, PROTOCOL, motion)


def alignment_findings(field, protocol, out_deg):
    def read_pass(tx):
        ring_deg = protocol.rx_deg[tx] + out_deg
        return np.array([field.at(protocol.tx_deg[tx], rx_deg, 0, 0) for rx_deg in ring_deg])

    checker = Checker(protocol, cup_mm=110, expect_tissue=True, replayed=False)
    return checker.check_alignment(range(len(protocol.tx_deg)), read_pass)


@pytest.mark.parametrize("sweep", [1, 2, 4, 5, 6])
def test_an_early_slip_stops_a_scan_with_s21_alone(sweep):
    result = fault_campaign.run(fault_campaign.Trial(1, "litevna", faults=(f"lost-steps@{sweep}",)))
    assert (result.endings, result.violations) == (["stopped", "passed"], [])


@pytest.mark.parametrize("drift", [40, 57, 70])
def test_a_drift_does_not_hide_a_slip_that_it_partly_cancels(drift):
    faults = f"drift@{drift}", "lost-steps@27"
    result = fault_campaign.run(fault_campaign.Trial(1, "znl", faults=faults))
    assert (result.endings, result.violations) == (["stopped", "passed"], [])
    assert "slipped by about" in result.messages[0]


def test_a_twitch_in_the_reference_sweeps_does_not_hide_a_drift():
    faults = "patient-twitch@2", "drift@73"
    trial = fault_campaign.Trial(216687, "znl", "zaber", motion="continuous", faults=faults)
    result = fault_campaign.run(trial)
    assert (result.endings, result.violations) == (["flagged", "passed"], [])


@pytest.mark.parametrize(
    ("motion", "slip_deg", "at_s", "has_s22"),
    [("stepped", 1, 70, True), ("stepped", -1, 20, False), ("continuous", -1, 43, True)],
)
def test_a_shift_does_not_hide_a_slip_that_came_with_it(field, motion, slip_deg, at_s, has_s22):
    outcome = scan(field, motion, (Shift(3j, at_s),), slip_deg, at_s, has_s22)
    assert (outcome.ending, "slipped" in outcome.messages[-1]) == ("failed", True)


def test_a_second_shift_does_not_hide_an_arm_that_slipped_after_the_first(field):
    outcome = scan(field, "stepped", (Shift(2, 170), Shift(2j, 590)), 1, 380)
    assert (outcome.ending, "slipped" in outcome.messages[-1]) == ("failed", True)


@pytest.mark.parametrize(("slip_deg", "ending"), [(1, "failed"), (0, "passed")])
def test_a_resume_with_no_homing_does_not_keep_a_slip_that_a_shift_hid(field, slip_deg, ending):
    rig, writer = slipping_rig(field, (Shift(3j, 70),), slip_deg, 70), MemoryWriter(PROTOCOL)

    def fetch():
        if rig.now() > 320:
            raise InstrumentError("The analyzer is lost.")
        return ModelledRig.fetch(rig)

    rig.fetch = fetch
    assert mending.scan(rig, 110, PROTOCOL, "stepped", writer).ending == "failed"
    del rig.fetch
    outcome = mending.scan(rig, 110, PROTOCOL, "stepped", writer)
    assert (outcome.ending, "slipped" in outcome.messages[-1]) == (ending, bool(slip_deg))


@pytest.mark.parametrize("out_deg", [MAX_APART_DEG, -MAX_APART_DEG])
def test_a_scan_is_mended_on_a_rig_that_only_just_passed_the_doctor(field, out_deg):
    outcome = scan(field, "continuous", (Shift(3j, 43),), out_deg, 0)
    assert (outcome.ending, outcome.apart_mm, outcome.again > 0) == ("passed", 0, True)


@pytest.mark.parametrize("out_deg", [1, -1, 3])
def test_the_operator_is_told_how_far_the_antennas_are_out_of_line(field, out_deg):
    (finding,) = alignment_findings(field, PROTOCOL, out_deg)
    assert float(finding.message.split()[4]) == pytest.approx(abs(out_deg), abs=0.2)


@pytest.mark.parametrize("tx_deg", [(0,), (0, 9), (0, 9, 72, 81), (0, 180)])
@pytest.mark.parametrize(("step_deg", "count"), [(4.5, 80), (4.5, 78), (4.5, 40), (30, 12)])
def test_few_passes_or_a_poor_ring_do_not_seem_out_of_line(field, tx_deg, step_deg, count):
    tx, rx = PROTOCOL.tx, PROTOCOL.rx.replace(step_deg=step_deg, count=count)
    assert not alignment_findings(
        field, PROTOCOL.replace(tx=tx.replace(angles_deg=tx_deg), rx=rx), 0
    )


@pytest.mark.parametrize(
    ("motion", "slip", "stop"),
    [("stepped", 17, 18), ("stepped", 28, 40), ("continuous", 53, 58), ("continuous", 55, 58)],
)
def test_a_resume_keeps_no_pass_whose_last_sweep_followed_a_slip(motion, slip, stop):
    faults = f"lost-steps@{slip}", f"controller-reset@{stop}"
    result = fault_campaign.run(fault_campaign.Trial(1, motion=motion, faults=faults))
    assert (result.endings, result.violations) == (["stopped", "passed"], [])


@pytest.mark.parametrize(("stop", "ending"), [(5, "passed"), (6, "passed"), (7, "stopped")])
def test_a_resume_keeps_no_sweep_from_a_tx_that_stalled_just_short_of_its_place(stop, ending):
    faults = "stall-tx@1", f"controller-reset@{stop}"
    result = fault_campaign.run(fault_campaign.Trial(1, "nanovna", faults=faults))
    assert (result.endings, result.violations) == (["stopped", ending], [])
