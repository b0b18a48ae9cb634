"""Fits a protocol to a rig: where to go, in what order, and how long it will take."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.clearance import clear_legs, least_lead_deg
from rotascan.acquisition.exam import Exam
from rotascan.acquisition.harmonics import highest_order
from rotascan.acquisition.poses import (
    Direct,
    Point,
    Pose,
    approach,
    nearest_point,
    route,
    within_travel,
)
from rotascan.acquisition.quality.reflections import can_sight
from rotascan.acquisition.quality.view import spread, wrap_deg
from rotascan.acquisition.revisit_points import from_the_start
from rotascan.acquisition.scanfile.header import Motion
from rotascan.acquisition.turn_plan import Turn, plan_turn, shortfall_deg
from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import Protocol, Sweep, directions
from rotascan.protocols.rig import Rig

# What commands and replies add, measured against the simulators at real time.
_STEP_OVERHEAD_S = 0.008
# Sweeps in a turn beyond the number of harmonics, which let a late one be left out. With the extra
# ones, which are for a busy computer, two in a row can be.
_SPARE_SWEEPS, _EXTRA_SHARE = 6, 0.2
# Latency and backlash are measured this far round from the TX, where the signal is strong and
# changes quickly with the RX's angle. The other points at rest spread over at least this arc.
_GAUGE_FROM_TX_DEG = (45, 110)
_ANCHOR_ARC_DEG = 45
_ANCHORS = 4
GAUGE_SWEEPS = 2
"""Sweeps at the last anchor, reached from below, on each side of the one reached from above."""
# A sighting's two RX angles. A quarter turn would sense all directions alike; this little less
# loses a tenth in the worst one, and keeps the RX from holding up the TX's move.
_SIGHTING_ARC_DEG = 80
# Sightings are at least this many sweeps apart, and at least this share of the scan.
_SIGHTING_SWEEPS, _SIGHTING_SHARE = 20, 1 / 16
_REFERENCE_TX_DEG = 10  # the most that the reference sweeps' TX may be from the first pass's


@dataclass(frozen=True, repr=False)
class Plan:
    """A protocol that has been checked against a rig, with the order and duration of its sweeps."""

    protocol: Protocol
    rig: Rig
    motion: Motion
    sweep_s: float
    passes: tuple[tuple[Point, ...], ...]
    """One pass for each TX position. Passes and their points are in the order of measuring."""
    has_s22: bool = True
    """Whether the analyzer can measure S22, which is assumed until it has been asked."""

    @property
    def sweeps(self) -> int:
        """The number of sweeps that the finished scan holds."""
        return sum(map(len, self.passes))

    @property
    def duration_s(self) -> float:
        """The expected time from the first sweep to the last, the closing check included."""
        return float(self.seconds.sum()) + self.closing_check_s

    @cached_property
    def seconds(self) -> NDArray[np.float64]:
        """The time that each sweep takes, with the move to it, shaped (tx, rx)."""
        seconds = np.zeros(self.protocol.shape[:2])
        opening = [point.pose for point in self.reference_points()]
        at, since = opening[-1], 0
        for points in self.passes:
            first, turn = points is self.passes[0], None
            if self.motion == "continuous":
                turn = self.turn(points, from_deg=None if first else at.rx_deg)
            start = turn.start if turn else points[0].pose
            checks_s = self._references_s(opening[0], opening) if first else 0.0
            if self.sights_before(start, since):
                poses = self.sighting_poses(at.tx_deg, start.tx_deg)
                checks_s, at, since = self._sighting_s(at, poses), poses[-1], 0
            since += 1
            if turn:
                way_s = self._anchors_s(at, points, start) if first else self._travel_s(at, start)
                seconds[points[0].tx] = (way_s + turn.duration_s) / len(points)
                at = turn.end
            else:
                for point in points:
                    seconds[point.tx, point.rx] = self._step_s(at, point.pose)
                    at = point.pose
            seconds[points[0].tx, points[0].rx] += checks_s
        return seconds

    @cached_property
    def closing_check_s(self) -> float:
        """The time that the check after the last pass takes, if it finds nothing."""
        at = self.passes[-1][-1].pose
        if self.motion == "continuous" and self.both_ways and len(self.passes) % 2 == 0:
            at = self.turn(self.passes[-1], from_deg=math.inf).end
        return self._references_s(at, [point.pose for point in self.reference_points(at.tx_deg)])

    @cached_property
    def sighting_deg(self) -> tuple[float, float] | None:
        """The two RX angles of a sighting, in the order of measuring, or None if there are none.

        The second is a run-up below where the passes begin.
        """
        rig = self.rig
        low = min(points[0].pose.rx_deg for points in self.passes)
        if self.motion == "continuous":
            low = max(low - rig.rx.run_up_deg, rig.rx.reach_deg[0] + rig.rx.run_up_deg)
        low -= rig.rx.run_up_deg
        reachable = low + _SIGHTING_ARC_DEG <= rig.rx.reach_deg[1] and self._any_pose
        if self.has_s22 and reachable and can_sight(self.protocol):
            return low + _SIGHTING_ARC_DEG, low
        return None

    def sights_before(self, start: Pose, passes_since: int) -> bool:
        """Return whether the breast is sighted on the way to a pass that begins at `start`.

        It is not if the RX stays at the far end of its travel, for a backward turn.
        """
        if not self.sighting_deg:
            return False
        due = passes_since * len(self.passes[0]) >= max(
            _SIGHTING_SWEEPS, _SIGHTING_SHARE * self.sweeps
        )
        return due and (self.motion == "stepped" or start.rx_deg < self.sighting_deg[1] + 180)

    def sighting_poses(self, from_tx_deg: float, to_tx_deg: float) -> list[Pose]:
        """Return the poses of a sighting that is taken as the TX goes from one angle to another."""
        if not self.sighting_deg:
            return []
        tx_deg = (from_tx_deg + to_tx_deg) / 2, to_tx_deg
        return list(map(Direct, tx_deg, self.sighting_deg))

    def reference_points(self, near_tx_deg: float | None = None) -> list[Point]:
        """Return the reference sweeps that begin and end a round.

        They run from the first of a sighting's angles to the second or, with no sightings, back to
        the start of the first pass. So the first is away from the TX, where a slip of the RX shows.

        The TX stands next to the first pass or, if that is nearer to `near_tx_deg`, a whole turn
        further on. That spares it the long way back after the last pass.
        """
        first, (low, high) = self.passes[0], self.rig.tx.reach_deg
        tx_deg, turned_deg = first[0].pose.tx_deg, min(first[0].pose.tx_deg, high - 360)
        lowest_deg = max(tx_deg - _REFERENCE_TX_DEG, low + self.rig.tx.run_up_deg)
        if self._any_pose and turned_deg >= lowest_deg:
            tx_deg = turned_deg + 360 * (near_tx_deg is not None and near_tx_deg > turned_deg + 180)
        if self.sighting_deg:
            wide, end = self.sighting_deg
            poses = [Pose(tx_deg, wide), Direct(tx_deg, (wide + end) / 2), Direct(tx_deg, end)]
        else:
            poses = [Pose(tx_deg, point.pose.rx_deg) for point in from_the_start(first)[::-1]]
        return [nearest_point(first, pose) for pose in poses]

    @property
    def sweeps_per_turn(self) -> int:
        """The number of sweeps in one pass of continuous motion."""
        order = highest_order(self.protocol.sweep.stop_hz, self.protocol.rx.radius_mm)
        return 2 * order + 1 + _SPARE_SWEEPS

    @property
    def both_ways(self) -> bool:
        """Whether turns may go backwards. They may not if the rig's proof did not cover that."""
        return self.rig.continuous is None or self.rig.continuous.backlash_deg is not None

    def turn(
        self,
        points: tuple[Point, ...],
        cycle_s: float = 0.0,
        from_deg: float | None = None,
        busy: bool = False,
    ) -> Turn:
        """Plan one pass as a whole turn of the RX, as fast as the sweeps allow.

        `cycle_s` is the measured time from one sweep to the next, once that is known. The turn
        begins at whichever end is nearer to the RX angle `from_deg`, by default the lower. If the
        computer is `busy`, the turn takes more sweeps, so that more of them may come late.
        """
        sweeps = math.ceil(self.sweeps_per_turn * (1 + _EXTRA_SHARE * busy))
        from_deg = from_deg if self.both_ways else None
        return plan_turn(self.rig.rx, points[0].pose, sweeps, self.sweep_s, cycle_s, from_deg)

    def anchors(self, points: tuple[Point, ...]) -> list[Point]:
        """Choose the points of a pass to measure at rest, to compare a turn with.

        The last of them is the gauge, at which latency and backlash are measured.
        """
        tx_deg, rx_deg = np.array([point.pose for point in points]).T
        from_tx_deg = np.abs(wrap_deg(rx_deg - tx_deg))
        unfit_deg = np.abs(from_tx_deg - np.clip(from_tx_deg, *_GAUGE_FROM_TX_DEG))
        unfit_deg += 360 * (rx_deg + self.overshoot_deg > self.rig.rx.reach_deg[1])
        unfit_deg += 180 * (rx_deg < max(rx_deg[0] + _ANCHOR_ARC_DEG, rx_deg[:_ANCHORS].max()))
        return [points[i] for i in spread(int(unfit_deg.argmin()) + 1, _ANCHORS)]

    @property
    def overshoot_deg(self) -> float:
        """How far the RX goes past the gauge, to come back to it from above."""
        return max(self.rig.rx.run_up_deg, 1.0)

    @property
    def _any_pose(self) -> bool:
        """Whether checks may sweep off the plan's poses. A shared ring or a replay forbids that."""
        rig = self.rig
        return not (least_lead_deg(rig) or (rig.simulation and rig.simulation.replay))

    def _anchors_s(self, at: Pose, points: tuple[Point, ...], then: Pose) -> float:
        """Return the time that the sweeps at rest take, with the ways from `at` and to `then`."""
        poses = [point.pose for point in self.anchors(points)]
        at_gauge_s = 2 * GAUGE_SWEEPS * (self.sweep_s + _STEP_OVERHEAD_S)
        at_gauge_s += 4 * self.rig.rx.move_s(self.overshoot_deg) + 2 * self.rig.turntable.settle_s
        return self._steps_s([at, *poses]) + at_gauge_s + self._travel_s(poses[-1], then)

    def _references_s(self, at: Pose, poses: list[Pose]) -> float:
        return self._steps_s([at, *poses]) + len(self.sighting_deg or ()) * self._reflection_s

    def _sighting_s(self, at: Pose, poses: list[Pose]) -> float:
        moves_s = sum(itertools.starmap(self._travel_s, itertools.pairwise([at, *poses])))
        return moves_s + len(poses) * (self._reflection_s - self.rig.turntable.settle_s)

    @property
    def _reflection_s(self) -> float:
        return self.sweep_s / directions(self.protocol.sweep.parameters) + _STEP_OVERHEAD_S

    def _steps_s(self, poses: list[Pose]) -> float:
        return sum(itertools.starmap(self._step_s, itertools.pairwise(poses)))

    def _step_s(self, at: Pose, target: Pose) -> float:
        sweeps_s = self.protocol.sweep.averages * (self.sweep_s + _STEP_OVERHEAD_S)
        return self._travel_s(at, target) + sweeps_s

    def _travel_s(self, at: Pose, target: Pose) -> float:
        legs = [at, *route(self.rig, at, approach(self.rig, at, target))]
        return self.rig.turntable.settle_s + sum(
            max(self.rig.tx.move_s(b.tx_deg - a.tx_deg), self.rig.rx.move_s(b.rx_deg - a.rx_deg))
            for a, b in itertools.pairwise(legs)
        )


