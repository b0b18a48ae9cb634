"""What every turntable driver checks before it moves."""

from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError, PositionLostError
from rotascan.protocols.rig import Axis, Rig

# Soft limits much wider than the cable allows would not catch a move damaged on its way.
SPARE_TRAVEL_DEG = 10.0
FAR_END_DEG = 330.0
"""Further than this from its home switch, a flag on an arm may be at that switch again."""
CLEAR_OF_FLAG_DEG = 0.5
"""How far short of such a flag the travel should end."""


class FarSwitchError(PositionLostError):
    """An axis met its home switch at the far end of its travel."""

    def __init__(self, problem: str, rig_fix: str) -> None:
        self.rig_fix = rig_fix
        """What to change so that it does not happen again."""
        super().__init__(
            problem,
            f"{rig_fix} Home before disconnecting, which first turns the arm back off the flag. "
            "Otherwise turn it back by hand.",
        )


@dataclass(frozen=True)
class Mismatch:
    """A controller setting that disagrees with the rig file."""

    setting: str
    meaning: str
    actual: str
    fix: str
    """The line to send to the controller."""
    in_file: bool = False
    """Whether `fix` belongs in the controller's own configuration file instead."""

    def __str__(self) -> str:
        return f"{self.setting} ({self.meaning}) is {self.actual}: {self.advice}"

    @property
    def advice(self) -> str:
        """Return the fix in words."""
        return f"set {self.fix} in its configuration file" if self.in_file else f"send {self.fix}"


class SettingsError(InstrumentError):
    """The controller is not set up as the rig file says."""

    def __init__(self, mismatches: list[Mismatch]) -> None:
        self.mismatches = mismatches
        super().__init__(
            "The turntable controller's settings disagree with the rig file.",
            f"Correct the file or the controller: {'; '.join(map(str, mismatches))}.{self.how}",
        )

    @property
    def how(self) -> str:
        """Return a sentence that names the command which sends the fixes, if it can."""
        if any(mismatch.in_file for mismatch in self.mismatches):
            return ""
        return " `rotascan rig settings --send` does that."


def axes(rig: Rig) -> dict[str, Axis]:
    """Return the rig's axes by their names in messages, TX first as in every (tx, rx) pair."""
    return {"TX": rig.tx, "RX": rig.rx}


def braking_limit_s(rig: Rig) -> float:
    """Return how long to wait for the axes to stop: twice their braking time, plus 2 s."""
    return 2 + 2 * max(a.speed_deg_per_s / a.acceleration_deg_per_s2 for a in axes(rig).values())


def check_move(rig: Rig, tx_deg: float, rx_deg: float, rx_speed_deg_per_s: float | None) -> None:
    """Raise `InstrumentError` if a move would exceed the rig's travel or the RX's top speed."""
    for (name, axis), target_deg in zip(axes(rig).items(), (tx_deg, rx_deg), strict=True):
        if not axis.min_deg - 1e-6 <= target_deg <= axis.max_deg + 1e-6:
            raise InstrumentError(
                f"The {name} axis cannot go to {target_deg:g} machine degrees: its cable allows "
                f"{axis.min_deg:g} to {axis.max_deg:g}. Nothing has moved."
            )
    top_speed = rig.rx.speed_deg_per_s
    if rx_speed_deg_per_s is not None and not 0 < rx_speed_deg_per_s <= top_speed:
        raise InstrumentError(
            f"The RX axis cannot turn at {rx_speed_deg_per_s:g} degrees a second: the rig allows "
            f"up to {top_speed:g}. Nothing has moved."
        )
