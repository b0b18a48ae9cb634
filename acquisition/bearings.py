"""Where the antennas truly are, read from RF data, since a stepper motor cannot tell. No I/O.

Sweeps are (position, frequency). Each frequency may have any gain, so no calibration is needed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from rotascan.acquisition.quality.view import position, power
from rotascan.imaging.measurement import Complex, Real, wavenumber

_RATIOS = np.geomspace(0.05, 8, 103)  # the gear ratios that are tried, 5% apart
# An echo's path varies by twice the target's distance from the centre, times the refractive index.
_SWINGS = np.arange(0.1, 6, 0.2)


@dataclass(frozen=True)
class Match:
    """A fitted angle or ratio."""

    value: float
    share: float
    """How much of the data that explains, from 0 to 1."""


def locate_deg(angle_deg: Real, known: Complex, sweep: Complex) -> Match:
    """Find the angle at which `sweep` was taken, among or just beside a few close, known ones."""
    middle, half = angle_deg.mean(), np.ptp(angle_deg) / 2
    curve = polynomial.polyfit((angle_deg - middle) / half, known, len(angle_deg) - 2)
    best = 0.0
    for reach in (2, 0.02):
        trials = best + np.linspace(-reach, reach, 201)
        misfit = power(polynomial.polyval(trials, curve).T - sweep, axis=1)
        best = trials[misfit.argmin()]
    return Match(float(middle + half * best), max(1 - float(misfit.min() / power(sweep)), 0))


@dataclass(frozen=True, eq=False)
class Rings:
    """The two antennas' circles. It takes what is in the cup to be roughly centred and round."""

    tx_radius_mm: float
    rx_radius_mm: float
    frequency_hz: Real

    def turn_ratio(self, angle_deg: Real, sweeps: Complex, among: Real = _RATIOS) -> Match:
        """Find the true degrees per commanded degree, as one antenna turned and the other stood."""
        direct = self._direct(np.arange(360.0))
        turned_deg = among[:, None] * (angle_deg - angle_deg.mean())
        apart = np.round(turned_deg[:, None] + np.arange(0, 360, 6)[:, None]).astype(int) % 360
        data = _levelled(sweeps)
        shares = np.array([_share(direct[row], data).max() for row in apart])
        return Match(float(among[shares.argmax()]), float(shares.max()))

    def facing_deg(self, rx_deg: Real, sweeps: Complex) -> float:
        """Find the RX angle that is nearest to the TX, from sweeps round the ring."""
        data, best = _levelled(sweeps), 0.0
        for reach in (180, 3):
            trials = best + np.linspace(-reach, reach, 121)
            best = trials[_share(self._direct(rx_deg - trials[:, None]), data).argmax()]
        return float(best % 360)

    def target_deg(self, angle_deg: Real, sweeps: Complex) -> Match:
        """Find the angle at which both antennas, turning together, come nearest to a target.

        All that is centred stays the same as they turn. The rest is the target's echo, which comes
        soonest from the near side.
        """
        echo = sweeps / sweeps.mean(axis=0) - 1
        best = 0.0
        for trials_deg in (np.arange(0, 360, 5), np.linspace(-5, 5, 41)):
            trials = best + trials_deg
            nearer_mm = self.rx_radius_mm * np.cos(np.radians(angle_deg - trials[:, None]))
            phase = nearer_mm[..., None] * self._k
            shares = np.max([_share(np.exp(1j * swing * phase), echo) for swing in _SWINGS], axis=0)
            best = trials[shares.argmax()]
        return Match(float(best % 360), float(shares.max()))

    @property
    def _k(self) -> Real:
        return wavenumber(self.frequency_hz).real

    def _direct(self, apart_deg: Real) -> Complex:
        path_mm = np.abs(self.tx_radius_mm - position(self.rx_radius_mm, apart_deg))
        return np.exp(-1j * path_mm[..., None] * self._k)


def _levelled(sweeps: Complex) -> Complex:
    """Compress the magnitudes, so that the shadow side counts and all frequencies count alike."""
    levelled = sweeps / np.sqrt(np.abs(sweeps) + 1e-30)
    return levelled / np.sqrt(power(levelled, axis=0) + 1e-60)


def _share(phases: Complex, data: Complex) -> Real:
    """How much of `data` each (..., position, frequency) model of unit magnitude explains."""
    overlap = np.einsum("...pf,pf->...f", phases, data.conj()) / len(data)
    return power(overlap, axis=-1) / (power(data) + 1e-60)
