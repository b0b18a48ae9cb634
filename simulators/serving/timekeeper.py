"""Decides when simulated time passes. This is the server for `simulators.clock`.

A client is a program connected to the clock port. There are three cases.

With no client, time runs by itself at the chosen speed. At top speed it jumps from one event to the
next, with a short real pause in which other software can send a command.

While a client waits, time goes from event to event, no faster than the speed, until the instrument
that the client named sends something or the wait's deadline comes.

While there are clients but none waits, time stands still, so their computing takes no simulated
time. If other software needs time to pass meanwhile, it is let run after `RELEASE_S`.

A command and the wait for its reply come over different connections, so the wait can arrive first.
Running straight to its deadline would then fake a timeout. So when the instrument has nothing to
do, time is first held for a grace period of real time, in which the command can arrive.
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
"""How long time stands still for a client that is not waiting, if other software needs it."""
SILENCE_GRACE_S = 0.05
"""The grace period: how long a command may take to reach an instrument that seems idle."""
LATE_GRACE_S = 0.01
"""The grace period of each of the next `LATE_WAITS` waits, once a command has come late."""
LATE_WAITS = 20
QUIET_S = 0.001
"""At top speed with no client, the pause after which time jumps to the next event."""
MAX_LAG_S = 0.1
"""The most of a client's computing time that is made up for by shortening its next waits."""


@dataclass
class _Wait:
    """A client's request to let time pass."""

    number: int
    wake: Wake
    limit_s: float
    deadline: float
    outputs_before: int
    """The instrument's count of outputs when the wait began."""
    inputs_before: int = 0
    """Both instruments' count of inputs when the grace period began."""
    grace_until: float | None = None


@dataclass
class _Client:
    """A program connected to the clock port."""

    stream: Stream
    left_at: float
    """When its last wait ended."""
    missed_s: float = 0.0
    """Time that ran for other software. The client is not told, or its timeouts would expire."""
    seen: dict[Wake, int] = field(default_factory=dict)
    """Each instrument's count of outputs when the last wait for it ended."""
    wait: _Wait | None = None
    unread: bytes = b""


