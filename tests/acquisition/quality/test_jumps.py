"""Small movements of anatomical breasts, scanned by the sequencer in this process."""

import numpy as np
import pytest

from benchmarks import mending
from benchmarks.modelled_rig import RIG, SWEEP_S, MemoryWriter, ModelledRig, Patient
from benchmarks.ring_field import RingField
from rotascan.acquisition.plan import make_plan
from rotascan.acquisition.quality.jumps import Jumps, find_jumps, standing_out
from rotascan.protocols.phantom import Breast, Phantom
from rotascan.simulators.restless import Shift
from tests.acquisition.quality.conftest import TEN_PASSES

PROTOCOL = TEN_PASSES.replace(tx=TEN_PASSES.tx.replace(angles_deg=(-4.5, 4.5, 67.5, 76.5)))


@pytest.mark.parametrize(("motion", "start_s"), [("stepped", 56), ("continuous", 27)])
@pytest.mark.parametrize("step_mm", [0, 1.05, 1.05j])
def test_a_millimetre_for_three_seconds_is_mended_in_an_anatomical_breast(
    field, motion, start_s, step_mm
):
    rig = ModelledRig(field, Patient((Shift(step_mm, start_s, start_s + 3),)), seed=0)
    outcome = mending.scan(rig, 110, PROTOCOL, motion)
    # Four turns have too few sightings for a scale, so the passes on either side are doubted too.
    again = bool(step_mm) * (4 if motion == "continuous" else 1)
    assert (outcome.ending, outcome.apart_mm, outcome.again) == ("passed", 0, again)


@pytest.mark.parametrize("has_s22", [True, False])
def test_a_still_breast_takes_only_the_planned_time(field, has_s22):
    outcome = mending.scan(ModelledRig(field, Patient(), 0, has_s22), 110, PROTOCOL, "stepped")
    assert outcome.seconds < 1 + make_plan(PROTOCOL, RIG, "stepped", SWEEP_S, has_s22).duration_s


@pytest.mark.parametrize(("motion", "away_s"), [("stepped", (44, 94)), ("continuous", (22, 57))])
@pytest.mark.parametrize("has_s22", [True, False])
def test_a_shift_that_returns_is_mended_in_a_fatty_breast_next_to_the_ring(
    near_the_ring, motion, away_s, has_s22
):
    rig = ModelledRig(near_the_ring, Patient((Shift(2j, *away_s),)), 0, has_s22)
    outcome = mending.scan(rig, 134, PROTOCOL, motion)
    assert (outcome.ending, outcome.apart_mm, outcome.again > 0) == ("passed", 0, True)


@pytest.mark.parametrize(
    "early_s", [0, 0.7], ids=["between the turns", "in the first's last sweeps"]
)
@pytest.mark.parametrize("lasts", [0.5, 1], ids=["half the second", "all the second"])
def test_a_shift_between_two_sightings_is_mended(field, early_s, lasts):
    still = ModelledRig(field, Patient(), 0)
    mending.scan(still, 110, PROTOCOL, "continuous")
    turn = make_plan(PROTOCOL, RIG, "continuous", SWEEP_S).sweeps_per_turn
    ended_s, began_s, last_s = (still.swept_s[11 + n] for n in (turn - 1, turn, 2 * turn - 1))
    shift = Shift(1.5j, ended_s + 0.01 - early_s, began_s + lasts * (last_s - began_s) + 0.01)
    outcome = mending.scan(ModelledRig(field, Patient((shift,)), 0), 110, PROTOCOL, "continuous")
    assert began_s - ended_s > 0.8
    assert (outcome.ending, outcome.apart_mm, outcome.again > 0) == ("passed", 0, True)


def test_a_shift_that_covers_one_stepped_pass_exactly_is_mended(field):
    still = ModelledRig(field, Patient(), 0)
    mending.scan(still, 110, PROTOCOL, "stepped")
    shift = Shift(1.5, still.swept_s[3 + 80] - 0.01, still.swept_s[3 + 159] + 0.01)
    outcome = mending.scan(ModelledRig(field, Patient((shift,)), 0), 110, PROTOCOL, "stepped")
    assert (outcome.ending, outcome.apart_mm, outcome.again > 0) == ("passed", 0, True)


