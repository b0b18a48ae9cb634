"""Brings a GRBL controller to rest from any state, and checks it against the rig."""

import re
from contextlib import suppress
from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.grbl.codec import Message, SettingLine
from rotascan.drivers.grbl.session import TRIES, Session, silent
from rotascan.drivers.grbl.settings import IDLE_DELAY_KEY, mismatches, seek_rate_key
from rotascan.drivers.travel import SettingsError, axes, braking_limit_s
from rotascan.protocols.rig import Rig

# Opening the port restarts most boards, and the bootloader ignores commands for up to 2 s.
BOOT_LIMIT_S = 2.5


@dataclass(frozen=True)
class Controller:
    """What a controller reported about itself on connection."""

    identity: str
    settings: dict[str, str | float]
    stock: bool
    """GRBL itself, rather than grblHAL or FluidNC."""


def handshake(session: Session, rig: Rig) -> Controller:
    """Bring the controller to rest, identify it, and check its settings against the rig."""
    restarted = session.await_banner(BOOT_LIMIT_S)
    if not restarted:
        with suppress(PassingError):
            if session.status(tries=1)[0].state == "Idle":  # a reset would run its start-up lines
                _checked_settings(session, rig, ["$N"], stock=False)
    # A board that did not restart may still be running an earlier program's move.
    if not restarted or session.status()[0].state == "Run":
        session.brake(braking_limit_s(rig))
        session.reset()
    try:
        return _identify(session, rig)
    except PassingError:
        session.brake(braking_limit_s(rig))
        raise


def _identify(session: Session, rig: Rig) -> Controller:
    build = [f"[{m.kind}:{m.text}]" for m in _build_information(session)]
    identity = " ".join([re.sub(r" \['\$'.*", "", session.banner), *build])
    stock = not re.search("grblHAL|FluidNC", identity, re.IGNORECASE)
    if stock and identity.startswith("Grbl 0"):
        raise InstrumentError(f"The turntable runs {identity}.", "Update it to GRBL 1.1.")
    settings = _checked_settings(session, rig, ["$$", "$N"], stock=stock)
    if all(name.startswith("$N") for name in settings):  # `$$` listed nothing
        raise silent()
    if "fluidnc" in identity.lower():
        # Its `$$` leaves these out. Without the homing rate, a search cannot be cut off in time.
        keys = [IDLE_DELAY_KEY, *map(seek_rate_key, axes(rig).values())]
        settings |= _checked_settings(session, rig, keys, stock=False)
    for name, axis in axes(rig).items():
        if stock and axis.max_deg >= 0:
            raise InstrumentError(
                f"GRBL's machine positions are all below zero, but the rig file lets the {name} "
                f"axis go to {axis.max_deg:g}.",
                f"Set {name.lower()}.max_deg to minus the homing pull-off ($27) or less, and "
                "shift min_deg and zero_deg to match.",
            )
    return Controller(identity, settings, stock)


def _build_information(session: Session) -> list[Message]:
    lines: list[Message] = []
    for _ in range(TRIES):
        listed = session.query("$I") or []
        lines = [m for m in listed if isinstance(m, Message) and m.kind in ("VER", "FIRMWARE")]
        if lines:
            break
    return lines


def _checked_settings(
    session: Session, rig: Rig, queries: list[str], *, stock: bool
) -> dict[str, str | float]:
    # A line damaged on the wire looks like a wrong setting, but not the same one every time.
    for _ in range(TRIES):
        settings = _read_settings(session, queries)
        if not (wrong := mismatches(rig, settings, stock=stock)):
            return settings
    raise SettingsError(wrong)


def _read_settings(session: Session, queries: list[str]) -> dict[str, str | float]:
    listed = [line for query in queries for line in session.query(query) or []]
    return {
        s.name: float(s.value) if re.fullmatch(r"-?\d{1,12}(\.\d+)?", s.value) else s.value
        for s in listed
        if isinstance(s, SettingLine)
    }
