"""GRBL's lines: text in, typed events out, no I/O."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

STATUS, HOLD, RESET = b"?", b"!", b"\x18"
FULL_STATUS = b"\x87"
"""Asks grblHAL for a report with the fields that it otherwise sends only when they change."""
AXIS_LETTERS = "XYZABC"

_ALARMS = {
    1: "a limit switch was hit",
    2: "a move went beyond the soft limits",
    3: "it was reset while moving",
    6: "homing was cut short by a reset",
    7: "the door opened during homing",
    8: "a homing switch stayed closed after the axis backed off it",
    9: "a homing switch was not found",
}
_ERRORS = {
    1: "a word lacks its letter",
    2: "bad number",
    3: "unknown $ command",
    5: "homing is not enabled",
    8: "not idle",
    9: "locked by an alarm",
    11: "line too long",
    15: "beyond the soft limits",
    20: "unsupported command or axis",
    22: "no feed rate",
}


@dataclass(frozen=True)
class Ok:
    """A line was consumed. That says nothing of whether it was carried out."""


@dataclass(frozen=True)
class Refusal:
    """An `error:N` line: the controller refused a command."""

    code: int

    def __str__(self) -> str:
        return f"error:{self.code}, {_ERRORS.get(self.code, 'see the firmware manual')}"


@dataclass(frozen=True)
class Alarm:
    """An `ALARM:N` line: the controller has stopped and locked itself."""

    code: int

    def __str__(self) -> str:
        return f"{_ALARMS.get(self.code, 'it raised an alarm')} (ALARM:{self.code})"


LIMIT_HIT = Alarm(1)


@dataclass(frozen=True)
class Banner:
    """The controller has just started."""

    text: str


@dataclass(frozen=True)
class Status:
    """A status report, which answers `?`."""

    state: str
    """Such as "Idle", "Run" or "Hold:0"."""
    machine_deg: tuple[float, ...] | None
    """By axis. None if the controller is set to report work coordinates."""
    pins: str = ""
    homed_mask: int = 0
    """A bit for each axis that grblHAL says is homed, if the report has that field."""


@dataclass(frozen=True)
class SettingLine:
    """One line of a list of settings, such as `$1=255`."""

    name: str
    value: str


@dataclass(frozen=True)
class Message:
    """A line in square brackets."""

    kind: str
    text: str


@dataclass(frozen=True)
class Unknown:
    """A damaged line, or one that only a GRBL derivative such as FluidNC sends."""

    text: str


Event = Ok | Refusal | Alarm | Banner | Status | SettingLine | Message | Unknown

# GRBL sends no checksum, so a strict pattern is the only way to notice a damaged report.
_COORDINATE = r"-?(?:0|[1-9]\d{0,6})\.\d{3,4}"
_STATUS = re.compile(
    r"<(?P<state>(?:Idle|Run|Jog|Home|Alarm|Check|Sleep|Hold|Door|Tool|Starting)(?::\d+)?)"
    rf"\|(?P<frame>[MW])Pos:(?P<position>{_COORDINATE}(?:,{_COORDINATE})+)"
    r"(?P<fields>(?:\|[A-Za-z]+(?::[^<>|\ufffd]*)?)*)>"
)


def parse(line: str) -> Event:
    """Return the event that one line from the controller stands for."""
    if line == "ok":
        return Ok()
    if match := _STATUS.fullmatch(line):
        position = tuple(map(float, match["position"].split(",")))
        pins = re.search(r"\|Pn:(\w*)", match["fields"])
        homed = re.search(r"\|H:[01],(\d{1,3})", match["fields"])
        return Status(
            match["state"],
            position if match["frame"] == "M" else None,
            pins[1] if pins else "",
            int(homed[1]) if homed else 0,
        )
    if match := re.fullmatch(r"error:(\d{1,4})", line):
        return Refusal(int(match[1]))
    if match := re.fullmatch(r"\[(\w+):([^\[\]]*)\]", line):
        return Message(match[1], match[2])
    if match := re.fullmatch(r"(\$N?\d+|\$/[\w/]+)=(.*)", line):
        return SettingLine(match[1], match[2])
    # An alarm or a restart counts even when a lost line end has joined it to another line.
    if match := re.search(r"ALARM:(\d{1,4})", line):
        return Alarm(int(match[1]))
    if match := re.search(r"Grbl(HAL)? \d.*", line):
        return Banner(match[0])
    return Unknown(line)


def fixed(number: float) -> str:
    """Format a number for G-code, with up to three decimals.

    GRBL reads no exponents. Trailing zeros are dropped, because at 115200 baud each byte saved
    starts the move 87 microseconds sooner.
    """
    return f"{number:.3f}".rstrip("0").rstrip(".")


def move_line(targets_deg: Mapping[str, float], feed_deg_per_min: float) -> str:
    """Return the G-code for a move to absolute machine coordinates, ignoring stored offsets."""
    words = " ".join(letter + fixed(target) for letter, target in targets_deg.items())
    return f"G53 G1 {words} F{fixed(feed_deg_per_min)}"
