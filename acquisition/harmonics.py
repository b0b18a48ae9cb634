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

SURE = 3
"""Standard deviations."""

_TIMING_FREQUENCIES = 12
_LEAST_WEIGHT = 0.1  # a field that is flat at one angle is not so a few degrees on
_NEIGHBOURS_SHARE = 0.02  # of the band
_FLAT_SHARE = 0.3  # of the ring's rms slope: where the field is flatter, errors count less
_OFFSET_FREQUENCIES = 200
_LEAST_CHANGE = 1e-4  # of the signal: smaller changes between sweeps at rest are not allowed for


def highest_order(frequency_hz: float, radius_mm: float) -> int:
    """Return the highest angular harmonic that the field on a ring of this radius holds.

    It is the wavenumber in air times the radius, with a margin for what tissue adds. The margin
    leaves out -59 dB of a simulated breast that comes within 2 mm of the RX.
    """
    return math.ceil(1.25 * 2 * math.pi * frequency_hz / LIGHT_MM_PER_S * radius_mm + 13)


def _basis(angle_deg: Real, order: int) -> Complex:
    return np.exp(1j * np.radians(angle_deg)[:, None] * np.arange(-order, order + 1))


def _fitting(angle_deg: Real, order: int) -> Complex:
    """Return the matrix that takes values at these angles to their least-squares harmonics.

    Even steps make most singular values equal, and LAPACK's SVD then sometimes fails to converge.
    """
    q, r = np.linalg.qr(_basis(angle_deg, order))
    return np.asarray(np.linalg.solve(r, q.conj().T))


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
    return RingField(_fitting(start_deg, order) @ s21).turned(lag_deg)


def noise_gain(start_deg: Real, order: int, errors: Real | float = 1.0) -> float:
    """Return what the sweeps' errors add up to in the fit, at the worst angle.

    A gap makes that much larger than the errors themselves.
    """
    if len(start_deg) <= 2 * order + 1:
        return math.inf
    everywhere = _basis(np.arange(0, 360, 90 / order), order)
    return float(np.linalg.norm(everywhere @ _fitting(start_deg, order) * errors, axis=1).max())


@dataclass(frozen=True, eq=False)
class Misfit:
    """What a fit leaves unexplained in each sweep, as far as an error in its angle could cause it.

    Angle errors `e`, in degrees, give `along = response @ e`, plus noise.
    """

    along: Real
    response: Real
    """(sweep, sweep)"""
    variance: float
    """Of one real value of the weighted data, judged by the part that no angle can explain."""
    stray_deg: Real
    """How far each sweep is out at its worst frequency. It shows one that ran slowly or paused."""

    @property
    def errors_deg(self) -> Real:
        """Each sweep's angle error, weighted by how much it disturbs the fit.

        The values are scaled so that their rms is how far the sweeps were from their angles.
        """
        scale = np.sqrt(np.maximum(self.response.diagonal(), 1e-30))
        harm = np.abs(self.along) / scale
        harm_per_deg = max(float(np.linalg.norm(self.response / scale[:, None])), 1e-30)
        return np.asarray(harm * math.sqrt(len(harm)) / harm_per_deg)

    @property
    def weights(self) -> Real:
        """How much each sweep's angle matters, up to 1. Facing the TX, the field is flat."""
        harm = self.response.diagonal()
        return np.asarray(
            np.clip(np.sqrt(np.abs(harm) / max(harm.mean(), 1e-30)), _LEAST_WEIGHT, 1)
        )


