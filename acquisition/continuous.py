"""Continuous motion: the RX turns steadily through a pass while the analyzer sweeps.

1. The RX makes one whole turn, from whichever end of its travel is nearer. Each sweep is stored raw
   with its trigger time, and the turntable is asked for its position every few sweeps (`turning`).
2. A straight line through those reports gives the angle of each sweep, and of each frequency in it
   (`turn_fit`). Angular harmonics are fitted to the sweeps (`harmonics`).
3. Latency, and in a backward turn backlash, put all those angles out alike. Both are measured in a
   run's first turn, which goes forwards (`turn_offsets`).
4. The fitted field is evaluated at the protocol's RX angles and stored, just as stepped sweeps are.
5. A turn whose timing is too poor is made again. If that keeps happening, the run goes on in
   stepped motion, which needs no timing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rotascan.acquisition.events import TurningGivenUp
from rotascan.acquisition.plan import GAUGE_SWEEPS
from rotascan.acquisition.poses import Point, Pose, indices
from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.scanfile.layout import GAVE_UP_TURNING, TURNING
from rotascan.acquisition.scanfile.writer import MeasuredSweep
from rotascan.acquisition.stepped import SteppedPasses
from rotascan.acquisition.sweep_store import FindingError
from rotascan.acquisition.turn_fit import Fit, PoorTimingError, RawPass, fit_turn
from rotascan.acquisition.turn_offsets import AtRest, Offsets, find_offsets
from rotascan.acquisition.turn_plan import Turn
from rotascan.acquisition.turning import SWEEPS_PER_REPORT, take_turn

# A stepped pass takes about as long as three turns.
_TRIES_PER_PASS = 3
_OTHER_LATENCY_DEG = 0.4  # ten times what a turn's angles may be out by


class ContinuousPasses(SteppedPasses):
    """Measures each pass in one turn of the RX. Check sweeps are still taken at rest."""

    _cycle_s = 0.0
    _offsets: Offsets | None = None
    _first_at_rest: AtRest | None = None
    _failed_turns = 0
    _has_turned = False
    _busy = False

    def first_pose(self, points: tuple[Point, ...]) -> Pose:
        """Return where the antennas must stand to begin a pass, if it is measured next."""
        if self._plan.motion == "stepped":
            return super().first_pose(points)
        if self._offsets is None:
            return self._plan.anchors(points)[0].pose
        return self._next_turn(points).start

    def measure(
        self,
        points: tuple[Point, ...],
        onward: Callable[[], Pose | None],
        has_moved: Callable[[bool], bool],
    ) -> list[Finding]:
        """Turn through a pass, store it at the protocol's angles, and return its findings."""
        tx, known_offsets = points[0].tx, self._offsets
        self._first_at_rest, tries = None, 0
        while self._plan.motion == "continuous" and self._missing(points):
            try:
                self._measure_once(points, onward)
            except PoorTimingError as error:
                if has_moved(not self._busy):
                    self._first_at_rest = None
                    continue
                tries, self._failed_turns = tries + 1, self._failed_turns + 1
                problem = f"In pass {tx + 1}, {error}."
                if tries >= _TRIES_PER_PASS or self._failed_turns > max(
                    len(self._plan.passes), _TRIES_PER_PASS
                ):
                    self._go_on_stepped(problem)
                else:
                    self._steps.report("retry", f"{problem} It is measured again.")
        findings = super().measure(points, onward, has_moved)
        if findings and self._offsets is not known_offsets:  # a doubtful pass is no measure of them
            self._offsets = None
        return findings

    def _go_on_stepped(self, problem: str) -> None:
        message = f"{problem} Turning kept failing, so the scan goes on in stepped motion."
        self._plan = self._store.plan = replace(self._plan, motion="stepped")
        self._writer.log(GAVE_UP_TURNING, message)
        self._store.emit(TurningGivenUp(message, self._store.recount()))

    def _next_turn(self, points: tuple[Point, ...]) -> Turn:
        at = self._instruments.target if self._offsets else None
        return self._plan.turn(points, self._cycle_s, at.rx_deg if at else None, self._busy)

    def _measure_once(self, points: tuple[Point, ...], onward: Callable[[], Pose | None]) -> None:
        at_rest = None if self._offsets else self._sweeps_at_rest(points)
        if not self._cycle_s:  # a first turn that is too fast for this rig would be lost
            report_s = self._steps.run(self._time_a_report)
            self._cycle_s = self._check_cycle_s + report_s / SWEEPS_PER_REPORT
        turn = self._next_turn(points)
        parts = self._instruments, self._checker, self._store
        raw = self._steps.run(
            partial(take_turn, *parts, points, turn, self._steps.control.interrupted)
        )
        self._cycle_s, self._busy = raw.cycle_s, raw.busy
        axis = self._plan.rig.rx
        fit = fit_turn(raw, turn, self._instruments.setup, axis.radius_mm)
        if at_rest:
            self._offsets = find_offsets(fit, at_rest, axis, self._checker)
            self._doubt_earlier_runs(self._offsets.latency_s, turn)
            self._writer.set_offsets(self._offsets.latency_s, self._offsets.backlash_deg)
        assert self._offsets is not None
        if not self._offsets.hold_for(fit):
            self._offsets = None
            raise PoorTimingError("the time that the analyzer takes over a sweep changed")
        if then := onward():
            self._steps.run(partial(self._instruments.head_for, then))
        self._store_turn(points, raw, fit, self._offsets.offset_deg(fit))

    def _doubt_earlier_runs(self, latency_s: float, turn: Turn) -> None:
        """Set aside the stored passes of an unfinished scan if they were placed by another latency.

        Steps lost early in a run's first turn pass for latency. Its closing check would have shown
        them, but the run did not get that far, and homing has since put the arm right.
        """
        writer, first, self._has_turned = self._writer, not self._has_turned, True
        change_deg = abs(latency_s - writer.latency_s) * turn.speed_deg_per_s
        if first and writer.status != "complete" and change_deg > _OTHER_LATENCY_DEG:
            for tx in np.flatnonzero(writer.acquired.any(axis=1)).tolist():
                self._store.supersede(tx)

    def _store_turn(
        self, points: tuple[Point, ...], raw: RawPass, fit: Fit, offset_deg: float
    ) -> None:
        start_deg = fit.start_deg + offset_deg
        first_deg, last_deg = fit.lag_deg[[0, -1]]
        self._writer.fill_in(
            TURNING,
            raw.first_row,
            rx_position=start_deg + first_deg,
            rx_position_end=start_deg + last_deg,
        )
        grid_deg = np.array([point.pose.rx_deg for point in points])
        rising = start_deg.argsort()[: np.isfinite(start_deg).sum()]
        at_deg = start_deg[rising] + fit.lag_deg[len(fit.lag_deg) // 4]  # low in the band
        self._checker.note_sweeps(points[0].tx, at_deg, raw.triggered_at[rising], raw.s21[rising])
        times = np.interp(grid_deg, start_deg[rising], raw.time[rising])
        for point, s21, at in zip(points, fit.field.at(grid_deg - offset_deg), times, strict=True):
            if not self._writer.acquired[point.tx, point.rx]:
                self._store.accept(point, MeasuredSweep(s21, at, raw.tx_deg, point.pose.rx_deg))

    def _sweeps_at_rest(self, points: tuple[Point, ...]) -> AtRest:
        """Measure the sweeps from which the offsets are found.

        On a second try they must match the first try's, or else an axis has slipped.
        """
        anchors = self._plan.anchors(points)
        gauge, last = anchors[-1], len(anchors) - 1
        before = self.check_sweeps(anchors[:last] + [gauge] * GAUGE_SWEEPS)
        while True:  # after a pause or a fault, the RX comes back from below
            self._steps.run(partial(self._come_from_above, gauge.pose))
            (from_above,) = self.check_sweeps([gauge])
            if self._instruments.rx_from_above:
                break
        below_deg = gauge.pose.rx_deg - self._plan.rig.rx.run_up_deg
        self._steps.run(partial(self._turn_to, gauge.pose, below_deg))
        from_below = np.vstack([before[last:], self.check_sweeps([gauge] * GAUGE_SWEEPS)])
        fresh = AtRest(anchors, before[: last + 1], from_below, from_above)
        if first := self._first_at_rest:
            for finding in self._checker.check_revisit(indices(anchors), first.s21, fresh.s21):
                if finding.kind == "stalled-axis":
                    raise FindingError(finding)
        self._first_at_rest = fresh
        return fresh

    def _come_from_above(self, pose: Pose) -> None:
        self._turn_to(pose, pose.rx_deg + self._plan.overshoot_deg)
        self._instruments.turn_rx(pose.rx_deg)

    def _turn_to(self, pose: Pose, rx_deg: float) -> None:
        self._instruments.go(pose)
        self._instruments.turn_rx(rx_deg)

    def _time_a_report(self) -> float:
        asked_at = self._instruments.clock.now()
        self._instruments.position()
        return self._instruments.clock.now() - asked_at