def make_plan(
    protocol: Protocol,
    rig: Rig,
    motion: Motion = "stepped",
    sweep_s: float | None = None,
    has_s22: bool = True,
) -> Plan:
    """Check a protocol against a rig, and return its plan.

    `sweep_s` and `has_s22` are what the analyzer reports, once that is known.
    """
    if motion not in get_args(Motion):
        raise InputError(f"The motion must be {' or '.join(get_args(Motion))}.")
    check_sweep(protocol.sweep, rig)
    for name, ring, axis in (("tx", protocol.tx, rig.tx), ("rx", protocol.rx, rig.rx)):
        if abs(ring.radius_mm - axis.radius_mm) > 0.05:
            raise InputError(
                f"The protocol expects {name}.radius_mm = {ring.radius_mm:g}, "
                f"but the rig has {axis.radius_mm:g}."
            )
    passes = []
    for tx, (tx_deg, ring_deg) in enumerate(zip(protocol.tx_deg, protocol.rx_deg, strict=True)):
        tx_at = within_travel(tx_deg, rig.tx, "TX")
        points = [
            Point(tx, rx, Pose(tx_at, within_travel(rx_deg, rig.rx, "RX")))
            for rx, rx_deg in enumerate(ring_deg)
        ]
        passes.append(tuple(sorted(points, key=lambda point: point.pose)))
    passes.sort(key=lambda points: points[0].pose)
    sweep_s = sweep_s or directions(protocol.sweep.parameters) * protocol.sweep.duration_s
    plan = Plan(protocol, rig, motion, sweep_s, tuple(passes), has_s22)
    if least_lead_deg(rig):
        _check_antennas_stay_apart(plan)
    if motion == "continuous":
        _check_turnable(plan)
    return plan


