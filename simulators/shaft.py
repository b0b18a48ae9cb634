"""A stepper motor and the arm on it: what the controller counts, and what truly happens."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from rotascan.simulators.trajectory import Phase, Trajectory, crossings, since, state_at

# The arm rings after every stop. The envelope is down to 6e-5 degree when it is cut off.
RING_DEG = 0.08
RING_HZ = 30.0
RING_DECAY_S = 0.007
RING_S = 0.05

HISTORY = 4096
"""How many phases are remembered: about a thousand moves."""


@dataclass(frozen=True, slots=True)
class _Piece:
    """One phase of the true motion, in degrees."""

    motor: Phase
    arm_deg: float
    play_deg: tuple[float, float]
    """How far the arm can be from the motor, on either side."""
    ring_deg: float = 0.0

    def arm_at(self, motor_deg: float) -> float:
        return min(max(self.arm_deg, motor_deg + self.play_deg[0]), motor_deg + self.play_deg[1])

    def sample(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        phase = self.motor
        elapsed = np.maximum(times - phase.start_s, 0.0)
        if phase.moving:
            motor = phase.position + elapsed * (phase.speed + phase.acceleration / 2 * elapsed)
            low, high = self.play_deg
            return np.asarray(np.clip(self.arm_deg, motor + low, motor + high))
        arm = np.full(times.shape, self.arm_deg)
        if self.ring_deg and (ringing := elapsed < RING_S).any():
            early = elapsed[ringing]
            swing = np.exp(-early / RING_DECAY_S) * np.sin(2 * np.pi * RING_HZ * early)
            arm[ringing] += self.ring_deg * swing
        return arm


def _start_s(piece: _Piece) -> float:
    return piece.motor.start_s


class Shaft:
    """Follows a trajectory in steps. Inertia smooths them in motion; it rests on whole ones.

    The home switch is closed from `switch_deg` onward, in the direction `switch_side`.
    """

    def __init__(
        self,
        steps_per_deg: float,
        start_deg: float = 0.0,
        switch_deg: float = 0.0,
        switch_side: Literal[1, -1] = 1,
    ) -> None:
        self.steps_per_deg = steps_per_deg
        self._side = switch_side
        self._switch_deg = switch_deg
        self._forced_switch: bool | None = None
        self._switch_changes: list[float] = []
        self._command = [Phase(0.0, 0.0)]
        self._offset_steps = round(start_deg * steps_per_deg)
        self._jammed_deg: float | None = None
        self._play_deg = (0.0, 0.0)
        start_deg = self._offset_steps / steps_per_deg
        self._pieces = [_Piece(Phase(-1e9, start_deg), start_deg, self._play_deg)]
        self._extent_deg = (start_deg, start_deg)
        self._planned_s = -math.inf

    # The controller's side

    def commanded(self, now: float) -> Phase:
        return state_at(self._command, now)

    def count(self, now: float) -> int:
        return round(self.commanded(now).position)

    def follow(self, trajectory: Trajectory, now: float) -> None:
        """Take up a trajectory that starts now or later, and ends at rest."""
        *motion, end = trajectory
        kept = [p for p in since(self._command, now) if p.start_s < trajectory[0].start_s]
        self._command = [*kept, *motion, Phase(end.start_s, round(end.position))]
        self._replan(now)

    def halt(self, now: float) -> None:
        """The steps stop at once."""
        self.follow([Phase(now, self.count(now))], now)

    def recount(self, steps: int, now: float) -> None:
        """Stop, and call this place `steps`."""
        self._offset_steps += self.count(now) - steps
        self.follow([Phase(now, steps)], now)

    def encoder(self, now: float) -> int:
        """The motor's true position in steps, from the origin of a correctly homed axis."""
        return round(self._motor_deg(now) * self.steps_per_deg)

    def switch_closed(self, now: float) -> bool:
        if self._forced_switch is not None:
            return self._forced_switch
        # The margin absorbs rounding in the time of a crossing.
        return (self._motor_deg(now) - self._trip_deg) * self._side * self.steps_per_deg > -0.005

    def next_switch_change(self, after: float) -> float:
        for time_s in self._switch_changes:
            if time_s > after:
                return time_s
        return math.inf

    # What can go wrong

    @property
    def jammed(self) -> bool:
        return self._jammed_deg is not None

    def jam(self, now: float) -> None:
        self._jammed_deg = self.encoder(now) / self.steps_per_deg
        self._replan(now)

    def free(self, now: float) -> None:
        if self.jammed:
            self._offset_steps = self.encoder(now) - self.count(now)
            self._jammed_deg = None
            self._replan(now)

    def slip(self, degrees: float, now: float) -> None:
        """The shaft turns without the controller having asked."""
        self._offset_steps += round(degrees * self.steps_per_deg)
        self._replan(now)

    def set_backlash(self, degrees: float, now: float) -> None:
        """The arm trails by this much, with its sign, when driven against that sign."""
        self._play_deg = (min(degrees, 0.0), max(degrees, 0.0))
        self._replan(now)

    def regear(self, steps_per_deg: float, now: float) -> None:
        """Stop, and take steps of another size from here on."""
        self._offset_steps = round(self._motor_deg(now) * steps_per_deg) - self.count(now)
        self.steps_per_deg = steps_per_deg
        self.halt(now)

    def force_switch(self, closed: bool | None, now: float) -> None:
        self._forced_switch = closed
        self._replan(now)

    # The truth

    def arm_deg(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        if not times.size:
            return np.empty(times.shape)
        first, last = self._index(times.min()), self._index(times.max())
        angles = self._pieces[first].sample(times)
        for piece in self._pieces[first + 1 : last + 1]:
            angles = np.where(times >= _start_s(piece), piece.sample(times), angles)
        return angles

    def extent_deg(self, now: float) -> tuple[float, float]:
        """The lowest and highest angle so far, ringing apart."""
        pieces = self._pieces[self._index(self._planned_s) : self._index(now) + 1]
        latest = pieces[-1].arm_at(pieces[-1].motor.at(now).position)
        angles = [*self._extent_deg, *(piece.arm_deg for piece in pieces), latest]
        # Braking onto an end of the travel must not seem to pass it by a rounding error.
        return round(min(angles), 9), round(max(angles), 9)

    @property
    def still_s(self) -> float:
        """When the motion planned so far, and the ringing after it, will be over."""
        last = self._pieces[-1]
        return _start_s(last) + (RING_S if last.ring_deg else 0.0)

    @property
    def _trip_deg(self) -> float:
        """Just short of the edge, so that the step onto the edge closes the switch."""
        edge = round(self._switch_deg * self.steps_per_deg)
        return (edge - self._side * 0.01) / self.steps_per_deg

    def _index(self, time_s: float) -> int:
        return max(0, bisect_right(self._pieces, time_s, key=_start_s) - 1)

    def _motor_deg(self, now: float) -> float:
        return self._pieces[self._index(now)].motor.at(now).position

    def _replan(self, now: float) -> None:
        """Replace the future with what the command and the faults now make of it."""
        self._extent_deg, self._planned_s = self.extent_deg(now), now
        del self._pieces[self._index(now) + 1 :]
        del self._pieces[:-HISTORY]
        if self._jammed_deg is None:
            future = [self._to_motor(phase) for phase in since(self._command, now)]
        else:
            future = [Phase(now, self._jammed_deg)]
        for phase in future:
            self._append(phase)
        working = self._forced_switch is None
        self._switch_changes = crossings(future, self._trip_deg) if working else []

    def _to_motor(self, phase: Phase) -> Phase:
        # Divided, so that a whole number of steps gives the nearest float to the exact angle.
        scale = self.steps_per_deg
        position = (phase.position + self._offset_steps) / scale
        return Phase(phase.start_s, position, phase.speed / scale, phase.acceleration / scale)

    def _append(self, phase: Phase) -> None:
        last = self._pieces[-1]
        turned = phase.position - last.motor.position
        if not (phase.moving or last.motor.moving or turned):
            return  # still at rest, and any ringing goes on
        low, high = self._play_deg
        arm = min(max(last.arm_at(phase.position), phase.position + low), phase.position + high)
        ring = 0.0 if phase.moving else math.copysign(RING_DEG, turned)
        self._pieces.append(_Piece(phase, arm, self._play_deg, ring))