def test_a_shift_that_covers_a_pair_of_turns_exactly_is_mended(field):
    still = ModelledRig(field, Patient(), 0)
    assert mending.scan(still, 110, TEN_PASSES, "continuous").seconds < 184
    turn = make_plan(TEN_PASSES, RIG, "continuous", SWEEP_S).sweeps_per_turn
    began_s, last_s = (still.swept_s[11 + n] for n in (2 * turn, 4 * turn - 1))
    rig = ModelledRig(field, Patient((Shift(1.5, began_s - 0.01, last_s + 0.01),)), 0)
    outcome = mending.scan(rig, 110, TEN_PASSES, "continuous")
    assert (outcome.ending, outcome.apart_mm, outcome.again > 0) == ("passed", 0, True)


def test_a_shift_in_the_last_three_sweeps_in_the_shadow_is_mended(field):
    still = ModelledRig(field, Patient(), 0)
    mending.scan(still, 110, TEN_PASSES, "stepped")
    start_s = still.swept_s[3 + 6 * 80 - 3] - 0.01
    rig = ModelledRig(field, Patient((Shift(2.5 + 1.6j, start_s, start_s + 3),)), 0)
    outcome = mending.scan(rig, 110, TEN_PASSES, "stepped")
    assert (outcome.ending, outcome.apart_mm, outcome.again) == ("passed", 0, 1)


@pytest.mark.parametrize("step_mm", [1.1, 4], ids=["unnoticed in the turn", "spoils the turn"])
@pytest.mark.parametrize("spoilt", [2, 5, 6], ids=["before any scale", "forward", "backward"])
def test_a_lasting_shift_costs_little_beyond_the_passes_before_it(field, step_mm, spoilt):
    still = ModelledRig(field, Patient(), 0)
    still_s = mending.scan(still, 110, TEN_PASSES, "continuous").seconds
    plan = make_plan(TEN_PASSES, RIG, "continuous", SWEEP_S)
    start_s = still.swept_s[11 + round((spoilt - 0.5) * plan.sweeps_per_turn)]
    rig = ModelledRig(field, Patient((Shift(step_mm, start_s),)), 0)
    outcome = mending.scan(rig, 110, TEN_PASSES, "continuous")
    assert (outcome.ending, outcome.apart_mm, outcome.again) == ("passed", 0, spoilt)
    assert outcome.seconds < 1.15 * still_s + spoilt * plan.seconds[2:].sum() / 8


@pytest.mark.parametrize(("seed", "has_s22"), [(3100766, True), (3110459, False)])
def test_a_shift_in_the_very_first_or_last_sweeps_of_a_pass_is_mended(seed, has_s22):
    (outcome,) = mending.trial("shifts", seed, has_s22=has_s22)
    assert (outcome.ending, outcome.apart_mm) == ("passed", 0)


def test_the_seam_of_a_still_breasts_turn_is_no_movement():
    (outcome,) = mending.trial("still", 3320297)
    assert (outcome.ending, outcome.again) == ("passed", 0)


def test_rough_skin_in_one_turn_does_not_vouch_for_the_next():
    (outcome,) = mending.trial("shifts", 3100767)
    assert (outcome.ending, outcome.apart_mm) == ("passed", 0)


def test_a_doubtful_sighting_is_confirmed_at_the_nearest_pass():
    (outcome,) = mending.trial("lasting", 3040497)
    assert (outcome.ending, outcome.apart_mm, outcome.again) == ("passed", 0, 8)
    assert outcome.seconds < 350  # the way to the first pass and back would add 14 s


@pytest.mark.parametrize(("step_mm", "revisits"), [(0.8, 2), (3, 1)])
def test_a_revisit_is_repeated_only_if_a_breath_could_explain_it(field, step_mm, revisits):
    rig = ModelledRig(field, Patient((Shift(step_mm, 110),)), 0, has_s22=False)
    writer, checked = MemoryWriter(PROTOCOL), []
    writer.set_aside = lambda kind, tx, *_: checked.append(tx)
    outcome = mending.scan(rig, 110, PROTOCOL, "stepped", writer)
    assert (outcome.ending, outcome.apart_mm, checked.count(1)) == ("passed", 0, 4 * revisits)


