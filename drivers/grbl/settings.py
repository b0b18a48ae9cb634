"""The settings that a rig needs of its GRBL controller. No I/O."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.grbl.codec import AXIS_LETTERS
from rotascan.drivers.travel import SPARE_TRAVEL_DEG, Mismatch, axes
from rotascan.protocols.rig import Axis, Rig

IDLE_DELAY_KEY = "$/stepping/idle_ms"
"""FluidNC's name for `$1`."""


@dataclass(frozen=True)
class Requirement:
    """One setting that the rig needs: the value to suggest, and a test of what will do."""

    setting: str
    value: float
    meaning: str
    accepts: Callable[[float], bool]

    @property
    def line(self) -> str:
        """Return the line that sets it on the controller."""
        return f"{self.setting}={round(self.value, 3):.10g}"


def seek_rate_key(axis: Axis) -> str:
    """Return FluidNC's name for an axis's homing seek rate, which is GRBL's `$25`."""
    return f"$/axes/{axis.channel.lower()}/homing/seek_mm_per_min"


def axis_index(axis: Axis) -> int:
    """Return the place of an axis in GRBL's reports and setting numbers: X is 0, Y is 1."""
    if len(axis.channel) != 1 or axis.channel not in AXIS_LETTERS:
        raise InstrumentError(
            f"The channel {axis.channel!r} is not a GRBL axis.",
            f"In the rig file, use one of {', '.join(AXIS_LETTERS)}.",
        )
    return AXIS_LETTERS.index(axis.channel)


def required_settings(rig: Rig) -> list[Requirement]:
    """Return the settings that the rig needs, in an order that the controller accepts."""
    required = [
        _motors_hold("$1"),
        _bit_0("$10", "reports give machine positions"),
        _exactly("$13", 0, "reports are not in inches"),
        _bit_0("$22", "homing"),
        _bit_0("$20", "soft limits"),
        _bit_0("$21", "hard limits"),
    ]
    for name, axis in axes(rig).items():
        n = axis_index(axis)
        travel_deg = max(-axis.min_deg, axis.max_deg)
        required += [
            _exactly(f"$10{n}", axis.steps_per_deg, f"{name} steps per degree"),
            # The driver's feed rate keeps each axis to the rig's speed, so more does no harm.
            _from(f"$11{n}", 60 * axis.speed_deg_per_s, math.inf, f"{name} degrees per minute"),
            _exactly(f"$12{n}", axis.acceleration_deg_per_s2, f"{name} acceleration"),
            _from(f"$13{n}", travel_deg, SPARE_TRAVEL_DEG, f"{name} travel"),
        ]
    return required


def mismatches(rig: Rig, settings: Mapping[str, str | float], *, stock: bool) -> list[Mismatch]:
    """Return the settings, from `$$` and `$N`, that disagree with the rig.

    A missing setting counts only on stock GRBL, because its derivatives do not list them all.
    """
    found, requirements = [], required_settings(rig)
    if IDLE_DELAY_KEY in settings:
        requirements.append(_motors_hold(IDLE_DELAY_KEY))
    for required in requirements:
        actual = settings.get(required.setting, "missing")
        if isinstance(actual, str):
            if stock or required.setting in settings:
                found.append(Mismatch(required.setting, required.meaning, actual, required.line))
        elif not required.accepts(actual):
            found.append(Mismatch(required.setting, required.meaning, f"{actual:g}", required.line))
    for name, line in settings.items():
        if name.startswith("$N") and line:
            meaning = "a start-up line, which could move an axis"
            found.append(Mismatch(name, meaning, repr(line), f"{name}="))
    return found


def _from(setting: str, value: float, spare: float, meaning: str) -> Requirement:
    # The controller prints three decimals of a single-precision number.
    return Requirement(setting, value, meaning, lambda x: -0.001 <= x - value <= spare + 0.001)


def _exactly(setting: str, value: float, meaning: str) -> Requirement:
    return _from(setting, value, 0, meaning)


def _motors_hold(setting: str) -> Requirement:
    return _exactly(setting, 255, "motors hold while idle")


def _bit_0(setting: str, meaning: str) -> Requirement:
    return Requirement(setting, 1, meaning, lambda x: x % 2 == 1)
