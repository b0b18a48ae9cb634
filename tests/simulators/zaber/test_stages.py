import ast
import re

import pytest

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.zaber import FAULTS, ZaberController
from tests.simulators.host import Host, with_axes, zaber_rig

RIG = zaber_rig(with_axes(REFERENCE_RIG, min_deg=0, max_deg=360, steps_per_deg=4000))
MOVE = "/1 1 move abs 360000\n"


def connect(rig=RIG):
    host = Host(ZaberController(rig, 1))
    host.open()
    return host


@pytest.fixture
def homed():
    host = connect()
    assert host.ask("/home\n") == ["@01 0 OK BUSY WR 0"]
    return host


def test_an_unhomed_axis_gives_a_meaningless_position_and_will_not_move():
    host = connect()
    *fields, position = host.reply("/1 1 get pos\n").split()
    assert fields == ["@01", "1", "OK", "IDLE", "WR"]
    assert abs(int(position) / 4000 - host.shaft("rx")) > 1
    assert host.reply(MOVE) == "@01 1 RJ IDLE WR BADDATA"
    assert host.ask("/1 1 warnings clear\n/1 1\n")[-1] == "@01 1 OK IDLE WR 0"


@pytest.mark.parametrize(
    ("command", "replies"),
    [
        ("/", ["@01 0 OK IDLE -- 0"]),
        ("/0 0 00:00", ["@01 0 00 OK IDLE -- 0"]),
        ("/1 1 06 move abs 19200:AF", ["@01 1 06 OK BUSY -- 0"]),
        ("/1 1 06 move abs 19201:AF", []),
        ("/2 1 home", []),
        ("home", []),
        ("/1 1 get pos" + " " * 80, []),
        ("/1 get limit.max\r", ["@01 0 OK IDLE -- 1440000 1440000"]),
        ("/1 1 get limit.cycle.dist", ["@01 1 OK IDLE -- 1440000"]),
        ("/1 get system.serial", ["@01 0 OK IDLE -- 0"]),
        ("/1 1 get system.serial", ["@01 1 RJ IDLE -- DEVICEONLY"]),
        ("/1 3 home", ["@01 3 RJ IDLE -- BADAXIS"]),
        ("/1 1 100 home", ["@01 1 RJ IDLE -- BADMESSAGEID"]),
        ("/1 1 dance", ["@01 1 RJ IDLE -- BADCOMMAND"]),
        ("/1 1 move abs -5", ["@01 1 RJ IDLE -- BADDATA"]),
        ("/1 1 move abs 4.5", ["@01 1 RJ IDLE -- BADDATA"]),
        ("/1 1 set maxspeed 0", ["@01 1 RJ IDLE -- BADDATA"]),
        ("/1 1 warnings", ["@01 1 OK IDLE -- 00"]),
    ],
)
def test_replies(homed, command, replies):
    assert homed.ask(command + "\n") == replies


def test_every_request_of_the_official_client_is_answered_with_its_id(homed, shared):
    text = (shared / "data/zaber/official-client.txt").read_text()
    requests = [ast.literal_eval(quoted) for quoted in re.findall(r"^ +\S+ > (.*)", text, re.M)]
    numbered = [(r, m) for r in requests if (m := re.match(r"/\d (\d \d\d)\b", r))]
    assert len(numbered) == 76
    for request, match in numbered:
        assert homed.ask(request)[0].startswith(f"@01 {match[1]} ")


def test_replies_carry_a_checksum_when_asked_to(homed):
    homed.ask("/set comm.checksum 1\n/1 1 move abs 19200\n")
    assert homed.reply("/1 1 58 get pos:1F\n") == "@01 1 58 OK IDLE -- 19200:33"


def test_chained_devices_each_answer_a_broadcast():
    host = connect(zaber_rig(RIG, rx="2 1", tx="1 1"))
    assert host.ask("/\n") == ["@01 0 OK IDLE WR 0", "@02 0 OK IDLE WR 0"]
    host.ask("/2 home\n")
    assert host.shaft("rx") == 0 != host.shaft("tx")


def test_a_channel_must_name_a_device_and_an_axis():
    with pytest.raises(InputError, match="'X'"):
        ZaberController(zaber_rig(RIG, rx="X"))


