"""A link and a clock that follow a script, so that a test reads like the traffic itself."""

import itertools
from collections import deque


class Wire:
    """Each exchange is what the driver must send, then what comes back: text, or a delay."""

    def __init__(self, *greeting):
        self._now = 0.0
        self._script = deque()
        self._coming = deque()
        self.opened = 0
        self._schedule(greeting)

    def expect(self, *exchanges):
        self._script.extend(exchanges)

    @property
    def finished(self):
        return not self._script

    def open(self):
        self.opened += 1
        return self

    def close(self):
        self._coming.clear()

    def send(self, data):
        assert self._script, f"nothing more should be sent, but {data!r} was"
        wanted, *replies = self._script.popleft()
        assert data.decode("latin-1") == wanted
        self._schedule(replies)

    def receive(self, limit_s, cancelled=bool):
        if self._coming and self._coming[0][0] <= self._now + limit_s:
            at, data = self._coming.popleft()
            self._now = max(self._now, at)
            return data
        if not cancelled():
            self._now += limit_s
        return b""

    def now(self):
        return self._now

    def sleep(self, seconds):
        self._now += seconds

    def _schedule(self, replies):
        at = self._now
        for reply in replies:
            if isinstance(reply, str):
                self._coming.append((at, reply.encode("latin-1")))
            else:
                at += reply
        self._coming = deque(sorted(self._coming, key=lambda item: item[0]))


def pieces(stream, cuts):
    edges = [0, *sorted(cut % (len(stream) + 1) for cut in cuts), len(stream)]
    return [stream[a:b] for a, b in itertools.pairwise(edges)]
