"""The settings that a rig needs of its GRBL, grblHAL or FluidNC controller. No I/O."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.grbl.codec import AXIS_LETTERS, fixed
from rotascan.drivers.travel import SPARE_TRAVEL_DEG, Mismatch, axes
from rotascan.protocols.rig import Axis, Rig

Firmware = Literal["grbl", "grblhal", "fluidnc"]
Settings = Mapping[str, str | float]
"""A controller's settings by name, such as `$1`. FluidNC's items are like `$/stepping/idle_ms`."""

PULL_OFF_DEG = 2
"""How far homing should back off a switch."""

# Bits of grblHAL's `$10` and `$22`. GRBL itself takes the same values, and ignores the upper bits.
MACHINE_POSITION, PIN_STATES = 1, 16
HOMING_ON, SINGLE_AXIS_HOMING, ZERO_AT_HOME, HOMED_AFTER_ANY_RESET = 1, 2, 8, 128

_FACTORY_HOMING = {"$24": 25, "$25": 500, "$27": 1}
# An axis that stops this far short of its switch does not trip it.
_CLEAR_OF_SWITCH_DEG = 0.25


@dataclass(frozen=True)
class Requirement:
    """One setting for the rig: the value to suggest, and a test of what will do."""

    setting: str
    value: float | bool
    meaning: str
    accepts: Callable[[float], bool]

    @property
    def in_file(self) -> bool:
        """Return whether it is an item of FluidNC's configuration file, which cannot be sent."""
        return self.setting.startswith("$/")

    @property
    def line(self) -> str:
        """Return the line that sets it: a command, or the path and value of an item in the file."""
        value = str(self.value).lower() if isinstance(self.value, bool) else fixed(self.value)
        return f"{self.setting[2:]}: {value}" if self.in_file else f"{self.setting}={value}"


def item(axis: Axis, name: str) -> str:
    """Return FluidNC's full name for an item of an axis's configuration."""
    return f"$/axes/{axis.channel.lower()}/{name}"


def number(settings: Settings, name: str, default: float = 0) -> float:
    """Return a setting as a number, with true as 1 and false as 0, or else the default."""
    value = settings.get(name, "")
    return {"true": 1, "false": 0}.get(value, default) if isinstance(value, str) else value


def axis_index(axis: Axis) -> int:
    """Return the place of an axis in GRBL's reports and setting numbers: X is 0, Y is 1."""
    if len(axis.channel) != 1 or axis.channel not in AXIS_LETTERS:
        raise InstrumentError(
            f"The channel {axis.channel!r} is not a GRBL axis.",
            f"In the rig file, use one of {', '.join(AXIS_LETTERS)}.",
        )
    return AXIS_LETTERS.index(axis.channel)


def required_settings(
    rig: Rig, firmware: Firmware = "grbl", settings: Settings | None = None
) -> list[Requirement]:
    """Return the settings that the rig needs, in an order that the controller accepts.

    Some depend on the controller's other `settings`. Without those, the values suit both GRBL and
    grblHAL, with the switches at either end.
    """
    if firmware == "fluidnc":
        return _fluidnc_requirements(rig)
    settings, hal = settings or {}, firmware == "grblhal"

    def bits(setting: str, wanted: int, meaning: str) -> Requirement:
        needed, others = (wanted, int(number(settings, setting))) if hal else (1, 0)
        return Requirement(setting, wanted | others, meaning, lambda x: int(x) & needed == needed)

    required = [
        _exactly("$1", 255, "motors hold while idle"),
        bits("$10", MACHINE_POSITION | PIN_STATES, "reports give machine positions and inputs"),
        _exactly("$13", 0, "reports are not in inches"),
        bits("$22", HOMING_ON | SINGLE_AXIS_HOMING, "homing; on grblHAL, an axis at a time"),
        bits("$20", 1, "soft limits"),
        bits("$21", 1, "hard limits"),
    ]
    pull_off_deg = number(settings, "$27", _pull_off_deg(rig))
    top_deg = max(rig.tx.max_deg, rig.rx.max_deg)
    if hal and top_deg < 0 and not int(number(settings, "$22")) & ZERO_AT_HOME:
        meaning = "homing's pull-off, which grblHAL keeps out of the travel"
        pull_off = Requirement("$27", _pull_off_deg(rig), meaning, lambda x: x <= -top_deg)
        required.append(pull_off)
        pull_off_deg = pull_off_deg if pull_off.accepts(pull_off_deg) else pull_off.value
    for name, axis in axes(rig).items():
        n = axis_index(axis)
        required += [
            *_motion(name, axis, f"$10{n}", f"$11{n}", f"$12{n}"),
            _travel(name, axis, pull_off_deg, hal, int(number(settings, "$23")) >> n & 1),
        ]
    return required


