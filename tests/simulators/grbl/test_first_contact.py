"""The simulator against genuine GRBL 1.1h and grblHAL, recorded with a driver at the other end.

These recordings begin in mid-session, so the fields of a report that come only now and then are not
compared. Nor are the build information and those of grblHAL's settings that are not simulated.
"""

import ast
import math
import re
from pathlib import Path

import pytest

from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.grbl import GrblController
from tests.simulators.host import Host

TRACES = sorted(Path(__file__).with_name("first-contact").glob("*.txt"))

TIME_S = 0.15
MOVING_DEG = 0.9
"""15 ms of travel at the recorded top speed."""
BRAKING_S = 0.03
"""How much later than the firmware the simulator may come to rest after a hold."""

# For each recording: the settings, where RX and TX stood, and whether the board had just started.
SET_UPS = {
    "dir23_min_on_switch": ({23: 3}, (-355, -355), True),
    "flag_doctor": ({}, (-349.875, -72), False),
    "flag_rehome_one_turn_out": ({}, (-2, -2), False),
    "guide_jog": ({}, (-10, -10), True),
    "hal_guide_settings_homing_fails": ({10: 511, 22: 0, 20: 0}, (-30, -20), True),
    "hal_hold_button_10_is_1": ({10: 1}, (-2, -2), False),
    "hal_hold_button_10_is_511": ({}, (-2, -2), False),
    "hal_ok_limit": ({10: 1}, (-10, -10), True),
    "hal_reconnect_no_reset": ({}, (-50, -30), False),
    "hal_soft_limit_doctor": ({10: 1}, (-349.875, -72), False),
    "home_from_deep_on_switch": ({}, (-2, -10), False),
    "nc_switches_z_pin_open": ({5: 1}, (-10, -10), True),
    "reconnect_dtr_reset": ({}, (-186.975, -40), False),
    "reconnect_no_reset": ({}, (-50, -30), False),
}
REPORT = re.compile(r"<([\w:]+)\|MPos:([^|>]+)")


def recorded_bench(name):
    settings, (x_deg, y_deg), just_started = SET_UPS[name]
    hal = name.startswith("hal")
    firmware = "grblhal" if hal else "grbl-usb" if "no_reset" in name else "grbl"
    host = Host(GrblController(REFERENCE_RIG, firmware=firmware))
    controller = host.controller
    controller.eeprom.values |= {26: 250, 130: 365, 131: 365} | settings
    controller.eeprom.build = ""
    if name.startswith("flag"):
        controller.shafts["rx"].place_switch(0, 1, 0, flag_deg=1)
    if name.startswith("dir23"):
        for shaft in controller.shafts.values():
            shaft.place_switch(-365, -1, 0)
    host.open()
    host.listen()
    if just_started:
        for axis, deg in (("rx", x_deg), ("tx", y_deg)):
            controller.shafts[axis].slip(deg - host.shaft(axis), host.now)
    else:
        host.ask("$HX\n$HY\n" if hal else "$H\n")
        host.ask(f"G53 G1 X{x_deg} Y{y_deg} F3600\n")
    if name == "home_from_deep_on_switch":
        controller.shafts["rx"].slip(5, host.now)
        host.inject("stuck-switch")  # The arm was pushed onto the switch, which trips the limit.
        controller.shafts["rx"].force_switch(None, host.now)
    return host


def is_compared(line, host):
    if setting := re.match(r"\$(\d+)=", line):
        number = int(setting[1])
        return number in host.controller.eeprom.values and number not in (0, 4)  # pins' timing
    return not re.match(r"\[(OPT|SIGNALS|NVS|DRIVER|GC)", line)


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", text)]


def field(name, report):
    return re.findall(rf"\|{name}:([^|>]*)", report)


def assert_same_place(actual, recorded):
    """Exact at a whole degree, which is a target, and close wherever a move was cut short."""
    for ours, theirs in zip(actual, recorded, strict=True):
        assert ours == pytest.approx(theirs, abs=MOVING_DEG if theirs % 1 else 0.03)


def assert_same_line(actual, recorded):
    ours, theirs = REPORT.match(actual), REPORT.match(recorded)
    if ours and theirs:
        assert (ours[1], field("Pn", actual)) == (theirs[1], field("Pn", recorded))
        assert_same_place(numbers(ours[2]), numbers(theirs[2]))
    elif recorded == "[MSG:Check":  # cut short by a restart, and ended by the greeting's empty line
        assert actual == ""
    elif re.match(r"\$\d", recorded):
        assert numbers(actual) == numbers(recorded)
    else:
        assert actual == recorded


def act_on_note(host, note, name):
    if note.startswith("port opened"):
        host.open()
    elif note == "port closed":
        host.close()
    elif note.startswith("hold button"):
        host.inject("hold-button")
    elif note.startswith("X limit input"):
        host.inject("limit-alarm")
    elif shaft := re.match(r"SHAFT (x=\S+ y=\S+)", note):
        actual = [host.controller.shafts[axis].encoder(host.now) / 40 for axis in ("rx", "tx")]
        if name.startswith("dir23"):
            actual = [-365 - deg for deg in actual]
        assert_same_place(actual, numbers(shaft[1]))


def test_all_the_recordings_are_here():
    assert [trace.stem for trace in TRACES] == sorted(SET_UPS)


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.stem)
def test_answers_as_the_firmware_did(trace):
    host = recorded_bench(trace.stem)
    homed = field("H", host.reply("\x87")) if trace.stem.startswith("hal") else []
    rows = re.findall(r"^ *(\d+\.\d+) ([<>#]) (.*)", trace.read_text(), re.MULTILINE)
    if rows[0][1] == "<":  # the answer to a question that was asked before the recording began
        rows.insert(0, ("0.000", ">", "'?'"))
    previous, wrote = 0.0, (0.0, host.now)

    def heard():
        host.inbox = [(at, line) for at, line in host.inbox if is_compared(line, host)]
        return host.inbox

    for (stamp, kind, text), (*_, answer) in zip(rows, [*rows[1:], [""]], strict=True):
        recorded_s = float(stamp)
        try:
            if kind != "<":
                host.run(host.now + recorded_s - previous)
                if "<Hold:0" in answer:
                    host.run(host.now + BRAKING_S)
                if kind == ">":
                    host.write(ast.literal_eval(text))
                else:
                    act_on_note(host, text, trace.stem)
                if kind == ">" or text.startswith("port opened"):
                    wrote = recorded_s, host.now
            elif not host.controller.uart.connected:
                host.run(host.now + recorded_s - previous)  # nobody hears it
            elif is_compared(recorded := ast.literal_eval(text).removesuffix("\r\n"), host):
                host.run(math.inf, heard)
                assert heard(), "no reply"
                heard_s, line = host.inbox.pop(0)
                assert_same_line(line, recorded)
                assert heard_s - wrote[1] == pytest.approx(recorded_s - wrote[0], abs=TIME_S)
                homed = field("H", line) or homed
                assert field("H", recorded) in ([], homed)
        except AssertionError as error:
            error.add_note(f"at {stamp} {kind} {text}")
            raise
        previous = recorded_s
