"""The passes that the operator has asked a running scan to measure again."""

import threading

from rotascan.protocols.errors import InputError


class RepeatRequests:
    """Takes requests from any thread until it is closed, so that none comes too late unnoticed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passes: set[int] = set()
        self._closed = False

    def add(self, tx: int) -> None:
        """Ask for a pass, or raise `InputError` if the scan has ended."""
        with self._lock:
            if self._closed:
                raise InputError(
                    f"The scan ended before pass {tx + 1} was asked for again.",
                    "Repeat that pass on the stored scan.",
                )
            self._passes.add(tx)

    @property
    def waiting(self) -> set[int]:
        """The TX indices that are neither granted nor refused yet."""
        with self._lock:
            return set(self._passes)

    def answered(self, passes: set[int]) -> None:
        """Note that these requests were granted or refused."""
        with self._lock:
            self._passes -= passes

    def close_if_none_waits(self) -> bool:
        """Take no more requests, unless one is waiting. Return whether it is closed."""
        with self._lock:
            self._closed = not self._passes
            return self._closed

    def close(self) -> set[int]:
        """Take no more requests, and return those that were waiting."""
        with self._lock:
            self._closed, waiting, self._passes = True, self._passes, set()
            return waiting