def check_sweep(sweep: Sweep, rig: Rig) -> None:
    """Refuse a band or a power that is beyond the rig's limits."""
    limits, remedy = rig.analyzer, ""
    if sweep.start_hz < limits.min_hz:
        problem = f"start_hz = {sweep.start_hz:g} is below the rig's min_hz of {limits.min_hz:g}"
    elif sweep.stop_hz > limits.max_hz:
        problem = f"stop_hz = {sweep.stop_hz:g} is above the rig's max_hz of {limits.max_hz:g}"
        remedy = "Use a protocol that ends lower, as mammowave-6ghz and quick (4 GHz) do."
    elif sweep.power_dbm > limits.max_power_dbm:
        problem = (
            f"power_dbm = {sweep.power_dbm:g} is above the rig's max_power_dbm "
            f"of {limits.max_power_dbm:g}"
        )
    else:
        return
    raise InputError(f"The protocol's sweep.{problem}.", remedy)


def check_clearance(exam: Exam, rings: Rig | Protocol) -> None:
    """Refuse a cup that would touch an antenna."""
    radius_mm = min(rings.tx.radius_mm, rings.rx.radius_mm)
    if exam.cup_mm and exam.cup_mm / 2 >= radius_mm:
        raise InputError(
            f"The {exam.cup_mm} mm cup does not clear the antenna ring of radius {radius_mm:g} mm."
        )


