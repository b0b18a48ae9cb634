"""The interface of a simulated motion controller: bytes and time in, bytes out."""

from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from rotascan.simulators.fault import Fault


class Controller(Protocol):
    """A controller with its two shafts. It does no I/O and reads no clock.

    Times are simulated seconds and never run backward. The bench calls `advance(now)` before
    it calls anything else with that `now`.
    """

    def opened(self, now: float) -> None:
        """Handle a host opening the serial port."""

    def closed(self, now: float) -> None:
        """Handle the host closing the serial port."""

    def receive(self, data: bytes, now: float) -> None:
        """Take bytes that the host has sent."""

    def advance(self, now: float) -> bytes:
        """Run up to `now`, and return what the controller has sent meanwhile."""

    def next_event(self) -> float | None:
        """Return when it next acts unprompted or a shaft comes to rest, or None if never."""

    def shaft_deg(
        self, axis: Literal["tx", "rx"], times: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Return the antenna's true angles, in the machine degrees of a correctly homed axis.

        Stalls, backlash and ringing are included. The times lie in the recent past.
        """

    def extent_deg(self, axis: Literal["tx", "rx"]) -> tuple[float, float]:
        """Return the lowest and highest true angle so far, to show that no cable was wound up."""

    def inject(self, fault: Fault, now: float) -> None:
        """Start one of this controller's faults."""

    def repair(self, now: float) -> None:
        """End every lasting fault, as a technician would."""
