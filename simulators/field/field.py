"""The field at one antenna from a line source at the other."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray

from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import Phantom
from rotascan.simulators.field.bessel import Complex, hankel0, hankel_ratios, outgoing_waves, turns
from rotascan.simulators.field.boundary import AIR, wall, wavenumber_per_mm
from rotascan.simulators.field.inclusions import Echo, harmonics_for, reach_mm, solve_echo

BAND_POINTS = 128  # frequencies that share a truncation; low bands need far fewer harmonics
MAX_TAIL = 100
LEEWAY_MM = 2  # antennas may come this much closer before the series is solved again


class Field:
    """The total field for the incident wave H0^(2)(k0 |r - r_tx|), with phasors exp(+jwt).

    The first `at` solves the phantom at every frequency; later ones are quick at any position.
    """

    def __init__(self, phantom: Phantom, frequency_hz: ArrayLike) -> None:
        self.phantom = phantom
        self.frequency_hz = np.atleast_1d(np.asarray(frequency_hz, dtype=np.float64))
        self._k = wavenumber_per_mm(AIR, self.frequency_hz).real
        self._series: dict[str, _Series] = {}

    def at(self, tx_xy_mm: ArrayLike, rx_xy_mm: ArrayLike, moved_mm: ArrayLike = 0) -> Complex:
        """Return the field at RX for each frequency, with the phantom displaced by `moved_mm`.

        A position is x + jy in the patient frame. Give one for all frequencies, or one for each.
        """
        antennas = np.empty((2, len(self._k)), dtype=np.complex128)
        antennas[0], antennas[1] = tx_xy_mm, rx_xy_mm
        apart_mm = np.abs(antennas[0] - antennas[1])
        if apart_mm.min() == 0:
            raise InputError("The two antennas cannot be in the same place.")
        return hankel0(self._k * apart_mm) + self._scattered(
            "between", antennas - np.asarray(moved_mm)
        )

    def echo(self, antenna: str, xy_mm: ArrayLike, moved_mm: ArrayLike = 0) -> Complex:
        """Return what the "tx" or the "rx" hears of its own wave, sent back by the phantom."""
        place = np.subtract(xy_mm, moved_mm, dtype=np.complex128)
        return self._scattered(antenna, np.broadcast_to(place, (2, len(self._k))))

    def _scattered(self, path: str, antennas: Complex) -> Complex:
        """Return the scattered field. Each path has a series that is long enough for it."""
        if self.phantom.is_empty:
            return np.zeros(len(self._k), np.complex128)
        antennas = antennas - self.phantom.centre_mm
        radii_mm = np.sort(np.abs(antennas).min(axis=1))
        if radii_mm[0] < self.phantom.radius_mm:
            raise InputError("The phantom reaches an antenna.", "Make it smaller, or centre it.")
        if path not in self._series or np.any(radii_mm < self._series[path].radii_mm):
            radii_mm = np.maximum(radii_mm - LEEWAY_MM, self.phantom.radius_mm)
            self._series[path] = _Series(self.phantom, self.frequency_hz, radii_mm)
        return self._series[path].scattered(antennas)


@dataclass(frozen=True)
class _Radial:
    """The part of the series that depends on the antennas' radii and not on their angles."""

    radius_mm: NDArray[np.float64]
    wall: Complex
    """(n, frequency): the bare wall's echo, as coefficients of cos(n * angle between them)."""
    harmonics: NDArray[np.complex64]
    """(n, antenna, frequency): H(n, kr) / H(n, ka). At most 1, so it cannot overflow."""


class _Series:
    """The scattered field, with enough harmonics for antennas at `radii_mm` or beyond."""

    def __init__(
        self, phantom: Phantom, frequency_hz: NDArray[np.float64], radii_mm: NDArray[np.float64]
    ) -> None:
        self.radii_mm = radii_mm
        self._k = wavenumber_per_mm(AIR, frequency_hz).real
        size = self._k * phantom.radius_mm
        # Past harmonics_for(size), terms shrink geometrically. The inclusions' terms shrink more
        # slowly, because they turn the far antenna's low harmonics into high ones at the near one.
        tail = _terms(phantom.radius_mm**2 / radii_mm.prod(), 1e-5)
        least = _terms(reach_mm(phantom) / radii_mm[0], 1e-3) if phantom.inclusions else 1
        self._order = max(harmonics_for(size.max()) + tail, least)
        self._first = 1 / hankel0(size)
        self._steps = np.ascontiguousarray(
            1 / hankel_ratios(size.astype(np.complex128), self._order).T
        )
        self._reflect = np.empty_like(self._steps)
        self._echoes: list[tuple[slice, Echo]] = []
        for start in range(0, len(size), BAND_POINTS):
            band = slice(start, start + BAND_POINTS)
            reflect = wall(phantom, frequency_hz[band], self._order).reflect_outside
            self._reflect[:, band] = reflect[:, self._order :].T
            if phantom.inclusions:
                order = max(harmonics_for(size[band].max()) + tail, least)
                self._echoes.append((band, solve_echo(phantom, frequency_hz[band], order)))
        self._reflect[1:] *= 2  # harmonics n and -n together make a cosine
        self._latest: _Radial | None = None

    def scattered(self, antennas: Complex) -> Complex:
        """Return the scattered field. `antennas` is (2, frequency): TX and RX, from the centre."""
        radius_mm = np.abs(antennas)
        # Unless the phantom is off-centre or moving, every sweep has the same radii.
        if self._latest is None or np.abs(radius_mm - self._latest.radius_mm).max() > 1e-9:
            self._latest = self._radial(radius_mm)
        direction = antennas / radius_mm
        cosine = (direction[0] * direction[1].conj()).real
        field: Complex = chebyshev.chebval(cosine, self._latest.wall, tensor=False)
        if self._echoes:
            harmonics = self._latest.harmonics * turns(direction, self._order)
            for band, echo in self._echoes:
                field[band] += echo.between(harmonics[:, :, band].transpose(2, 0, 1))
        return field

    def _radial(self, radius_mm: NDArray[np.float64]) -> _Radial:
        waves = outgoing_waves(self._k * radius_mm, self._first, self._steps)
        harmonics = np.concatenate([waves[:0:-1], waves], dtype=np.complex64)
        return _Radial(radius_mm, self._reflect * waves[:, 0] * waves[:, 1], harmonics)


def _terms(ratio: float, tolerance: float) -> int:
    """Return how many times a term must shrink by `ratio` to fall below `tolerance`."""
    return math.ceil(1 / max(math.log(ratio) / math.log(tolerance), 1 / MAX_TAIL))
