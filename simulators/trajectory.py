"""Motion along one line, as phases of constant acceleration. Any unit of length will do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True, slots=True)
class Phase:
    """Lasts until the next phase starts, and never reverses within itself."""

    start_s: float
    position: float
    speed: float = 0.0
    acceleration: float = 0.0

    @property
    def moving(self) -> bool:
        return bool(self.speed or self.acceleration)

    def at(self, time_s: float) -> "Phase":
        """The same motion, taken up at a later time."""
        elapsed = time_s - self.start_s
        speed = self.speed + self.acceleration * elapsed
        position = self.position + (self.speed + speed) / 2 * elapsed
        return Phase(time_s, position, speed, self.acceleration)

    def scaled(self, factor: float, origin: float) -> "Phase":
        position = origin + self.position * factor
        return Phase(self.start_s, position, self.speed * factor, self.acceleration * factor)


Trajectory = Sequence[Phase]
"""Phases in order of time. The last one tells where, when and how fast the motion ends."""


def state_at(trajectory: Trajectory, time_s: float) -> Phase:
    for phase in reversed(trajectory):
        if phase.start_s <= time_s:
            return phase.at(time_s)
    return Phase(time_s, trajectory[0].position)


def since(trajectory: Trajectory, time_s: float) -> list[Phase]:
    return [state_at(trajectory, time_s), *(p for p in trajectory if p.start_s > time_s)]


def ramp(
    start: Phase, target: float, top_speed: float, acceleration: float, final_speed: float = 0.0
) -> list[Phase]:
    """The fastest way to a target that lies ahead, and far enough to reach the final speed."""
    distance = abs(target - start.position)
    sign = math.copysign(1.0, target - start.position)
    first = abs(start.speed)
    reachable = math.sqrt(acceleration * distance + (first**2 + final_speed**2) / 2)
    peak = max(min(top_speed, reachable), final_speed)
    ramps = (abs(peak**2 - first**2) + peak**2 - final_speed**2) / (2 * acceleration)
    stages = (
        (abs(peak - first) / acceleration, math.copysign(acceleration, peak - first)),
        ((distance - ramps) / peak if peak else 0.0, 0.0),
        ((peak - final_speed) / acceleration, -acceleration),
    )
    phases = []
    for duration, rate in stages:
        if duration > 1e-9:
            phases.append(Phase(start.start_s, start.position, start.speed, sign * rate))
            start = phases[-1].at(start.start_s + duration)
    return [*phases, Phase(start.start_s, target, sign * final_speed)]


def brake(start: Phase, acceleration: float) -> list[Phase]:
    rate = -math.copysign(acceleration, start.speed)
    slowing = Phase(start.start_s, start.position, start.speed, rate)
    end = slowing.at(start.start_s + abs(start.speed) / acceleration)
    rest = Phase(end.start_s, end.position)
    return [slowing, rest] if start.speed else [rest]


def travel(start: Phase, target: float, top_speed: float, acceleration: float) -> list[Phase]:
    """The fastest way to rest at any target, turning back first if it has to."""
    *slowing, rest = brake(start, acceleration)
    if (target - rest.position) * start.speed >= 0:
        return ramp(start, target, top_speed, acceleration)
    return [*slowing, *ramp(rest, target, top_speed, acceleration)]


def crossings(trajectory: Trajectory, level: float) -> list[float]:
    """The times at which the motion passes a position, in either direction."""
    times = []
    for phase, following in pairwise(trajectory):
        if phase.moving and (phase.position < level) != (following.position < level):
            gap = level - phase.position
            speed = math.sqrt(max(0.0, phase.speed**2 + 2 * phase.acceleration * gap))
            mean_speed = (abs(phase.speed) + speed) / 2
            elapsed = abs(gap) / mean_speed if mean_speed else 0.0
            times.append(min(phase.start_s + elapsed, following.start_s))
    return times
