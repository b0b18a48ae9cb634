"""Bytes on their way out."""

from collections import deque

import numpy as np


class Outbox:
    """Each piece leaves at its time, and never before the pieces ahead of it."""

    def __init__(self) -> None:
        self._pieces: deque[tuple[float, bytes]] = deque()

    def put(self, data: bytes, due: float) -> None:
        self._pieces.append((due, data))

    def put_in_pieces(self, data: bytes, due: float, random: np.random.Generator) -> None:
        """Cut at up to three random places, with half a millisecond between the pieces."""
        due = max(due, self._pieces[-1][0]) if self._pieces else due
        cuts = sorted({0, len(data), *random.integers(0, len(data), 3).tolist()})
        for index, start in enumerate(cuts[:-1]):
            self.put(data[start : cuts[index + 1]], due + index * 0.5e-3)

    def take(self, now: float) -> bytes:
        ready = []
        while self._pieces and self._pieces[0][0] <= now:
            ready.append(self._pieces.popleft()[1])
        return b"".join(ready)

    def clear(self) -> None:
        self._pieces.clear()

    def next_event(self) -> float | None:
        return self._pieces[0][0] if self._pieces else None


def earliest(*times: float | None) -> float | None:
    return min([time for time in times if time is not None], default=None)
