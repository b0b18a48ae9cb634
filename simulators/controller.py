"""What every family of controller has in common: two shafts, a serial line, and their faults."""

import bisect
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Axis, Rig
from rotascan.simulators.fault import Fault, FaultKind
from rotascan.simulators.shaft import Shaft
from rotascan.simulators.uart import Uart

AxisName = Literal["tx", "rx"]

COMMON_FAULTS = (
    FaultKind("stall-rx", "The RX shaft jams"),
    FaultKind("stall-tx", "The TX shaft jams"),
    FaultKind("lost-steps", "The RX motor falls behind during a move", 1.0, "deg"),
    FaultKind("backlash", "Both gear trains have play", 0.2, "deg", from_start=True),
    FaultKind("dead-switch", "The RX home switch never closes", from_start=True),
    FaultKind("stuck-switch", "The RX home switch never opens", from_start=True),
    FaultKind("controller-reset", "The controller loses power for a moment during a move"),
    FaultKind("limit-alarm", "A limit input trips during a move"),
    FaultKind("hold-button", "The stop button is pressed during a move, and stays down"),
    FaultKind("wrong-steps", "The RX's steps per degree are not the rig's", 2.0, "x", True),
    FaultKind("soft-limits-off", "The controller does not guard the travel", from_start=True),
)


class Controller(ABC):
    """A motion controller with its two shafts. A subclass supplies the firmware.

    It does no I/O and reads no clock. Times are simulated seconds and never run backward. Call
    `advance(now)` before calling anything else with that `now`.
    """

    kinds: tuple[FaultKind, ...]

    def __init__(self, rig: Rig, shafts: dict[AxisName, Shaft], uart: Uart) -> None:
        self.now = 0.0
        self.axes: dict[AxisName, Axis] = {"tx": rig.tx, "rx": rig.rx}
        self.shafts = shafts
        self.uart = uart
        self._on_next_move: list[Callable[[], None]] = []
        self._timers: list[tuple[float, Callable[[], None]]] = []

    @abstractmethod
    def _next_step(self) -> float:
        """Return when the firmware next has something to do."""

    @abstractmethod
    def _step(self, previous: float) -> None:
        """Do what has come due since the time `previous`."""

    @abstractmethod
    def _move_ends(self) -> float | None:
        """Return when the move under way will end, or None. Homing does not count."""

    @abstractmethod
    def _inject(self, name: str, size: float) -> None:
        """Start a fault that depends on the firmware."""

    def opened(self, now: float) -> None:
        """Handle a host opening the serial port."""
        self.uart.connected = True

    def closed(self, now: float) -> None:
        """Handle the host closing the serial port."""
        self.uart.connected = False

    def receive(self, data: bytes, now: float) -> None:
        """Take bytes that the host has sent."""
        self.uart.receive(data, now)

    def advance(self, now: float) -> bytes:
        """Run up to `now`, and return what the controller has sent meanwhile."""
        while (due := self._next_due()) <= now:
            previous, self.now = self.now, max(due, self.now)
            while self._timers and self._timers[0][0] <= self.now:
                self._timers.pop(0)[1]()
            self._step(previous)
            if self._on_next_move and (end_s := self._move_ends()) is not None:
                self.schedule((self.now + end_s) / 2, self._on_next_move.pop(0))
        self.now = max(now, self.now)
        return self.uart.delivered(now)

    def next_event(self) -> float | None:
        """Return when it next acts unprompted or a shaft comes to rest, or None if never."""
        still = (shaft.still_s for shaft in self.shafts.values() if shaft.still_s > self.now)
        due = min(self._next_due(), self.uart.next_delivery, *still)
        return None if due == math.inf else max(due, self.now)

    def shaft_deg(self, axis: AxisName, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the antenna's true angles, in the machine degrees of a correctly homed axis.

        Stalls, backlash and ringing are included. The times must lie in the recent past.
        """
        return self.shafts[axis].arm_deg(times)

    def extent_deg(self, axis: AxisName) -> tuple[float, float]:
        """Return the lowest and highest true angle so far, to show that no cable was wound up."""
        return self.shafts[axis].extent_deg(self.now)

    def inject(self, fault: Fault, now: float) -> None:
        """Start one of this controller's faults."""
        kind = next((kind for kind in self.kinds if kind.name == fault.name), None)
        if kind is None:
            raise InputError(f"This turntable controller has no fault named {fault.name!r}.")
        size = (kind.default_size or 0.0) if fault.size is None else fault.size
        axis: AxisName = "tx" if fault.name.endswith("-tx") else "rx"
        match fault.name:
            case "stall-rx" | "stall-tx":
                self.shafts[axis].jam(now)
            case "lost-steps":
                self.during_move(lambda: self._lose_steps(size))
            case "dead-switch" | "stuck-switch":
                self.shafts[axis].force_switch(fault.name == "stuck-switch", now)
            case "backlash":
                # A rig's zero is measured while turning as scans do, so that direction is exact.
                for name, shaft in self.shafts.items():
                    shaft.set_backlash(self.axes[name].sense * abs(size), now)
            case _:
                self._inject(fault.name, size)
        self._step(now)

    def repair(self, now: float) -> None:
        """End every lasting fault, as a technician would."""
        self._on_next_move.clear()
        for name, shaft in self.shafts.items():
            at_rest = shaft.still_s <= now
            shaft.free(now)
            shaft.force_switch(None, now)
            shaft.set_backlash(0.0, now)
            # An arm that has wound up its cable is turned back by hand.
            half_travel_deg = (self.axes[name].max_deg - self.axes[name].min_deg) / 2
            if at_rest and abs(way := self.to_middle_deg(name)) > half_travel_deg + 0.5:
                shaft.slip(way, now)
        self._step(now)

    def schedule(self, time_s: float, action: Callable[[], None]) -> None:
        """Run an action at a simulated time."""
        bisect.insort(self._timers, (time_s, action), key=lambda timer: timer[0])

    def during_move(self, action: Callable[[], None]) -> None:
        """Act at once if a move is under way, or else halfway through the next one."""
        if self._move_ends() is None:
            self._on_next_move.append(action)
        else:
            action()

    def to_middle_deg(self, name: AxisName) -> float:
        """Return the signed angle from a motor's true position to the middle of its travel."""
        axis, shaft = self.axes[name], self.shafts[name]
        return (axis.min_deg + axis.max_deg) / 2 - shaft.encoder(self.now) / shaft.steps_per_deg

    def _lose_steps(self, degrees: float) -> None:
        shaft = self.shafts["rx"]
        speed = shaft.commanded(self.now).speed or self.axes["rx"].sense
        shaft.slip(-math.copysign(degrees, speed), self.now)

    def _next_due(self) -> float:
        timer = self._timers[0][0] if self._timers else math.inf
        return min(timer, self.uart.next_arrival, self._next_step())


def starting_angles(rig: Rig, seed: int) -> dict[AxisName, float]:
    """Return seeded starting angles for both arms, clear of the ends of their travel."""
    draw = random.Random(seed).uniform

    def place(axis: Axis) -> float:
        return axis.min_deg + draw(0.05, 0.95) * (axis.max_deg - axis.min_deg)

    return {"tx": place(rig.tx), "rx": place(rig.rx)}
