"""Decides when simulated time passes. The far end of `simulators.clock`.

With no client of the clock, time runs by itself. With one, it runs only while the client waits.
"""

import math
import time
from dataclasses import dataclass, field
from functools import partial

from rotascan.simulators.apparatus import Apparatus
from rotascan.simulators.clock import GREETING, MAGIC, REPLY, REQUEST, Wake, Woken
from rotascan.simulators.serving.analyzer_port import AnalyzerPort
from rotascan.simulators.serving.poller import Watch
from rotascan.simulators.serving.serial_port import SerialPort
from rotascan.simulators.serving.sockets import Listener, Stream

EVENTS_PER_STEP = 20
"""How many events may pass before the ports are looked at again."""

# The durations are real time.
RELEASE_S = 0.5
"""How long another program is kept waiting by a client that is not using the clock."""
SILENCE_GRACE_S = 0.05
"""How long a command may be on its way before an idle instrument is declared silent."""
LATE_GRACE_S = 0.01
"""The same before every wait, on a connection that has been seen to deliver late."""
LATE_WAITS = 20
QUIET_S = 0.001
"""At top speed with no client, the lull after which time jumps to the next event."""
MAX_LAG_S = 0.1
"""How much of the client's own computing is made up for by waiting less."""


@dataclass
class _Wait:
    serial: int
    wake: Wake
    limit_s: float
    deadline: float
    sent_before: int
    heard_before: int = 0
    grace_until: float | None = None


@dataclass
class _Client:
    stream: Stream
    left_at: float
    """When its last wait ended."""
    missed_s: float = 0.0
    """Time that ran for other programs. It is hidden, or the client's deadlines would lapse."""
    seen: dict[Wake, int] = field(default_factory=dict)
    wait: _Wait | None = None
    unread: bytes = b""


