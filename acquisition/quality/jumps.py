"""Sudden small changes from one sweep of a pass to the next. No model of the breast is needed.

At low frequencies the field changes slowly round the ring, and breathing changes it slowly in time.
A difference of high order along the pass cancels both, and leaves a jump at its full size. So it
shows even a shift in the direction that the RX senses least, where `movement` cannot tell a
millimetre from a breath. Skin that nearly touches the RX leaves such differences too, but in every
pass, and again when the same points are measured once more.

The numbers were chosen on the simulator.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rotascan.acquisition.quality import noise
from rotascan.acquisition.quality.view import TINY, Indices, spread, wavenumbers
from rotascan.imaging.measurement import Complex, Real
from rotascan.protocols.protocol import Protocol

Sweeps = Sequence[Complex] | Complex

SPAN = 12
"""How many neighbouring sweeps one difference takes."""
SLOW_RAD = 0.6  # a frequency is used if a step of the RX is at most this much of a wave's phase
FREQUENCIES = 32  # at most
NOISE_WEIGHT = 10  # a frequency counts half where a jump of 1 mm is this many times the noise power
NOISE_ERRORS = 2  # standard errors of the noise are taken off a jump's square
HELD_UP = 1.4  # after a step this many times slower than usual, her breathing is out of step
# A jump is suspect above this share of the tolerance, which is the path that a shift of twice the
# tolerance adds in its worst direction. It must also be STANDS_OUT times the median of the other
# passes at that angle, and ABOVE_ALL times their most. That may be a movement too, so ABOVE_NEXT
# times the next most will do instead.
LEAST_SHARE, STANDS_OUT, ABOVE_ALL, ABOVE_NEXT = 0.5, 2.3, 1.4, 4
AT_AN_END = 0.3  # of the least jump: one in the first or last four sweeps shows only in part
SMALLEST_MM = 0.1  # but a coarse ring round a still breast shows up to 0.06 mm
LEFT_AGAIN = 0.4  # a jump was real if less than this part of it shows when measured again


@dataclass(frozen=True, order=True)
class Jump:
    """A suspect jump in the pass `tx`."""

    times_its_limit: float
    tx: int
    size_mm: float
    rx_deg: tuple[float, ...]
    """The angles of the sweeps around it."""


@dataclass(frozen=True, eq=False)
class Jumps:
    """The jump of path in the middle of each run of `SPAN` sweeps, by ascending RX angle."""

    rx_deg: Real
    sizes_mm: Real

    @property
    def middles_deg(self) -> Real:
        """The angle of each jump."""
        return np.convolve(self.rx_deg, np.ones(SPAN) / SPAN, "valid").astype(np.float64)


def slow_columns(protocol: Protocol, rx_deg: Real) -> Indices:
    """Return the frequencies that show jumps between these ascending angles. There may be none."""
    step_rad = math.radians(np.median(np.diff(rx_deg))) if len(rx_deg) >= SPAN else math.inf
    slow = np.flatnonzero(wavenumbers(protocol) * protocol.rx.radius_mm * step_rad <= SLOW_RAD)
    return slow[spread(len(slow), FREQUENCIES)]


def find_jumps(protocol: Protocol, rx_deg: Real, at_s: Real, s21: Sweeps) -> Jumps | None:
    """Return the jumps between sweeps at these ascending angles and these times.

    Return None if they are too few or too far apart.
    """
    if not len(columns := slow_columns(protocol, rx_deg)):
        return None
    step_deg, k = float(np.median(np.diff(rx_deg))), wavenumbers(protocol)
    runs = sliding_window_view(np.array([sweep[columns] for sweep in s21]), SPAN, axis=0)
    angles = sliding_window_view(rx_deg, SPAN)
    # A divided difference, scaled so that a step in the middle of the run gives that step.
    weights = 1 / np.prod((angles[..., None] - angles[:, None]) / step_deg + np.eye(SPAN), axis=2)
    weights /= weights[:, SPAN // 2 :].sum(axis=1, keepdims=True)
    of_noise = noise.noise_in(protocol.sweep, s21[0][None]) * (weights**2).sum(1, keepdims=True)
    left = np.abs((runs @ weights[..., None])[..., 0]) ** 2 - of_noise
    per_mm = k[columns] ** 2 * (np.abs(runs[..., SPAN // 2 - 2 : SPAN // 2 + 2]) ** 2).mean(axis=2)
    per_mm += NOISE_WEIGHT * of_noise + TINY
    error = np.sqrt(((of_noise / per_mm) ** 2).mean(axis=1) / len(columns))
    squares = (left / per_mm).mean(axis=1) - NOISE_ERRORS * error
    pace = np.abs(np.diff(at_s)) / np.diff(rx_deg)
    squares *= sliding_window_view(pace <= HELD_UP * np.median(pace), SPAN - 1).all(axis=1)
    return Jumps(rx_deg, np.sqrt(np.maximum(squares, 0)))


def standing_out(
    tx: int, own: Jumps, others: Collection[Jumps], tolerance_mm: float
) -> Jump | None:
    """Return a pass's most unusual jump, if it is suspect."""
    there = [np.interp(own.middles_deg, one.middles_deg, one.sizes_mm) for one in others]
    there = there or [np.zeros_like(own.sizes_mm)]
    usual_mm = np.maximum(np.median(there, axis=0), np.median(there))
    # Another turn's sweeps fall at other angles, and may show the same roughness a little aside.
    near_mm = sliding_window_view(np.pad(there, ((1, 0), (2, 2))), 5, axis=1).max(axis=2)
    next_mm, most_mm = np.sort(near_mm, axis=0)[-2:]
    limits_mm = np.maximum(
        np.minimum(ABOVE_ALL * most_mm, ABOVE_NEXT * next_mm), STANDS_OUT * usual_mm
    )
    least_mm = np.full(len(limits_mm), LEAST_SHARE * tolerance_mm)
    least_mm[[0, -1]] = np.maximum(AT_AN_END * least_mm[0], min(SMALLEST_MM, least_mm[0]))
    times = own.sizes_mm / np.maximum(limits_mm, least_mm)
    worst = int(times.argmax())
    around_deg = tuple(own.rx_deg[max(worst - 1, 0) : worst + SPAN + 1].tolist())
    jump = Jump(float(times[worst]), tx, float(own.sizes_mm[worst]), around_deg)
    return jump if jump.times_its_limit > 1 else None
