"""The EEPROM: numbered settings, work offsets, start-up lines and build text."""

from dataclasses import dataclass, field

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Axis, Rig
from rotascan.simulators.grbl.codes import Error, Refused

AXES = ("X", "Y", "Z")
Vector = tuple[float, ...]
ORIGIN: Vector = (0.0, 0.0, 0.0)

STEP_PULSE, IDLE_DELAY, REPORT_MASK, JUNCTION, INCHES = 0, 1, 10, 11, 13
SOFT_LIMITS, HARD_LIMITS, HOMING, HOMING_DIRECTION = 20, 21, 22, 23
LIMIT_INVERT, HOMING_CYCLES = 5, (44, 45, 46)  # the cycles are grblHAL's
LOCATE_RATE, SEEK_RATE, DEBOUNCE, PULL_OFF = 24, 25, 26, 27
STEPS, RATE, ACCELERATION, TRAVEL = 100, 110, 120, 130  # plus the axis's index

ALWAYS_ON = 255
"""The idle delay that keeps the motors powered."""

DEFAULTS: dict[int, float] = (
    {0: 10, 1: 25, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 10: 1, 11: 0.01, 12: 0.002, 13: 0}
    | {20: 0, 21: 0, 22: 0, 23: 0, 24: 25, 25: 500, 26: 250, 27: 1, 30: 1000, 31: 0, 32: 0}
    | {100: 250, 101: 250, 102: 250, 110: 500, 111: 500, 112: 500}
    | {120: 10, 121: 10, 122: 10, 130: 200, 131: 200, 132: 200}
)
_SWITCHES = {4, 5, 6, INCHES, SOFT_LIMITS, HARD_LIMITS, HOMING, 32}
_DECIMALS = {JUNCTION, 12, LOCATE_RATE, SEEK_RATE, PULL_OFF}


@dataclass
class Eeprom:
    """What the board keeps through a reset or a loss of power."""

    values: dict[int, float] = field(default_factory=DEFAULTS.copy)
    work_offsets: list[Vector] = field(default_factory=lambda: [ORIGIN] * 6)
    startup: list[str] = field(default_factory=lambda: ["", ""])
    build: str = ""
    blank: bool = False
    """Never written, so the next boot fails to read it."""
    has_masks: bool = False
    """Settings that GRBL takes as on or off, or as one byte, are bit masks, as on grblHAL."""
    exempt: set[tuple[int, int]] = field(default_factory=set)
    """Pairs of a limits setting and an axis that it does not apply to, as FluidNC allows."""

    def __getitem__(self, number: int) -> float:
        return self.values[number]

    def guards(self, limits: int, index: int) -> bool:
        """Return whether `SOFT_LIMITS` or `HARD_LIMITS` are on for an axis."""
        return bool(self[limits]) and (limits, index) not in self.exempt

    def per_axis(self, first: int) -> Vector:
        """Return a setting for X, Y and Z, given its number for X."""
        # The firmware accepts a zero and then barely moves. A tiny value has the same effect.
        return tuple(max(self.values[first + index], 1e-3) for index in range(len(AXES)))

    def store(self, number: int, value: float) -> None:
        """Carry out `$number=value`, with the firmware's checks and rounding."""
        if value < 0:
            raise Refused(Error.NEGATIVE_VALUE)
        if number not in self.values:
            raise Refused(Error.INVALID_STATEMENT)
        if self.has_masks and number in (LIMIT_INVERT, REPORT_MASK, HOMING):
            value = int(value)
        elif number in _SWITCHES:
            value = int(value >= 1)
        elif number < STEPS and number not in _DECIMALS:
            value = int(value) if number in (DEBOUNCE, 30, 31) else int(value) % 256
        if number == STEP_PULSE and value < 3:
            raise Refused(Error.STEP_PULSE)
        if number == SOFT_LIMITS and value and not self[HOMING]:
            raise Refused(Error.SOFT_LIMITS_NEED_HOMING)
        if number == HOMING and not value:
            self.values[SOFT_LIMITS] = 0
        self.values[number] = value

    def line(self, number: int) -> str:
        """Return a setting as `$$` lists it."""
        decimals = 3 if number >= STEPS or number in _DECIMALS else 0
        return f"${number}={self[number]:.{decimals}f}"


def axis_index(axis: Axis) -> int:
    """Return 0, 1 or 2 for the channel X, Y or Z, or raise `InputError`."""
    if axis.channel not in AXES:
        raise InputError(f"A simulated GRBL has channels X, Y and Z, but not {axis.channel!r}.")
    return AXES.index(axis.channel)


def commission(rig: Rig, hal: bool) -> Eeprom:
    """Return the settings that a technician would store for this rig, with a unit a degree."""
    nearest = max(rig.tx.max_deg, rig.rx.max_deg)
    if nearest >= 0:
        raise InputError(
            f"GRBL's travel lies below its home switch at 0, so max_deg cannot be {nearest:g}."
        )
    eeprom = Eeprom(build="SIMULATED", has_masks=hal)
    eeprom.values |= {IDLE_DELAY: ALWAYS_ON, SOFT_LIMITS: 1, HARD_LIMITS: 1, HOMING: 1}
    # One pull-off serves both axes, and must leave each inside its travel.
    pull_off = -min(rig.tx.max_deg, rig.rx.max_deg)
    eeprom.values |= {LOCATE_RATE: 120, SEEK_RATE: 1200, DEBOUNCE: 50, PULL_OFF: pull_off}
    for axis in (rig.tx, rig.rx):
        index = axis_index(axis)
        eeprom.values[STEPS + index] = axis.steps_per_deg
        eeprom.values[RATE + index] = axis.speed_deg_per_s * 60
        eeprom.values[ACCELERATION + index] = axis.acceleration_deg_per_s2
        eeprom.values[TRAVEL + index] = -axis.min_deg + hal * pull_off
    return eeprom
