"""A stepper motor and its arm: the steps that the controller counts, and the true motion.

The controller gives the shaft a trajectory in steps. From that and the faults in force, the shaft
works out the whole true motion in advance, as a list of pieces of constant acceleration. A new
trajectory or a fault replaces the pieces that lie in the future. Past pieces are kept, so that the
analyzer can ask where the arm was at each point of a sweep.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rotascan.simulators.trajectory import Segment, Trajectory, crossings, since, state_at

# The arm rings after every stop. The envelope is down to 6e-5 degree when it is cut off.
RING_DEG = 0.08
RING_HZ = 30.0
RING_DECAY_S = 0.007
RING_S = 0.05

HISTORY = 4096
"""How many segments are remembered: about a thousand moves."""


@dataclass(frozen=True, slots=True)
class _Piece:
    """One segment of the true motion, in degrees."""

    motor: Segment
    arm_deg: float
    play_deg: tuple[float, float]
    """How far the arm can be from the motor, on either side."""
    ring_deg: float = 0.0

    def arm_at(self, motor_deg: float) -> float:
        return min(max(self.arm_deg, motor_deg + self.play_deg[0]), motor_deg + self.play_deg[1])

    def sample(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        segment = self.motor
        elapsed = np.maximum(times - segment.start_s, 0.0)
        if segment.moving:
            motor = segment.position + elapsed * (
                segment.speed + segment.acceleration / 2 * elapsed
            )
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
    """One axis, which follows a trajectory given in steps.

    It moves smoothly, and comes to rest on a whole step.

    The home switch is closed from `switch_deg` onward, in the direction `switch_side`, unless
    `place_switch` has fitted a flag.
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
        self._flag_deg: float | None = None
        self._forced_switch: bool | None = None
        self._switch_changes: list[float] = []
        self._command = [Segment(0.0, 0.0)]
        self._offset_steps = round(start_deg * steps_per_deg)
        self._jammed_deg: float | None = None
        self._play_deg = (0.0, 0.0)
        start_deg = self._offset_steps / steps_per_deg
        self._pieces = [_Piece(Segment(-1e9, start_deg), start_deg, self._play_deg)]
        self._extent_deg = (start_deg, start_deg)
        self._planned_s = -math.inf

    # The controller's side

    def commanded(self, now: float) -> Segment:
        """Return the position, speed and acceleration that the controller asks for, in steps."""
        return state_at(self._command, now)

    def count(self, now: float) -> int:
        """Return the controller's step count."""
        return round(self.commanded(now).position)

    def follow(self, trajectory: Trajectory, now: float) -> None:
        """Follow a trajectory that starts now or later, and ends at rest."""
        *motion, end = trajectory
        kept = [p for p in since(self._command, now) if p.start_s < trajectory[0].start_s]
        self._command = [*kept, *motion, Segment(end.start_s, round(end.position))]
        self._replan(now)

    def halt(self, now: float) -> None:
        """Stop at once, with no deceleration. A step that has just tripped the switch is kept."""
        state = self.commanded(now)
        nudge = math.copysign(0.01, state.speed) if state.speed else 0
        self.follow([Segment(now, round(state.position + nudge))], now)

    def recount(self, steps: int, now: float) -> None:
        """Stop, and set the step count to `steps` without moving."""
        self._offset_steps += self.count(now) - steps
        self.follow([Segment(now, steps)], now)

    def encoder(self, now: float) -> int:
        """Return the motor's true position in steps, from the origin of a correctly homed axis."""
        return round(self._motor_deg(now) * self.steps_per_deg)

    def switch_closed(self, now: float) -> bool:
        """Return whether the home switch is closed."""
        if self._forced_switch is not None:
            return self._forced_switch
        # The margin absorbs rounding in the time of a crossing.
        margin_deg = 0.005 / self.steps_per_deg
        depth_deg = (self._motor_deg(now) - self._trip_deg) * self._side + margin_deg
        if self._flag_deg is None:
            return depth_deg > 0
        return depth_deg % 360 < self._flag_deg + 2 * margin_deg

    def next_switch_change(self, after: float) -> float:
        """Return when the home switch next opens or closes, or infinity."""
        return next((time_s for time_s in self._switch_changes if time_s > after), math.inf)

    def place_switch(
        self, edge_deg: float, side: Literal[1, -1], now: float, flag_deg: float | None = None
    ) -> None:
        """Mount the home switch anew. A flag closes it for only `flag_deg`, but in every turn."""
        self._switch_deg, self._side = edge_deg, side
        # Both of the flag's edges trip half a step outside it.
        self._flag_deg = None if flag_deg is None else flag_deg + 1 / self.steps_per_deg
        self._replan(now)

    # What can go wrong

    @property
    def jammed(self) -> bool:
        """Whether the shaft is jammed."""
        return self._jammed_deg is not None

    def jam(self, now: float) -> None:
        """Jam the shaft where it is. The step count goes on."""
        self._jammed_deg = self.encoder(now) / self.steps_per_deg
        self._replan(now)

    def free(self, now: float) -> None:
        """End a jam. The steps lost meanwhile stay lost."""
        if self.jammed:
            self._offset_steps = self.encoder(now) - self.count(now)
            self._jammed_deg = None
            self._replan(now)

    def slip(self, degrees: float, now: float) -> None:
        """Turn the shaft without changing the step count."""
        self._offset_steps += round(degrees * self.steps_per_deg)
        self._replan(now)

    def set_backlash(self, degrees: float, now: float) -> None:
        """Set the play: the arm lags by `degrees` when driven against the sign of `degrees`."""
        self._play_deg = (min(degrees, 0.0), max(degrees, 0.0))
        self._replan(now)

    def regear(self, steps_per_deg: float, now: float) -> None:
        """Stop, and take steps of another size from here on."""
        self._offset_steps = round(self._motor_deg(now) * steps_per_deg) - self.count(now)
        self.steps_per_deg = steps_per_deg
        self.halt(now)

    def force_switch(self, closed: bool | None, now: float) -> None:
        """Hold the home switch closed or open. None lets it work again."""
        self._forced_switch = closed
        self._replan(now)

    # The true motion

    def arm_deg(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the arm's true angles at these times."""
        if not times.size:
            return np.empty(times.shape)
        first, last = self._index(times.min()), self._index(times.max())
        angles = self._pieces[first].sample(times)
        for piece in self._pieces[first + 1 : last + 1]:
            angles = np.where(times >= _start_s(piece), piece.sample(times), angles)
        return angles

    def extent_deg(self, now: float) -> tuple[float, float]:
        """Return the arm's lowest and highest angle so far, leaving out ringing."""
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
        """Where the switch trips: half a step short of its edge, where the count changes."""
        edge = round(self._switch_deg * self.steps_per_deg)
        return (edge - self._side * 0.5) / self.steps_per_deg

    def _index(self, time_s: float) -> int:
        return max(0, bisect_right(self._pieces, time_s, key=_start_s) - 1)

    def _motor_deg(self, now: float) -> float:
        return self._pieces[self._index(now)].motor.at(now).position

    def _replan(self, now: float) -> None:
        """Work out the future motion again, from the commanded trajectory and the faults."""
        self._extent_deg, self._planned_s = self.extent_deg(now), now
        del self._pieces[self._index(now) + 1 :]
        del self._pieces[:-HISTORY]
        if self._jammed_deg is None:
            future = [self._to_motor(segment) for segment in since(self._command, now)]
        else:
            future = [Segment(now, self._jammed_deg)]
        for segment in future:
            self._append(segment)
        edges = self._edges_deg() if self._forced_switch is None else []
        self._switch_changes = sorted(t for edge in edges for t in crossings(future, edge))

    def _edges_deg(self) -> list[float]:
        if self._flag_deg is None:
            return [self._trip_deg]
        depths = (360 * turn + across for turn in range(-3, 3) for across in (0, self._flag_deg))
        return [self._trip_deg + self._side * depth for depth in depths]

    def _to_motor(self, segment: Segment) -> Segment:
        # Divided, so that a whole number of steps gives the nearest float to the exact angle.
        scale = self.steps_per_deg
        position = (segment.position + self._offset_steps) / scale
        return Segment(
            segment.start_s, position, segment.speed / scale, segment.acceleration / scale
        )

    def _append(self, segment: Segment) -> None:
        last = self._pieces[-1]
        turned = segment.position - last.motor.position
        if not (segment.moving or last.motor.moving or turned):
            return  # still at rest, and any ringing goes on
        low, high = self._play_deg
        arm = min(
            max(last.arm_at(segment.position), segment.position + low), segment.position + high
        )
        ring = 0.0 if segment.moving else math.copysign(RING_DEG, turned)
        self._pieces.append(_Piece(segment, arm, self._play_deg, ring))
