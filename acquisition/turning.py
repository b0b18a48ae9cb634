"""Takes the raw sweeps of one turn of the RX, each at its time.

The RX does not wait, so any delay here leaves a gap in the ring. The disk can stall for longer than
a sweep when other programs use it, so a second thread stores each sweep and then announces it.
Nothing else touches the scan file until the turn is over and all of it is stored.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np

from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.poses import Point
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.scanfile.layout import REPORTS, TURNING
from rotascan.acquisition.scanfile.writer import MeasuredSweep
from rotascan.acquisition.sweep_store import FindingError, SweepStore
from rotascan.acquisition.turn_fit import PoorTimingError, RawPass
from rotascan.acquisition.turn_plan import Turn
from rotascan.drivers.errors import PassingError
from rotascan.imaging.measurement import Real

SWEEPS_PER_REPORT = 4
_RARE_SHARE = 0.03  # of the sweeps: so few long delays must not slow the next turn
_HELD_UP_S = 0.025  # a sweep that takes this much longer than most has waited for the computer
_SPREAD_ALLOWED = 0.5  # standard deviations, so that the sweeps catch up after a delay
_MOST_WAIT_S = 0.2  # a turn that allowed more for each sweep would be little quicker than stepping


def take_turn(
    instruments: Instruments,
    checker: Checker,
    store: SweepStore,
    points: tuple[Point, ...],
    turn: Turn,
    cancelled: Callable[[], bool],
) -> RawPass:
    """Turn the RX through a pass, and return its sweeps and position reports once stored."""
    clock, writer, tx = instruments.clock, store.writer, points[0].tx
    count, passed = len(turn.triggers_s), points[:: turn.sense]
    first_row = writer.count(TURNING)
    instruments.head_for(turn.start)
    writer.reserve(TURNING, count)
    writer.reserve(REPORTS, math.ceil(count / SWEEPS_PER_REPORT))
    arrival = instruments.arrive()
    instruments.transmit()
    instruments.settle(arrival)
    checker.restart()
    sweeps, timings, reports = [], [], []
    with _in_order() as later:
        instruments.turn_rx(turn.end.rx_deg, turn.speed_deg_per_s)
        set_off = clock.now()
        for number, due_s in enumerate(turn.triggers_s):
            if clock.now() > set_off + turn.last_trigger_s:
                break
            ready_at = max(set_off + due_s, clock.now())
            clock.sleep(max(ready_at - clock.now(), 0))
            started = time.time()
            timing = instruments.analyzer.sweep(cancelled)
            sweep = MeasuredSweep(instruments.analyzer.fetch(), started, arrival.tx_deg, np.nan)
            row = {"tx": tx, "turn": first_row, "s21": sweep.s21, **vars(timing)}
            later(partial(writer.append, TURNING, [row | sweep.columns()]))
            _check_sweep(checker, passed[number * len(points) // count], sweep)
            later(partial(store.announce_turning, tx, turn, (number + 1) / count, sweep))
            sweeps.append(sweep)
            timings.append((timing.triggered_at, timing.finished_at, clock.now() - ready_at))
            if number % SWEEPS_PER_REPORT == 0:
                report = instruments.position()
                reports.append((report.at, report.rx_deg, clock.now() - report.at))
                row = {"turn": first_row, "at": report.at, "rx_position": report.rx_deg}
                later(partial(writer.append, REPORTS, [row]))
        instruments.arrive()
    if not sweeps:
        raise PoorTimingError("this computer was too busy to sweep while the antenna turned")
    triggered_at, finished_at, cycles_s = np.array(timings).T
    reports_s = np.array(reports)[:, 2]
    return RawPass(
        first_row=first_row,
        tx_deg=arrival.tx_deg,
        s21=np.array([sweep.s21 for sweep in sweeps]),
        time=np.array([sweep.time for sweep in sweeps]),
        triggered_at=triggered_at,
        finished_at=finished_at,
        cycle_s=_time_to_allow(cycles_s) + _time_to_allow(reports_s) / SWEEPS_PER_REPORT,
        busy=bool(_without_rare(cycles_s).max() > np.median(cycles_s) + _HELD_UP_S),
        reports=np.array(reports),
    )


def _time_to_allow(took_s: Real) -> float:
    """Return the time to allow in the next turn for a step that took this long in the last."""
    usual_s = _without_rare(took_s)
    return float(min(usual_s.mean() + _SPREAD_ALLOWED * usual_s.std(), took_s.min() + _MOST_WAIT_S))


def _without_rare(took_s: Real) -> Real:
    return np.minimum(took_s, np.quantile(took_s, 1 - _RARE_SHARE, method="lower"))


def _check_sweep(checker: Checker, nearest: Point, sweep: MeasuredSweep) -> None:
    if finding := checker.check_sweep(nearest.tx, nearest.rx, sweep.s21):
        if finding.kind == "repeated-trace":
            raise PassingError(finding.message)
        if finding.kind != "wild-value":  # `fit_turn` leaves such a sweep out
            raise FindingError(finding)


@contextmanager
def _in_order() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Yield a function that queues tasks for another thread. The block ends when they are done.

    A task that fails cancels those after it, and its error is raised in the block or at its end.
    """
    queued: deque[Future[None]] = deque()

    def after(before: Future[None] | None, task: Callable[[], None]) -> None:
        if before:
            before.result()
        task()

    def later(task: Callable[[], None]) -> None:
        while queued and queued[0].done():
            queued.popleft().result()
        queued.append(thread.submit(after, queued[-1] if queued else None, task))

    with ThreadPoolExecutor(1, "storing") as thread:
        yield later
    for done in queued:
        done.result()
