"""The request to halt, which any thread may make of a turntable driver."""

import threading

from rotascan.drivers.errors import HaltedError


class HaltLatch:
    """Holds a request to halt until the driver's own thread clears it."""

    def __init__(self) -> None:
        self.requested = False
        self.lock = threading.RLock()
        """Orders a halt against the line that starts a motion. A signal handler may re-enter it."""

    def clear(self) -> None:
        """Withdraw the request.

        This waits for a halt that another thread is still sending, which would otherwise reach the
        controller after the next move has started.
        """
        with self.lock:
            self.requested = False

    def is_requested(self) -> bool:
        """Return whether a halt is requested. Pass this as a `cancelled` callback."""
        return self.requested

    def raise_if_requested(self) -> None:
        """Raise `HaltedError` if a halt is requested."""
        if self.requested:
            raise HaltedError("The turntable was stopped on request.")
