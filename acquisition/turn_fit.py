"""Works out the angles of a turn's sweeps, and fits the field to those that can be trusted.

A busy computer delays triggers, replies and position reports. The clock cannot tell a late question
from a late answer, but it bounds both: an exchange that took longer than the quickest ones began
late by at most that much. So slow reports count for less in the line that gives the arm's course.
For a slow sweep, the data says how late it began, and how sure that is.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition import harmonics
from rotascan.acquisition.harmonics import RingField
from rotascan.acquisition.quality.outliers import wild_values
from rotascan.acquisition.turn_plan import Turn
from rotascan.drivers.analyzer import AnalyzerSetup
from rotascan.imaging.measurement import Complex, Real

MAX_ANGLE_ERROR_DEG = 0.04
"""Root mean square over a pass. At 9 GHz it puts the data out by about -50 dB."""
MAX_SWEEP_ERROR_DEG = 0.12
"""For any one sweep. The rms alone would let it be out by eight times as much as the others."""

_MAX_NOISE_GAIN = 6.0
_MAX_DROPPED = 3
_QUICKEST_SHARE = 0.05  # of a turn's sweeps are taken to have met no delay
_SLACK_DEG = 0.005  # by which even such a sweep may be off
_REPORT_SLACK_DEG = 0.02  # and a position report, which counts whole steps
_REFINEMENTS = 2
_FEWEST_REPORTS = 4


@dataclass(frozen=True, eq=False)
class RawPass:
    """The sweeps of one turn as they were taken, with their times and the position reports."""

    first_row: int
    tx_deg: float
    s21: Complex
    """(sweep, frequency)"""
    time: Real
    triggered_at: Real
    finished_at: Real
    cycle_s: float
    """The time to allow for a sweep, with its transfer and its share of a report."""
    busy: bool
    """Whether more than a rare few of the sweeps were held up."""
    reports: Real
    """(report, 3): the clock time of asking, the RX angle, and how long the answer took."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The field and the angles of one turn, not yet corrected for latency and backlash."""

    field: RingField
    start_deg: Real
    """NaN for a sweep that was left out."""
    lag_deg: Real
    """How far the RX turns from the start of a sweep to the middle of each of its points."""
    velocity_deg_per_s: float
    """Negative in a backward turn."""
    quickest_s: float
    """How long a sweep took that met no delay."""


class PoorTimingError(Exception):
    """Raised when a turn's angles are not known well enough. The message says why."""


def fit_turn(raw: RawPass, turn: Turn, setup: AnalyzerSetup, radius_mm: float) -> Fit:
    """Give each sweep an angle from the position reports, and fit the field on the ring.

    Sweeps that hold a wild value, ran slow or are off their angle are left out. Raise
    `PoorTimingError` if too many are.
    """
    velocity, zero_deg = _course(raw.reports, turn, raw.triggered_at[0])
    due_deg = zero_deg + velocity * (raw.triggered_at - raw.triggered_at[0])
    frequency_hz = setup.frequency_hz
    lag_deg = velocity * setup.forward_s * (np.arange(len(frequency_hz)) + 0.5) / len(frequency_hz)
    took_s = raw.finished_at - raw.triggered_at
    quickest_s = float(np.quantile(took_s, _QUICKEST_SHARE))
    latest_deg = velocity * np.maximum(took_s - quickest_s, 0)

    sound = ~wild_values(raw.s21).any(axis=1)
    used = np.flatnonzero(sound & _is_steady(turn, due_deg, lag_deg))
    order = harmonics.highest_order(frequency_hz[-1], radius_mm)
    _require_no_gap(
        due_deg[used], order, "the sweeps" if sound.all() else "sweeps with wild values"
    )
    for _ in range(_MAX_DROPPED + 1):
        due, latest, s21 = due_deg[used], latest_deg[used], raw.s21[used]
        angle_deg, errors_deg, worst_deg = _place(due, latest, s21, frequency_hz, radius_mm)
        worst_deg[~_is_steady(turn, angle_deg, lag_deg)] = 360
        rms_deg = np.sqrt(np.mean(errors_deg**2))
        if rms_deg <= MAX_ANGLE_ERROR_DEG and worst_deg.max() <= MAX_SWEEP_ERROR_DEG:
            # Next to a gap, the fit magnifies the errors of the sweeps on either side.
            if harmonics.noise_gain(angle_deg, order, worst_deg) > MAX_SWEEP_ERROR_DEG:
                break
            start_deg = np.full(len(due_deg), np.nan)
            start_deg[used] = angle_deg
            field = harmonics.fit_ring(angle_deg, lag_deg, s21, order)
            return Fit(field, start_deg, lag_deg, velocity, quickest_s)
        # One sweep that the computer was late for need not cost the patient a whole pass.
        used = np.delete(used, worst_deg.argmax())
        _require_no_gap(due_deg[used], order, "sweeps at uncertain angles")
    raise PoorTimingError("the angles of the sweeps were not known well enough")


