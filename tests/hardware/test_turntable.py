"""What every `Turntable` must do."""

import threading

import pytest

from rotascan import HaltedError, InstrumentError


def near_home(turntable, rig, distance_deg):
    """Each axis that far from where it is, toward the middle of its travel."""
    here = turntable.position()
    return tuple(
        angle + (distance_deg if angle < (axis.min_deg + axis.max_deg) / 2 else -distance_deg)
        for angle, axis in ((here.tx_deg, rig.tx), (here.rx_deg, rig.rx))
    )


def assert_goes_to(turntable, rig, tx_deg, rx_deg):
    turntable.start_move(tx_deg, rx_deg)
    arrival = turntable.wait()
    tolerance_deg = 0.06 + 0.5 / min(rig.tx.steps_per_deg, rig.rx.steps_per_deg)
    for position in (arrival, turntable.position()):
        assert not position.moving
        assert (position.tx_deg, position.rx_deg) == pytest.approx(
            (tx_deg, rx_deg), abs=tolerance_deg
        )
    return arrival


def test_it_says_what_it_is_and_agrees_with_the_rig(instruments, rig):
    info = instruments.turntable.connect()
    assert info.identity.strip()
    assert "SIMULATED" in info.identity or not rig.simulation


def test_it_reaches_both_ends_of_the_travel(turntable, rig):
    assert turntable.homed
    assert_goes_to(turntable, rig, rig.tx.min_deg, rig.rx.min_deg)
    assert_goes_to(turntable, rig, rig.tx.max_deg, rig.rx.max_deg)


def test_it_refuses_to_leave_the_travel(turntable, rig):
    for target in ((rig.tx.max_deg + 1, rig.rx.max_deg), (rig.tx.min_deg, rig.rx.min_deg - 1)):
        with pytest.raises(InstrumentError):
            turntable.start_move(*target)
        assert not turntable.position().moving
    assert turntable.homed


def test_it_never_arrives_sooner_than_the_axes_can(turntable, rig, clock):
    for distance_deg in (0, 0.5, 4.5, 45):
        target = near_home(turntable, rig, distance_deg)
        started_at = clock.now()
        arrival = assert_goes_to(turntable, rig, *target)
        least_s = max(rig.tx.move_s(distance_deg), rig.rx.move_s(distance_deg))
        assert started_at + 0.9 * least_s <= arrival.at <= clock.now()


def test_it_reports_while_the_rx_turns_at_a_set_speed(turntable, rig, clock):
    speed = rig.rx.speed_deg_per_s / 4
    cruising_after_s = speed / rig.rx.acceleration_deg_per_s2 + 0.2
    target_deg = near_home(turntable, rig, speed * (cruising_after_s + 4))[1]
    turntable.start_move(turntable.position().tx_deg, target_deg, speed)
    clock.sleep(cruising_after_s)
    first = turntable.position()
    clock.sleep(2)
    second = turntable.position()
    assert first.moving
    assert abs(second.rx_deg - first.rx_deg) / (second.at - first.at) == pytest.approx(speed, 0.1)
    assert turntable.wait().rx_deg == pytest.approx(target_deg, abs=0.2)


def test_a_halt_from_another_thread_stands_until_stop_and_keeps_the_position(turntable, rig, clock):
    target = near_home(turntable, rig, 150)
    turntable.start_move(*target)
    clock.sleep(0.3)
    thread = threading.Thread(target=turntable.halt)
    thread.start()
    thread.join()
    for call in (turntable.wait, turntable.home, lambda: turntable.start_move(*target)):
        with pytest.raises(HaltedError):
            call()
    turntable.stop()
    stopped = turntable.position()
    assert turntable.homed
    assert not stopped.moving
    assert abs(stopped.rx_deg - target[1]) > 10
    assert_goes_to(turntable, rig, *near_home(turntable, rig, 5))


def test_a_halt_just_before_a_move_keeps_it_from_starting(turntable, rig, clock):
    before, target = turntable.position(), near_home(turntable, rig, 20)
    turntable.halt()
    with pytest.raises(HaltedError):
        turntable.start_move(*target)
    clock.sleep(0.3)
    turntable.stop()
    assert turntable.position().rx_deg == pytest.approx(before.rx_deg, abs=0.1)
