"""GRBL's lines: text in, typed events out, no I/O."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

STATUS, HOLD, RESET = b"?", b"!", b"\x18"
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
    20: "unsupported command or axis",
    22: "no feed rate",
}


@dataclass(frozen=True)
class Ok:
    """A line was consumed. That says nothing of whether it was carried out."""


@dataclass(frozen=True)
class Refusal:
    code: int

    def __str__(self) -> str:
        return f"error:{self.code}, {_ERRORS.get(self.code, 'see the firmware manual')}"


@dataclass(frozen=True)
class Alarm:
    code: int

    def __str__(self) -> str:
        return f"{_ALARMS.get(self.code, 'it raised an alarm')} (ALARM:{self.code})"


@dataclass(frozen=True)
class Banner:
    """The controller has just started."""

    text: str


@dataclass(frozen=True)
class Status:
    state: str
    """Such as "Idle", "Run" or "Hold:0"."""
    machine_deg: tuple[float, ...] | None
    """By axis. None if the controller is set to report work coordinates."""
    pins: str = ""


@dataclass(frozen=True)
class Setting:
    name: str
    value: str


@dataclass(frozen=True)
class Message:
    """A line in square brackets."""

    kind: str
    text: str


@dataclass(frozen=True)
class Unknown:
    """A damaged line, or a relative's chatter."""

    text: str


Event = Ok | Refusal | Alarm | Banner | Status | Setting | Message | Unknown

# There is no checksum, so the shape of a report is all that vouches for it.
_COORDINATE = r"-?(?:0|[1-9]\d{0,6})\.\d{3,4}"
_STATUS = re.compile(
    r"<(?P<state>(?:Idle|Run|Jog|Home|Alarm|Check|Sleep|Hold|Door|Tool|Starting)(?::\d+)?)"
    rf"\|(?P<frame>[MW])Pos:(?P<position>{_COORDINATE}(?:,{_COORDINATE})+)"
    r"(?P<fields>(?:\|[A-Za-z]+(?::[^<>|\ufffd]*)?)*)>"
)


def parse(line: str) -> Event:
    if line == "ok":
        return Ok()
    if match := _STATUS.fullmatch(line):
        position = tuple(map(float, match["position"].split(",")))
        pins = re.search(r"\|Pn:(\w*)", match["fields"])
        return Status(
            match["state"], position if match["frame"] == "M" else None, pins[1] if pins else ""
        )
    if match := re.fullmatch(r"error:(\d{1,4})", line):
        return Refusal(int(match[1]))
    if match := re.fullmatch(r"\[(\w+):([^\[\]]*)\]", line):
        return Message(match[1], match[2])
    if match := re.fullmatch(r"(\$N?\d+|\$/[\w/]+)=(.*)", line):
        return Setting(match[1], match[2])
    # Bad news counts even when it has run into another line.
    if match := re.search(r"ALARM:(\d{1,4})", line):
        return Alarm(int(match[1]))
    if match := re.search(r"Grbl(HAL)? \d.*", line):
        return Banner(match[0])
    return Unknown(line)


def fixed(number: float) -> str:
    """GRBL reads no exponents, and every byte saved starts the move 87 microseconds sooner."""
    return f"{number:.3f}".rstrip("0").rstrip(".")


def move_line(targets_deg: Mapping[str, float], feed_deg_per_min: float) -> str:
    """An absolute move in machine coordinates, whatever offsets are stored."""
    words = " ".join(letter + fixed(target) for letter, target in targets_deg.items())
    return f"G53 G1 {words} F{fixed(feed_deg_per_min)}"
