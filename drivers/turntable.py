"""The interface that every driver for a two-axis turntable implements, in machine degrees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class TurntableInfo:
    """A turntable controller's identity and settings, as it reports them."""

    identity: str
    settings: Mapping[str, str | float]
    has_encoders: bool
    """Whether positions are measured. Otherwise they only count the steps commanded."""
    senses_motor_power: bool = True
    """Whether it would notice its motors being switched off, which lets the arms be turned."""


@dataclass(frozen=True)
class Position:
    """Where both axes are, in machine degrees, and whether either is moving."""

    tx_deg: float
    rx_deg: float
    moving: bool
    at: float
    """Clock time: when a report was asked for, or when an arrival was first known."""


class Turntable(Protocol):
    """The interface of a turntable driver. One thread makes every call but `halt`.

    After a `PassingError` or a `HaltedError` the caller calls `stop`, and may then move again.
    """

    @property
    def homed(self) -> bool:
        """Return whether the position can be trusted. Reading this does no I/O."""

    def connect(self) -> TurntableInfo:
        """Open the port afresh and check the controller against the rig. Nothing moves.

        `homed` is true afterwards only if the controller proves that it has kept its position.
        """

    def home(self) -> None:
        """Find the home switch of each axis, giving up after one full travel."""

    def start_move(
        self, tx_deg: float, rx_deg: float, rx_speed_deg_per_s: float | None = None
    ) -> None:
        """Start both axes toward a target inside the travel, and return without waiting."""

    def wait(self) -> Position:
        """Return once the controller confirms that both axes rest on the target."""

    def position(self) -> Position:
        """Ask where the axes are now. This may be called between `start_move` and `wait`."""

    def halt(self) -> None:
        """Tell the controller to brake now, from any thread, without waiting. Never raises.

        From then until `stop`, `home`, `start_move` and `wait` raise `HaltedError`.
        """

    def stop(self) -> None:
        """Bring both axes to rest and drop any move, keeping the position where possible."""

    def close(self) -> None:
        """Stop and release the port. Never raises."""
