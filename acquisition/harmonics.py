"""Restores a ring of fixed angles from sweeps that were taken while the RX turned.

The field on the ring holds few angular harmonics, so a least-squares fit of them gives it at
any angle. At a steady speed, every sweep samples a given frequency the same distance past its
start. One fit at the start angles therefore serves all frequencies, each turned back afterward.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rotascan.imaging.measurement import LIGHT_MM_PER_S, Complex, Real

_TIMING_FREQUENCIES = 12


def highest_order(frequency_hz: float, radius_mm: float) -> int:
    """Return the highest angular harmonic that the field on a ring of this radius holds.

    It is the wavenumber in air times the radius, with a margin for what tissue adds.
    """
    return math.ceil(1.5 * 2 * math.pi * frequency_hz / LIGHT_MM_PER_S * radius_mm + 12)


def _basis(angle_deg: Real, order: int) -> Complex:
    return np.exp(1j * np.radians(angle_deg)[:, None] * np.arange(-order, order + 1))


@dataclass(frozen=True, eq=False)
class RingField:
    """The field around the RX ring, as a Fourier series in angle for each frequency."""

    coefficients: Complex
    """(harmonic, frequency)"""

    @property
    def order(self) -> int:
        """The highest harmonic in the series."""
        return len(self.coefficients) // 2

    def at(self, angle_deg: Real) -> Complex:
        """Return the field at these angles, shaped (angle, frequency)."""
        return _basis(angle_deg, self.order) @ self.coefficients

    def turned(self, by_deg: Real) -> Self:
        """Return the field whose samples truly lay `by_deg` further on, one angle per frequency."""
        return replace(self, coefficients=self.coefficients * _basis(-by_deg, self.order).T)


def fit_ring(start_deg: Real, lag_deg: Real, s21: Complex, order: int) -> RingField:
    """Fit a field to sweeps, where `s21[i, f]` was sampled at `start_deg[i] + lag_deg[f]`."""
    return RingField(np.linalg.pinv(_basis(start_deg, order)) @ s21).turned(lag_deg)


def noise_gain(start_deg: Real, order: int) -> float:
    """Return by how much the fit magnifies an error at the worst angle. A gap makes it large."""
    if len(start_deg) <= 2 * order + 1:
        return math.inf
    everywhere = _basis(np.arange(0, 360, 90 / order), order)
    return float(
        np.linalg.norm(everywhere @ np.linalg.pinv(_basis(start_deg, order)), axis=1).max()
    )


def angle_errors_deg(start_deg: Real, s21: Complex, frequency_hz: Real, radius_mm: float) -> Real:
    """Estimate each sweep's angle error, weighted by how much it disturbs the fit.

    The values are scaled so that their rms is how far the sweeps were from their angles. A sweep
    taken early or late is off along the field's slope. Each frequency is fitted with only the
    harmonics that it can hold, so that such an error stays in the residual.
    """
    along, response = np.zeros(len(start_deg)), np.zeros((len(start_deg),) * 2)
    for f in _timing_columns(len(frequency_hz)):
        order = highest_order(float(frequency_hz[f]), radius_mm)
        basis = _basis(start_deg, order)
        inverse = np.linalg.pinv(basis)
        field = s21[:, f] / max(float(np.linalg.norm(s21[:, f])), 1e-30)
        coefficients = inverse @ field
        slope = basis @ (coefficients * 1j * np.radians(np.arange(-order, order + 1)))
        unfitted = np.eye(len(basis)) - basis @ inverse
        along += (slope.conj() * (unfitted @ field)).real
        response += (slope.conj()[:, None] * unfitted * slope).real
    # Where the field is flat, as it is facing the TX, an error neither shows nor matters.
    scale = np.sqrt(np.maximum(response.diagonal(), 1e-30))
    harm = np.abs(along) / scale
    harm_per_deg = max(float(np.linalg.norm(response / scale[:, None])), 1e-30)
    return np.asarray(harm * math.sqrt(len(harm)) / harm_per_deg)


def was_stretched(
    start_deg: Real, lag_deg: Real, s21: Complex, order: int, row: int, stretch: float
) -> bool:
    """Return whether the other sweeps show that sweep `row` took `stretch` times as long.

    `angle_errors_deg` can miss a slow sweep: it is most wrong at the top of the band, where the fit
    has the fewest sweeps to spare.
    """
    columns = _timing_columns(len(lag_deg))
    lag_deg, s21 = lag_deg[columns], s21[:, columns]
    field = fit_ring(np.delete(start_deg, row), lag_deg, np.delete(s21, row, axis=0), order)
    slow, on_time = (
        np.linalg.norm(field.turned(-by * lag_deg).at(start_deg[[row]]) - s21[row])
        for by in (stretch, 1)
    )
    return bool(slow < on_time)


def _timing_columns(points: int) -> NDArray[np.int_]:
    return np.unique(np.linspace(0, points - 1, _TIMING_FREQUENCIES).astype(int))


def offset_deg(field: RingField, angle_deg: Real, s21: Complex, within_deg: float) -> float:
    """Return the angle by which to turn `field` to match sweeps that were taken at rest."""
    step = max(s21.shape[1] // 200, 1)
    field, s21 = RingField(field.coefficients[:, ::step]), s21[:, ::step]
    best = 0.0
    for reach in within_deg / 10.0 ** np.arange(4):
        trials = best + np.linspace(-reach, reach, 21)
        best = min(trials, key=lambda by: float(np.linalg.norm(field.at(angle_deg - by) - s21)))
    return float(best)
