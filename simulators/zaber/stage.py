"""One axis: its moves, its homing, its encoder and its warning flags. Lengths are microsteps."""

import math
from typing import Literal

from rotascan.protocols.rig import Axis
from rotascan.simulators.shaft import Shaft
from rotascan.simulators.trajectory import brake, crossings, travel
from rotascan.simulators.zaber.message import Rejected

SPEED_UNIT = 1 / 1.6384
ACCELERATION_UNIT = 10_000 / 1.6384
RESOLUTION = 64
MAX_VALUE = 1_000_000_000

FLAGS = ("FH", "FD", "FS", "FE", "WL", "WS", "WM", "WR", "NC", "NI")
"""The most serious first."""
PERSISTENT = {"FH", "FD", "WR"}
"""These end with their cause, and not on `warnings clear`."""

STALL_DEG = 0.5
"""How far the encoder may fall behind before the axis gives up."""
SEARCH_DEG = 720
LEAVE_SWITCH_DEG = 5

Activity = Literal["idle", "moving", "stopping", "leaving switch", "seeking switch"]


def commission(axis: Axis) -> dict[str, int]:
    """Return the settings that a technician would store for this axis."""
    scale = axis.steps_per_deg
    speed = max(1, round(axis.speed_deg_per_s * scale / SPEED_UNIT))
    return {
        "maxspeed": speed,
        "accel": max(1, round(axis.acceleration_deg_per_s2 * scale / ACCELERATION_UNIT)),
        "resolution": RESOLUTION,
        "limit.min": round(axis.min_deg * scale),
        "limit.max": round(axis.max_deg * scale),
        "limit.home.preset": round(axis.min_deg * scale),
        "limit.cycle.dist": round(360 * scale),
        "limit.approach.maxspeed": max(1, speed // 2),
        "knob.enable": 1,
    }


class Stage:
    """One axis of a device, driving one shaft."""

    def __init__(self, shaft: Shaft, settings: dict[str, int]) -> None:
        self.shaft = shaft
        self.settings = settings
        self.flags: set[str] = set()
        self.activity: Activity = "idle"
        self.end_s = math.inf
        self.has_encoder = True
        self.flags_every_move = False
        self._target = 0
        self._encoder_origin = 0
        self._stall_s = math.inf

    @property
    def busy(self) -> bool:
        """Whether the axis is moving, stopping or homing."""
        return self.activity != "idle"

    def encoder(self, now: float) -> int:
        """Return the encoder's reading."""
        return self.shaft.encoder(now) - self._encoder_origin

    def power_up(self, position: int, now: float) -> None:
        """Start unhomed (flag WR), reporting a `position` that is not the true one."""
        self.halt(now)
        self.set_position(position, now)
        self.flags = self.flags & PERSISTENT | {"WR"}

    def set_position(self, position: int, now: float) -> None:
        """Set the count and the encoder to `position`, and treat the axis as homed."""
        self.shaft.recount(position, now)
        self._encoder_origin = self.shaft.encoder(now) - position
        self.flags.discard("WR")

    def check_powered(self) -> None:
        """Reject the command if the motor driver is disabled."""
        if self.flags & {"FH", "FD"}:
            raise Rejected("DRIVERDISABLED")

    def check_target(self, target: int) -> None:
        """Reject a move unless the axis is powered and homed, and the target is in range."""
        self.check_powered()
        inside = self.settings["limit.min"] <= target <= self.settings["limit.max"]
        if "WR" in self.flags or not inside:
            raise Rejected("BADDATA")

    def move(self, target: int, now: float) -> None:
        """Start a move. There is no queue, so it replaces whatever the axis was doing."""
        self._note_interruption()
        self._go("moving", target, now)

    def home(self, now: float) -> None:
        """Start homing, first backing off the switch if it is closed."""
        self._note_interruption()
        if self.shaft.switch_closed(now):
            self._go_by("leaving switch", LEAVE_SWITCH_DEG, now)
        else:
            self._go_by("seeking switch", -SEARCH_DEG, now)

    def stop(self, now: float) -> None:
        """Slow to a stop."""
        if self.busy:
            trajectory = brake(self.shaft.commanded(now), self._acceleration)
            self.shaft.follow(trajectory, now)
            self.activity, self.end_s = "stopping", trajectory[-1].start_s

    def halt(self, now: float, flag: str | None = None) -> None:
        """Stop at once with no deceleration, and raise the warning flag if one is given."""
        self.shaft.halt(now)
        self.activity, self.end_s, self._stall_s = "idle", math.inf, math.inf
        if flag:
            self.flags.add(flag)

    def stall_briefly(self, now: float) -> None:
        """Stall for an instant, and carry on."""
        if self.activity == "moving":
            self.halt(now, "WS")
            self._go("moving", self._target, now)

    def watch_for_stall(self, now: float) -> None:
        """Work out when the encoder will reveal a jam, if it will."""
        self._stall_s = math.inf
        if self.busy and self.shaft.jammed and self.has_encoder:
            here = self.shaft.commanded(now)
            ahead = travel(here, self._target, self._speed, self._acceleration)
            slack = math.copysign(
                STALL_DEG * self.shaft.steps_per_deg, self._target - here.position
            )
            self._stall_s = min([self.end_s, *crossings(ahead, here.position + slack)])

    def next_event(self, now: float) -> float:
        """Return when the motion next ends, stalls or meets the switch, or infinity."""
        homing = self.activity in ("leaving switch", "seeking switch")
        switch_s = self.shaft.next_switch_change(now) if homing else math.inf
        return min(self.end_s, self._stall_s, switch_s)

    def step(self, previous: float, now: float) -> None:
        """Handle what has happened to the axis between the times `previous` and `now`."""
        if not self.busy:
            return
        crossed = self.shaft.next_switch_change(previous) <= now
        if self._stall_s <= now and self.encoder(now) != self.shaft.count(now):
            self.halt(now, "FS")
            self.shaft.recount(self.encoder(now), now)
        elif self.activity == "seeking switch" and crossed and self.shaft.switch_closed(now):
            self.halt(now)
            self.set_position(self.settings["limit.home.preset"], now)
        elif self.activity == "leaving switch" and crossed:
            self._go_by("seeking switch", -SEARCH_DEG, now)
        elif self.end_s <= now:
            if self.activity in ("leaving switch", "seeking switch"):
                self.flags |= {"FE", "WR"}
            elif self.activity == "moving" and self.flags_every_move:
                self.flags.add("WL")
            self.halt(now)
        elif self._stall_s <= now:
            self._stall_s = math.inf

    @property
    def _speed(self) -> float:
        limit = math.inf if self.activity == "moving" else self.settings["limit.approach.maxspeed"]
        return min(self.settings["maxspeed"], limit) * SPEED_UNIT

    @property
    def _acceleration(self) -> float:
        # Zero asks for no ramp at all.
        return (self.settings["accel"] or MAX_VALUE) * ACCELERATION_UNIT

    def _note_interruption(self) -> None:
        self.flags -= {"NC", "NI"}
        if self.busy:
            self.flags.add("NI")

    def _go_by(self, activity: Activity, degrees: float, now: float) -> None:
        self._go(activity, self.shaft.count(now) + round(degrees * self.shaft.steps_per_deg), now)

    def _go(self, activity: Activity, target: int, now: float) -> None:
        self.activity, self._target = activity, target
        trajectory = travel(self.shaft.commanded(now), target, self._speed, self._acceleration)
        self.shaft.follow(trajectory, now)
        self.end_s = trajectory[-1].start_s
        self.watch_for_stall(now)
