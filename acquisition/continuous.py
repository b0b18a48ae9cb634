"""Continuous motion: the RX turns steadily through a pass while the analyzer sweeps.

1. The RX makes one whole turn. Each sweep is stored raw with its trigger time, and the turntable is
   asked for its position every few sweeps.
2. A straight line through those reports gives the angle of each sweep, and of each frequency in it
   (`turn_fit`). Angular harmonics are fitted to the sweeps (`harmonics`).
3. The delay between a trigger and the measurement, the latency, turns all those angles alike, and
   no clock on this computer shows it. So a few points are first measured at rest, and the fitted
   field is turned until it matches them. Later passes use the same latency.
4. The fitted field is evaluated at the protocol's RX angles and stored, just as stepped sweeps are.
   A turn whose timing is too poor is made again; after `_TRIES_PER_PASS` the scan ends.
"""

import time
from functools import partial

import numpy as np

from rotascan.acquisition import harmonics
from rotascan.acquisition.plan import Point, Pose, Turn, reference_points
from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.scanfile.layout import REPORTS, TURNING
from rotascan.acquisition.scanfile.writer import MeasuredSweep
from rotascan.acquisition.stepped import SteppedPasses
from rotascan.acquisition.sweep_store import FindingError
from rotascan.acquisition.turn_fit import PoorTimingError, RawPass, fit_turn
from rotascan.drivers.errors import PassingError
from rotascan.imaging.measurement import Complex

_TRIES_PER_PASS = 3
_SWEEPS_PER_REPORT = 4
_MAX_LATENCY_S = 0.25


