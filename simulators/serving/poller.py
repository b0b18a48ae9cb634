"""Waiting on a set of ports that may differ from one wait to the next."""

import math
import selectors
import time
from collections.abc import Callable
from typing import NamedTuple

# Unlike epoll, these see bytes that were written to a terminal an instant ago. They also keep
# nothing in the kernel, so a descriptor may be closed and reused between two waits.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Watch(NamedTuple):
    """A file descriptor for the loop to wait on, and what to call when it is ready."""

    descriptor: int
    serve: Callable[[], object]
    readable: bool = True
    writable: bool = False


class Poller:
    """Waits on file descriptors, with timeouts finer than a millisecond."""

    def __init__(self) -> None:
        self._selector = _Selector()
        self._registered: list[tuple[int, int]] = []

    def wait(self, watches: list[Watch], timeout_s: float) -> list[Watch]:
        """Return the watches that are ready, in their order. It may return early with none."""
        wanted = [
            (w.descriptor, selectors.EVENT_READ * w.readable | selectors.EVENT_WRITE * w.writable)
            for w in watches
        ]
        if wanted != self._registered:
            self._selector, self._registered = _Selector(), wanted
            for descriptor, events in wanted:
                if events:
                    self._selector.register(descriptor, events)
        if 0 < timeout_s < 1e-3:  # poll would round it up, and every sweep would end late
            time.sleep(timeout_s)
        whole_ms = math.floor(min(timeout_s, 60) * 1e3)
        ready = {key.fd for key, _ in self._selector.select(max(whole_ms - 0.5, 0) / 1e3)}
        return [watch for watch in watches if watch.descriptor in ready]
