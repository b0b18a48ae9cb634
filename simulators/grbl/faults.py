"""What can go wrong with a GRBL board, and what a technician can get wrong in setting it up."""

from rotascan.simulators.controller import COMMON_FAULTS
from rotascan.simulators.fault import FaultKind
from rotascan.simulators.grbl import settings
from rotascan.simulators.grbl.settings import Eeprom

FAULTS = (
    *COMMON_FAULTS,
    FaultKind("reset-while-moving", "A soft reset during a move: ALARM:3, then a false ok"),
    FaultKind("reset-button", "The reset button is pressed during a move, and stays down"),
    FaultKind("hold-then-reset", "A hold, then a reset: a false ok with no alarm"),
    FaultKind("soft-limit-alarm", "The next target arrives damaged, and beyond the travel"),
    FaultKind("door-opened", "The safety door stops a move"),
    FaultKind("late-start", "Every move reports Idle for a while before it starts", 0.05, "s"),
    FaultKind("speed-override", "Line noise overrides the speed during a move", 50, "%"),
    FaultKind("slow-homing", "The homing rates are set low", 4, "x", from_start=True),
    FaultKind("endless-homing", "Homing never ends", from_start=True),
    FaultKind("inches", "Positions are reported in inches ($13=1)", from_start=True),
    FaultKind("z-first-homing", "A stock build, which homes Z first", from_start=True),
    FaultKind("startup-line", "A stored start-up line moves the RX", from_start=True),
    FaultKind("idle-delay", "The motors go slack at rest ($1=25); the RX creeps", 0.1, "deg", True),
    FaultKind("homing-off", "Homing is not enabled ($22=0)", from_start=True),
    FaultKind("work-position", "Reports give an offset work position ($10=0)", from_start=True),
    FaultKind("blank-eeprom", "A new board that was never set up", from_start=True),
)


def misconfigure(eeprom: Eeprom, name: str, size: float, rx: int) -> None:
    """Make one of the set-up mistakes that live in the EEPROM. `rx` is that axis's index."""
    values = eeprom.values
    match name:
        case "inches":
            values[settings.INCHES] = 1
        case "wrong-steps":
            values[settings.STEPS + rx] *= abs(size)
        case "soft-limits-off":
            values[settings.SOFT_LIMITS] = 0
        case "homing-off":
            eeprom.store(settings.HOMING, 0)
        case "idle-delay":
            values[settings.IDLE_DELAY] = settings.DEFAULTS[settings.IDLE_DELAY]
        case "slow-homing":
            values[settings.SEEK_RATE] /= max(size, 1.0)
            values[settings.LOCATE_RATE] /= max(size, 1.0)
        case "startup-line":
            eeprom.startup[0] = f"G53G0{settings.AXES[rx]}{-values[settings.TRAVEL + rx] / 4:g}"
        case "work-position":
            values[settings.REPORT_MASK] = 0
            eeprom.work_offsets[0] = (-100.0, -100.0, 0.0)
        case "blank-eeprom":
            values |= settings.DEFAULTS
            eeprom.blank = True
