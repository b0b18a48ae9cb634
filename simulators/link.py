"""The serial line between the controller and its host, and what can go wrong on it."""

import numpy as np

from rotascan.simulators.controller import Controller
from rotascan.simulators.fault import Fault, FaultKind
from rotascan.simulators.outbox import Outbox, earliest

FAULTS = (
    FaultKind("unplugged", "The serial port vanishes"),
    FaultKind("split-replies", "Replies arrive in pieces", from_start=True),
    FaultKind("dropped-bytes", "One of the next few replies loses some bytes", 1, "bytes"),
    FaultKind("merged-lines", "One of the next few replies loses its line ending"),
    FaultKind("spare-ok", "An `ok` arrives that answers nothing"),
)


class Link:
    """Carries bytes between controller and host, adding latency and the line's faults."""

    def __init__(self, controller: Controller, latency_s: float) -> None:
        self.plugged = True
        self.is_open = False
        self.outbox = Outbox()
        self._controller, self._latency_s = controller, latency_s
        self._now = 0.0
        self._controller_event: float | None = None
        self._split: np.random.Generator | None = None
        self._damage: Fault | None = None
        self._intact = 0
        """How many more replies pass intact before one is damaged."""

    def opened(self) -> None:
        """Tell the controller that a host has opened the port."""
        self.is_open = True
        self._controller.opened(self._now)
        self.advance(self._now)

    def closed(self) -> None:
        """Tell the controller that the host has gone, and discard the replies not yet sent."""
        if self.is_open:
            self.is_open = False
            self.outbox.clear()
            self._controller.closed(self._now)
            self.advance(self._now)

    def receive(self, data: bytes) -> None:
        """Pass the host's bytes to the controller."""
        self._controller.receive(data, self._now)
        self.advance(self._now)

    def advance(self, now: float) -> None:
        """Run the controller up to `now`, and queue what it sends.

        Call this after any other call to the controller too: it refreshes `next_event`.
        """
        self._now = now
        data = self._controller.advance(now)
        self._controller_event = self._controller.next_event()
        if data and self.is_open:
            self._send(self._damaged(data))

    def next_event(self) -> float | None:
        """Return when the controller next acts or a reply is due, or None if both are idle."""
        return earliest(self._controller_event, self.outbox.next_event())

    def inject(self, fault: Fault) -> None:
        """Start one of the line's faults."""
        random = np.random.default_rng(fault.seed)
        if fault.name == "unplugged":
            self.plugged = False
            self.closed()
        elif fault.name == "split-replies":
            self._split = random
        elif fault.name == "spare-ok":
            self._send(b"ok\r\n" if self.is_open else b"")
        else:
            self._damage, self._intact = fault, int(random.integers(4))

    def repair(self) -> None:
        """End the line's faults."""
        self.plugged, self._split, self._damage = True, None, None

    def _send(self, data: bytes) -> None:
        if data and self._split:
            self.outbox.put_in_pieces(data, self._now + self._latency_s, self._split)
        elif data:
            self.outbox.put(data, self._now + self._latency_s)

    def _damaged(self, data: bytes) -> bytes:
        self._intact -= 1
        if self._damage is None or self._intact >= 0:
            return data
        fault, self._damage = self._damage, None
        if fault.name == "merged-lines":
            return data.replace(b"\r\n", b"", 1)
        at = int(np.random.default_rng([fault.seed, 1]).integers(len(data)))
        return data[:at] + data[at + round(fault.size or 0) :]