def suggested_settings(rig: Rig, firmware: Firmware = "grbl") -> list[Requirement]:
    """Return homing settings that suit the rig, since the factory's are slow for a whole turn.

    Each accepts any value but the factory's.
    """
    seek_rate = 60 * min(rig.tx.speed_deg_per_s, rig.rx.speed_deg_per_s, 20)
    wanted = [
        ("$24", "homing/feed_mm_per_min", 120, "homing's slow rate"),
        ("$25", "homing/seek_mm_per_min", seek_rate, "homing's search rate"),
        ("$27", "motor0/pulloff_mm", _pull_off_deg(rig), "homing's pull-off"),
    ]
    if firmware != "fluidnc":
        return [
            Requirement(name, value, f"suggested: {what}", float(_FACTORY_HOMING[name]).__ne__)
            for name, _, value, what in wanted
        ]
    wanted.append(("", "homing/mpos_mm", -_pull_off_deg(rig), "the position after homing"))
    return [
        Requirement(item(axis, name), value, f"suggested: {what}", math.isfinite)
        for axis in axes(rig).values()
        for _, name, value, what in wanted
    ]


def mismatches(rig: Rig, settings: Settings, firmware: Firmware) -> list[Mismatch]:
    """Return the settings and start-up lines that disagree with the rig.

    A missing setting does not count on grblHAL, which lists only those that its build has.
    """
    found = []
    for required in required_settings(rig, firmware, settings):
        if firmware == "grblhal" and required.setting not in settings:
            continue
        value = number(settings, required.setting, math.nan)
        if math.isnan(value) or not required.accepts(value):
            actual = settings.get(required.setting, "missing")
            text = actual if isinstance(actual, str) else f"{actual:g}"
            found.append(
                Mismatch(required.setting, required.meaning, text, required.line, required.in_file)
            )
    for name, line in settings.items():
        if name.startswith("$N") and line:
            meaning = "a start-up line, which could move an axis"
            found.append(Mismatch(name, meaning, repr(line), f"{name}="))
    return found


def _fluidnc_requirements(rig: Rig) -> list[Requirement]:
    """Return named items, since FluidNC's `$20` speaks for X alone and `$21` for any one motor."""
    required = [
        Requirement("$10", 1, "reports give machine positions", lambda x: x % 2 == 1),
        _exactly("$/stepping/idle_ms", 255, "motors hold while idle"),
        _exactly("$/report_inches", False, "reports are not in inches"),
    ]
    motion = "steps_per_mm", "max_rate_mm_per_min", "acceleration_mm_per_sec2"
    for name, axis in axes(rig).items():
        travel_deg = max(-axis.min_deg, axis.max_deg)
        direction = f"{name} homing; false if the switch is at min_deg"
        required += [
            *_motion(name, axis, *(item(axis, each) for each in motion)),
            _from(item(axis, "max_travel_mm"), travel_deg, SPARE_TRAVEL_DEG, f"{name} travel"),
            _exactly(item(axis, "soft_limits"), True, f"{name} soft limits"),
            _exactly(item(axis, "motor0/hard_limits"), True, f"{name} hard limits"),
            Requirement(item(axis, "homing/positive_direction"), True, direction, math.isfinite),
        ]
    return required


def _motion(name: str, axis: Axis, steps: str, rate: str, acceleration: str) -> list[Requirement]:
    return [
        _exactly(steps, axis.steps_per_deg, f"{name} steps per degree"),
        # The driver's feed rate keeps each axis to the rig's speed, so more does no harm.
        _from(rate, 60 * axis.speed_deg_per_s, math.inf, f"{name} degrees per minute"),
        _exactly(acceleration, axis.acceleration_deg_per_s2, f"{name} acceleration"),
    ]


def _travel(name: str, axis: Axis, pull_off_deg: float, hal: bool, switch_low: int) -> Requirement:
    """Return the requirement on `$13x`, whose end must lie beyond `min_deg` in two cases.

    grblHAL's soft limits stop short of it by the pull-off. And with the axis's bit of `$23` set,
    it is where the switch is.
    """
    travel_deg = max(-axis.min_deg, axis.max_deg)
    spare_deg = pull_off_deg if hal else _CLEAR_OF_SWITCH_DEG * switch_low
    meaning = f"{name} travel and pull-off"
    if switch_low:
        meaning += f"; $23 puts the switch there, so a change shifts {name.lower()}.zero_deg"
    most_deg = max(SPARE_TRAVEL_DEG, pull_off_deg)
    return Requirement(
        f"$13{axis_index(axis)}",
        travel_deg + max(pull_off_deg, PULL_OFF_DEG),
        meaning,
        lambda x: spare_deg - 0.001 <= x - travel_deg <= most_deg + 0.001,
    )


def _pull_off_deg(rig: Rig) -> float:
    room_deg = -max(rig.tx.max_deg, rig.rx.max_deg)
    return min(room_deg, PULL_OFF_DEG) if room_deg > 0 else 1


def _from(setting: str, value: float, spare: float, meaning: str) -> Requirement:
    # The controller prints three decimals of a single-precision number.
    return Requirement(setting, value, meaning, lambda x: -0.001 <= x - value <= spare + 0.001)


def _exactly(setting: str, value: float, meaning: str) -> Requirement:
    return _from(setting, value, 0, meaning)
