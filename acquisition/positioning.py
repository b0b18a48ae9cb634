"""The position check: is the cup filled, the breast centred, and the patient settled?

The arms start to move only once she lies still, and are at rest whenever she is asked to move:

1. Watch. With the arms at rest, the analyzer sweeps until the signal is steady.
2. Look. The RX stops at a few points round the breast, and `quality.placement` locates it. The TX
   stays where it stands, since it is slow.
3. The RX waits at the edge of the breast's shadow, where a shift in any direction shows, and the
   next look begins. If she moves, what the look found is withdrawn, and the check starts again.

The RX goes only to the protocol's angles, and the sweep is the protocol's, of S21 alone: another
band or number of points could void the analyzer's calibration. Nothing is stored.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from rotascan.acquisition.events import Emit, Positioning
from rotascan.acquisition.exam import Exam
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.plan import check_clearance, make_plan
from rotascan.acquisition.poses import Point
from rotascan.acquisition.quality import noise
from rotascan.acquisition.quality.placement import Placement, find_placement
from rotascan.acquisition.quality.stillness import Stillness
from rotascan.acquisition.quality.sweeps import SweepWatch
from rotascan.acquisition.quality.view import make_view, usable_columns, wrap_deg
from rotascan.acquisition.scan_jobs import arm, require_homed
from rotascan.acquisition.steps import Steps
from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.imaging.measurement import Complex
from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import S21_ALONE, Protocol, Ring
from rotascan.protocols.rig import Axis

LONGEST_S = 120.0
"""The check ends after this long, so that RF is not left on."""
STOPS_DEG = (20, 100, 128, 220)
"""From the TX, either way round: the lit side, and both edges of the shadow. On the simulator, a
shorter arc or one stop fewer places the breast less well."""
BEHIND_DEG = 180
ALL_ROUND_DEG = 300  # a shorter arc of RX points may suit only the protocol's own TX positions
SLACK_DEG = 10
"""A stop may be this far out, if that saves the RX going to the other end of its travel."""
WATCH_EVERY_S = 0.3
LOOK_AGAIN_S = 15.0  # while she is off centre, in case she was moved by too little to be seen
FIT_FREQUENCIES = 48  # with 24, an anatomical breast's centre is found less well


class PositionCheck:
    """One position check on a rig. Making it refuses a cup or a protocol that does not fit."""

    def __init__(
        self, instruments: Instruments, exam: Exam, protocol: Protocol, watch: bool
    ) -> None:
        check_clearance(exam, instruments.rig)
        self._passes = make_plan(protocol, instruments.rig).passes
        single = protocol.sweep.replace(parameters=S21_ALONE, averages=1)
        self._instruments, self._protocol = instruments, protocol.replace(sweep=single)
        self._cup_mm, self._watch = exam.cup_mm, watch
        self._stillness = Stillness(protocol)
        self._state = Positioning()

    def run(self, steps: Steps, emit: Emit) -> Positioning:
        """Make the check as the work of a job, and return what is known at its end."""
        clock = self._instruments.clock
        self._steps, self._emit = steps, emit
        arm(self._instruments, steps, self._protocol)
        require_homed(self._instruments, steps)
        at = steps.run(self._instruments.position)
        ring = self._choose_ring(at.tx_deg)
        self._sweep_watch = SweepWatch(self._protocol)
        here = min(ring, key=lambda point: abs(point.pose.rx_deg - at.rx_deg))
        end_at, look_again_at = clock.now() + LONGEST_S, math.inf
        while (now := clock.now()) < end_at:
            s21 = steps.run(partial(self._sweep_at_rest, here))
            settled = self._stillness.judge(now, s21)
            if settled is not None:
                self._tell(Positioning(settled, self._state.placement if settled else None))
            placement = self._state.placement
            if settled and (placement is None or (placement.move and now > look_again_at)):
                here = self._look(ring, here, s21)
                if not self._watch:
                    break
                look_again_at = clock.now() + LOOK_AGAIN_S
            clock.sleep(max(now + WATCH_EVERY_S - clock.now(), 0))
        return self._state

    def _choose_ring(self, tx_deg: float) -> Sequence[Point]:
        """Return a pass with the TX where it stands or, failing that, the protocol's nearest."""
        rig = self._instruments.rig
        low_deg, high_deg = rig.tx.reach_deg
        tx_deg = min(max(tx_deg, low_deg + rig.tx.run_up_deg), high_deg)
        if np.ptp(self._protocol.rx.degrees) >= ALL_ROUND_DEG:
            with suppress(InputError):  # the RX could not reach its points, or would meet the TX
                tx = Ring(radius_mm=rig.tx.radius_mm, angles_deg=(tx_deg,))
                plan = make_plan(self._protocol.replace(tx=tx), rig)
                self._protocol, self._passes = plan.protocol, plan.passes
        return min(self._passes, key=lambda points: abs(points[0].pose.tx_deg - tx_deg))

    def _look(self, ring: Sequence[Point], start: Point, s21: Complex) -> Point:
        """Locate the breast, given the last sweep at rest. Return the point to watch her from.

        The result does not wait for the RX to reach that point.
        """
        instruments, axis = self._instruments, self._instruments.rig.rx

        def sweep_at(point: Point) -> Complex:
            return self._steps.run(partial(self._sweep_at, point))

        self._tell(Positioning(settled=True, turning=True))
        route, rest = choose_route(ring, start, axis)
        there = start if instruments.target == start.pose else None  # and so already measured
        sweeps = {point: s21 if point == there else sweep_at(point) for point in route}
        placement = locate(self._protocol, ring, sweeps, sweep_at, self._cup_mm)
        if self._watch:
            self._tell(Positioning(True, placement, turning=True))
            arrived = sweep_at(rest)
            # If the look began here, the sweep from before it shows a movement during it too.
            self._stillness.restart(instruments.clock.now(), s21 if rest == there else arrived)
        self._tell(Positioning(True, placement))
        return rest

    def _sweep_at(self, point: Point) -> Complex:
        cancelled = self._steps.control.interrupted
        return self._checked(point, self._instruments.measure(point.pose, None, cancelled).s21)

    def _sweep_at_rest(self, nearest: Point) -> Complex:
        self._instruments.transmit()
        self._instruments.analyzer.sweep(self._steps.control.interrupted)
        return self._checked(nearest, self._instruments.fetch()["S21"])

    def _checked(self, point: Point, s21: Complex) -> Complex:
        """Return a sweep, unless the rig has spoilt it, which must not pass for her movement."""
        self._sweep_watch.restart()  # the signal may well fall at once, as she lies down
        if finding := self._sweep_watch.check(point.tx, point.rx, s21):
            passing = finding.kind in ("wild-value", "repeated-trace")
            raise (PassingError if passing else InstrumentError)(finding.message)
        return s21

    def _tell(self, state: Positioning) -> None:
        if state != self._state:
            self._state = state
            self._emit(state)


