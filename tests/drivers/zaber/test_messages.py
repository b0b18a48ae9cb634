import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.zaber import codec
from rotascan.drivers.zaber.codec import Address, Reply
from rotascan.drivers.zaber.session import Session
from tests.drivers.wire import Wire, pieces

AXIS = Address(1, 1)
CHECKED = "@01 1 58 OK IDLE -- 19200:33"


def test_a_command_carries_its_id_and_checksum():
    assert codec.encode(AXIS, 6, "move abs 19200") == b"/1 1 06 move abs 19200:AF\n"
    assert codec.encode(Address(0, 0), 0, "") == b"/0 0 00:00\n"


def test_commands_are_byte_for_byte_those_of_the_official_client(shared):
    trace = (shared / "data/zaber/official-client.txt").read_text(encoding="utf-8")
    sent = [ast.literal_eval(text) for text in re.findall(r" > (.*)", trace)]
    assert len(sent) > 70
    for line in sent:
        device, axis, number, words = re.match(r"/(\d) (\d) (\d\d)? ?(.*):", line).groups()
        address = Address(int(device), int(axis))
        assert codec.encode(address, number and int(number), words) == line.encode()


def test_a_reply():
    assert codec.parse(CHECKED) == Reply(AXIS, 58, True, False, "", "19200", checked=True)
    assert codec.parse("@01 1 57 RJ BUSY FS BADDATA") == Reply(
        AXIS, 57, False, True, "FS", "BADDATA", checked=False
    )


@given(st.integers(0, len(CHECKED) - 1), st.just("") | st.characters())
def test_one_damaged_character_never_passes_for_a_checked_reply(at, character):
    reply = codec.parse(CHECKED[:at] + character + CHECKED[at + 1 :])
    assert reply is None or not reply.checked or reply == codec.parse(CHECKED)


@given(st.binary(max_size=200), st.lists(st.integers(0, 500), max_size=30))
def test_the_right_reply_is_found_among_garbage_however_it_is_split(garbage, cuts):
    others = b"\r\n!01 1 IDLE --\r\n@01 1 99 OK IDLE -- 7\r\n@02 1 00 OK IDLE -- 8\r\n"
    stream = garbage + others + b"@01 1 00 OK IDLE -- 19200\r\n#01 0 text\r\n"
    wire = Wire()
    chunks = [chunk.decode("latin-1") for chunk in pieces(stream, cuts) if chunk]
    wire.expect(("/1 1 00 get pos:2C\n", *chunks))
    assert Session(wire, wire).get(AXIS, "pos") == "19200"


def test_a_reply_that_lost_its_checksum_is_asked_for_again_and_then_given_up():
    wire = Wire()
    wire.expect(
        ("/1 1 00 get pos:2C\n", "@01 1 00 OK IDLE -- 192\r\n"),
        ("/1 1 01 get pos:2B\n", "@01 1 01 OK IDLE -- 19200:00\r\n"),
        ("/1 1 02 get pos:2A\n",),
    )
    session = Session(wire, wire)
    session.checksummed.add(1)
    with pytest.raises(PassingError, match="did not answer"):
        session.get(AXIS, "pos")


@pytest.mark.parametrize("channel", ["X", "1", "0 1", "1 0", "100 1"])
def test_a_channel_must_name_one_axis_of_one_device(channel):
    with pytest.raises(InstrumentError, match="not a Zaber axis"):
        codec.parse_address(channel)
