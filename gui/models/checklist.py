"""The rig's state in plain words: the three things that come before a patient lies down."""

from rotascan.gui.models.daily import Daily
from rotascan.gui.models.station import Station

Item = tuple[str, str, str]
"""An icon, which is a tone or "busy"; a title; and a sentence."""


def checklist(station: Station, daily: Daily) -> list[Item]:
    return [_connection(station), _homing(station), _daily_check(station, daily)]


def _connection(station: Station) -> Item:
    if station.activity == "connecting":
        return "busy", "Connecting", "Nothing moves."
    if station.source is None:
        return "muted", "No scanner is set up", "Set one up, or learn the console on the simulator."
    if station.scanner is None:
        return "warn", "Not connected", "Switch the analyzer and the turntable on, and connect."
    name = "the simulator" if station.simulated else station.scanner.rig.name
    return "good", "Connected", f"The analyzer and the turntable of {name} both answer."


def _homing(station: Station) -> Item:
    if station.activity == "homing":
        return "busy", "Homing", "The arms are turning. Keep the table clear."
    if station.homed:
        return "good", "Homed", "The arms know where they are."
    icon = "warn" if station.scanner else "muted"
    return icon, "Not homed", "The arms must find their home position, with nobody on the table."


def _daily_check(station: Station, daily: Daily) -> Item:
    if station.activity == "checking":
        return "busy", f"Daily check: {daily.share:.0%}", "Keep the table clear."
    if daily.status is None:
        return "muted", "Daily check", "A short scan shows that the scanner measures as it did."
    icon = {"passed": "good", "failed": "danger"}.get(daily.status.state, "warn")
    return icon, f"Daily check {daily.status.state}", daily.status.message