def choose_route(ring: Sequence[Point], start: Point, axis: Axis) -> tuple[list[Point], Point]:
    """Return the quickest route through a pass's points at `STOPS_DEG`, and where to wait after it.

    That is at the shadow's edge, on the side from which the next look is quickest.
    """

    def seconds(*points: Point) -> float:
        moves_deg = np.diff([point.pose.rx_deg for point in points])
        run_ups_s = 2 * axis.move_s(axis.run_up_deg) * (moves_deg < 0).sum()
        return float(sum(map(axis.move_s, moves_deg)) + run_ups_s)

    routes, from_the_edge = [], []
    for way, turn_deg, backward in itertools.product((1, -1), (0, 360, -360), (False, True)):
        stops = [_nearest(ring, way * deg + turn_deg) for deg in STOPS_DEG]
        route = sorted(set(stops), key=lambda point: point.pose, reverse=backward)
        routes.append(route)
        from_the_edge.append((stops[-1], *route))
    rest = min(from_the_edge, key=lambda route: seconds(*route))[0]
    return min(routes, key=lambda route: seconds(start, *route)), rest


def locate(
    protocol: Protocol,
    ring: Sequence[Point],
    sweeps: Mapping[Point, Complex],
    sweep_at: Callable[[Point], Complex],
    cup_mm: float | None,
) -> Placement:
    """Return how the breast lies, from a route's sweeps.

    An empty cup can pass for a small breast, so in doubt one more sweep is taken behind the cup.
    """

    def place(sweeps: Mapping[Point, Complex]) -> Placement:
        s21, rx = np.array(list(sweeps.values())), np.array([point.rx for point in sweeps])
        columns = usable_columns(protocol, FIT_FREQUENCIES)
        noise_power = noise.noise_in(protocol.sweep, s21)
        view = make_view(protocol, ring[0].tx, rx, columns, s21[:, columns], noise_power)
        with threadpool_limits(1, "blas"):
            return find_placement(view, cup_mm)

    placement, behind = place(sweeps), _nearest(ring, BEHIND_DEG)
    if placement.fill in ("loose", "unknown") and behind not in sweeps:
        return place({**sweeps, behind: sweep_at(behind)})
    return placement


def _nearest(ring: Sequence[Point], from_tx_deg: float) -> Point:
    off_deg = np.array([point.pose.rx_deg - point.pose.tx_deg for point in ring]) - from_tx_deg
    cost_deg = np.abs(wrap_deg(off_deg)) + SLACK_DEG * (np.abs(off_deg) > 180)
    return ring[int(cost_deg.argmin())]
