"""Where drivers and the sequencer get their time, so that a simulator can supply its own."""

import time
from collections.abc import Callable
from typing import Literal, Protocol


class Clock(Protocol):
    """The source of time for a driver. A simulator supplies its own, which may run faster."""

    def now(self) -> float:
        """Return the seconds since an arbitrary start. Any thread may call this."""

    def sleep(self, seconds: float) -> None:
        """Wait for that many seconds of this clock's time."""

    def wait_for_input(
        self,
        instrument: Literal["analyzer", "turntable"],
        limit_s: float,
        poll: Callable[[float], bool],
    ) -> bool:
        """Wait up to `limit_s` of this clock's time for the instrument to send something.

        `poll(seconds)` blocks on the port for at most that much wall time, and says whether
        input (or the end of the connection) is there. Simulated time passes only inside this
        method and `sleep`, so a driver must do all of its waiting in them.
        """


class SystemClock:
    """The `Clock` for real instruments: the computer's own."""

    def now(self) -> float:
        """Return the seconds since an arbitrary start."""
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        """Wait for that many seconds. A negative time counts as zero."""
        time.sleep(max(seconds, 0))

    def wait_for_input(
        self, instrument: str, limit_s: float, poll: Callable[[float], bool]
    ) -> bool:
        """Wait up to `limit_s` for input, and return whether there is any."""
        return poll(max(limit_s, 0))
