"""Measures a few stored points again, to see whether a pass still holds.

`rounds` decides which of these revisits are needed, and draws the conclusion.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from rotascan.acquisition import revisit_points
from rotascan.acquisition.events import Revisiting
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.poses import Point, indices, nearest_first, nearest_point
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.quality.findings import Finding, show_a_change
from rotascan.acquisition.quality.jumps import Jump
from rotascan.acquisition.quality.revisit import Sighted, change_sets_in, differs_at_all
from rotascan.acquisition.quality.surface import FEWEST_POINTS
from rotascan.acquisition.stepped import SteppedPasses
from rotascan.acquisition.sweep_store import SweepStore
from rotascan.imaging.measurement import Complex

_LAST_POINTS = 8  # of an interrupted pass, from which a resume chooses those to revisit
_PLAIN_SHIFT = 3  # tolerances. A breath is at most one, and may read 1.5 times too large

Pass = tuple[Point, ...]
"""The stored points of one pass."""


class Revisits:
    """Takes check sweeps of S21 at stored points, and compares the two."""

    def __init__(
        self, instruments: Instruments, checker: Checker, store: SweepStore, passes: SteppedPasses
    ) -> None:
        self._instruments, self._checker, self._passes = instruments, checker, passes
        self._store, self._writer, self._emit = store, store.writer, store.emit
        self._plain_shift_mm = _PLAIN_SHIFT * store.plan.protocol.movement_tolerance_mm

    def at_start(self, points: Pass, sighted: Sighted = None) -> list[Finding]:
        """Return what has changed since the first points of a pass were measured."""
        return self._confirmed(self._first_points(points), sighted)

    def agrees_at_once(self, points: Pass) -> bool:
        """Return whether a single revisit shows no change at the first points of a pass."""
        return not self._revisit(self._first_points(points))

    def differing(self, passes: Iterable[Pass]) -> set[int]:
        """Return the TX indices of those passes that have changed on their lit side."""
        in_order = nearest_first(passes, self._instruments.target)
        return {points[0].tx for points in in_order if self._differs(points)}

    def any_differs(self, passes: Iterable[Pass]) -> bool:
        """Revisit passes, the nearest first, until one has changed. Return whether one has."""
        return any(map(self._differs, nearest_first(passes, self._instruments.target)))

    def moved_within(self, passes: dict[int, Pass]) -> set[int]:
        """Return the passes in which a jump, or points that stand out, prove to be a movement."""
        # A turn's ends are followed at once by a sighting or the next turn, which show more surely.
        plan = self._store.plan
        is_watched = plan.motion == "continuous" and plan.sighting_deg
        moved = set() if is_watched else self._checker.moved_at_an_end(passes)
        jumps = self._checker.suspect_jumps(passes.keys() - moved)
        moved |= {jump.tx for jump in jumps if self._jumped(jump, passes[jump.tx])}
        for tx, rx_deg in self._checker.suspect_twitches(passes.keys() - moved).items():
            points = revisit_points.around_a_twitch(passes[tx], rx_deg)
            if show_a_change(self._confirmed(points, twitch=True)):
                moved.add(tx)
        return moved

    def spoilt_at_the_end(self, passes: Sequence[Pass]) -> set[int]:
        """Return the last passes, going back until one whose last sweeps agree with a revisit.

        No closing check has covered them, and whatever ended the scan may have spoilt them and
        since been put right. A pass that has hardly begun is too little evidence to stop at.
        """
        sound = len(passes)
        for number, points in reversed(list(enumerate(passes))):
            if self._ends_spoilt(points):
                sound = number
            elif not _has_hardly_begun(points):
                break
        return {points[0].tx for points in passes[sound:]}

    def _differs(self, points: Pass) -> bool:
        return show_a_change(self._confirmed(revisit_points.on_the_lit_side(points)))

    def _ends_spoilt(self, points: Pass) -> bool:
        """Revisit the last points of a pass, and the last lit ones, where a drift shows best."""
        in_time = partial(sorted, key=lambda point: point.pose, reverse=self._is_backward(points))
        last = in_time(points)[-_LAST_POINTS:]
        last_lit = in_time(revisit_points.lit_side(points))[-_LAST_POINTS:]
        for end in [last] if last_lit in ([], last) else [last, last_lit]:
            chosen = in_time(revisit_points.from_the_start([p for p in points if p in end]))
            if end is last and self._writer.read_turn(points[0].tx):
                chosen.append(in_time(points)[0])  # a turn's last sweeps come round to its start
            stored, fresh = self._stored_and_fresh(chosen)
            if (
                change_sets_in(stored, fresh)
                or (_has_hardly_begun(points) and differs_at_all(stored, fresh))
                or self._checker.check_revisit(indices(chosen), stored, fresh)
            ):
                return True
        return False

    def _is_backward(self, points: Pass) -> bool:
        times = self._writer.read_times(points[0].tx)
        return bool(times[points[0].rx] > times[points[-1].rx])

    def _first_points(self, points: Pass) -> list[Point]:
        if self._is_backward(points):
            return revisit_points.up_to_the_end(points)
        return revisit_points.from_the_start(points)

    def _jumped(self, jump: Jump, points: Pass) -> bool:
        """Measure the points around a suspect jump again, and return whether it was a movement."""
        self._emit(Revisiting())
        around = [nearest_point(points, points[0].pose._replace(rx_deg=at)) for at in jump.rx_deg]
        fresh = list(self._passes.check_sweeps(around))
        return self._checker.was_real(jump, np.array(self._passes.swept_at), fresh)

    def _confirmed(
        self, points: list[Point], sighted: Sighted = None, twitch: bool = False
    ) -> list[Finding]:
        """Revisit points, and again if a breath may be why they differ. It seldom tips two."""
        findings = self._revisit(points, sighted, twitch)
        # A shift has no size if every point has changed, by more than the model can follow.
        shifts_mm = [one.shift_mm or math.inf for one in findings if one.kind == "shift"]
        if show_a_change(findings) and max(shifts_mm, default=0) <= self._plain_shift_mm:
            return self._revisit(points, sighted, twitch)
        return findings

    def _revisit(
        self, points: list[Point], sighted: Sighted = None, twitch: bool = False
    ) -> list[Finding]:
        stored, fresh = self._stored_and_fresh(points)
        return self._checker.check_revisit(indices(points), stored, fresh, sighted, twitch=twitch)

    def _stored_and_fresh(self, points: list[Point]) -> tuple[Complex, Complex]:
        self._emit(Revisiting())
        stored = np.array([self._writer.read_sweep(point.tx, point.rx) for point in points])
        return stored, self._passes.check_sweeps(points)


def _has_hardly_begun(points: Pass) -> bool:
    """Return whether a pass has too few lit points for a revisit to say why they have changed."""
    return len(revisit_points.lit_side(points)) < FEWEST_POINTS