def _check_antennas_stay_apart(plan: Plan) -> None:
    """Refuse a plan unless every point can be reached from any other, as a revisit may need."""
    poses = [point.pose for points in plan.passes for point in points]
    tx_run_up, rx_run_up = plan.rig.tx.run_up_deg, plan.rig.rx.run_up_deg
    for before, (tx, rx) in itertools.pairwise([poses[0], *poses]):
        for stop in ((tx, rx), (tx - tx_run_up, rx), (tx, rx - rx_run_up)):
            clear_legs(plan.rig, before, stop)


def _check_turnable(plan: Plan) -> None:
    if not plan.protocol.sweep.is_plain:
        problem = "a linear sweep of S21 alone, with no averaging"
    elif least_lead_deg(plan.rig):
        problem = "a whole turn of the RX, which would meet the TX on their shared ring"
    elif (short_deg := shortfall_deg(plan.rig.rx) - 360 / plan.sweeps_per_turn) > 0:
        problem = f"{short_deg:.1f} degrees more RX travel, to make nearly a whole turn"
    elif plan.sweeps_per_turn > 2 * len(plan.passes[0]):
        problem = f"{plan.sweeps_per_turn} sweeps a pass here, far more than the protocol has"
    elif plan.rig.simulation and plan.rig.simulation.replay:
        problem = "data between the angles that a replayed scan holds"
    else:
        return
    raise InputError(f"Continuous motion needs {problem}.", "Use stepped motion.")
