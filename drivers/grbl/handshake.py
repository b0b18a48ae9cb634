"""Meets a GRBL controller in whatever state it is, and checks it against the rig."""

import re
from dataclasses import dataclass

from drivers.errors import InstrumentError
from drivers.grbl.codec import Message, Setting
from drivers.grbl.session import TRIES, Session
from drivers.grbl.settings import mismatches, seek_rate_key
from drivers.travel import SettingsError, axes, braking_limit_s
from protocols.rig import Rig

# Opening the port restarts most boards, and the bootloader is deaf for up to 2 s.
BOOT_LIMIT_S = 2.5


@dataclass(frozen=True)
class Controller:
    identity: str
    settings: dict[str, str | float]
    stock: bool
    """GRBL itself, rather than grblHAL or FluidNC."""


def greet(session: Session, rig: Rig) -> Controller:
    # A board that did not restart may still be running an earlier program's move.
    if not session.await_banner(BOOT_LIMIT_S) or session.status()[0].state == "Run":
        session.brake(braking_limit_s(rig))
        session.reset()
    build = [f"[{m.kind}:{m.text}]" for m in _build_information(session)]
    identity = " ".join([re.sub(r" \['\$'.*", "", session.banner), *build])
    stock = not re.search("grblHAL|FluidNC", identity, re.IGNORECASE)
    if stock and identity.startswith("Grbl 0"):
        raise InstrumentError(f"The turntable runs {identity}. Update it to GRBL 1.1.")
    # A line damaged on the wire looks like a wrong setting, but not the same one every time.
    for _ in range(TRIES):
        settings = _read_settings(session, ["$$", "$N"])
        if not (wrong := mismatches(rig, settings, stock=stock)):
            break
    else:
        raise SettingsError(wrong)
    if "fluidnc" in identity.lower():
        # Its `$$` leaves the homing rate out, and without that a search cannot be cut off in time.
        settings |= _read_settings(session, [seek_rate_key(axis) for axis in axes(rig).values()])
    for name, axis in axes(rig).items():
        if stock and axis.max_deg >= 0:
            raise InstrumentError(
                f"GRBL's machine positions are all below zero, but the rig file lets the {name} "
                f"axis go to {axis.max_deg:g}. Set {name.lower()}.max_deg to minus the homing "
                "pull-off ($27) or less, and shift min_deg and zero_deg to match."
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


def _read_settings(session: Session, queries: list[str]) -> dict[str, str | float]:
    listed = [line for query in queries for line in session.query(query) or []]
    return {
        s.name: float(s.value) if re.fullmatch(r"-?\d{1,12}(\.\d+)?", s.value) else s.value
        for s in listed
        if isinstance(s, Setting)
    }