class ContinuousPasses(SteppedPasses):
    """Measures each pass in one turn of the RX. Check sweeps are still taken at rest."""

    _cycle_s = 0.0
    _latency_s: float | None = None
    _first_at_rest: Complex | None = None

    def first_pose(self, points: tuple[Point, ...]) -> Pose:
        """Return where the antennas must stand to begin a pass."""
        return self._plan.turn(points, self._cycle_s).start

    def measure(self, points: tuple[Point, ...], then: Pose | None) -> list[Finding]:
        """Turn through a pass, store it at the protocol's angles, and return the findings on it.

        The antennas move on to `then` while the pass is being fitted and checked.
        """
        tx, known_latency_s = points[0].tx, self._latency_s
        self._first_at_rest = None
        for tries_left in reversed(range(_TRIES_PER_PASS)):
            if self._writer.acquired[tx].all():
                break
            try:
                self._measure_once(points, then)
            except PoorTimingError as error:
                problem = f"In pass {tx + 1}, {error}."
                if not tries_left:
                    advice = "Check that she is lying still, or scan with stepped motion."
                    raise FindingError(Finding("timing", f"{problem} {advice}", (tx,))) from None
                self._steps.report("retry", f"{problem} It is measured again.")
        findings = self._checker.check_pass(tx, self._writer.read_pass)
        if findings:  # a doubtful pass is no measure of the latency
            self._latency_s = known_latency_s
        return findings

    def _measure_once(self, points: tuple[Point, ...], then: Pose | None) -> None:
        # Until the latency is known, a few of the pass's points are first measured at rest.
        anchors = reference_points(self._checker, points)
        at_rest = self._sweeps_at_rest(anchors) if self._latency_s is None else None
        if not self._cycle_s:  # a first turn that is too fast for this rig would be lost
            report_s = self._steps.run(self._time_a_report)
            self._cycle_s = self._check_cycle_s + report_s / _SWEEPS_PER_REPORT
        turn = self._plan.turn(points, self._cycle_s)
        raw = self._steps.run(partial(self._turn, points, turn, then))
        self._cycle_s = raw.cycle_s
        fit = fit_turn(raw, turn, self._instruments.setup, self._plan.rig.rx.radius_mm)
        speed = fit.speed_deg_per_s
        if self._latency_s is None:
            assert at_rest is not None
            anchor_deg = np.array([point.pose.rx_deg for point in anchors])
            offset = harmonics.offset_deg(fit.field, anchor_deg, at_rest, speed * _MAX_LATENCY_S)
            self._latency_s = offset / speed
            self._writer.set_latency(self._latency_s)

        offset_deg = speed * self._latency_s
        start_deg = fit.start_deg + offset_deg
        first_deg, last_deg = fit.lag_deg[[0, -1]]
        self._writer.fill_in(
            TURNING,
            raw.first_row,
            rx_position=start_deg + first_deg,
            rx_position_end=start_deg + last_deg,
        )
        grid_deg = np.array([point.pose.rx_deg for point in points])
        times = np.interp(grid_deg, start_deg, raw.time)
        for point, s21, at in zip(points, fit.field.at(grid_deg - offset_deg), times, strict=True):
            if not self._writer.acquired[point.tx, point.rx]:
                self._store.accept(point, MeasuredSweep(s21, at, raw.tx_deg, point.pose.rx_deg))

    def _sweeps_at_rest(self, anchors: list[Point]) -> Complex:
        """Measure the points from which the latency is found.

        On a second try they must match the first try's, or else the breast or an axis has moved.
        """
        fresh = self.check_sweeps(anchors)
        if self._first_at_rest is None:
            self._first_at_rest = fresh
        indices = [point[:2] for point in anchors]
        for finding in self._checker.check_revisit(indices, self._first_at_rest, fresh):
            if finding.kind in ("stalled-axis", "shift"):
                raise FindingError(finding)
        return fresh

    def _time_a_report(self) -> float:
        asked_at = self._instruments.clock.now()
        self._instruments.position()
        return self._instruments.clock.now() - asked_at

    def _turn(self, points: tuple[Point, ...], turn: Turn, then: Pose | None) -> RawPass:
        instruments, clock, writer = self._instruments, self._instruments.clock, self._writer
        arrival = instruments.go(turn.start)
        instruments.transmit()
        instruments.settle(arrival)
        self._checker.restart()
        first_row, tx = writer.count(TURNING), points[0].tx
        sweeps, timings, reports, reports_s = [], [], [], []
        instruments.head_for(turn.end, turn.speed_deg_per_s)
        set_off = clock.now()
        for number, due_s in enumerate(turn.triggers_s):
            if clock.now() > set_off + turn.last_trigger_s:
                break
            clock.sleep(max(set_off + due_s - clock.now(), 0))
            started = time.time()
            timing = instruments.analyzer.sweep(self._steps.control.interrupted)
            sweep = MeasuredSweep(instruments.analyzer.fetch(), started, arrival.tx_deg, np.nan)
            row = {"tx": tx, "turn": first_row, "s21": sweep.s21, **vars(timing)}
            writer.append(TURNING, [row | sweep.columns()])
            share = (number + 1) / len(turn.triggers_s)
            self._check_sweep(points[int(number / len(turn.triggers_s) * len(points))], sweep)
            self._store.announce_turning(tx, share, turn.start.rx_deg + 360 * share, sweep)
            sweeps.append(sweep)
            timings.append((timing.triggered_at, timing.finished_at, clock.now()))
            if number % _SWEEPS_PER_REPORT == 0:
                asked_at, report = clock.now(), instruments.position()
                reports.append((report.at, report.rx_deg))
                writer.append(
                    REPORTS, [{"turn": first_row, "at": report.at, "rx_position": report.rx_deg}]
                )
                reports_s.append(clock.now() - asked_at)
        instruments.arrive()
        if not sweeps:
            raise PassingError("This computer was too busy to sweep while the antenna turned.")
        if then:
            instruments.head_for(then)
        triggered_at, finished_at, stored_at = np.array(timings).T
        report_s = np.median(reports_s) / _SWEEPS_PER_REPORT
        return RawPass(
            first_row=first_row,
            tx_deg=arrival.tx_deg,
            s21=np.array([sweep.s21 for sweep in sweeps]),
            time=np.array([sweep.time for sweep in sweeps]),
            triggered_at=triggered_at,
            finished_at=finished_at,
            cycle_s=float(np.median(stored_at - triggered_at) + report_s),
            reports=np.array(reports),
        )

    def _check_sweep(self, nearest: Point, sweep: MeasuredSweep) -> None:
        if finding := self._checker.check_sweep(nearest.tx, nearest.rx, sweep.s21):
            if finding.kind == "repeated-trace":
                raise PassingError(finding.message)
            if finding.kind != "wild-value":  # `fit_turn` leaves such a sweep out
                raise FindingError(finding)
