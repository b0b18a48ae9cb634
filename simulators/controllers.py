"""The motion controllers that can be simulated."""

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Rig
from rotascan.simulators import grbl, zaber
from rotascan.simulators.controller import Controller
from rotascan.simulators.fault import FaultKind

FAMILIES = {"grbl": grbl.FAULTS, "zaber": zaber.FAULTS}
"""The faults of each family, by the name of its driver."""


def family_faults(driver: str) -> tuple[FaultKind, ...]:
    """Return the faults of this driver's controller. Raise `InputError` if it is not simulated."""
    if driver not in FAMILIES:
        raise InputError(
            f"No simulated turntable {driver!r}.", f"Choose from: {', '.join(FAMILIES)}."
        )
    return FAMILIES[driver]


def make_controller(rig: Rig, seed: int, firmware: str | None) -> Controller:
    """Return a simulated controller of the rig's kind, set up to match the rig."""
    family_faults(rig.turntable.driver)
    if rig.turntable.driver == "zaber":
        if firmware:
            raise InputError("A simulated Zaber has no choice of firmware.")
        return zaber.ZaberController(rig, seed)
    return grbl.GrblController(rig, seed, firmware or "grbl")