def misfit(start_deg: Real, s21: Complex, frequency_hz: Real, radius_mm: float) -> Misfit:
    """Return what the sweeps' data says of the errors in their angles.

    A sweep taken early or late is off along the field's slope. Each frequency is fitted with only
    the harmonics that it can hold, so that such an error stays in the residual. A frequency counts
    for less if more is left over there, as it is where tissue comes close to the RX.

    The two ends of a turn meet at different moments of a breath. A ramp is fitted as well, so that
    the step between them is not taken for an error of angle.
    """
    along, response = np.zeros(len(start_deg)), np.zeros((len(start_deg),) * 2)
    spare, stray_deg = 0, np.zeros(len(start_deg))
    for f in _timing_columns(len(frequency_hz)):
        order = highest_order(float(frequency_hz[f]), radius_mm)
        waves = _basis(start_deg, order)
        basis = np.column_stack([waves, start_deg / 360])
        inverse = np.linalg.solve(basis.conj().T @ basis, basis.conj().T)
        values = _quietened(s21, f)
        coefficients = inverse @ values
        slope = waves @ (coefficients[:-1] * 1j * np.radians(np.arange(-order, order + 1)))
        unfitted = np.eye(len(basis)) - basis @ inverse
        residual = unfitted @ values
        free = 2 * (len(basis) - basis.shape[1])
        weight = free / max(float(np.vdot(residual, residual).real), 1e-60)
        along += weight * (slope.conj() * residual).real
        response += weight * (slope.conj()[:, None] * unfitted * slope).real
        spare += free
        stray = _stray_deg(residual, unfitted.diagonal().real, slope, free // 2)
        stray_deg = np.maximum(stray_deg, stray)
    ridge = (1e-6 * response.max() + 1e-30) * np.eye(len(along))
    explained = float(along @ np.linalg.solve(response + ridge, along))
    variance = max(spare - explained, 1e-6) / max(spare - len(along), 1)
    return Misfit(along, response, variance, stray_deg)


def _quietened(s21: Complex, column: int) -> Complex:
    """Return a frequency's values, added in phase with its neighbours' to lessen the noise."""
    width = max(round(_NEIGHBOURS_SHARE * s21.shape[1]), 1)
    block = s21[:, max(column + 1 - width, 0) :][:, :width]
    return np.asarray(block @ (block.conj().T @ s21[:, column]))


def _stray_deg(residual: Complex, share: Real, slope: Complex, spare: int) -> Real:
    """Return how far each value surely is from what the other sweeps predict, as an angle.

    `share` is the part of a value's error that stays in the residual. Next to a gap it is small,
    and the prediction is poor.
    """
    share = np.maximum(share, 1e-12)
    own = np.abs(residual) ** 2 / share
    scatter = np.sqrt(np.maximum(np.vdot(residual, residual).real - own, 0) / max(spare - 1, 1))
    flattest = _FLAT_SHARE * np.sqrt(np.mean(np.abs(slope) ** 2)) + 1e-30
    beyond = (np.sqrt(own) - SURE * scatter) / np.sqrt(share)
    return np.asarray(beyond / np.maximum(np.abs(slope), flattest))


def _timing_columns(points: int) -> NDArray[np.int_]:
    return np.unique(np.linspace(0, points - 1, _TIMING_FREQUENCIES).astype(int))


def offset_deg(
    field: RingField, angle_deg: float, s21: Complex, still: Complex, within_deg: float
) -> float:
    """Return the angle by which to turn `field` to match a sweep that was taken at rest.

    `still` holds several sweeps taken at that one angle. Whatever differs between them, breathing
    above all, is not a matter of angle, so a difference of the same form is left out of the match.
    """
    best, field, s21 = 0.0, RingField(_thinned(field.coefficients)), _thinned(s21)
    for reach in within_deg / 10.0 ** np.arange(4):
        trials = best + np.linspace(-reach, reach, 21)
        best = trials[_beyond_breathing(field.at(angle_deg - trials) - s21, still).argmin()]
    return float(best)


def unexplained_deg(field: RingField, angles_deg: Real, s21: Complex, still: Complex) -> float:
    """Return how much of the change from `still` to `s21` is neither breathing nor a turn.

    The turn is from the first of `angles_deg` to the second. The rest is given as the angle that
    would change the field as much.
    """
    first, second, nudged = _thinned(field.at(np.append(angles_deg, angles_deg[0] + 1)))
    change = _thinned(s21 - still.mean(axis=0))
    left = _beyond_breathing((change - second + first)[None], still)[0]
    # The weakest way in which the sweeps at rest differ is their noise.
    weakest = np.linalg.svd(_real(_thinned(still - still.mean(axis=0))), compute_uv=False)[-2]
    return math.sqrt(max(left - 2 * weakest**2, 0)) / float(np.linalg.norm(nudged - first) + 1e-30)


def _beyond_breathing(off: Complex, still: Complex) -> Real:
    """Return the power of each thinned row, less what has the form of a change within `still`."""
    still, rows = _thinned(still), _real(off)
    changes = _real(still - still.mean(axis=0))
    floor = _LEAST_CHANGE**2 * float(np.vdot(still[0], still[0]).real) + 1e-30
    inverse = np.linalg.inv(changes @ changes.T + floor * np.eye(len(changes)))
    return np.asarray(np.vecdot(rows, rows - rows @ changes.T @ inverse @ changes))


def _thinned(values: Complex) -> Complex:
    return values[..., :: max(values.shape[-1] // _OFFSET_FREQUENCIES, 1)]


def _real(values: Complex) -> Real:
    return np.hstack([values.real, values.imag])
