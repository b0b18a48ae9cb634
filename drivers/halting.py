"""The request to halt, which any thread may make of a turntable driver."""

import threading

from rotascan.drivers.errors import HaltedError


class HaltLatch:
    def __init__(self) -> None:
        self.requested = False
        self.lock = threading.RLock()
        """Orders a halt against the line that starts a motion. A signal handler may re-enter it."""

    def clear(self) -> None:
        """Waits for a halt that is on its way, which would else reach the controller afterwards."""
        with self.lock:
            self.requested = False

    def is_requested(self) -> bool:
        return self.requested

    def raise_if_requested(self) -> None:
        if self.requested:
            raise HaltedError("The turntable was stopped on request.")
