"""Brings a GRBL controller to rest from any state, and checks it against the rig."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.grbl.codec import FULL_STATUS, STATUS, Message, SettingLine, Status
from rotascan.drivers.grbl.session import TRIES, Session, silent
from rotascan.drivers.grbl.settings import (
    Firmware,
    item,
    mismatches,
    required_settings,
    suggested_settings,
)
from rotascan.drivers.grbl.switch import FLUIDNC_ITEMS, Switch
from rotascan.drivers.travel import SettingsError, axes, braking_limit_s
from rotascan.protocols.rig import Rig

# Opening the port restarts most boards, and the bootloader ignores commands for up to 2 s.
BOOT_LIMIT_S = 2.5


@dataclass(frozen=True)
class Controller:
    """What a controller reported about itself on connection."""

    identity: str
    settings: dict[str, str | float]
    firmware: Firmware
    switches: dict[str, Switch]
    """Those of "TX" and "RX", in that order."""
    status: Status
    disturbed: bool
    """Whether it restarted or raised an alarm as it was connected."""


def handshake(session: Session, rig: Rig) -> Controller:
    """Bring the controller to rest, identify it, and check its settings against the rig."""
    restarted = session.await_banner(BOOT_LIMIT_S)
    if not restarted:
        with suppress(PassingError):
            if session.status(tries=1)[0].state == "Idle":  # a reset would run its start-up lines
                _checked(rig, "grblhal", lambda: _query(session, ["$N"]))
    # A board that did not restart may still be running an earlier program's move.
    if not restarted or session.status()[0].state == "Run":
        session.brake(braking_limit_s(rig))
        session.reset()
    try:
        return _examine(session, rig, restarted)
    except PassingError:
        session.brake(braking_limit_s(rig))
        raise


def identify(session: Session) -> tuple[str, Firmware]:
    """Return how the controller describes itself, and which firmware that is."""
    build = [f"[{m.kind}:{m.text}]" for m in _build_information(session)]
    identity = " ".join([re.sub(r" \['\$'.*", "", session.banner), *build])
    relatives: tuple[Firmware, ...] = ("fluidnc", "grblhal")
    for firmware in relatives:
        if firmware in identity.lower():
            return identity, firmware
    if identity.startswith("Grbl 0"):
        raise InstrumentError(f"The turntable runs {identity}.", "Update it to GRBL 1.1.")
    return identity, "grbl"


def read_settings(session: Session, rig: Rig, firmware: Firmware) -> dict[str, str | float]:
    """Return the controller's settings and start-up lines."""
    queries = ["$$", "$N"]
    if firmware == "fluidnc":  # Its `$$` leaves most of them out.
        wanted = required_settings(rig, firmware) + suggested_settings(rig, firmware)
        queries += [each.setting for each in wanted if each.in_file]
        queries += [item(axis, FLUIDNC_ITEMS["$26"][0]) for axis in axes(rig).values()]
    settings = _query(session, queries)
    if all(name.startswith("$N") for name in settings):  # `$$` listed nothing
        raise silent()
    return settings


def _examine(session: Session, rig: Rig, restarted: bool) -> Controller:
    identity, firmware = identify(session)
    settings = _checked(rig, firmware, lambda: read_settings(session, rig, firmware))
    status = session.status(request=FULL_STATUS if firmware == "grblhal" else STATUS)[0]
    if firmware == "grbl":
        _check_stock(rig, status)
    switches = {name: Switch(axis, settings, firmware) for name, axis in axes(rig).items()}
    disturbed = restarted or session.alarm_or_restart is not None
    return Controller(identity, settings, firmware, switches, status, disturbed)


def _check_stock(rig: Rig, status: Status) -> None:
    for name, axis in axes(rig).items():
        if axis.max_deg >= 0:
            raise InstrumentError(
                f"GRBL's machine positions are all below zero, but the rig file lets the {name} "
                f"axis go to {axis.max_deg:g}.",
                f"Set {name.lower()}.max_deg to minus the homing pull-off ($27) or less, and "
                "shift min_deg and zero_deg to match.",
            )
    for spare in set("XYZ").intersection(status.pins) - {rig.tx.channel, rig.rx.channel}:
        raise InstrumentError(
            f"The limit input of GRBL's unused {spare} axis reads as closed, so GRBL would lock "
            "itself, and need homing, after every stop.",
            f"With normally closed switches ($5=1), connect the {spare} limit pin to ground. "
            "Otherwise disconnect it.",
        )


def _build_information(session: Session) -> list[Message]:
    lines: list[Message] = []
    for _ in range(TRIES):
        listed = session.query("$I") or []
        lines = [m for m in listed if isinstance(m, Message) and m.kind in ("VER", "FIRMWARE")]
        if lines:
            break
    return lines


def _checked(
    rig: Rig, firmware: Firmware, read: Callable[[], dict[str, str | float]]
) -> dict[str, str | float]:
    # A line damaged on the wire looks like a wrong setting, but not the same one every time.
    for _ in range(TRIES):
        settings = read()
        if not (wrong := mismatches(rig, settings, firmware)):
            return settings
    raise SettingsError(wrong)


def _query(session: Session, queries: list[str]) -> dict[str, str | float]:
    listed = [line for query in queries for line in session.query(query) or []]
    return {
        s.name: float(s.value) if re.fullmatch(r"-?\d{1,12}(\.\d+)?", s.value) else s.value
        for s in listed
        if isinstance(s, SettingLine)
    }
