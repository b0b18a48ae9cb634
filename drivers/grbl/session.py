"""Commands and replies on one connection to a GRBL controller."""

import contextlib
from collections import deque
from collections.abc import Callable

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.grbl import codec
from rotascan.drivers.grbl.codec import (
    Alarm,
    Banner,
    Event,
    Message,
    Ok,
    Refusal,
    SettingLine,
    Status,
    Unknown,
)
from rotascan.drivers.lines import LineReader
from rotascan.drivers.link import Link

REPLY_LIMIT_S = 1.0
# An alarm is followed by half a second of silence, and an ESP32 takes longer still to start.
RESET_LIMIT_S = 2.5
TRIES = 3
BRAKING_POLL_S = 0.05
_AT_REST = ("Hold:0", "Door:0", "Door:1", "Alarm", "Sleep", "Check")
_NOT_IDLE = Refusal(8)


class Session:
    """One connection, which counts unacknowledged lines and notes any alarm or restart."""

    def __init__(self, link: Link, clock: Clock) -> None:
        self.link = link
        self._clock = clock
        self._reader = LineReader()
        self._events: deque[Event] = deque()
        self._received_at = clock.now()
        self.unacknowledged = 0
        """How many lines are still to be acknowledged."""
        self.acknowledged_at = self.reset_at = self._received_at
        self.fault: Refusal | Ok | None = None
        """A refusal, or an `ok` that answers no line, since the last reset."""
        self.alarm_or_restart: Alarm | Banner | None = None
        """The first alarm or unasked restart. It stays until the axes are homed."""
        self.banner = ""

    def send(self, line: str) -> None:
        """Send one line, and count it as awaiting an acknowledgement."""
        self.unacknowledged += 1
        # CR LF would end the line twice, and get two acknowledgements.
        self.link.send(f"{line}\n".encode("ascii"))

    def next_event(self, deadline: float, cancelled: Callable[[], bool] = bool) -> Event | None:
        """Return the next event, or None if the deadline or a cancellation comes first."""
        while not self._events:
            left_s = deadline - self._clock.now()
            # Read on briefly past the deadline, for a busy host, but give up on endless noise.
            data = self.link.receive(max(left_s, 0), cancelled) if left_s > -REPLY_LIMIT_S else b""
            if not data:
                return None
            self._received_at = self._clock.now()
            self._events.extend(map(codec.parse, self._reader.feed(data)))
        event = self._events.popleft()
        if isinstance(event, Ok | Refusal):
            if isinstance(event, Refusal) or not self.unacknowledged:
                self.fault = self.fault or event
            self.unacknowledged = max(self.unacknowledged - 1, 0)
            self.acknowledged_at = self._received_at
        elif isinstance(event, Alarm | Banner):
            self.alarm_or_restart = self.alarm_or_restart or event
        return event

    def catch_up(self) -> None:
        """Process the events that have already arrived, without waiting."""
        now = self._clock.now()
        while self.next_event(now):
            pass

    def await_acknowledgements(self, deadline: float, cancelled: Callable[[], bool] = bool) -> bool:
        """Return whether every line was accepted in time, with no alarm, restart or refusal."""
        while self.unacknowledged and not (self.alarm_or_restart or self.fault):
            if not self.next_event(deadline, cancelled):
                return False
        return not (self.alarm_or_restart or self.fault)

    def query(self, line: str) -> list[SettingLine | Message] | None:
        """Return what a `$` command lists, or None if the firmware does not know the command."""
        for _ in range(TRIES):
            self.catch_up()
            self.unacknowledged, self.fault = 0, None
            self.send(line)
            listed = []
            deadline = self._clock.now() + 2 * REPLY_LIMIT_S
            while event := self.next_event(deadline):
                if isinstance(event, SettingLine | Message):
                    listed.append(event)
                elif event == _NOT_IDLE:
                    raise PassingError(
                        "The turntable is moving or held, so its settings cannot be checked.",
                        "Release its hold button and door switch. If it moved by itself, send "
                        "$N0= and $N1= to clear its start-up lines.",
                    )
                elif isinstance(event, Ok | Refusal):
                    self.fault = None
                    return listed if isinstance(event, Ok) else None
        raise silent()

    def status(self, tries: int = TRIES, request: bytes = codec.STATUS) -> tuple[Status, float]:
        """Return a fresh status report, and the time at which it was asked for."""
        for _ in range(tries):
            self.catch_up()
            asked_at = self._clock.now()
            self.link.send(request)
            while event := self.next_event(asked_at + REPLY_LIMIT_S):
                if isinstance(event, Status):
                    return event, asked_at
                if isinstance(event, Alarm):
                    raise silent()  # It now answers nothing, perhaps until it is reset.
                if isinstance(event, Unknown) and event.text.endswith(">"):
                    break  # The report was damaged, so there is no point in waiting for it.
        raise silent()

    def await_banner(self, limit_s: float) -> bool:
        """Wait for the start-up banner, and return whether it came.

        Everything before it is discarded, including the `ok` that an aborted command gets.
        """
        deadline = self._clock.now() + limit_s
        while event := self.next_event(deadline):
            if isinstance(event, Banner):
                self.banner, self.unacknowledged, self.fault = event.text, 0, None
                if self.alarm_or_restart is event:
                    self.alarm_or_restart = None
                return True
        return False

    def reset(self) -> None:
        """Reset the controller, dropping its queue. The position survives only at rest."""
        self.catch_up()
        for tried in range(TRIES):
            self.link.send(codec.RESET)
            if not tried:
                self.reset_at = self._clock.now()
            if self.await_banner(RESET_LIMIT_S):
                return
        raise InstrumentError(
            "The turntable controller does not answer as GRBL does.",
            "Check its power and its emergency stop, and turntable.port, baud and driver in the "
            "rig file.",
        )

    def brake(self, limit_s: float) -> None:
        """Send a feed hold and wait for rest, since a reset while braking loses the position."""
        deadline = self._clock.now() + limit_s
        previous = ""
        # Silence means homing or a limit alarm, and only the reset that follows ends those.
        with contextlib.suppress(PassingError):
            while True:
                self.link.send(codec.HOLD)
                state = self.status()[0].state
                # One "Idle" may have been written just before a queued move began.
                if state.startswith(_AT_REST) or state == previous == "Idle":
                    return
                if state == "Home" or self._clock.now() > deadline:
                    return
                previous = state
                if state != "Idle":
                    self._clock.sleep(BRAKING_POLL_S)


def silent() -> PassingError:
    """Return the error for an answer that is missing or damaged."""
    return PassingError(
        "The turntable controller did not answer, or its answer was damaged.",
        "If this keeps happening, check its USB cable, and keep that away from the motor wires.",
    )