def test_an_alert_comes_when_the_move_ends_on_time(homed):
    homed.ask("/set comm.alert 1\n")
    homed.reply(MOVE)
    start = homed.now
    assert homed.reply("") == "!01 1 IDLE --"
    assert homed.now - start == pytest.approx(RIG.rx.move_s(90), abs=0.005)


def test_a_new_move_replaces_the_one_under_way(homed):
    homed.ask(MOVE, 1)
    assert homed.ask("/1 1 move abs 4000\n") == ["@01 1 OK BUSY NI 0"]
    assert homed.shaft("rx") == 1
    assert homed.controller.extent_deg("rx")[0] == 0
    assert homed.ask(MOVE) == ["@01 1 OK BUSY -- 0"]


@pytest.mark.parametrize(("command", "overrun_deg"), [("stop", 7.5), ("estop", 0)])
def test_stop_brakes_and_estop_does_not_and_neither_latches(homed, command, overrun_deg):
    homed.ask(MOVE, 1)
    before = homed.shaft("rx")
    homed.ask(f"/{command}\n")
    assert homed.shaft("rx") - before == pytest.approx(overrun_deg, abs=0.1)
    homed.ask(MOVE)
    assert homed.shaft("rx") == 90


def test_homing_from_the_sensor_backs_off_and_returns(homed):
    homed.ask("/1 1 home\n")
    assert homed.reply("/1 1 get pos\n") == "@01 1 OK IDLE -- 0"
    assert homed.shaft("rx") == 0


@pytest.mark.parametrize(
    ("fault", "flag", "arrives"),
    [
        ("stall-rx", "FS", False),
        ("limit-alarm", "FE", False),
        ("hold-button", "FH", False),
        ("driver-off", "FD", False),
        ("knob-turned", "NC", False),
        ("controller-reset", "WR", False),
        ("stall-recovered", "WS", True),
        ("limit-warning", "WL", True),
    ],
)
def test_a_failed_move_ends_idle_with_its_flag(homed, fault, flag, arrives):
    homed.inject(fault)
    homed.ask(MOVE, 5)
    assert homed.reply("/1 1 warnings clear\n") == f"@01 1 OK IDLE {flag} 01 {flag}"
    assert (homed.shaft("rx") == 90) == arrives
    standing = flag if flag in ("FH", "FD", "WR") else "--"
    assert homed.reply("/1 1\n") == f"@01 1 OK IDLE {standing} 0"


def test_lost_steps_and_a_push_show_on_the_encoder(homed):
    homed.inject("lost-steps")
    homed.ask(MOVE)
    assert homed.reply("/1 1 get encoder.pos\n") == "@01 1 OK IDLE -- 356000"
    homed.inject("displaced", 3)
    assert homed.reply("/1 1 get encoder.pos.error\n") == "@01 1 OK IDLE WM -8000"


def test_without_an_encoder_a_stall_goes_unseen(homed):
    homed.inject("no-encoder")
    homed.inject("stall-rx")
    homed.ask(MOVE)
    assert homed.reply("/1 1 get pos\n") == "@01 1 OK IDLE -- 360000"
    assert homed.reply("/1 1 get encoder.pos\n") == "@01 1 RJ IDLE -- BADCOMMAND"
    assert homed.shaft("rx") == 0


@pytest.mark.parametrize("fault", ["dead-switch", "stuck-switch"])
def test_a_broken_sensor_leaves_the_axis_unhomed(fault):
    host = connect()
    host.inject(fault)
    host.ask("/1 1 home\n")
    assert host.reply("/1 1 warnings\n") == "@01 1 OK IDLE FE 02 FE WR"


@pytest.mark.parametrize(
    ("fault", "setting", "value"),
    [
        ("wrong-steps", "limit.cycle.dist", "2880000"),
        ("soft-limits-off", "limit.max", "1000000000"),
    ],
)
def test_set_up_mistakes_show_in_the_settings(homed, fault, setting, value):
    homed.inject(fault)
    assert homed.reply(f"/1 1 get {setting}\n").split()[-1] == value


@pytest.mark.parametrize("kind", FAULTS, ids=lambda kind: kind.name)
def test_every_fault_can_be_recovered_from(homed, kind):
    homed.inject(kind.name)
    homed.ask(MOVE, 5)
    homed.repair()
    homed.ask("/warnings clear\n/home\n")
    homed.ask(MOVE)
    assert homed.reply("/1 1 get encoder.pos\n") == "@01 1 OK IDLE -- 360000"
    assert homed.shaft("rx") == 90
