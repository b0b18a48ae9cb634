"""The simulator's time, for a program that drives it from this process or another.

At speed 1 it is real time. At any other speed it passes only while the program waits in `sleep`
or `wait_for_input`, so a scan goes the same way however busy the computer is.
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
"""To the simulator: a serial number, a `Wake`, the longest wait."""
REPLY = struct.Struct("!IBd")
"""From the simulator: the request's number, a `Woken`, the client's time."""
MAGIC = b"rotascan"

PATIENCE_S = 120.0
"""A simulator that is this much overdue in real time has hung."""

Instrument = Literal["analyzer", "turntable"]


class Wake(IntEnum):
    """Whose output ends a wait."""

    NOBODY = 0
    ANALYZER = 1
    TURNTABLE = 2


class Woken(IntEnum):
    TIME_UP = 0
    SENT_EARLIER = 1
    """The instrument sent something before the wait began. It may have been read already."""
    SENT = 2


_IN_TRANSIT_S = {Woken.TIME_UP: 0.0, Woken.SENT_EARLIER: 0.02, Woken.SENT: 0.25}


class SimulatorError(RotascanError):
    """The simulator has stopped."""


class RealTimeClock:
    def __init__(self, now: float) -> None:
        self._origin = time.perf_counter() - now

    def now(self) -> float:
        return time.perf_counter() - self._origin

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def wait_for_input(
        self, instrument: Instrument, limit_s: float, poll: Callable[[float], bool]
    ) -> bool:
        return poll(max(limit_s, 0))

    def close(self) -> None:
        """It holds no connection."""


class LockStepClock:
    def __init__(self, connection: socket.socket, speed: float, now: float) -> None:
        self._connection, self._speed, self._now = connection, speed, now
        self._lock = threading.Lock()
        self._serial = 0

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        self._wait(Wake.NOBODY, seconds)

    def wait_for_input(
        self, instrument: Instrument, limit_s: float, poll: Callable[[float], bool]
    ) -> bool:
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
        self._connection.close()

    def _wait(self, wake: Wake, limit_s: float) -> Woken:
        limit_s = max(limit_s, 0)
        with self._lock:
            self._serial = (self._serial + 1) % 2**32
            try:
                self._connection.settimeout(PATIENCE_S + min(limit_s, 1e6) / self._speed)
                self._connection.sendall(REQUEST.pack(self._serial, wake, limit_s))
                while True:  # a wait that Ctrl-C cut short leaves its reply behind
                    serial, woken, self._now = REPLY.unpack(_read(self._connection, REPLY.size))
                    if serial == self._serial:
                        return Woken(woken)
            except OSError:
                raise SimulatorError("The simulator has stopped. Start it again.") from None


def attach(port: int) -> RealTimeClock | LockStepClock:
    """Share the time of the simulator whose rig names this clock port. Close the clock after."""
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
            "The simulator that wrote this rig file is not running. "
            "Start `rotascan simulate` again, and use the rig file that it writes."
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
