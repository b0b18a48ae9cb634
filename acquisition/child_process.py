"""Runs long calculations in another process, where they cannot hold the sequencer's Python lock.

The two processes take turns to send one pickled message down a pipe. Unlike `multiprocessing`,
this never runs the user's script again, so a script needs no `__main__` guard. If the parent ends,
the child fails at its next turn, and so ends too.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any

_COMMAND = (sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()")
_LOW_ON_WINDOWS = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)
_NICENESS = 10  # at 19, the lowest priority, a busy computer would never finish the work

CHILD_ENDED = EOFError, OSError, pickle.UnpicklingError
"""What is raised if a child cannot be started, or has ended."""


class ChildProcess:
    """A process that calls the functions that it is sent, one at a time."""

    def __init__(self, low_priority: bool = False) -> None:
        pipe, flags = subprocess.PIPE, _LOW_ON_WINDOWS * low_priority
        self._process = subprocess.Popen(
            _COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, creationflags=flags
        )
        if low_priority and sys.platform != "win32":
            niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
            os.setpriority(os.PRIO_PROCESS, self._process.pid, niceness)

    def ask(self, message: object) -> Any:
        """Send a function, or the answer to `ask_parent`. Return its result or next question."""
        assert self._process.stdin
        assert self._process.stdout
        return _exchange(message, self._process.stdin, self._process.stdout)

    def kill(self) -> None:
        """End the process at once, from any thread."""
        self._process.kill()

    def close(self) -> None:
        """End the process and release its pipes, from the thread that asks."""
        with suppress(OSError), self._process:
            self.kill()


def ask_parent(message: object) -> Any:
    """In the child, send a message and wait for the parent's next."""
    return _exchange(message, sys.stdout.buffer, sys.stdin.buffer)


def serve() -> None:
    """In the child, answer each function with its result."""
    function = pickle.load(sys.stdin.buffer)
    while True:
        function = ask_parent(function())


def _exchange(message: object, outgoing: IO[bytes], incoming: IO[bytes]) -> Any:
    pickle.dump(message, outgoing)
    outgoing.flush()
    return pickle.load(incoming)
