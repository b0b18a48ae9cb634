"""The microcontroller's memory, and its interrupts, which act however busy the program is."""

import math
from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Literal

from rotascan.simulators.grbl import settings
from rotascan.simulators.grbl.codes import Alarm
from rotascan.simulators.grbl.firmware import Firmware
from rotascan.simulators.grbl.gcode import Modal
from rotascan.simulators.grbl.planner import Planner
from rotascan.simulators.grbl.settings import Eeprom, Vector
from rotascan.simulators.shaft import Shaft
from rotascan.simulators.uart import Uart

State = Literal["Idle", "Run", "Jog", "Hold", "Door", "Home", "Alarm", "Check", "Sleep"]

Task = Generator[float | None, None, None]
"""Part of the program. It yields a time to be busy until, or None to wait for an interrupt."""

SEND_BUFFER_BYTES = 104
URGENT = frozenset(b"\r\n?!~\x18\x19") | frozenset(range(0x80, 0x100))


class Request(Enum):
    """A flag that an interrupt raises, for the main program to act on at a checkpoint."""

    RESET = auto()
    STATUS = auto()
    HOLD = auto()
    START = auto()
    DOOR = auto()
    CANCEL = auto()
    SLEEP = auto()
    STOPPED = auto()


_REQUESTS = {
    ord("?"): Request.STATUS,
    ord("!"): Request.HOLD,
    ord("~"): Request.START,
    0x84: Request.DOOR,
}
_FEED_STEPS = {0x91: 10, 0x92: -10, 0x93: 1, 0x94: -1}
_RAPID_PERCENT = {0x95: 100, 0x96: 50, 0x97: 25}


@dataclass
class Memory:
    """Everything that a soft reset wipes."""

    modal: Modal = field(default_factory=Modal)
    buffer: deque[int] = field(default_factory=deque)
    requests: set[Request] = field(default_factory=set)
    alarm: Alarm | None = None
    suspended: bool = False
    braking: bool = False
    cancelling: bool = False
    door_ajar: bool = False
    beyond_travel: bool = False
    reports_to_offset: int = 0
    reports_to_overrides: int = 0
    last_error: int = 0


@dataclass
class FirmwareFaults:
    """The injected faults that change what the firmware does."""

    pins: set[str] = field(default_factory=set)
    z_first: bool = False
    endless_homing: bool = False
    start_delay_s: float = 0.0
    corrupt_next_target: bool = False


@dataclass(eq=False)
class Board:
    """The state that the main program and the interrupts share. `on_*` are the interrupts."""

    firmware: Firmware
    eeprom: Eeprom
    shafts: Sequence[Shaft]
    wired: Sequence[int]
    """The axes that have a motor and a switch, in homing order."""
    uart: Uart

    def __post_init__(self) -> None:
        self.planner = Planner(self.shafts, self.firmware.prepared_s)
        self.memory = Memory()
        self.faults = FirmwareFaults()
        self.state: State = "Alarm"
        self.now = 0.0
        self.booting = True
        self.frozen_until = -math.inf
        """The program stands still while an interrupt waits out the idle delay."""
        self.report_interval_s = 0.0
        self.homed: set[int] = set()
        """The axes that have been homed and have not lost their position since."""
        self.reported_homed: str | None = None

    def send(self, *lines: str) -> Task:
        """Send lines to the host, blocking while the transmit buffer is full."""
        for line in lines:
            self.uart.send(line, self.now)
        room_s = self.uart.sending_until - SEND_BUFFER_BYTES * self.uart.byte_s
        if room_s > self.now:
            yield room_s

    def position(self) -> Vector:
        """Return the machine position, from the step counts."""
        scales = self.eeprom.per_axis(settings.STEPS)
        return tuple(s.count(self.now) / k for s, k in zip(self.shafts, scales, strict=True))

    def forget_target(self) -> None:
        """Set the G-code interpreter's position to where the motors are."""
        self.memory.modal = replace(self.memory.modal, position=self.position())

    def closed_switches(self) -> list[int]:
        """Return the indexes of the axes whose limit input reads as closed.

        `$5` is taken to suit the switches that are wired. It inverts a bare input too.
        """
        inverted = int(self.eeprom[settings.LIMIT_INVERT])
        return [
            index
            for index, shaft in enumerate(self.shafts)
            if (
                shaft.switch_closed(self.now)
                if index in self.wired
                else inverted >> (index if self.firmware.hal else 0) & 1
            )
        ]

    def on_byte(self, byte: int) -> None:
        """Act on a real-time command at once, or buffer any other byte if there is room."""
        memory = self.memory
        if self.booting:
            return
        if byte == 0x18:
            self.on_reset()
        elif byte in _REQUESTS:
            memory.requests.add(_REQUESTS[byte])
        elif self.firmware.hal and byte == 0x19:
            memory.requests.add(Request.CANCEL)
            memory.buffer.clear()
        elif self.firmware.hal and byte == 0x87:
            memory.requests.add(Request.STATUS)
            memory.reports_to_offset, self.reported_homed = 0, None
        elif byte == 0x85 and self.state == "Jog":
            memory.requests.add(Request.CANCEL)
        elif byte == 0x90:
            self.override(100, self.planner.rapid_percent)
        elif byte in _FEED_STEPS:
            self.override(self.planner.feed_percent + _FEED_STEPS[byte], self.planner.rapid_percent)
        elif byte in _RAPID_PERCENT:
            self.override(self.planner.feed_percent, _RAPID_PERCENT[byte])
        elif byte < 0x80 and len(memory.buffer) < self.firmware.buffer_bytes:
            memory.buffer.append(byte)

    def override(self, feed_percent: int, rapid_percent: int) -> None:
        """Set the feed and rapid overrides. The feed is kept within 10% to 200%."""
        planner = self.planner
        wanted = min(max(feed_percent, 10), 200), rapid_percent
        if wanted != (planner.feed_percent, planner.rapid_percent):
            planner.feed_percent, planner.rapid_percent = wanted
            planner.replan(self.now)
            self.memory.reports_to_overrides = 0

    def on_reset(self) -> None:
        """Stop the motors and request a soft reset. During motion this also raises an alarm."""
        memory = self.memory
        if Request.RESET in memory.requests:
            return
        memory.requests.add(Request.RESET)
        if self.state == "Home":
            memory.alarm = memory.alarm or Alarm.HOMING_RESET
            self.homed.clear()
        elif self.state in ("Run", "Jog") or memory.braking:
            memory.alarm = Alarm.RESET_WHILE_MOVING
            self.homed.clear()
            self.wait_idle_delay()
        self.planner.clear(self.now)

    def on_switch_change(self) -> None:
        """Trip a hard limit, if they are enabled, when a switch either opens or closes."""
        watching = not self.booting and self.state not in ("Alarm", "Home")
        if watching and self.eeprom[settings.HARD_LIMITS] and not self.memory.alarm:
            self.on_reset()
            self.memory.alarm = Alarm.HARD_LIMIT

    def on_steps_stopped(self) -> None:
        """Tell the main program that motion has ended."""
        self.memory.requests.add(Request.STOPPED)
        if self.state != "Home":
            self.wait_idle_delay()

    def wait_idle_delay(self) -> None:
        """Block the main program for the step idle delay ($1), as the firmware does."""
        # An alarm releases the motors even at 255, which then counts as milliseconds.
        delay_ms = self.eeprom[settings.IDLE_DELAY]
        if delay_ms != settings.ALWAYS_ON or (self.memory.alarm and not self.firmware.hal):
            self.frozen_until = self.now + delay_ms / 1000
