"""The position check, through the real drivers."""

import re

import numpy as np
import pytest

import rotascan
from rotascan.acquisition import positioning
from rotascan.acquisition.events import Positioning
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.quality.stillness import Stillness
from rotascan.protocols.phantom import Antennas, Breast, Skin

SWEEP = {"points": positioning.FIT_FREQUENCIES}


@pytest.fixture(scope="module")
def wide():
    protocol = rotascan.load_protocol("mammowave")
    return protocol.replace(sweep=protocol.sweep.replace(**SWEEP))


def cylinder(**changes):
    return rotascan.load_phantom("healthy", 110).replace(**changes)


def test_it_says_how_the_cup_is_filled_and_which_way_she_should_move(rig_up, exam, wide):
    simulator, scanner = rig_up(cylinder(), faults=["breathing", "s21-only"])
    assert scanner.check_position(exam, wide).ready

    for x_mm, y_mm, way in ((7, 0, "right"), (0, -6, "head")):
        simulator.set_scene(cylinder(x_mm=x_mm, y_mm=y_mm))
        found = scanner.check_position(exam, wide)
        assert not found.ready
        assert re.fullmatch(f"Move her [5-8] mm toward her {way}.", found.placement.advice)

    scanner.start_move(150, 300).wait()  # the TX stays about where it is
    simulator.set_scene(cylinder(radius_mm=42, x_mm=-6, y_mm=6))
    loose = scanner.check_position(exam, wide).placement
    assert (loose.fill, loose.diameter_mm) == ("loose", pytest.approx(84, abs=3))
    assert re.fullmatch("[5-7] mm toward her left and [5-7] mm toward her feet", loose.move)

    simulator.set_scene(cylinder(radius_mm=66))
    assert scanner.check_position(exam, wide).placement.fill == "wider"

    simulator.set_scene(Breast(seed=3, x_mm=-5, y_mm=-5))
    anatomical = scanner.check_position(exam, wide).placement
    assert (anatomical.fill, anatomical.centre_mm) == ("filled", pytest.approx(-5 - 5j, abs=2.5))

    simulator.inject("no-signal")
    with pytest.raises(rotascan.InstrumentError, match="No signal"):
        scanner.check_position(exam, wide)


def test_a_directive_rx_hides_an_empty_cup_from_neither_the_check_nor_the_scan(rig_up, exam, tiny):
    tiny = tiny.replace(sweep=tiny.sweep.replace(stop_hz=4e9))
    wall = Skin(thickness_mm=1, permittivity=2.7, conductivity_s_per_m=0.003)
    cup = cylinder(permittivity=1, conductivity_s_per_m=0, skin=wall, antennas=Antennas())
    _, scanner = rig_up(cup)
    assert scanner.check_position(exam, tiny).placement.fill == "empty"
    with pytest.raises(rotascan.ScanError) as raised:
        scanner.scan(exam, tiny)
    assert [finding.kind for finding in rotascan.open_scan(raised.value.path).findings] == [
        "empty-cup"
    ]


def test_a_fatty_breast_that_acts_as_a_lens_is_not_an_empty_cup(rig_up, exam, tiny):
    _, scanner = rig_up(cylinder(permittivity=6.5, conductivity_s_per_m=0.03))
    assert scanner.check_position(exam, tiny).placement.fill == "unknown"


@pytest.mark.parametrize(("rx_count", "tx_deg"), [(80, 355), (56, 292.5)])
def test_a_look_makes_four_stops_and_leaves_the_tx_alone_if_the_rx_goes_all_round(
    rig_up, exam, wide, monkeypatch, rx_count, tx_deg
):
    _, scanner = rig_up(cylinder())
    scanner.home()
    scanner.start_move(355, 0).wait()  # where a scan leaves the arms
    stops, go = [], Instruments.go
    monkeypatch.setattr(Instruments, "go", lambda *a: (stops.append(a[1]), go(*a))[1])
    assert scanner.check_position(exam, wide.replace(rx=wide.rx.replace(count=rx_count))).ready
    assert [stop.tx_deg for stop in stops] == 4 * [tx_deg]


def test_the_arms_move_only_while_she_lies_still(rig_up, exam, wide, monkeypatch):
    simulator, scanner = rig_up(cylinder(), faults=["breathing"])
    scanner.home()
    monkeypatch.setattr(positioning, "LONGEST_S", 45)
    watched, moves, heard, judge, go = [], [], [], Stillness.judge, Instruments.go
    restless = {*range(12), 40}  # she is helped into place, and later moves once more

    def judged(self, *arguments):
        if len(watched) in restless:
            simulator.set_scene(cylinder(x_mm=4 * np.cos(len(watched) * 2), y_mm=len(watched) % 2))
        watched.append(judge(self, *arguments))
        return watched[-1]

    monkeypatch.setattr(Stillness, "judge", judged)
    monkeypatch.setattr(Instruments, "go", lambda *a: (moves.append(len(watched)), go(*a))[1])
    scanner.start_position_check(exam, wide, watch=True, listeners=[heard.append]).wait()

    looks = sorted(set(moves))
    assert len(looks) == 2
    assert looks[0] > 12
    assert looks[1] > 40
    assert all(watched[look - 1] for look in looks)
    told = [(e.settled, e.turning, bool(e.placement)) for e in heard if isinstance(e, Positioning)]
    one_look = [
        (False, False, False),
        (True, False, False),
        (True, True, False),
        (True, True, True),
        (True, False, True),
    ]
    assert told == 2 * one_look


def test_a_shift_while_the_rx_goes_back_to_wait_withdraws_the_result(
    rig_up, exam, wide, monkeypatch
):
    simulator, scanner = rig_up(cylinder(x_mm=7))
    places_mm, locate = [0, -7], positioning.locate

    def located(*arguments):
        placement = locate(*arguments)
        if places_mm:
            simulator.set_scene(cylinder(x_mm=places_mm.pop(0)))
        return placement

    monkeypatch.setattr(positioning, "locate", located)
    monkeypatch.setattr(positioning, "LONGEST_S", 55)
    found = scanner.start_position_check(exam, wide, watch=True).wait()
    assert found.placement.centre_mm == pytest.approx(-7, abs=2)
