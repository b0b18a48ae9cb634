"""Measures a few stored points again, to see whether a pass still holds.

`rounds` decides which of these revisits are needed, and draws the conclusion.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from rotascan.acquisition.events import Revisiting
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.plan import reference_points
from rotascan.acquisition.poses import Point, indices, nearest_first, nearest_point
from rotascan.acquisition.quality.checker import REFERENCE_ARC_DEG, Checker
from rotascan.acquisition.quality.findings import Finding, show_a_change
from rotascan.acquisition.quality.jumps import Jump
from rotascan.acquisition.quality.revisit import Sighted
from rotascan.acquisition.stepped import SteppedPasses
from rotascan.acquisition.sweep_store import SweepStore

_LAST_POINTS = 8  # of an interrupted pass, from which a resume chooses those to revisit

Pass = tuple[Point, ...]
"""The stored points of one pass."""


class Revisits:
    """Takes check sweeps of S21 at stored points, and compares the two."""

    def __init__(
        self, instruments: Instruments, checker: Checker, store: SweepStore, passes: SteppedPasses
    ) -> None:
        self._instruments, self._checker, self._passes = instruments, checker, passes
        self._writer, self._emit = store.writer, store.emit

    def at_start(self, points: Pass, sighted: Sighted = None) -> list[Finding]:
        """Return what has changed since the first points of a pass were measured."""
        return self._confirmed(self._first_points(points), sighted)

    def agrees_at_once(self, points: Pass) -> bool:
        """Return whether a single revisit shows no change at the first points of a pass."""
        return not self._revisit(self._first_points(points))

    def differs(self, points: Pass) -> bool:
        """Return whether a pass has changed on its lit side."""
        lit = self._checker.lit_points(indices(points))
        return show_a_change(self._confirmed([point for point in points if point[:2] in lit]))

    def differing(self, passes: Iterable[Pass]) -> set[int]:
        """Return the TX indices of those passes that have changed on their lit side."""
        in_order = nearest_first(passes, self._instruments.target)
        return {points[0].tx for points in in_order if self.differs(points)}

    def moved_within(self, stored: dict[int, Pass], leaving_out: Collection[int]) -> set[int]:
        """Return the passes in which a jump, or points that stand out, prove to be a movement."""
        jumps = self._checker.suspect_jumps(leaving_out)
        moved = {jump.tx for jump in jumps if self._jumped(jump, stored[jump.tx])}
        suspects = self._checker.suspect_points(self._writer.read_pass, {*leaving_out, *moved})
        for tx, rx in suspects.items():
            if show_a_change(self._confirmed([point for point in stored[tx] if point.rx in rx])):
                moved.add(tx)
        return moved

    def spoilt_at_the_end(self, passes: Sequence[Pass]) -> set[int]:
        """Return the last passes, going back until one whose last sweeps agree with a revisit.

        No closing check has covered them, and whatever ended the scan may have spoilt them and
        since been put right. Drift hardly shows in the breast's shadow, so the last points that the
        TX lights directly are revisited too.
        """
        spoilt = set()
        for points in reversed(passes):
            lit = tuple(point for point in points if self._checker.is_lit(point.tx, point.rx))
            ends = dict.fromkeys((points[-_LAST_POINTS:], lit[-_LAST_POINTS:]))
            if not any(self._revisit(reference_points(self._checker, end)) for end in ends):
                break
            spoilt.add(points[0].tx)
        return spoilt

    def _first_points(self, points: Pass) -> list[Point]:
        first, last = points[0], points[-1]
        times = self._writer.read_times(first.tx)
        if times[first.rx] > times[last.rx]:  # a backward turn
            from_deg = last.pose.rx_deg - REFERENCE_ARC_DEG
            points = tuple(point for point in points if point.pose.rx_deg > from_deg)
        return reference_points(self._checker, points)

    def _jumped(self, jump: Jump, points: Pass) -> bool:
        """Measure the points around a suspect jump again, and return whether it was a movement."""
        self._emit(Revisiting())
        around = [nearest_point(points, points[0].pose._replace(rx_deg=at)) for at in jump.rx_deg]
        fresh = list(self._passes.check_sweeps(around))
        return self._checker.was_real(jump, np.array(self._passes.swept_at), fresh)

    def _confirmed(self, points: list[Point], sighted: Sighted = None) -> list[Finding]:
        """Revisit points, and again if they differ. A breath seldom tips two over the limit."""
        findings = self._revisit(points, sighted)
        return self._revisit(points, sighted) if show_a_change(findings) else findings

    def _revisit(self, points: list[Point], sighted: Sighted = None) -> list[Finding]:
        if not points:
            return []
        self._emit(Revisiting())
        fresh = self._passes.check_sweeps(points)
        stored = np.array([self._writer.read_sweep(point.tx, point.rx) for point in points])
        return self._checker.check_revisit(indices(points), stored, fresh, sighted)
