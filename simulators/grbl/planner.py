"""The queue of straight moves, and the fastest speeds along them within each axis's limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rotascan.simulators.grbl.settings import ACCELERATION, JUNCTION, RATE, STEPS, Eeprom, Vector
from rotascan.simulators.shaft import Shaft
from rotascan.simulators.trajectory import Segment, brake, ramp, state_at

BLOCKS = 15
START_S = 0.003
"""From the order to start until the first steps are ready."""
FIRST_PREPARED_S = 0.09
"""From rest the prepared steps are slow ones, so they reach further."""
MIN_SPEED = 1 / 60


@dataclass(eq=False)
class Line:
    """One straight move in the queue. `start` and `target` are in steps."""

    start: tuple[int, ...]
    target: tuple[int, ...]
    length: float
    direction: Vector
    feed: float | None
    """Per second. None is a rapid."""
    top_speed: float
    acceleration: float
    corner_speed: float
    end_s: float = math.inf


def nearest_step(steps: float) -> int:
    """Round to a whole step. Halves round away from zero, as in C."""
    return int(steps + math.copysign(0.5, steps))


def _limit(limits: Vector, direction: Vector) -> float:
    """Return the greatest rate along a direction that keeps every axis within its own limit."""
    return min(limit / abs(part) for limit, part in zip(limits, direction, strict=True) if part)


class Planner:
    """Turns the queued moves into a trajectory for each shaft."""

    def __init__(self, shafts: Sequence[Shaft], prepared_s: float) -> None:
        self.lines: list[Line] = []
        self.feed_percent = 100
        self.rapid_percent = 100
        self.stop_s = math.inf
        """When the steps will stop. It is infinite while they are not running."""
        self._shafts, self._prepared_s = shafts, prepared_s
        self._path: list[tuple[Segment, Line]] = []
        self._start_s = 0.0
        self._held: tuple[Line, float] | None = None
        self._braking = False

    @property
    def running(self) -> bool:
        """Whether the motors are stepping, or about to."""
        return self.stop_s < math.inf

    @property
    def next_event(self) -> float:
        """When the current move or all motion next ends, or infinity."""
        return min(self.stop_s, self.lines[0].end_s) if self.lines else self.stop_s

    def add(self, target: Vector, feed_per_min: float | None, eeprom: Eeprom, now: float) -> None:
        """Queue a move to `target`. With no feed rate it is a rapid move."""
        scales = eeprom.per_axis(STEPS)
        start = self.lines[-1].target if self.lines else tuple(s.count(now) for s in self._shafts)
        steps = tuple(nearest_step(x * scale) for x, scale in zip(target, scales, strict=True))
        if steps == start:
            return
        change = [(b - a) / scale for a, b, scale in zip(start, steps, scales, strict=True)]
        length = math.hypot(*change)
        direction = tuple(part / length for part in change)
        line = Line(
            start,
            steps,
            length,
            direction,
            feed=None if feed_per_min is None else feed_per_min / 60,
            top_speed=_limit(eeprom.per_axis(RATE), direction) / 60,
            acceleration=_limit(eeprom.per_axis(ACCELERATION), direction),
            corner_speed=self._corner_speed(direction, eeprom),
        )
        self.lines.append(line)
        self.replan(now)

    def start(self, now: float, delay_s: float = 0.0) -> None:
        """Start the queued moves, or resume them after a hold."""
        self._braking = False
        self._start_s = now + START_S + delay_s
        self._path = []
        line, along = self._held or (None, 0.0)
        self._run(Segment(self._start_s, along if line is self.lines[0] else 0.0), self.lines, now)

    def hold(self, now: float) -> None:
        """Slow to a stop, and keep the queue."""
        if not self._braking:
            self._braking = True
            self.replan(now)

    def replan(self, now: float) -> None:
        """Plan again for the present queue and overrides, after the steps already prepared."""
        if not self.running:
            return
        cut = min(max(now + self._prepared_s, self._start_s), self.stop_s)
        segment, line = next(leg for leg in reversed(self._path) if leg[0].start_s <= cut)
        if line in self.lines:
            self._path = [(p, on) for p, on in self._path if p.start_s < cut and on in self.lines]
            self._run(segment.at(cut), self.lines[self.lines.index(line) :], now)

    def finished(self, now: float) -> bool:
        """Drop the moves that are done, and return whether the steps have just stopped."""
        while self.lines and self.lines[0].end_s <= now:
            del self.lines[0]
        if self.stop_s > now:
            return False
        self.stop_s = math.inf
        return True

    def clear(self, now: float) -> None:
        """Stop at once, and empty the queue."""
        if self.running:
            for shaft in self._shafts:
                shaft.halt(now)
        self.lines, self.stop_s = [], math.inf

    def prepared_speed(self, now: float) -> float:
        """Return the speed that status reports show: that of the last step prepared."""
        if not self.running:
            return 0.0
        ahead = max(now + self._prepared_s, self._start_s + FIRST_PREPARED_S)
        return abs(state_at([segment for segment, _ in self._path], ahead).speed)

    def first_speed(self) -> float:
        """Return the speed that reports show when steps were prepared but never started."""
        line = self.lines[0]
        profile = ramp(Segment(0.0, 0.0), line.length, self._speed(line), line.acceleration)
        return state_at(profile, FIRST_PREPARED_S).speed

    def _speed(self, line: Line) -> float:
        if line.feed is None:
            return max(line.top_speed * self.rapid_percent / 100, MIN_SPEED)
        return max(min(line.feed * self.feed_percent / 100, line.top_speed), MIN_SPEED)

    def _corner_speed(self, direction: Vector, eeprom: Eeprom) -> float:
        """Return the speed round a circle that cuts the corner by the junction deviation."""
        if not self.lines:
            return 0.0
        pairs = list(zip(self.lines[-1].direction, direction, strict=True))
        cosine = -sum(a * b for a, b in pairs)
        if abs(cosine) > 0.999999:
            return 0.0 if cosine > 0 else math.inf
        turn = tuple(b - a for a, b in pairs)
        acceleration = _limit(eeprom.per_axis(ACCELERATION), turn) * math.hypot(*turn)
        sine = math.sqrt((1 - cosine) / 2)
        return math.sqrt(acceleration * eeprom[JUNCTION] * sine / (1 - sine))

    def _exit_speeds(self, lines: Sequence[Line]) -> list[float]:
        """Return the highest speed at which each move may end, if the last is to end at rest."""
        speeds = [0.0]
        for line, following in zip(lines[-2::-1], lines[:0:-1], strict=True):
            stoppable = math.sqrt(speeds[-1] ** 2 + 2 * following.acceleration * following.length)
            limits = (following.corner_speed, self._speed(line), self._speed(following))
            speeds.append(min(stoppable, *limits))
        return speeds[::-1]

    def _run(self, state: Segment, lines: Sequence[Line], now: float) -> None:
        legs: list[tuple[Segment, Line]] = []
        for line in lines:
            line.end_s = math.inf
        for line, allowed in zip(lines, self._exit_speeds(lines), strict=True):
            reach = 2 * line.acceleration * max(line.length - state.position, 0.0)
            if self._braking and state.speed**2 < reach - 1e-9:
                legs += [(segment, line) for segment in brake(state, line.acceleration)]
                self._held = line, legs[-1][0].position
                break
            slowest = math.sqrt(max(state.speed**2 - reach, 0.0))
            fastest = slowest if self._braking else math.sqrt(state.speed**2 + reach)
            final = 0.0 if line is lines[-1] else max(slowest, min(allowed, fastest))
            segments = ramp(state, line.length, self._speed(line), line.acceleration, final)
            legs += [(segment, line) for segment in segments]
            line.end_s = segments[-1].start_s
            state = Segment(line.end_s, 0.0, final)
        self._path += legs
        self.stop_s = legs[-1][0].start_s
        self._drive(legs, lines, now)

    def _drive(
        self, legs: Sequence[tuple[Segment, Line]], lines: Sequence[Line], now: float
    ) -> None:
        for i, shaft in enumerate(self._shafts):
            if any(line.target[i] != line.start[i] for line in lines):
                trajectory = [
                    segment.scaled((line.target[i] - line.start[i]) / line.length, line.start[i])
                    for segment, line in legs
                ]
                shaft.follow(trajectory, now)
