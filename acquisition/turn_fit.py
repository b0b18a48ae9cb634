"""Works out the angles of a turn's sweeps, and fits the field to those that can be trusted."""

from dataclasses import dataclass

import numpy as np

from rotascan.acquisition import harmonics
from rotascan.acquisition.harmonics import RingField
from rotascan.acquisition.plan import Turn
from rotascan.acquisition.quality.outliers import wild_values
from rotascan.drivers.analyzer import AnalyzerSetup
from rotascan.imaging.measurement import Complex, Real

MAX_ANGLE_ERROR_DEG = 0.04
"""Root mean square over a pass. At 9 GHz it puts the data out by about -50 dB."""
MAX_SWEEP_ERROR_DEG = 0.12
"""For any one sweep. The rms alone would let it be out by eight times as much as the others."""

_MAX_NOISE_GAIN = 6.0
_MAX_DROPPED = 2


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
    """The time that a sweep typically took, with its transfer, storage and share of a report."""
    reports: Real
    """(report, 2): the clock time and the RX angle."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The field and the angles of one turn, not yet corrected for the trigger latency."""

    field: RingField
    start_deg: Real
    lag_deg: Real
    """How far the RX turns from the start of a sweep to the middle of each of its points."""
    speed_deg_per_s: float


class PoorTimingError(Exception):
    """Raised when a turn's angles are not known well enough. The message says why."""


def fit_turn(raw: RawPass, turn: Turn, setup: AnalyzerSetup, radius_mm: float) -> Fit:
    """Give each sweep an angle from the position reports, and fit the field on the ring.

    Sweeps that hold a wild value, ran slow or are off their angle are left out. Raise
    `PoorTimingError` if too many are.
    """
    low, high = turn.steady_deg
    at, rx_deg = raw.reports[(raw.reports[:, 1] > low) & (raw.reports[:, 1] < high)].T
    speed, zero_deg = _line(at - raw.triggered_at[0], rx_deg)
    start_deg = zero_deg + speed * (raw.triggered_at - raw.triggered_at[0])
    frequency_hz = setup.frequency_hz
    lag_deg = speed * setup.forward_s * (np.arange(len(frequency_hz)) + 0.5) / len(frequency_hz)
    sound = ~wild_values(raw.s21).any(axis=1)
    used = np.flatnonzero(sound & (start_deg >= low) & (start_deg + lag_deg[-1] <= high))
    order = harmonics.highest_order(frequency_hz[-1], radius_mm)
    why = "the sweeps" if sound.all() else "sweeps with wild values"
    _require_no_gap(start_deg[used], order, why)

    # A sweep that seems slow is more often a reply that came late, so the data decides.
    overdue = _overdue((raw.finished_at - raw.triggered_at)[used], MAX_SWEEP_ERROR_DEG / speed)
    ring = start_deg[used], lag_deg, raw.s21[used], order
    slow = [
        row
        for row, extra_s in overdue.items()
        if harmonics.was_stretched(*ring, row, 1 + extra_s / setup.forward_s)
    ]
    used = np.delete(used, slow)

    for _ in range(_MAX_DROPPED + 1):
        angle_deg, s21 = start_deg[used], raw.s21[used]
        _require_no_gap(angle_deg, order)
        errors_deg = harmonics.angle_errors_deg(angle_deg, s21, frequency_hz, radius_mm)
        rms_deg, worst_deg = np.sqrt(np.mean(errors_deg**2)), errors_deg.max()
        if rms_deg <= MAX_ANGLE_ERROR_DEG and worst_deg <= MAX_SWEEP_ERROR_DEG:
            field = harmonics.fit_ring(angle_deg, lag_deg, s21, order)
            return Fit(field, start_deg, lag_deg, speed)
        # One sweep that the computer was late for need not cost the patient a whole pass.
        used = np.delete(used, errors_deg.argmax())
    raise PoorTimingError(f"sweeps were up to {worst_deg:.2f} degrees from their angles")


def _require_no_gap(start_deg: Real, order: int, why: str = "the sweeps") -> None:
    if harmonics.noise_gain(start_deg, order) > _MAX_NOISE_GAIN:
        raise PoorTimingError(f"{why} left a gap in the ring")


def _overdue(took_s: Real, least_s: float) -> dict[int, float]:
    """Return, by row, the extra time of each sweep that took clearly longer than the rest."""
    extra_s = took_s - np.median(took_s)
    rows = np.flatnonzero(extra_s > max(least_s, 6 * float(np.median(np.abs(extra_s)))))
    return {int(row): float(extra_s[row]) for row in rows}


def _line(x: Real, y: Real) -> tuple[float, float]:
    """Return the least-squares slope and intercept, leaving out reports that came far too late."""
    if len(x) < 4:
        raise PoorTimingError("the turntable gave too few position reports")
    first, second = np.triu_indices(len(x), 1)
    off = y - x * np.median((y[second] - y[first]) / (x[second] - x[first]))
    off = np.abs(off - np.median(off))
    near = off <= 5 * np.median(off) + 0.02
    slope, intercept = np.polyfit(x[near], y[near], 1)
    return float(slope), float(intercept)