class Timekeeper:
    """Serves the clock port, and advances the apparatus as far as its clients allow."""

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
        """The simulated time up to which `catch_up` may advance."""
        self._wanted_since: float | None = None
        """The real time since which other software has needed time to pass."""
        self._jump_at: float | None = None
        self._late_waits = 0
        self._graced_at = -1
        """The count of inputs at the last full grace period. Each count gets only one."""

    def watches(self) -> list[Watch]:
        """Return the sockets for the loop to wait on."""
        clients = [client.stream.watch(partial(self._read, client)) for client in self._clients]
        return clients + self._listener.watches(self._accept)

    def close(self) -> None:
        """Close every connection, and the clock port."""
        for client in self._clients:
            client.stream.close()
        self._listener.close()

    def catch_up(self) -> bool:
        """Advance to the time that is now due. Return whether anything can have happened."""
        now = self._apparatus.now
        if self._may_reach > now:
            now = max(now, min(self._may_reach, self._paced()))
        elif self._apparatus.next_event() > now:
            return False
        self._apparatus.advance(now)
        return True

    def step(self) -> float:
        """Advance time and end the waits that are over. Call it with no input pending.

        Return the real seconds for which there is nothing more to do.
        """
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
        """Return the simulated time that the speed allows by this real moment."""
        if self._speed == math.inf:
            return math.inf
        return self._anchor[1] + (time.perf_counter() - self._anchor[0]) * self._speed

    def _real_time_to(self, moment: float) -> float:
        return 0.0 if self._speed == math.inf else max(moment - self._paced(), 0) / self._speed

    def _run_to(self, moment: float) -> float:
        """Allow time to reach `moment`, and return the real seconds until it does."""
        if moment == math.inf:
            return math.inf
        self._may_reach = moment
        return self._real_time_to(moment)

    def _run_freely(self) -> float:
        """Let time run by itself, and return the real seconds until the next event."""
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
        """Return how much longer, in real seconds, time stands still while no client waits."""
        if self._wanted_since is None:
            wanted = self._analyzer.next_event() is not None or self._serial.unclaimed
            if not wanted:
                return math.inf
            self._wanted_since = time.perf_counter()
        return self._wanted_since + RELEASE_S - time.perf_counter()

    def _grace_s(self, wait: _Wait) -> float:
        """Return how much longer to hold time for a command sent before this wait began."""
        real, inputs = time.perf_counter(), self._analyzer.inputs + self._serial.inputs
        if wait.grace_until is not None and inputs != wait.inputs_before:
            if self._may_reach <= self._apparatus.now:  # time was held: the input came late
                self._late_waits = LATE_WAITS
            wait.grace_until = None
        port = self._ports.get(wait.wake)
        idle = port is not None and port.next_event() is None
        if idle and self._graced_at != inputs:
            self._graced_at, wait.inputs_before = inputs, inputs
            wait.grace_until = real + min(SILENCE_GRACE_S, wait.limit_s)
        elif wait.grace_until is None:
            # Repeated waits on an idle instrument get 1% each, in case a new command was sent.
            grace_s = min(wait.limit_s / 100, SILENCE_GRACE_S) if idle else 0.0
            if self._late_waits:
                self._late_waits -= 1
                grace_s = max(grace_s, LATE_GRACE_S)
            wait.grace_until, wait.inputs_before = real + grace_s, inputs
        return wait.grace_until - real

    def _finish(self, client: _Client) -> bool:
        """Answer the client if its wait is over, and return whether it was."""
        wait, now = client.wait, self._apparatus.now
        if wait is None:
            return False
        outputs = self._outputs(wait.wake)
        if outputs != client.seen.get(wait.wake, 0):
            woken = Woken.SENT_EARLIER if outputs == wait.outputs_before else Woken.SENT
        elif now >= wait.deadline:
            woken = Woken.TIME_UP
        else:
            return False
        client.seen[wait.wake], client.wait, client.left_at = outputs, None, now
        client.stream.send(REPLY.pack(wait.number, woken, now - client.missed_s))
        return True

    def _outputs(self, wake: Wake) -> int:
        return self._ports[wake].outputs if wake in self._ports else 0

    def _accept(self, stream: Stream) -> None:
        now = self._apparatus.now
        stream.send(GREETING.pack(MAGIC, self._speed, now))
        if self._speed == 1:
            stream.close()
            return
        seen = {wake: port.outputs for wake, port in self._ports.items()}
        self._clients.append(_Client(stream, now, seen=seen))
        self._may_reach, self._wanted_since = now, None

    def _read(self, client: _Client) -> None:
        client.stream.send(b"")
        client.unread += client.stream.read()
        while len(client.unread) >= REQUEST.size:
            number, wake, limit_s = REQUEST.unpack_from(client.unread)
            client.unread = client.unread[REQUEST.size :]
            if wake > max(Wake) or not limit_s >= 0:
                client.stream.ended = True
                break
            self._begin(client, number, Wake(wake), limit_s)
        if client.stream.ended:
            client.stream.close()
            self._clients.remove(client)

    def _begin(self, client: _Client, number: int, wake: Wake, limit_s: float) -> None:
        now = self._apparatus.now
        if client.wait is None:
            client.missed_s += now - client.left_at
        # A wait so short that it is lost in rounding must still end later than it began.
        deadline = max(now + limit_s, math.nextafter(now, math.inf)) if limit_s else now
        client.wait = _Wait(number, wake, limit_s, deadline, self._outputs(wake))
        self._may_reach, self._wanted_since = now, None
        if self._speed < math.inf and self._paced() - now > MAX_LAG_S * self._speed:
            self._anchor = time.perf_counter() - MAX_LAG_S, now
        if wake is Wake.TURNTABLE:
            self._serial.claim()