@pytest.mark.parametrize("seed", [800281, 800561, 800777])
def test_a_shift_that_ends_during_the_closing_check_is_not_taken_for_a_drift(seed):
    (outcome,) = mending.trial("shifts", seed)
    assert (outcome.ending, outcome.apart_mm) == ("passed", 0)


def test_a_shift_between_the_two_sweeps_of_the_last_sighting_is_not_taken_for_a_slip(field):
    start_s = make_plan(TEN_PASSES, RIG, "stepped", SWEEP_S).duration_s - 4.5
    rig = ModelledRig(field, Patient((Shift(2j, start_s),)), 0)  # across the second sweep's angle
    outcome = mending.scan(rig, 110, TEN_PASSES, "stepped")
    assert (outcome.ending, outcome.apart_mm, outcome.again) == ("passed", 0, 10)


def test_a_second_shift_just_after_the_last_sighting_is_mended_with_no_revisit_of_each_pass(field):
    plan = make_plan(TEN_PASSES, RIG, "continuous", SWEEP_S)
    rig = ModelledRig(field, Patient((Shift(2, 35), Shift(2j, plan.duration_s + 4))), 0)
    outcome = mending.scan(rig, 110, TEN_PASSES, "continuous")
    assert (outcome.ending, outcome.apart_mm) == ("passed", 0)
    assert outcome.seconds < 2.3 * plan.duration_s


def test_a_millimetre_along_the_skin_is_mended_in_a_faint_cylinder_with_plain_antennas():
    faint = RingField(
        Phantom(radius_mm=46, permittivity=4, conductivity_s_per_m=0.1), PROTOCOL.sweep.frequency_hz
    )
    rig = ModelledRig(faint, Patient((Shift(-1.1j, 86.2, 99.9),)), 0)
    outcome = mending.scan(rig, 95, TEN_PASSES, "continuous")
    assert (outcome.ending, outcome.apart_mm, outcome.again > 0) == ("passed", 0, True)


@pytest.fixture(scope="module")
def near_the_ring():
    return RingField(Breast(seed=5, density=0, cup_mm=134), PROTOCOL.sweep.frequency_hz)


def test_with_s21_alone_a_shift_next_to_the_ring_is_not_taken_for_a_drift():
    (outcome,) = mending.trial("shifts", 8003, has_s22=False)
    assert (outcome.ending, outcome.apart_mm) == ("passed", 0)


@pytest.mark.parametrize(("size_mm", "suspect"), [(0.06, False), (0.11, True)])
def test_the_roughness_of_a_coarse_ring_is_no_jump_at_the_end_of_a_pass(size_mm, suspect):
    own = Jumps(15.0 * np.arange(24), np.append(size_mm, np.zeros(12)))
    assert bool(standing_out(0, own, [], tolerance_mm=0.25)) == suspect


def test_a_pass_that_is_put_off_while_mending_is_not_judged_by_its_old_sweeps():
    (outcome,) = mending.trial("shifts", 600331)
    assert not any("unexpected" in message for message in outcome.messages)
    assert outcome.apart_mm == 0


def test_the_campaigns_judge_convicts_a_scan_of_two_places(field):
    lax = PROTOCOL.replace(movement_tolerance_mm=20)
    rig = ModelledRig(field, Patient((Shift(2, 100),)), seed=0)
    assert mending.scan(rig, 110, lax, "stepped").apart_mm == pytest.approx(2)


@pytest.mark.parametrize(("held_up_s", "found_mm"), [(0, 0.7), (5, 0)])
def test_a_jump_has_its_size_unless_the_pass_was_held_up_there(held_up_s, found_mm):
    rx_deg, later = 4.5 * np.arange(40), np.arange(40) >= 20
    path_mm = 30 * np.cos(np.radians(rx_deg)) + 0.7 * later
    s21 = np.exp(-2j * np.pi * np.outer(path_mm, PROTOCOL.sweep.frequency_hz) / 3e11)
    jumps = find_jumps(PROTOCOL, rx_deg, 0.5 * np.arange(40) + held_up_s * later, s21)
    assert jumps.sizes_mm.max() == pytest.approx(found_mm, abs=0.02)
