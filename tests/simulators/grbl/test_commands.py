"""What the recordings leave out: our own rig, two axes at once, and the rarer commands."""

import re

import numpy as np
import pytest

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.grbl import GrblController
from tests.simulators.host import with_axes


def duration(host, lines):
    """From sending moves to the answer of the barrier after them."""
    start = host.now
    host.write(f"{lines}\nG4 P0\n")
    host.run(start + 999, lambda: len(host.inbox) == lines.count("\n") + 2)
    assert set(host.take()) == {"ok"}
    return host.now - start


def test_is_commissioned_to_match_the_rig(connect):
    rig = with_axes(REFERENCE_RIG, max_deg=-3, rx={"channel": "Z", "steps_per_deg": 80})
    host = connect(rig=rig)
    expected = {"$1=255", "$20=1", "$21=1", "$22=1", "$27=3.000", "$102=80.000", "$112=3600.000"}
    assert expected | {"$122=240.000", "$121=60.000", "$132=365.000"} <= set(host.ask("$$\n"))
    assert "SIMULATED" in host.ask("$I\n")[0]
    assert host.ask("$H\nG53 G0 Z-40\n") == ["ok", "ok"]
    assert (host.shaft("rx"), host.shaft("tx")) == (-40, -3)


@pytest.mark.parametrize(
    ("changes", "cause"), [({"max_deg": 10}, "max_deg"), ({"channel": "1 1"}, "channels")]
)
def test_refuses_a_rig_that_grbl_cannot_be(changes, cause):
    with pytest.raises(InputError, match=cause):
        GrblController(with_axes(REFERENCE_RIG, rx=changes))


def test_the_seed_places_the_arms_inside_the_travel():
    places = [GrblController(REFERENCE_RIG, seed).extent_deg("rx")[0] for seed in (0, 0, 1, 2)]
    assert places[0] == places[1] != places[2] != places[3]
    assert all(-365 < place < -2 for place in places)


@pytest.mark.parametrize(
    ("lines", "seconds"),
    [
        ("G0 X-6.5", 0.274),
        ("G1 X-92 F99999", 1.75),
        ("G1 X-92 F600", 9.042),
        # The TX sets both the speed and the acceleration.
        ("G0 X-92 Y-92", 3.5),
        # The RX sets both, and the TX comes along for nothing.
        ("G0 X-357.5 Y-11", 6.175),
        # Moves in line run together, but a reversal stops.
        ("G0 X-47\nX-92", 1.75),
        ("G0 X-47\nX-2", 2.0),
        ("\n".join(f"G0X-{x}" for x in range(5, 63, 3)), 1.25),
    ],
)
def test_moves_take_as_long_as_the_slowest_limit_allows(homed, lines, seconds):
    assert seconds < duration(homed, lines) < seconds + 0.03


def test_two_axes_keep_to_a_straight_line(homed):
    homed.ask("G0 X-92 Y-32\n")
    times = homed.now - np.linspace(0.1, 1.7, 30)
    rx, tx = (homed.controller.shaft_deg(axis, times) + 2 for axis in ("rx", "tx"))
    assert rx == pytest.approx(3 * tx)
    assert np.ptp(rx) > 60


def test_a_report_gives_the_position_from_before_its_bytes_travelled(homed):
    homed.ask("G0 X-300\n", 1)
    asked = homed.now
    reported = float(re.search("MPos:(.*?),", homed.reply("?"))[1])
    assert 0.005 <= homed.now - asked <= 0.01
    assert reported == pytest.approx(homed.shaft("rx", homed.now - asked), abs=0.02)
    assert reported - homed.shaft("rx") > 0.25


