"""The simulator against recordings of genuine GRBL 1.1h firmware on an emulated ATmega328P.

Every line must match to the letter, in order, with nothing extra. The exceptions are numbers
that depend on when the host spoke, and these have the tolerances below.
"""

import ast
import math
import re
from pathlib import Path

import pytest

from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.grbl import GrblController
from tests.simulators.host import Host, with_axes

TRACES = sorted(Path(__file__).with_name("traces").glob("*.txt"))

TIME_S = 0.03
"""On each reply, counted from the host's latest write."""
MOVING_DEG = 0.45
"""15 ms of travel at the recorded top speed."""
FEED_DEG_PER_MIN = 250
"""70 ms of acceleration. The firmware reports the speed of steps that are still to come."""

WIDER_S = {
    # The `?` fell on the edge between two 50 ms steps of a dwell.
    ("04", 11.071): 0.06,
    # This one resume took 0.28 s longer than the others, which the simulator does not copy.
    ("06", 9.940): 0.3,
    # With steps of 0.11 degree, this move ended 47 ms sooner than its smooth profile does.
    ("14", 8.792): 0.06,
}
BENCH_NOTES = {
    "limit x 1": "stuck-switch",
    "limit x 0": "dead-switch",
    "stall y 1": "stall-tx",
    "pin 1 1": "hold-button",
    "pin 0 1": "reset-button",
}
RIG = with_axes(REFERENCE_RIG, min_deg=-360, speed_deg_per_s=30, acceleration_deg_per_s2=60)
STATUS = re.compile(r"<([\w:]+)\|(.Pos):([^|]+)(.*FS:)([\d.]+)(.*)")


def recorded_bench(number):
    """The simulator, brought through its own port to where the recording began."""
    host = Host(GrblController(RIG))
    host.open()
    host.listen()
    start_x = -60 if number == "12" else -6
    assert host.ask(f"$I=\n$H\nG53 G0 X{start_x} Y-8\n") == ["ok"] * 3
    host.close()
    if number in ("01", "02"):
        host.inject("blank-eeprom")
    if number == "13":
        host.inject("z-first-homing")
    return host


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", text)]


def assert_same_place(actual, recorded, commanded):
    """Exact on a target, and close wherever a move was caught or cut short."""
    for ours, theirs in zip(actual, recorded, strict=True):
        exact = theirs in commanded
        assert ours == pytest.approx(theirs, abs=1e-9 if exact else MOVING_DEG)


def assert_same_line(actual, recorded, commanded):
    ours, theirs = STATUS.fullmatch(actual), STATUS.fullmatch(recorded)
    if actual == recorded or not (ours and theirs):
        assert actual == recorded
        return
    assert ours.group(1, 2, 4, 6) == theirs.group(1, 2, 4, 6)
    moving = theirs[1] in ("Run", "Jog", "Hold:1", "Door:2")
    assert_same_place(numbers(ours[3]), numbers(theirs[3]), set() if moving else commanded)
    assert float(ours[5]) == pytest.approx(float(theirs[5]), abs=FEED_DEG_PER_MIN * moving)


def act_on_note(host, note, commanded):
    if note == "port opened":
        host.open()
    elif note == "port closed":
        host.close()
    elif note.startswith("nothing received"):
        assert not host.inbox
    if shaft := re.search(r"SHAFT (x=\S+ y=\S+)", note):
        # The recording counts steps, so it cannot see the arm ring.
        shafts = host.controller.shafts
        actual = [shafts[axis].encoder(host.now) / 40 for axis in ("rx", "tx")]
        assert_same_place(actual, numbers(shaft[1]), commanded)
    if bench := re.match(r"\[bench: (.*?)\]", note):
        host.inject(BENCH_NOTES[bench[1]]) if bench[1] in BENCH_NOTES else host.repair()


def test_all_the_recordings_are_here():
    assert len(TRACES) == 18


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.stem)
def test_answers_as_the_firmware_did(trace):
    number = trace.name[:2]
    host = recorded_bench(number)
    rows = re.findall(r"^ *(\d+\.\d+) ([<>#]) (.*)", trace.read_text(), re.MULTILINE)
    commanded = {0.0, -2.0, -6.0, -8.0, -3.025, -7.025, -31.612, -42.0}
    # The host reacts to what it hears, so each pause is counted from the row before it.
    previous, wrote = 0.0, (0.0, host.now)
    for stamp, kind, text in rows:
        recorded_s = float(stamp)
        try:
            if kind == "<":
                host.run(math.inf, lambda: host.inbox)
                assert host.inbox, "no reply"
                heard_s, line = host.inbox.pop(0)
                assert_same_line(line, ast.literal_eval(text).removesuffix("\r\n"), commanded)
                tolerance = WIDER_S.get((number, recorded_s), TIME_S)
                assert heard_s - wrote[1] == pytest.approx(recorded_s - wrote[0], abs=tolerance)
            else:
                host.run(host.now + recorded_s - previous)
                if kind == ">":
                    host.write(ast.literal_eval(text))
                    commanded |= {float(n) for n in re.findall(r"[XY](-\d+\.?\d*)", text)}
                else:
                    act_on_note(host, text, commanded)
                if kind == ">" or text == "port opened":
                    wrote = recorded_s, host.now
        except AssertionError as error:
            error.add_note(f"at {stamp} {kind} {text}")
            raise
        previous = recorded_s
    assert host.listen() == []
