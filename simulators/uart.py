"""The controller's end of a serial line, on which every byte takes its time."""

import math
from collections import deque
from collections.abc import Container

BURST = 64
"""The program is woken at least once in this many bytes, so a reader never overflows."""


class Uart:
    """Wakes its owner for the `urgent` bytes alone, which keeps events few and cheap."""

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
        arrival = max(now, self._receiving_until)
        for byte in data:
            arrival += self.byte_s
            self._incoming.append((arrival, byte))
            self._received += 1
            if byte in self._urgent or self._received % BURST == 0:
                self._wakes.append(arrival)
        self._receiving_until = arrival

    def arrived(self, now: float) -> list[int]:
        while self._wakes and self._wakes[0] <= now:
            self._wakes.popleft()
        data = []
        while self._incoming and self._incoming[0][0] <= now:
            data.append(self._incoming.popleft()[1])
        return data

    def send(self, line: str, now: float) -> None:
        data = line.encode("latin-1") + b"\r\n"
        self.sending_until = max(now, self.sending_until) + len(data) * self.byte_s
        self._outgoing.append((self.sending_until, data))

    def delivered(self, now: float) -> bytes:
        """The lines whose last byte has gone out. With no host there, they are lost."""
        lines = []
        while self._outgoing and self._outgoing[0][0] <= now:
            lines.append(self._outgoing.popleft()[1])
        return b"".join(lines) if self.connected else b""

    def drop_output(self, now: float) -> None:
        self._outgoing.clear()
        self.sending_until = now

    @property
    def next_arrival(self) -> float:
        return self._wakes[0] if self._wakes else math.inf

    @property
    def next_delivery(self) -> float:
        return self._outgoing[0][0] if self._outgoing else math.inf
