"""What must hold for every simulated controller, whatever the host sends and whenever."""

import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators import grbl, zaber
from tests.simulators.host import Host, zaber_rig

GRBL_WORDS = """G0 G1 G4 G10 G20 G53 G91 G92 G55 X-40 X-0.01 Y-300 X9 Z-1 F1 F3600 P0 P0.1 P2 L2
$ $$ $H $HX $X $C $G $I $# $N $N0= $J= $SLP $RST=* $RI=50 $100= $110= $120= $20= $21= $27= $1= 0 7
99999999999999999999 . - ( ) ; ? ! ~ \x18 \x19 \x84 \x87 \x91 \x92 \x97"""
ZABER_WORDS = """/ /1 /2 1 2 07 home move abs rel min max stop estop get set pos accel maxspeed
limit.min limit.max comm.alert warnings clear system reset 0 -400 -9000 999999999 :00"""
FAMILIES = [*grbl.FIRMWARES, "zaber"]


def homed(family):
    if family == "zaber":
        host = Host(zaber.ZaberController(zaber_rig(REFERENCE_RIG)))
    else:
        host = Host(grbl.GrblController(REFERENCE_RIG, firmware=family))
    host.open()
    host.listen()
    host.ask({"zaber": "/home\n", "grblhal": "$HX\n$HY\n"}.get(family, "$H\n"))
    return host


def chatter(family):
    """Mostly the protocol's own words, since pure noise seldom gets past the first check."""
    words = [f"{w} " for w in ZABER_WORDS.split()] if family == "zaber" else GRBL_WORDS.split()
    word = st.sampled_from(words) | st.binary(max_size=3).map(lambda b: b.decode("latin-1"))
    line = st.tuples(st.lists(word, max_size=5).map("".join), st.sampled_from(["\n", "\r\n", ""]))
    return st.lists(line.map("".join), max_size=12).map("".join)


@pytest.mark.parametrize("family", ["grbl", "zaber"])
@given(data=st.data())
def test_any_split_of_the_input_gives_the_same_output(family, data):
    text = data.draw(chatter(family))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=8)))
    whole, pieces = homed(family), homed(family)
    for start, end in pairwise([0, *cuts, len(text)]):
        pieces.write(text[start:end])
        pieces.controller.advance(pieces.now)
    assert pieces.listen(9) == whole.ask(text, 9)
    assert pieces.shaft("rx") == whole.shaft("rx")


@pytest.mark.parametrize("family", ["grbl", "zaber"])
@given(data=st.data())
def test_one_leap_in_time_gives_what_many_small_steps_give(family, data):
    text = data.draw(chatter(family))
    stepping, leaping = homed(family), homed(family)
    leaping.write(text)
    sent = leaping.controller.advance(leaping.now + 9).decode("latin-1")
    assert sent.split("\r\n")[:-1] == stepping.ask(text, 9)


@given(family=st.sampled_from(FAMILIES), data=st.data())
def test_garbage_and_faults_never_stop_it_from_answering(family, data):
    host = homed(family)
    faults = st.sampled_from([kind.name for kind in host.controller.kinds])
    for _ in range(3):
        if data.draw(st.booleans()):
            host.inject(data.draw(faults))
        host.ask(data.draw(chatter(family)), data.draw(st.floats(0, 2)))
    assert np.isfinite(host.shaft("rx"))
    host.repair()
    host.listen(2)
    if family == "zaber":
        host.ask("\n", 1)
        assert host.ask("/1 0 42\n", 1)[0].startswith("@01 0 42 OK")
    else:
        # A first reset may only end an alarm's silence.
        for _ in range(3):
            host.ask("\x18", 2)
        assert any(line.startswith("<") for line in host.ask("?", 1))


pauses = st.floats(0, 1.5)
targets = st.sampled_from([-2, -365]) | st.integers(-365, -2)


def assert_inside(host, low, high):
    for axis in ("tx", "rx"):
        lowest, highest = host.controller.extent_deg(axis)
        assert low <= lowest <= highest <= high


@given(
    st.lists(
        st.tuples(
            st.builds("G53 G1 X{} Y{} F9000\n".format, targets, targets)
            | st.builds("$J=G53 X{} F3000\n".format, targets)
            | st.sampled_from(["!", "~", "\x18", "$X\n", "G4 P0\n", *"\x84\x85\x91\x92?"]),
            pauses,
        ),
        max_size=25,
    )
)
def test_grbl_keeps_its_count_and_its_travel_through_holds_and_resets(actions):
    host = homed("grbl")
    for text, pause in actions:
        assert "ALARM:1" not in host.ask(text, pause)
    host.listen()
    assert_inside(host, -365, 0)
    counted = re.search("MPos:(.*?),(.*?),", host.reply("?")).groups()
    assert (host.shaft("rx"), host.shaft("tx")) == tuple(map(float, counted))


@given(
    st.lists(
        st.tuples(
            st.builds(lambda deg: f"/move abs {deg * 40}\n", targets)
            | st.sampled_from(["/stop\n", "/estop\n", "/home\n"]),
            pauses,
        ),
        max_size=25,
    )
)
def test_zaber_keeps_its_count_and_its_travel_through_stops_and_new_moves(actions):
    host = homed("zaber")
    for text, pause in actions:
        host.ask(text, pause)
    host.listen()
    assert_inside(host, -365, -2)
    assert host.shaft("rx") == int(host.reply("/1 1 get pos\n").split()[-1]) / 40