def _place(
    due_deg: Real, latest_deg: Real, s21: Complex, frequency_hz: Real, radius_mm: float
) -> tuple[Real, Real, Real]:
    """Return the angle at which each sweep began, with its likely and its largest error.

    Each began between `due_deg` and `latest_deg` further on. The errors count both what the data
    leaves open within that range, and what the fit leaves unexplained.
    """
    late_deg = np.zeros(len(due_deg))
    prior = 1 / (latest_deg**2 + _SLACK_DEG**2)
    limits = np.minimum(latest_deg, 0), np.maximum(latest_deg, 0)
    misfit = harmonics.misfit(due_deg, s21, frequency_hz, radius_mm)
    for _ in range(_REFINEMENTS):
        covariance = np.linalg.inv(misfit.response + misfit.variance * np.diag(prior))
        step_deg = covariance @ (misfit.along - misfit.variance * prior * late_deg)
        late_deg, before_deg = np.clip(late_deg + step_deg, *limits), late_deg
        open_deg = np.sqrt(np.abs(misfit.variance * covariance.diagonal()))
        if np.abs(late_deg - before_deg).max() < _SLACK_DEG:
            break
        misfit = harmonics.misfit(due_deg + late_deg, s21, frequency_hz, radius_mm)
    unexplained_deg = misfit.errors_deg
    likely_deg, most_deg = (
        np.hypot(unexplained_deg, misfit.weights * np.minimum(sigmas * open_deg, abs(latest_deg)))
        for sigmas in (1, harmonics.SURE)
    )
    # On the clock, a slow sweep looks like a late start or a late reply. Up to half of its delay
    # has been taken for a late start.
    slow_deg = np.minimum(2 * misfit.stray_deg, abs(latest_deg))
    return due_deg + late_deg, likely_deg, np.maximum(most_deg, slow_deg)


def _is_steady(turn: Turn, start_deg: Real, lag_deg: Real) -> NDArray[np.bool_]:
    """Return which sweeps began and ended while the RX was at its full speed."""
    low, high = turn.steady_deg
    ends_deg = start_deg, start_deg + lag_deg[-1]
    return np.asarray((np.minimum(*ends_deg) >= low) & (np.maximum(*ends_deg) <= high))


def _require_no_gap(start_deg: Real, order: int, why: str = "the sweeps") -> None:
    if harmonics.noise_gain(start_deg, order) > _MAX_NOISE_GAIN:
        raise PoorTimingError(f"{why} left a gap in the ring")


def _course(reports: Real, turn: Turn, since: float) -> tuple[float, float]:
    """Return the arm's velocity, and its angle at the time `since`, from the position reports."""
    low, high = turn.steady_deg
    at, rx_deg, took_s = reports[(reports[:, 1] > low) & (reports[:, 1] < high)].T
    if len(at) < _FEWEST_REPORTS:
        raise PoorTimingError("the turntable gave too few position reports")
    at = at - since
    doubt_deg = np.hypot(turn.speed_deg_per_s * (took_s - took_s.min()), _REPORT_SLACK_DEG)
    # A report that is far off the line through most of them was garbled.
    first, second = np.triu_indices(len(at), 1)
    off = rx_deg - at * np.median((rx_deg[second] - rx_deg[first]) / (at[second] - at[first]))
    off = np.abs(off - np.median(off))
    near = off <= 5 * np.median(off) + _REPORT_SLACK_DEG
    line, covariance = np.polyfit(at[near], rx_deg[near], 1, w=1 / doubt_deg[near], cov=True)
    ends = np.column_stack([at[[0, -1]], [1, 1]])
    if np.sqrt(np.vecdot(ends @ covariance, ends).max()) > MAX_ANGLE_ERROR_DEG:
        raise PoorTimingError("too many of the turntable's position reports came late")
    return float(line[0]), float(line[1])
