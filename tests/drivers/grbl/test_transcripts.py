"""The driver against what genuine GRBL 1.1h firmware said, with no simulator between."""

import ast
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan.drivers.errors import HaltedError, InstrumentError, PassingError, PositionLostError
from rotascan.drivers.grbl import codec
from rotascan.drivers.grbl.driver import GrblTurntable
from rotascan.drivers.grbl.settings import required_settings
from rotascan.drivers.lines import LineReader
from rotascan.protocols.rig import REFERENCE_RIG
from tests.drivers.wire import Wire, pieces

TRACES = Path(__file__).parents[2] / "simulators/grbl/traces"
OK = "ok\r\n"
BANNER = "\r\nGrbl 1.1h ['$' for help]\r\n"
MOVE = ("G53 G1 X-92 F3600\n", 0.003, OK)
BARRIER = "G4 P0\n"


def said(trace, start=0.0, end=float("inf")):
    """The firmware's lines between two times, with the delays between them."""
    [path] = TRACES.glob(f"{trace:02d}_*.txt")
    replies, previous = [], start
    for at, text in re.findall(r"^ *([\d.]+) < (.*)", path.read_text(encoding="utf-8"), re.M):
        if start <= float(at) <= end:
            replies += [float(at) - previous, ast.literal_eval(text)]
            previous = float(at)
    assert replies
    return replies


def report(state, x=-2, more=""):
    return ("?", 0.005, f"<{state}|MPos:{x:.3f},-2.000,0.000|FS:0,0{more}>\r\n")


def about_to_home():
    wire = Wire(*said(3, 0, 1.1))
    listing = "".join(f"{required.line}\r\n" for required in required_settings(REFERENCE_RIG))
    locked = ("?", *said(3, 1.104, 1.11))
    wire.expect(
        locked,
        ("$I\n", *said(3, 1.12, 1.124)),
        ("$$\n", listing, OK),
        ("$N\n", *said(1, 1.232, 1.233)),
        locked,
    )
    turntable = GrblTurntable(REFERENCE_RIG, wire, wire.open)
    assert turntable.connect().identity == "Grbl 1.1h [VER:1.1h.20190830:]"
    wire.expect(("!",), locked, ("\x18", BANNER), locked, locked)
    return turntable, wire


@pytest.fixture
def homed():
    turntable, wire = about_to_home()
    wire.expect(("$H\n", *said(3, 1.2, 6.1)), report("Idle"), report("Idle"), ("G21 G90 G94\n", OK))
    turntable.home()
    yield turntable, wire
    assert wire.finished


def go(turntable):
    turntable.start_move(-2, -92)
    return turntable.wait()


def test_every_line_of_the_firmware_is_understood():
    lines = {line for trace in range(1, 19) for line in said(trace)[1::2]}
    events = [codec.parse(line) for text in lines for line in LineReader().feed(text.encode())]
    assert len(events) > 150
    # The echo of a start-up line is the only thing that needs no meaning.
    assert all(e.text.startswith(">") for e in events if isinstance(e, codec.Unknown))


def test_a_report():
    line = "<Hold:1|MPos:-12.625,-2.000,0.000,4.500|FS:468,0|Pn:XH|New:thing>"
    assert codec.parse(line) == codec.Status("Hold:1", (-12.625, -2, 0, 4.5), "XH")


@given(st.integers(1, 18), st.binary(max_size=2000), st.lists(st.integers(0, 9999), max_size=50))
def test_any_split_of_the_stream_gives_the_same_events(trace, garbage, cuts):
    stream = garbage + "".join(said(trace)[1::2]).encode()
    reader = LineReader()
    lines = [line for piece in pieces(stream, cuts) for line in reader.feed(piece)]
    assert lines == LineReader().feed(stream)
    assert all(isinstance(codec.parse(line), codec.Event) for line in lines)


@given(st.binary(min_size=1, max_size=300))
def test_a_port_that_talks_nonsense_gives_a_typed_error(garbage):
    wire = Wire(garbage.decode("latin-1"))
    wire.send = lambda data: wire._schedule([garbage.decode("latin-1")])
    with pytest.raises(InstrumentError):
        GrblTurntable(REFERENCE_RIG, wire, wire.open).connect()


