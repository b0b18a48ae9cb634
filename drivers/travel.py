"""What every turntable driver checks before it moves."""

from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError
from rotascan.protocols.rig import Axis, Rig

# Soft limits much wider than the cable allows would not catch a move damaged on its way.
SPARE_TRAVEL_DEG = 10.0


@dataclass(frozen=True)
class Mismatch:
    """A controller setting that disagrees with the rig file."""

    setting: str
    meaning: str
    actual: str
    fix: str
    """The line to send to the controller."""

    def __str__(self) -> str:
        return f"{self.setting} ({self.meaning}) is {self.actual}: send {self.fix}"


class SettingsError(InstrumentError):
    """The controller is not set up as the rig file says."""

    def __init__(self, mismatches: list[Mismatch]) -> None:
        self.mismatches = mismatches
        super().__init__(
            "The turntable controller's settings disagree with the rig file.",
            "Correct the file, or the controller from a serial terminal: "
            f"{'; '.join(map(str, mismatches))}.",
        )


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
