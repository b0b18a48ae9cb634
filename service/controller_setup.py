"""Changes a turntable controller's settings, and jogs its axes, while a rig is being set up."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from rotascan.acquisition.instruments import Instruments
from rotascan.drivers.grbl import commissioning as grbl
from rotascan.drivers.serial_link import SerialLink
from rotascan.drivers.travel import Mismatch
from rotascan.drivers.zaber import commissioning as zaber
from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Rig, load_rig
from rotascan.service.connection import hold
from rotascan.service.rig_setup import Setting

MAX_JOG_DEG = 20
"""No limit guards the cable during a jog, so each one is short."""

_SENDERS = {"grbl": grbl.send_settings, "zaber": zaber.send_settings}


def send_settings(
    rig: Rig | str | Path, confirm: Callable[[list[Setting]], bool] = bool
) -> list[Setting]:
    """Correct the controller's settings that disagree with the rig, and return those sent.

    `confirm` is first shown them, and may refuse. Nothing moves, and the rig must then be homed.
    """
    rig = load_rig(rig)
    if rig.turntable.driver not in _SENDERS:
        raise InputError(f"The turntable driver {rig.turntable.driver!r} is not ours to set up.")
    with _port(rig) as (instruments, link):

        def agreed(changes: list[Mismatch]) -> bool:
            if confirmed := confirm(_as_settings(changes)):
                instruments.distrust_position()
            return confirmed

        return _as_settings(_SENDERS[rig.turntable.driver](link, instruments.clock, rig, agreed))


def jog(rig: Rig | str | Path, axis: Literal["tx", "rx"], toward_switch_deg: float) -> bool:
    """Turn an axis of a GRBL rig slowly, the way that homing does or, if negative, the other way.

    It need not be homed, and must be homed afterwards. Nobody may be on the table. Returns False if
    a limit switch stopped the axis.
    """
    rig = load_rig(rig)
    if rig.turntable.driver != "grbl":
        raise InputError("Only a GRBL turntable can be jogged.", "A Zaber stage has a knob for it.")
    if axis not in ("tx", "rx") or not abs(toward_switch_deg) <= MAX_JOG_DEG:
        raise InputError(f"A jog turns tx or rx by at most {MAX_JOG_DEG} degrees.")
    with _port(rig) as (instruments, link):
        instruments.distrust_position()
        return grbl.jog_axis(link, instruments.clock, rig, axis.upper(), toward_switch_deg)


@contextmanager
def _port(rig: Rig) -> Iterator[tuple[Instruments, SerialLink]]:
    with hold(rig) as instruments, closing(SerialLink(rig.turntable, instruments.clock)) as link:
        yield instruments, link


def _as_settings(changes: list[Mismatch]) -> list[Setting]:
    return [Setting(change.fix, f"{change.meaning} (was {change.actual})") for change in changes]