def test_a_dwell_lasts_whole_steps_of_50_ms(homed):
    assert duration(homed, "G4 P0.01") == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize(
    ("lines", "rx_deg"),
    [
        ("G91 G0 X-3\nX-3", -8),
        ("G20 G0 X-1", -25.4),
        ("G10 L2 P2 X-50\nG55 G0 X10", -40),
        ("G10 L20 P0 X100\nG0 X90", -12),
        ("G92 X100\nG0 X90\nG92.1\nG0 X-7", -7),
        ("n5 g0 x - 9 (comment) ; more", -9),
        ("$C\nG0 X-9", -2),
    ],
)
def test_modes_decide_where_a_move_goes(homed, lines, rx_deg):
    assert not [line for line in homed.ask(lines + "\n") if line.startswith("error")]
    assert homed.shaft("rx") == rx_deg


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("$0=2", 6),
        ("$110=-1", 4),
        ("$110=", 2),
        ("$110", 3),
        ("$J=G1 X-5 F60", 16),
        ("G0 G1 X-5", 24),
        ("G90 G91", 21),
        ("G1.5", 23),
        ("G10 L2 P1", 26),
        ("G10 L2 P7 X0", 29),
        ("G80 X-5", 31),
        ("G0 X-5 R2", 36),
    ],
)
def test_bad_lines_earn_their_error_and_move_nothing(homed, line, error):
    assert homed.ask(line + "\n") == [f"error:{error}"]
    assert homed.shaft("rx") == -2


def test_sleep_ends_only_with_a_reset_into_alarm(homed):
    assert homed.ask("$SLP\n") == ["ok", "[MSG:Sleeping]"]
    assert homed.ask("~G0 X-9\n") == []
    assert homed.ask("\x18")[-1] == "[MSG:'$H'|'$X' to unlock]"


def test_an_aborted_homing_shows_how_far_the_axis_had_searched(connect):
    host = connect()
    start = host.shaft("rx")
    host.ask("$H\n", 1)
    host.ask("\x18")
    assert f"MPos:{host.shaft('rx') - start:.3f},0.000," in host.reply("?")


def test_a_native_usb_board_neither_greets_nor_forgets(connect):
    host = connect(firmware="grbl-usb")
    assert host.take() == []
    host.ask("$H\nG0 X-300\n", 60)
    host.close()
    host.open()
    assert host.listen() == []
    assert host.reply("?").startswith("<Idle|MPos:-300.000")


@pytest.mark.parametrize("firmware", ["grblhal", "fluidnc"])
def test_relatives_take_crlf_as_one_line_and_home_single_axes(connect, firmware):
    host = connect(firmware=firmware)
    host.take()
    tx_deg = host.shaft("tx")
    assert host.ask("$HX\r\n").count("ok") == 1
    assert (host.shaft("rx"), host.shaft("tx")) == (-2, tx_deg)


def test_grblhal_starts_unlocked_and_repeats_an_error(connect):
    host = connect(firmware="grblhal")
    assert host.reply("\x87").startswith("<Idle|MPos:0.000,0.000,0.000|")
    assert host.ask("G99\nG90\n\nG90\n") == ["error:20", "error:20", "ok", "ok"]
    assert host.ask("\x18")[-1].startswith("GrblHAL 1.1f")


def test_grblhal_stops_on_0x19_with_its_position_kept(connect):
    host = connect(firmware="grblhal")
    host.ask("$HX\n$HY\n")
    host.ask("G0 X-300\n", 1)
    assert host.ask("\x19") == []
    assert -70 < host.shaft("rx") < -55
    assert host.reply("?").startswith(f"<Idle|MPos:{host.shaft('rx'):.3f}")


def test_fluidnc_logs_keeps_its_settings_and_can_report_unasked(connect):
    host = connect(firmware="fluidnc")
    greeting = host.take()
    assert greeting[0].startswith("ets ")
    assert "[FluidNC" in greeting[-2]
    assert host.ask("$110=5\n") == ["[MSG:ERR: Read only]", "error:162"]
    assert not [line for line in host.ask("$$\n") if line.startswith("$1=")]
    reports = host.ask("$H\n$RI=200\nG0 X-92\n")[3:]
    assert [report[1:4] for report in reports] == ["Run"] * 8 + ["Idl"]
