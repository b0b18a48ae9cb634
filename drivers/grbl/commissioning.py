"""What an engineer does to a GRBL controller while setting a rig up: settings and jogging."""

from collections.abc import Callable

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.grbl.codec import fixed
from rotascan.drivers.grbl.handshake import BOOT_LIMIT_S, handshake, identify, read_settings
from rotascan.drivers.grbl.jog import jog
from rotascan.drivers.grbl.session import TRIES, Session, silent
from rotascan.drivers.grbl.settings import mismatches, number, suggested_settings
from rotascan.drivers.halting import HaltLatch
from rotascan.drivers.link import Link
from rotascan.drivers.travel import Mismatch, SettingsError, braking_limit_s
from rotascan.protocols.rig import Rig


def send_settings(
    link: Link, clock: Clock, rig: Rig, confirm: Callable[[list[Mismatch]], bool]
) -> list[Mismatch]:
    """Correct the settings that disagree with the rig, if `confirm` agrees, and return them.

    Homing settings that are still the factory's are corrected too. Nothing moves.
    """
    session = Session(link, clock)
    if not session.await_banner(BOOT_LIMIT_S) and session.status()[0].state not in (
        "Idle",
        "Alarm",
    ):
        session.brake(braking_limit_s(rig))
        session.reset()
    firmware = identify(session)[1]
    settings = read_settings(session, rig, firmware)
    factory = [
        suggested
        for suggested in suggested_settings(rig, firmware)
        if (actual := number(settings, suggested.setting, suggested.value)) != suggested.value
        and not suggested.accepts(actual)
    ]
    changes = [
        *(Mismatch(s.setting, s.meaning, f"{settings[s.setting]:g}", s.line) for s in factory),
        *mismatches(rig, settings | {s.setting: float(s.value) for s in factory}, firmware),
    ]
    if any(change.in_file for change in changes):
        raise SettingsError(changes)
    if not (changes and confirm(changes)):
        return []
    for change in changes:
        if change.setting.startswith("$N"):
            session.query("$X")  # GRBL stores a start-up line only while it is unlocked.
        _store(session, change.fix)
    if wrong := mismatches(rig, read_settings(session, rig, firmware), firmware):
        raise SettingsError(wrong)
    return changes


def jog_axis(link: Link, clock: Clock, rig: Rig, name: str, toward_switch_deg: float) -> bool:
    """Turn the "TX" or "RX" axis, homed or not. Return False if its switch stopped it."""
    session = Session(link, clock)
    controller = handshake(session, rig)
    switch, status = controller.switches[name], controller.status
    if not status.machine_deg:
        raise silent()
    target_deg = status.machine_deg[switch.index] + switch.toward * toward_switch_deg
    # Until it is homed, the soft limits guard the wrong range. FluidNC's cannot be switched off.
    soft_limits = number(controller.settings, "$20") if controller.firmware != "fluidnc" else 0
    try:
        if soft_limits:
            _store(session, "$20=0")
        for _ in range(TRIES):
            if jog(session, clock, HaltLatch(), controller, switch, target_deg):
                return True
            if switch.letter not in status.pins:  # Otherwise it may have stopped as it left it.
                break
        return False
    finally:
        if soft_limits:
            _store(session, f"$20={fixed(soft_limits)}")


def _store(session: Session, line: str) -> None:
    if session.query(line) is None:
        raise InstrumentError(f"The turntable controller refused {line}.", "See its manual.")