def test_arrival_dates_from_the_barrier_and_needs_a_report(homed):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER, 1.75, OK), ("?", *said(3, 9.66, 9.667)))
    started_at = wire.now()
    arrival = go(turntable)
    assert (arrival.rx_deg, arrival.moving) == (-92, False)
    assert arrival.at == pytest.approx(started_at + 1.753)


@pytest.mark.parametrize(
    ("trace", "start", "end", "words"),
    [
        (7, 7.082, 7.85, "reset while moving"),
        (8, 6.085, 6.6, "soft limits"),
        (8, 8.2, 9.3, "limit switch"),
        (15, 7.395, 8.16, "reset while moving"),
    ],
)
def test_the_false_ok_after_an_alarm_is_no_arrival(homed, trace, start, end, words):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER, 0.5, *said(trace, start, end)))
    with pytest.raises(PositionLostError, match=words):
        go(turntable)
    assert not turntable.homed


def test_the_false_ok_of_a_reset_with_no_alarm_is_no_arrival(homed):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER, 0.5, *said(6, 11.371, 11.374)), report("Idle", -20))
    with pytest.raises(PositionLostError, match="restarted"):
        go(turntable)


@pytest.mark.parametrize(
    ("trace", "start", "end", "words"),
    [(12, 4.412, 5.34, "stayed closed"), (13, 1.106, 3.35, "homes a Z axis first")],
)
def test_the_false_ok_of_failed_homing_leaves_the_axes_unhomed(trace, start, end, words):
    turntable, wire = about_to_home()
    wire.expect(("$H\n", *said(trace, start, end)), ("\x18",))
    with pytest.raises(InstrumentError, match=words):
        turntable.home()
    assert not turntable.homed


def test_idle_before_the_move_begins_counts_as_moving(homed):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER,), report("Idle"))
    turntable.start_move(-2, -92)
    assert turntable.position().moving


REPORT = "<Run|MPos:-42.125,-2.000,0.000|FS:3600,0>\r\n"


@pytest.mark.parametrize("at", range(len(REPORT)))
def test_a_report_that_lost_a_byte_never_becomes_a_position(homed, at):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER,), report("Run", -30.125))
    turntable.start_move(-2, -92)
    wire.sleep(0.6)
    turntable.position()
    wire.sleep(0.2)
    replies = iter([REPORT[:at] + REPORT[at + 1 :]])
    wire.send = lambda data: wire._schedule([next(replies, REPORT)])
    position = turntable.position()
    assert (position.tx_deg, position.rx_deg) == (-2, -42.125)


def test_a_spare_ok_is_a_fault(homed):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER, 1.75, OK + OK), report("Idle", -92))
    with pytest.raises(PassingError, match="an ok that no command was owed"):
        go(turntable)


def test_a_stop_waits_for_the_axes_to_stand_before_it_resets(homed):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER,), ("!",))
    turntable.start_move(-2, -92)
    turntable.halt()
    with pytest.raises(HaltedError):
        turntable.wait()
    wire.expect(
        *[("!",), ("?", *said(6, 10.951, 10.956))],
        *[("!",), ("?", *said(6, 11.157, 11.162))],
        *[("!",), ("?", *said(6, 11.362, 11.37))],
        ("\x18", *said(6, 11.371, 11.374)),
        *[("?", *said(6, 11.67, 11.677))] * 2,
        ("G21 G90 G94\n", OK),
    )
    turntable.stop()
    assert turntable.homed


def test_nothing_moves_while_a_button_is_still_pressed(homed):
    turntable, wire = homed
    wire.sleep(5)
    wire.expect(report("Idle", more="|Pn:R"))
    with pytest.raises(InstrumentError, match="reset button"):
        go(turntable)


def test_a_position_that_changed_by_itself_is_lost(homed):
    turntable, wire = homed
    wire.expect(report("Idle", 0), report("Idle", 0))
    with pytest.raises(PositionLostError, match="without a command"):
        turntable.position()


def test_a_restart_whose_banner_was_lost_shows_in_the_position(homed):
    turntable, wire = homed
    wire.expect(MOVE, (BARRIER,), report("Idle", 0), report("Idle", 0))
    with pytest.raises(PositionLostError, match="without a command"):
        go(turntable)
