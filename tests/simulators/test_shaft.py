import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.shaft import HISTORY, Shaft
from rotascan.simulators.trajectory import Segment, crossings, state_at, travel


def move(shaft, steps, now):
    """Returns when the steps end."""
    trajectory = travel(shaft.commanded(now), steps, 2400, 9600)
    shaft.follow(trajectory, now)
    return trajectory[-1].start_s


def arm(shaft, time_s):
    return shaft.arm_deg(np.array([time_s]))[0]


@pytest.mark.parametrize("distance", [0.025, 4.5, 15, 355.5])
def test_a_move_takes_the_time_of_a_trapezoid(distance):
    assert move(Shaft(40), distance * 40, 0) == pytest.approx(REFERENCE_RIG.rx.move_s(distance))


@given(st.integers(-90, 90), st.integers(-400, 400))
def test_any_target_is_reached_smoothly_from_any_speed(speed, target):
    trajectory = travel(Segment(0, 0, speed), target, 60, 240)
    times = np.linspace(0, trajectory[-1].start_s + 0.1, 400)
    speeds = np.diff([state_at(trajectory, t).position for t in times]) / times[1]
    assert np.abs(speeds).max() <= max(60, abs(speed)) + 1e-6
    assert np.abs(np.diff(speeds) / times[1]).max() <= 240.001
    assert state_at(trajectory, times[-1]) == Segment(times[-1], target)


def test_crossings_are_found_in_both_directions():
    trajectory = travel(Segment(0, 0, 60), -10, 60, 240)
    times = crossings(trajectory, 5)
    assert [state_at(trajectory, t).position for t in times] == pytest.approx([5, 5])


def test_the_arm_rings_after_a_stop_and_is_exact_once_settled():
    shaft = Shaft(40)
    end = move(shaft, 180, 0)
    assert np.abs(shaft.arm_deg(end + np.linspace(0, 0.02, 50)) - 4.5).max() > 0.02
    assert np.abs(shaft.arm_deg(end + np.linspace(0.048, 0.05, 50)) - 4.5).max() < 1e-4
    assert (shaft.arm_deg(end + np.linspace(0.0501, 1, 50)) == 4.5).all()
    assert shaft.still_s == pytest.approx(end + 0.05)


def test_samples_follow_the_shaft_through_a_move():
    shaft = Shaft(40)
    move(shaft, 3600, 1)
    angles = shaft.arm_deg(np.array([0.5, 1.125, 1.25, 2.0, 9.0]))
    assert angles == pytest.approx([0, 1.875, 7.5, 52.5, 90])


def test_it_comes_to_rest_on_a_whole_step():
    shaft = Shaft(40)
    move(shaft, 3600, 0)
    shaft.halt(0.1234)
    assert arm(shaft, 1) == shaft.count(1) / 40 == 1.825


def test_backlash_shows_from_one_side_only():
    shaft = Shaft(40)
    shaft.set_backlash(0.2, 0)
    for now, steps, expected in [(0, 400, 10), (5, 200, 5.2), (10, 204, 5.2), (15, 240, 6)]:
        move(shaft, steps, now)
        assert arm(shaft, now + 4) == pytest.approx(expected)


def test_a_jam_leaves_the_count_wrong_for_good():
    shaft = Shaft(40)
    shaft.jam(0)
    move(shaft, 400, 0)
    assert (shaft.count(5), arm(shaft, 5)) == (400, 0)
    shaft.free(5)
    move(shaft, 440, 5)
    assert (shaft.count(9), arm(shaft, 9)) == (440, 1)


def test_the_extent_is_where_it_has_been_and_not_where_it_is_going():
    shaft = Shaft(40, start_deg=-20)
    move(shaft, -400, 0)
    move(shaft, 3600, 5)
    assert shaft.extent_deg(5.5) == pytest.approx((-30, -7.5))
    shaft.halt(5.5)
    assert shaft.extent_deg(99) == pytest.approx((-30, -7.5))


def test_old_moves_are_forgotten_but_not_their_extent():
    shaft = Shaft(40)
    move(shaft, -400, -5)
    for second in range(HISTORY // 2):
        move(shaft, 40 * (second % 2 + 1), second)
    assert arm(shaft, -1) != -10
    assert shaft.extent_deg(HISTORY) == (-10, 2)
