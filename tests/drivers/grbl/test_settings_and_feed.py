import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.grbl.codec import move_line
from rotascan.drivers.grbl.move import plan_move
from rotascan.drivers.grbl.settings import mismatches, required_settings
from rotascan.protocols.rig import REFERENCE_RIG as RIG

RIGHT = {required.setting: required.value for required in required_settings(RIG)}
places = st.tuples(*[st.integers(-14_600, -80).map(lambda steps: steps / 40)] * 2)


def test_the_lines_that_commission_the_reference_rig():
    assert " ".join(required.line for required in required_settings(RIG)) == (
        "$1=255 $10=17 $13=0 $22=3 $20=1 $21=1 $101=40 $111=1800 $121=60 $131=367 "
        "$100=40 $110=3600 $120=240 $130=367"
    )


@pytest.mark.parametrize(
    ("setting", "value", "fix"),
    [
        ("$13", 1.0, "$13=0"),
        ("$10", 2.0, "$10=17"),
        ("$1", 25.0, "$1=255"),
        ("$100", 40.1, "$100=40"),
        ("$111", 1700.0, "$111=1800"),
        ("$120", 500.0, "$120=240"),
        ("$130", 360.0, "$130=367"),
        ("$131", 720.0, "$131=367"),
        ("$N0", "G0X-10", "$N0="),
    ],
)
def test_a_wrong_setting_comes_with_its_fix(setting, value, fix):
    [wrong] = mismatches(RIG, RIGHT | {setting: value}, "grbl")
    assert (wrong.setting, wrong.fix) == (setting, fix)


def test_extra_report_fields_and_spare_speed_are_no_mismatch():
    assert not mismatches(RIG, RIGHT | {"$10": 511.0, "$110": 9000.0, "$N0": ""}, "grbl")


def test_only_grblhal_may_leave_a_setting_out():
    listed = {name: value for name, value in RIGHT.items() if name != "$1"}
    assert [wrong.setting for wrong in mismatches(RIG, listed, "grbl")] == ["$1"]
    assert not mismatches(RIG, listed, "grblhal")


def test_a_channel_that_is_no_axis_letter_is_refused():
    with pytest.raises(InstrumentError, match="'1 2' is not a GRBL axis"):
        required_settings(RIG.replace(tx=RIG.tx.replace(channel="1 2")))


@given(places, places, st.none() | st.floats(0.5, 60))
def test_the_feed_runs_one_axis_at_its_speed_and_neither_above(start, target, rx_speed):
    move = plan_move(RIG, start, target, rx_speed)
    tx, rx = (abs(b - a) for a, b in zip(start, target, strict=True))
    assert move.feed_deg_per_min > 0
    if path := math.hypot(tx, rx):
        speed = move.feed_deg_per_min / 60
        assert max(speed * tx / path / 30, speed * rx / path / (rx_speed or 60)) == pytest.approx(1)
        assert move.duration_s >= max(RIG.tx.move_s(tx), RIG.rx.move_s(rx)) - 1e-9


def test_numbers_are_written_without_exponents():
    assert move_line({"X": -1e-5, "Y": -100.0}, 1800) == "G53 G1 X-0 Y-100 F1800"
