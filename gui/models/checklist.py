"""The Start page's checklist: the rig is connected, homed and has passed its daily check."""

from rotascan.gui.models.connection import RigConnection
from rotascan.gui.models.daily import DailyCheck

Item = tuple[str, str, str]
"""One line of the checklist: the name of an icon, a title and a sentence."""


def checklist(connection: RigConnection, daily: DailyCheck) -> list[Item]:
    """Return the three items as they stand now."""
    return [_connected(connection), _homing(connection), _daily_check(connection, daily)]


def _connected(connection: RigConnection) -> Item:
    if connection.activity == "connecting":
        return "busy", "Connecting", "Nothing moves."
    if connection.source is None:
        return "muted", "No scanner is set up", "Set one up, or learn the console on the simulator."
    if connection.scanner is None:
        return "warn", "Not connected", "Switch the analyzer and the turntable on, and connect."
    name = "the simulator" if connection.simulated else connection.scanner.rig.name
    return "good", "Connected", f"The analyzer and the turntable of {name} both answer."


def _homing(connection: RigConnection) -> Item:
    if connection.activity == "homing":
        return "busy", "Homing", "The arms are turning. Keep the table clear."
    if connection.homed:
        return "good", "Homed", "The arms know where they are."
    icon = "warn" if connection.scanner else "muted"
    return icon, "Not homed", "The arms must find their home position, with nobody on the table."


def _daily_check(connection: RigConnection, daily: DailyCheck) -> Item:
    if connection.activity == "checking":
        return "busy", f"Daily check: {daily.fraction_done:.0%}", "Keep the table clear."
    if daily.status is None:
        return "muted", "Daily check", "A short scan shows that the scanner measures as it did."
    icon = {"passed": "good", "failed": "danger"}.get(daily.status.state, "warn")
    return icon, f"Daily check {daily.status.state}", daily.status.message
