"""A connection to an instrument, as bytes out and bytes in. Drivers know no other I/O."""

import select
from collections.abc import Callable
from typing import Literal, Protocol

from rotascan.drivers.clock import Clock

Instrument = Literal["analyzer", "turntable"]

# How long a wait may go without looking whether it has been cancelled.
CANCEL_CHECK_S = 0.1


class Link(Protocol):
    """A byte connection to an instrument. A broken one raises an `InstrumentError`."""

    def send(self, data: bytes) -> None:
        """Write the bytes to the instrument."""

    def receive(self, limit_s: float, cancelled: Callable[[], bool] = bool) -> bytes:
        """Return the first bytes to arrive, or none if time runs out or the wait is cancelled."""

    def close(self) -> None:
        """Close the connection. Never raises."""


OpenLink = Callable[[], Link]


def readable(descriptor: int, seconds: float) -> bool:
    """Wait up to `seconds` for input on a file descriptor, and return whether there is any."""
    return bool(select.select([descriptor], [], [], seconds)[0])


def await_input(
    clock: Clock,
    instrument: Instrument,
    limit_s: float,
    poll: Callable[[float], bool],
    cancelled: Callable[[], bool],
) -> bool:
    """Return whether input came before the time ran out or the wait was cancelled."""
    if limit_s <= 0:
        return poll(0)
    deadline = clock.now() + limit_s
    while not cancelled():
        left_s = max(deadline - clock.now(), 0)
        if clock.wait_for_input(instrument, min(left_s, CANCEL_CHECK_S), poll):
            return True
        if left_s <= CANCEL_CHECK_S:
            break
    return False
