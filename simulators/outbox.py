"""A queue of bytes that are each to be sent at a simulated time."""

from collections import deque

import numpy as np


class Outbox:
    """Holds pieces of output. Each leaves at its time, and never before those ahead of it."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[float, bytes]] = deque()

    def put(self, data: bytes, due: float) -> None:
        """Queue data to leave at the time `due`."""
        self._pieces.append((due, data))

    def put_in_pieces(self, data: bytes, due: float, random: np.random.Generator) -> None:
        """Queue data cut at up to three random places, with 0.5 ms between the pieces."""
        due = max(due, self._pieces[-1][0]) if self._pieces else due
        cuts = sorted({0, len(data), *random.integers(0, len(data), 3).tolist()})
        for index, start in enumerate(cuts[:-1]):
            self.put(data[start : cuts[index + 1]], due + index * 0.5e-3)

    def take(self, now: float) -> bytes:
        """Remove and return the bytes that are due."""
        ready = []
        while self._pieces and self._pieces[0][0] <= now:
            ready.append(self._pieces.popleft()[1])
        return b"".join(ready)

    def clear(self) -> None:
        """Discard everything queued."""
        self._pieces.clear()

    def next_event(self) -> float | None:
        """Return when the first piece is due, or None if there is none."""
        return self._pieces[0][0] if self._pieces else None


def earliest(*times: float | None) -> float | None:
    """Return the earliest time that is not None, or None if there is none."""
    return min([time for time in times if time is not None], default=None)
