"""A clock that shares the simulator's time with a program, in this process or another.

At speed 1 simulated time is real time. At any other speed the two run in lock-step: time passes
only while the program waits in `sleep` or `wait_for_input`, so a scan goes the same way however
busy the computer is.

Each such wait is one request to the simulator's clock port: "run for at most this long, or until
this instrument sends something". The reply says which happened, and gives the new time. The
instrument's bytes still come over its own port. `serving.timekeeper` is the other end.
"""

import socket
import struct
import threading
import time
from collections.abc import Callable
from enum import IntEnum
from typing import Literal

from rotascan.protocols.errors import RotascanError

GREETING = struct.Struct("!8sdd")
"""From the simulator: MAGIC, its speed, its time."""
REQUEST = struct.Struct("!IBd")
"""To the simulator: the request's number, a `Wake`, the longest wait in seconds."""
REPLY = struct.Struct("!IBd")
"""From the simulator: the request's number, a `Woken`, the client's time."""
MAGIC = b"rotascan"

OVERDUE_S = 120.0
"""A simulator whose reply is this much overdue, in real time, is taken to have stopped."""

Instrument = Literal["analyzer", "turntable"]


class Wake(IntEnum):
    """The instrument whose output ends a wait early."""

    NOBODY = 0
    ANALYZER = 1
    TURNTABLE = 2


class Woken(IntEnum):
    """Why a wait ended."""

    TIME_UP = 0
    SENT_EARLIER = 1
    """The instrument sent something before the wait began. It may have been read already."""
    SENT = 2


_IN_TRANSIT_S = {Woken.TIME_UP: 0.0, Woken.SENT_EARLIER: 0.02, Woken.SENT: 0.25}
"""The real time allowed after a wait for the instrument's bytes to arrive on its own port."""


class SimulatorError(RotascanError):
    """The simulator has stopped, or cannot be reached."""


class RealTimeClock:
    """The simulator's time at speed 1: real time, counted from the simulator's start."""

    def __init__(self, now: float) -> None:
        self._origin = time.perf_counter() - now

    def now(self) -> float:
        """Return the simulated time in seconds."""
        return time.perf_counter() - self._origin

    def sleep(self, seconds: float) -> None:
        """Wait this long."""
        time.sleep(max(seconds, 0))

    def wait_for_input(
        self, instrument: Instrument, limit_s: float, poll: Callable[[float], bool]
    ) -> bool:
        """Return whether input came within `limit_s`. `poll(seconds)` does the waiting."""
        return poll(max(limit_s, 0))

    def close(self) -> None:
        """Do nothing, since this clock holds no connection."""


class LockStepClock:
    """The simulator's time at any speed but 1. It passes only during this clock's waits."""

    def __init__(self, connection: socket.socket, speed: float, now: float) -> None:
        self._connection, self._speed, self._now = connection, speed, now
        self._lock = threading.Lock()
        self._number = 0

    def now(self) -> float:
        """Return the simulated time in seconds at which the last wait ended."""
        return self._now

    def sleep(self, seconds: float) -> None:
        """Let this much simulated time pass."""
        self._wait(Wake.NOBODY, seconds)

    def wait_for_input(
        self, instrument: Instrument, limit_s: float, poll: Callable[[float], bool]
    ) -> bool:
        """Let up to `limit_s` of simulated time pass, and return whether input came.

        `poll(seconds)` waits that long in real time for input on the instrument's own port.
        """
        wake, deadline = Wake[instrument.upper()], self._now + limit_s
        if poll(0):
            self._wait(wake, 0)  # so that this input does not end the next wait as well
            return True
        while True:
            woken = self._wait(wake, deadline - self._now)
            if poll(_IN_TRANSIT_S[woken]):
                return True
            if woken is Woken.TIME_UP:
                return False

    def close(self) -> None:
        """Disconnect from the simulator, whose time then runs by itself."""
        self._connection.close()

    def _wait(self, wake: Wake, limit_s: float) -> Woken:
        limit_s = max(limit_s, 0)
        with self._lock:
            self._number = (self._number + 1) % 2**32
            try:
                self._connection.settimeout(OVERDUE_S + min(limit_s, 1e6) / self._speed)
                self._connection.sendall(REQUEST.pack(self._number, wake, limit_s))
                while True:  # skip the reply to any earlier wait that Ctrl-C cut short
                    number, woken, self._now = REPLY.unpack(_read(self._connection, REPLY.size))
                    if number == self._number:
                        return Woken(woken)
            except OSError:
                raise SimulatorError("The simulator has stopped.", "Start it again.") from None


def attach(port: int) -> RealTimeClock | LockStepClock:
    """Return a clock for the simulator with this clock port. The caller must close it."""
    connection = socket.socket()
    try:
        connection.settimeout(10)
        connection.connect(("127.0.0.1", port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        magic, speed, now = GREETING.unpack(_read(connection, GREETING.size))
    except OSError:
        magic = b""
    if magic != MAGIC:
        connection.close()
        raise SimulatorError(
            "The simulator that wrote this rig file is not running.",
            "Start `rotascan simulate` again, and use the rig file that it writes.",
        )
    if speed != 1:
        return LockStepClock(connection, speed, now)
    connection.close()
    return RealTimeClock(now)


def _read(connection: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        piece = connection.recv(size - len(data))
        if not piece:
            raise ConnectionResetError
        data += piece
    return data
