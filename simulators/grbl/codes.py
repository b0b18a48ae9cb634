"""The firmware's numbered errors and alarms."""

from enum import IntEnum


class Error(IntEnum):
    """The N of `error:N`."""

    EXPECTED_LETTER = 1
    BAD_NUMBER = 2
    INVALID_STATEMENT = 3
    NEGATIVE_VALUE = 4
    HOMING_OFF = 5
    STEP_PULSE = 6
    EEPROM_UNREADABLE = 7
    NOT_IDLE = 8
    LOCKED = 9
    SOFT_LIMITS_NEED_HOMING = 10
    LINE_TOO_LONG = 11
    JOG_BEYOND_TRAVEL = 15
    INVALID_JOG = 16
    UNSUPPORTED = 20
    SAME_GROUP = 21
    NO_FEED = 22
    NOT_INTEGER = 23
    AXES_CLAIMED_TWICE = 24
    WORD_REPEATED = 25
    NO_AXES = 26
    BAD_LINE_NUMBER = 27
    WORD_MISSING = 28
    BAD_WORK_SYSTEM = 29
    G53_NEEDS_MOTION = 30
    STRAY_AXES = 31
    UNUSED_WORDS = 36
    BAD_TOOL = 38
    READ_ONLY = 162  # FluidNC alone


class Alarm(IntEnum):
    """The N of `ALARM:N`."""

    HARD_LIMIT = 1
    SOFT_LIMIT = 2
    RESET_WHILE_MOVING = 3
    HOMING_RESET = 6
    HOMING_DOOR = 7
    SWITCH_STILL_CLOSED = 8
    SWITCH_NOT_FOUND = 9


class Refused(Exception):
    """Raised to answer a line with `error:N`."""

    def __init__(self, error: Error) -> None:
        super().__init__(error)
        self.error = error


class Aborted(Exception):
    """Raised by a soft reset, to end whatever the main program was doing."""
