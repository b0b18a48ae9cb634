"""FluidNC's configuration: named items, and the read-only numbered settings that view them."""

from rotascan.simulators.grbl import settings
from rotascan.simulators.grbl.board import Board
from rotascan.simulators.grbl.settings import AXES, HARD_LIMITS, SOFT_LIMITS


def numbered_views(board: Board) -> list[str]:
    """Return the reply to `$$`. `$20` speaks for X alone, and `$21` for any one motor."""
    eeprom = board.eeprom
    return [
        eeprom.line(settings.REPORT_MASK),
        f"${SOFT_LIMITS}={eeprom.guards(SOFT_LIMITS, 0):d}",
        f"${HARD_LIMITS}={any(eeprom.guards(HARD_LIMITS, index) for index in board.wired):d}",
        *(eeprom.line(n) for n in sorted(eeprom.values) if n in (22, 23) or n >= settings.STEPS),
    ]


def item_line(board: Board, command: str) -> str | None:
    """Return the reply to a query for an item, or None if there is no such item.

    The command comes in capitals and without its slashes, as every line does.
    """
    for path, value in _items(board).items():
        if path.replace("/", "").upper() == command:
            return f"$/{path}={str(value).lower() if isinstance(value, bool) else f'{value:.3f}'}"
    return None


def _items(board: Board) -> dict[str, float]:
    eeprom = board.eeprom
    items = {
        "stepping/idle_ms": eeprom[settings.IDLE_DELAY],
        "report_inches": bool(eeprom[settings.INCHES]),
    }
    for index in board.wired:
        travel, pull_off = eeprom[settings.TRAVEL + index], eeprom[settings.PULL_OFF]
        axis = {
            "steps_per_mm": eeprom[settings.STEPS + index],
            "max_rate_mm_per_min": eeprom[settings.RATE + index],
            "acceleration_mm_per_sec2": eeprom[settings.ACCELERATION + index],
            "max_travel_mm": travel,
            "soft_limits": eeprom.guards(SOFT_LIMITS, index),
            "motor0/hard_limits": eeprom.guards(HARD_LIMITS, index),
            "motor0/pulloff_mm": pull_off,
        }
        if eeprom[settings.HOMING]:
            positive = not int(eeprom[settings.HOMING_DIRECTION]) >> index & 1
            axis |= {
                "homing/positive_direction": positive,
                "homing/mpos_mm": -pull_off if positive else pull_off - travel,
                "homing/seek_mm_per_min": eeprom[settings.SEEK_RATE],
                "homing/feed_mm_per_min": eeprom[settings.LOCATE_RATE],
                "homing/settle_ms": eeprom[settings.DEBOUNCE],
            }
        items |= {f"axes/{AXES[index].lower()}/{name}": value for name, value in axis.items()}
    return items
