"""What Zaber's warning flags mean for a scan."""

from rotascan.drivers.errors import InstrumentError, PositionLostError

# Zaber's own library lets WS and WM pass. Beside a patient, either means that something touched
# an antenna.
_POSITION_LOST = {
    "FS": "stalled and stopped",
    "WS": "stalled for a moment",
    "WM": "was pushed while at rest",
    "FQ": "has an encoder fault",
    "FE": "missed a limit sensor",
    "WL": "met a limit sensor where there should be none",
    "FH": "was stopped by its emergency stop",
    "FD": "has switched its motor driver off",
    "FO": "has its motor driver switched off",
    "FV": "lost its supply voltage",
    "FF": "has a system fault",
    "WR": "has no reference position",
    "WH": "has not been homed",
}
_NEEDS_A_PERSON = {
    "WV": ("has a supply voltage out of range", "Check its power supply"),
    "WT": ("is too hot", "Let it cool"),
    "NC": ("was moved with its knob", "Leave the knob alone during a scan"),
}


def flag_error(name: str, flag: str) -> InstrumentError | None:
    """Return the error that a warning flag on the named axis calls for, or None if harmless."""
    if flag in _POSITION_LOST:
        return PositionLostError(
            f"The {name} axis {_POSITION_LOST[flag]} (flag {flag}).",
            "Check its power and that nothing is in the antenna's way, then home the turntable "
            "again.",
        )
    if flag in _NEEDS_A_PERSON:
        problem, remedy = _NEEDS_A_PERSON[flag]
        return InstrumentError(f"The {name} axis {problem}.", f"{remedy}. (flag {flag})")
    # Other notes, such as NI after our own stop, show in the position if they matter.
    if flag and not flag.startswith("N"):
        return InstrumentError(f"The {name} axis raised the flag {flag}.", "See its manual.")
    return None
