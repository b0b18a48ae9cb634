"""Sights the breast between passes, and tells which passes were taken where it is now.

A sighting is one sweep of S22 at each of two RX angles (`quality.reflections`). It is taken with
the reference sweeps, and while the TX travels from one pass to the next. A pass counts as in place
if the sightings before and after it both agree with the latest.
"""

import bisect
import itertools
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rotascan.acquisition.events import Located
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.poses import Pose
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.quality.reflections import Reflections
from rotascan.acquisition.quality.revisit import Sighted
from rotascan.acquisition.scanfile.writer import MeasuredReflection
from rotascan.acquisition.steps import Steps
from rotascan.acquisition.sweep_store import FindingError, SweepStore
from rotascan.imaging.measurement import Complex

_TRIES = 8  # as for a sweep of S21 that holds a wild value
_SAME_ANGLE_DEG = 0.2


@dataclass(frozen=True)
class Displaced:
    """The passes that were not taken where the breast is now, and about how far off, if known."""

    passes: frozenset[int] = frozenset()
    shift_mm: float | None = None
    certain: bool = True
    """Whether the sightings leave no doubt. If they do, S21 must confirm them."""
    beside: frozenset[int] = frozenset()
    """Other passes, which a movement in the pass before or after may have reached into."""


class Sightings:
    """Takes and stores the sightings of one scan, and remembers those of earlier runs."""

    def __init__(
        self, instruments: Instruments, steps: Steps, checker: Checker, store: SweepStore
    ) -> None:
        self._instruments, self._steps, self._checker = instruments, steps, checker
        self._plan, self._writer, self._emit = store.plan, store.writer, store.emit
        self.reflections = Reflections(self._plan.protocol)
        self._spans: dict[int, range] = {}
        """For each pass, oldest first: the sightings from the one before it to the one after."""
        self._passes_since = 0
        self._recall()

    @property
    def order(self) -> list[int]:
        """The TX indices of the passes that have stored sweeps, oldest first."""
        return [tx for tx in self._spans if self._writer.acquired[tx].any()]

    def partners(self, passes: Iterable[int]) -> set[int]:
        """Return the stored passes that lie between the same two sightings as any of these."""
        spans = {self._spans[tx] for tx in passes if len(self.reflections)}
        return {tx for tx in self.order if self._spans[tx] in spans}

    def and_next_to(self, passes: Collection[int]) -> set[int]:
        """Return these passes, with those that were measured just before and after each."""
        order = self.order
        near = (order[max(i - 1, 0) : i + 2] for i, tx in enumerate(order) if tx in passes)
        return {tx for three in near for tx in three}

    def begin_pass(self, tx: int) -> None:
        """Note that a pass is about to be measured, or continued."""
        count, earlier = len(self.reflections), self._spans.pop(tx, None)
        first = earlier.start if earlier and self._writer.acquired[tx].any() else count - 1
        self._spans[tx] = range(first, count + 1)
        self._passes_since += 1

    def on_the_way(self, tx_deg: float, then: Pose) -> list[Pose]:
        """Return where to sight between the pass at `tx_deg` and `then`, if that is due."""
        due = self._plan.sights_before(then, self._passes_since)
        return self._plan.sighting_poses(tx_deg, then.tx_deg) if due else []

    def take(self, poses: list[Pose], then: Pose | None = None) -> None:
        """Take a sighting at these poses, if there are any, and leave for `then`."""
        if poses:
            wide, low = poses
            self.add([self.reflection(wide, low), self.reflection(low, then)])

    def add(self, s22: list[Complex]) -> None:
        """Add a sighting from its two sweeps, and announce how far the breast has moved."""
        self.reflections.add(np.array(s22))
        self._passes_since = 0
        first = min((self._spans[tx].start for tx in self.order), default=-1)
        if first >= 0 and (moved_mm := self.reflections.distance_mm(first)) is not None:
            self._emit(Located(moved_mm, self._plan.protocol.movement_tolerance_mm))

    def has_just_moved(self, tx_deg: float) -> bool | None:
        """Take a sighting with the TX at rest, and return whether it disagrees with the last."""
        before = len(self.reflections) - 1
        self.take(self._plan.sighting_poses(tx_deg, tx_deg))
        return self.moved_since(before)

    def moved_since(self, index: int) -> bool | None:
        """Return whether the latest sighting disagrees with an earlier one, if S22 can tell."""
        agreeing = self.reflections.agreeing()
        return None if agreeing is None else index not in agreeing

    def says_since(self, index: int) -> Sighted:
        """Return whether she has moved since a sighting. Only one with a scale shows her still."""
        if self.moved_since(index):
            return "moved"
        return "still" if self.reflections.has_scale else None

    def displaced(self, passes: Iterable[int]) -> Displaced | None:
        """Return those of the passes that were taken elsewhere, or None if S22 cannot tell."""
        agreeing, spans = self.reflections.agreeing(), {tx: self._spans[tx] for tx in passes}
        if agreeing is None or any(span.start < 0 for span in spans.values()):
            return None
        others = set(range(len(self.reflections))) - agreeing
        elsewhere = frozenset(tx for tx, span in spans.items() if others.intersection(span))
        seen = others.intersection(index for tx in elsewhere for index in spans[tx])
        sizes_mm = filter(None, map(self.reflections.distance_mm, seen))
        # With no breathing, only a drift could pass for a shift, and a drift does not go away.
        returned = min(agreeing) < min(seen, default=0) and not self.reflections.has_rough_scale
        certain = returned or self.reflections.clearly_differ([*seen, *agreeing])
        return Displaced(elsewhere, max(sizes_mm, default=None), certain)

    def surely_displaced(self) -> Displaced:
        """Return the stored passes that were taken elsewhere, if the sightings leave no doubt."""
        seen = self.displaced(self.order)
        return seen if seen and seen.certain else Displaced()

    def arrivals(self) -> list[tuple[int, int]]:
        """Return the pairs of passes in a row that began elsewhere, and ended where she is now."""
        agreeing = self.reflections.agreeing()
        if not (self.surely_displaced().passes and agreeing and self.reflections.has_scale):
            return []
        return [
            (first, second)
            for first, second in itertools.pairwise(self.order)
            if self.partners([first]) == {first, second}
            and set(self._spans[first]) - agreeing == {self._spans[first].start}
        ]

    def count_as_arrived(self, tx: int) -> None:
        """Judge a pass by the sighting after it alone, for the rest of this run."""
        self._spans[tx] = self._spans[tx][1:]

    def reflection(self, pose: Pose, then: Pose | None = None) -> Complex:
        """Measure and store S22 at a pose, taking a damaged or repeated trace again."""
        for tries in itertools.count(1):
            measured = self._steps.run(partial(self._sweep, pose, then))
            if (finding := self._checker.check_reflection(measured.s22)) is None:
                break
            if tries >= _TRIES:
                raise FindingError(finding)
            self._steps.report("retry", finding.message)
        self._writer.store_reflection(measured)
        return measured.s22

    def _sweep(self, pose: Pose, then: Pose | None) -> MeasuredReflection:
        # S22 senses the distance to the skin, which neither backlash nor a swaying arm changes.
        instruments = self._instruments
        instruments.head_for(pose)
        instruments.transmit(["S22"])
        arrival = instruments.arrive()
        started = time.time()
        instruments.analyzer.sweep(self._steps.control.interrupted)
        instruments.leave_for(then)
        return MeasuredReflection(instruments.fetch()["S22"], started, arrival.rx_deg)

    def _recall(self) -> None:
        """Take up the sightings and the order of the passes from earlier runs on this file."""
        sighted_at, writer = [], self._writer
        if angles_deg := self._plan.sighting_deg:
            for wide, low in itertools.pairwise(writer.reflections()):
                if np.allclose((wide.rx_deg, low.rx_deg), angles_deg, atol=_SAME_ANGLE_DEG):
                    self.reflections.add(np.array([wide.s22, low.s22]))
                    sighted_at.append(low.time)
        stored = np.flatnonzero(writer.acquired.any(axis=1)).tolist()
        times = {tx: writer.read_times(tx)[writer.acquired[tx]] for tx in stored}
        for tx in sorted(stored, key=lambda tx: times[tx].max()):
            before = bisect.bisect_right(sighted_at, times[tx].min()) - 1
            self._spans[tx] = range(before, bisect.bisect_left(sighted_at, times[tx].max()) + 1)
