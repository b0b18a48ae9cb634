"""Motion along one line, as segments of constant acceleration. Any unit of length will do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True, slots=True)
class Segment:
    """Motion at constant acceleration, with no reversal, until the next segment starts."""

    start_s: float
    position: float
    speed: float = 0.0
    acceleration: float = 0.0

    @property
    def moving(self) -> bool:
        """Whether it has any speed or acceleration."""
        return bool(self.speed or self.acceleration)

    def at(self, time_s: float) -> "Segment":
        """Return the same motion, restated from a later time."""
        elapsed = time_s - self.start_s
        speed = self.speed + self.acceleration * elapsed
        position = self.position + (self.speed + speed) / 2 * elapsed
        return Segment(time_s, position, speed, self.acceleration)

    def scaled(self, factor: float, origin: float) -> "Segment":
        """Return the motion multiplied by `factor` and moved by `origin`."""
        position = origin + self.position * factor
        return Segment(self.start_s, position, self.speed * factor, self.acceleration * factor)


Trajectory = Sequence[Segment]
"""Segments in order of time. The last one tells where, when and how fast the motion ends."""


def state_at(trajectory: Trajectory, time_s: float) -> Segment:
    """Return the position, speed and acceleration at a time."""
    for segment in reversed(trajectory):
        if segment.start_s <= time_s:
            return segment.at(time_s)
    return Segment(time_s, trajectory[0].position)


def since(trajectory: Trajectory, time_s: float) -> list[Segment]:
    """Return the part of a trajectory from a time onward."""
    return [state_at(trajectory, time_s), *(p for p in trajectory if p.start_s > time_s)]


def ramp(
    start: Segment, target: float, top_speed: float, acceleration: float, final_speed: float = 0.0
) -> list[Segment]:
    """Return the fastest trajectory to a target ahead, far enough to reach the final speed."""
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
    segments = []
    for duration, rate in stages:
        if duration > 1e-9:
            segments.append(Segment(start.start_s, start.position, start.speed, sign * rate))
            start = segments[-1].at(start.start_s + duration)
    return [*segments, Segment(start.start_s, target, sign * final_speed)]


def brake(start: Segment, acceleration: float) -> list[Segment]:
    """Return the trajectory that slows to rest at this acceleration."""
    rate = -math.copysign(acceleration, start.speed)
    slowing = Segment(start.start_s, start.position, start.speed, rate)
    end = slowing.at(start.start_s + abs(start.speed) / acceleration)
    rest = Segment(end.start_s, end.position)
    return [slowing, rest] if start.speed else [rest]


def travel(start: Segment, target: float, top_speed: float, acceleration: float) -> list[Segment]:
    """Return the fastest trajectory to rest at any target, turning back first if it has to."""
    *slowing, rest = brake(start, acceleration)
    if (target - rest.position) * start.speed >= 0:
        return ramp(start, target, top_speed, acceleration)
    return [*slowing, *ramp(rest, target, top_speed, acceleration)]


def crossings(trajectory: Trajectory, level: float) -> list[float]:
    """Return the times at which the motion passes a position, in either direction."""
    times = []
    for segment, following in pairwise(trajectory):
        if segment.moving and (segment.position < level) != (following.position < level):
            gap = level - segment.position
            speed = math.sqrt(max(0.0, segment.speed**2 + 2 * segment.acceleration * gap))
            mean_speed = (abs(segment.speed) + speed) / 2
            elapsed = abs(gap) / mean_speed if mean_speed else 0.0
            times.append(min(segment.start_s + elapsed, following.start_s))
    return times
