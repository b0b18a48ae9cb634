"""The controller's end of a serial line, on which every byte takes its time."""

import math
from collections import deque
from collections.abc import Container

BURST = 64
"""At least one in this many bytes makes an event, so the firmware can empty its buffer."""


class Uart:
    """Times the bytes in both directions at the baud rate.

    Only the `urgent` bytes, such as line ends, make an event when they arrive. The others are read
    along with them, which keeps events few.
    """

    def __init__(self, baud: int, urgent: Container[int]) -> None:
        self.byte_s = 10 / baud
        self.connected = False
        self.sending_until = -math.inf
        self._urgent = urgent
        self._receiving_until = -math.inf
        self._received = 0
        self._incoming: deque[tuple[float, int]] = deque()
        self._wakes: deque[float] = deque()
        self._outgoing: deque[tuple[float, bytes]] = deque()

    def receive(self, data: bytes, now: float) -> None:
        """Queue bytes from the host, to arrive one byte time apart."""
        arrival = max(now, self._receiving_until)
        for byte in data:
            arrival += self.byte_s
            self._incoming.append((arrival, byte))
            self._received += 1
            if byte in self._urgent or self._received % BURST == 0:
                self._wakes.append(arrival)
        self._receiving_until = arrival

    def arrived(self, now: float) -> list[int]:
        """Remove and return the bytes that have arrived by `now`."""
        while self._wakes and self._wakes[0] <= now:
            self._wakes.popleft()
        data = []
        while self._incoming and self._incoming[0][0] <= now:
            data.append(self._incoming.popleft()[1])
        return data

    def send(self, line: str, now: float) -> None:
        """Queue a line for the host, adding CR LF."""
        data = line.encode("latin-1") + b"\r\n"
        self.sending_until = max(now, self.sending_until) + len(data) * self.byte_s
        self._outgoing.append((self.sending_until, data))

    def delivered(self, now: float) -> bytes:
        """Remove and return the lines that are fully sent. With no host connected they are lost."""
        lines = []
        while self._outgoing and self._outgoing[0][0] <= now:
            lines.append(self._outgoing.popleft()[1])
        return b"".join(lines) if self.connected else b""

    def drop_output(self, now: float) -> None:
        """Discard the lines not yet sent."""
        self._outgoing.clear()
        self.sending_until = now

    @property
    def next_arrival(self) -> float:
        """When the next byte that makes an event arrives, or infinity."""
        return self._wakes[0] if self._wakes else math.inf

    @property
    def next_delivery(self) -> float:
        """When the next line will be fully sent, or infinity."""
        return self._outgoing[0][0] if self._outgoing else math.inf