class Timekeeper:
    def __init__(
        self, apparatus: Apparatus, analyzer: AnalyzerPort, serial: SerialPort, speed: float
    ) -> None:
        self._apparatus, self._speed = apparatus, speed
        self._analyzer, self._serial = analyzer, serial
        self._ports: dict[Wake, AnalyzerPort | SerialPort] = {
            Wake.ANALYZER: analyzer,
            Wake.TURNTABLE: serial,
        }
        self._listener = Listener()
        self.port = self._listener.port
        self._clients: list[_Client] = []
        self._anchor = time.perf_counter(), 0.0
        """A real time and the simulated time that goes with it."""
        self._may_reach = math.inf if speed < math.inf else 0.0
        self._wanted_since: float | None = None
        self._jump_at: float | None = None
        self._late_waits = 0
        self._graced_at = -1

    def watches(self) -> list[Watch]:
        clients = [client.stream.watch(partial(self._read, client)) for client in self._clients]
        return clients + self._listener.watches(self._accept)

    def close(self) -> None:
        for client in self._clients:
            client.stream.close()
        self._listener.close()

    def catch_up(self) -> bool:
        """Let pass the time that has come due. Says whether anything can have happened."""
        now = self._apparatus.now
        if self._may_reach > now:
            now = max(now, min(self._may_reach, self._paced()))
        elif self._apparatus.next_event() > now:
            return False
        self._apparatus.advance(now)
        return True

    def step(self) -> float:
        """Call with no input pending. Gives the real time for which there is nothing to do."""
        waits = [client.wait for client in self._clients if client.wait]
        if not waits:
            held_s = self._held_s() if self._clients else 0.0
            return held_s if held_s > 0 else self._run_freely()
        deadline = min(wait.deadline for wait in waits)
        for _ in range(EVENTS_PER_STEP):
            if sum(map(self._finish, self._clients)):
                self._may_reach = self._apparatus.now
                return 0.0 if len(waits) > 1 else RELEASE_S
            idle_s = max(map(self._grace_s, waits))
            if idle_s <= 0:
                idle_s = self._run_to(min(self._apparatus.next_event(), deadline))
            if idle_s > 0:
                return idle_s
            self.catch_up()
            for port in self._ports.values():
                port.flush()
        return 0.0

    def _paced(self) -> float:
        if self._speed == math.inf:
            return math.inf
        return self._anchor[1] + (time.perf_counter() - self._anchor[0]) * self._speed

    def _real_time_to(self, moment: float) -> float:
        return 0.0 if self._speed == math.inf else max(moment - self._paced(), 0) / self._speed

    def _run_to(self, moment: float) -> float:
        if moment == math.inf:
            return math.inf
        self._may_reach = moment
        return self._real_time_to(moment)

    def _run_freely(self) -> float:
        event, real = self._apparatus.next_event(), time.perf_counter()
        if self._speed < math.inf:
            if self._may_reach < math.inf:
                self._anchor, self._may_reach = (real, self._apparatus.now), math.inf
            return self._real_time_to(event)
        if event == math.inf:
            self._jump_at = None
            return math.inf
        self._jump_at = self._jump_at or real + QUIET_S
        if real < self._jump_at:
            return self._jump_at - real
        self._jump_at = None
        return self._run_to(event)

    def _held_s(self) -> float:
        """How much longer time stands still for clients that are not waiting."""
        if self._wanted_since is None:
            wanted = self._analyzer.next_event() is not None or self._serial.unclaimed
            if not wanted:
                return math.inf
            self._wanted_since = time.perf_counter()
        return self._wanted_since + RELEASE_S - time.perf_counter()

    def _grace_s(self, wait: _Wait) -> float:
        """How much longer to allow for bytes that the client wrote before it began to wait."""
        real, heard = time.perf_counter(), self._analyzer.heard + self._serial.heard
        if wait.grace_until is not None and heard != wait.heard_before:
            if self._may_reach <= self._apparatus.now:  # else it came from another thread
                self._late_waits = LATE_WAITS
            wait.grace_until = None
        port = self._ports.get(wait.wake)
        idle = port is not None and port.next_event() is None
        if idle and self._graced_at != heard:
            self._graced_at, wait.heard_before = heard, heard
            wait.grace_until = real + min(SILENCE_GRACE_S, wait.limit_s)
        elif wait.grace_until is None:
            # Silence in slices gets a little each, in case a new command has been written.
            grace_s = min(wait.limit_s / 100, SILENCE_GRACE_S) if idle else 0.0
            if self._late_waits:
                self._late_waits -= 1
                grace_s = max(grace_s, LATE_GRACE_S)
            wait.grace_until, wait.heard_before = real + grace_s, heard
        return wait.grace_until - real

    def _finish(self, client: _Client) -> bool:
        wait, now = client.wait, self._apparatus.now
        if wait is None:
            return False
        sent = self._sent(wait.wake)
        if sent != client.seen.get(wait.wake, 0):
            woken = Woken.SENT_EARLIER if sent == wait.sent_before else Woken.SENT
        elif now >= wait.deadline:
            woken = Woken.TIME_UP
        else:
            return False
        client.seen[wait.wake], client.wait, client.left_at = sent, None, now
        client.stream.send(REPLY.pack(wait.serial, woken, now - client.missed_s))
        return True

    def _sent(self, wake: Wake) -> int:
        return self._ports[wake].sent if wake in self._ports else 0

    def _accept(self, stream: Stream) -> None:
        now = self._apparatus.now
        stream.send(GREETING.pack(MAGIC, self._speed, now))
        if self._speed == 1:
            stream.close()
            return
        seen = {wake: port.sent for wake, port in self._ports.items()}
        self._clients.append(_Client(stream, now, seen=seen))
        self._may_reach, self._wanted_since = now, None

    def _read(self, client: _Client) -> None:
        client.stream.send(b"")
        client.unread += client.stream.read()
        while len(client.unread) >= REQUEST.size:
            serial, wake, limit_s = REQUEST.unpack_from(client.unread)
            client.unread = client.unread[REQUEST.size :]
            if wake > max(Wake) or not limit_s >= 0:
                client.stream.ended = True
                break
            self._begin(client, serial, Wake(wake), limit_s)
        if client.stream.ended:
            client.stream.close()
            self._clients.remove(client)

    def _begin(self, client: _Client, serial: int, wake: Wake, limit_s: float) -> None:
        now = self._apparatus.now
        if client.wait is None:
            client.missed_s += now - client.left_at
        # A wait too short for a float to tell must still end later than it began.
        deadline = max(now + limit_s, math.nextafter(now, math.inf)) if limit_s else now
        client.wait = _Wait(serial, wake, limit_s, deadline, self._sent(wake))
        self._may_reach, self._wanted_since = now, None
        if self._speed < math.inf and self._paced() - now > MAX_LAG_S * self._speed:
            self._anchor = time.perf_counter() - MAX_LAG_S, now
        if wake is Wake.TURNTABLE:
            self._serial.claim()
