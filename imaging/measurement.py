"""What every imaging method takes: S21 and where the antennas stood."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.errors import InputError

Real = NDArray[np.float64]
Complex = NDArray[np.complex128]
Mask = NDArray[np.bool_]

LIGHT_MM_PER_S = 299_792_458e3
VACUUM_F_PER_M = 8.8541878128e-12
AIR_RADIUS_MM = 100
"""How far from the axis objects in air are looked for."""
SAME_ANGLE_DEG = 1e-4


@dataclass(frozen=True, eq=False)
class Measurement:
    """S21 and its geometry. Angles are in the patient frame, and phasors are exp(+j w t)."""

    s21: Complex
    """(tx, rx, frequency), NaN where a sweep is missing."""
    frequency_hz: Real
    tx_deg: Real
    rx_deg: Real
    """(tx, rx), absolute."""
    tx_radius_mm: float
    rx_radius_mm: float
    cup_mm: float | None
    """The cup's diameter, or None for objects in air."""

    def __post_init__(self) -> None:
        expected = (len(self.tx_deg), self.rx_deg.shape[-1], len(self.frequency_hz))
        if self.s21.shape != expected or self.rx_deg.shape != expected[:2]:
            raise InputError(f"S21 has the shape {self.s21.shape}; its axes call for {expected}.")
        if self.cup_mm is not None and not 0 < self.cup_mm / 2 < self.clearance_mm:
            raise InputError(f"A cup of {self.cup_mm:g} mm does not fit inside the antennas.")

    @property
    def clearance_mm(self) -> float:
        """The distance from the axis to the nearer antenna."""
        return min(self.tx_radius_mm, self.rx_radius_mm)

    @property
    def radius_mm(self) -> float:
        """The radius of the imaged disc. It stays clear of the antennas, where kernels blow up."""
        if self.cup_mm is not None:
            return self.cup_mm / 2
        return float(min(AIR_RADIUS_MM, np.ceil(0.9 * self.clearance_mm)))

    @cached_property
    def acquired(self) -> Mask:
        """(tx, rx): the sweeps that hold numbers throughout."""
        return np.asarray(np.isfinite(self.s21).all(axis=-1))

    @property
    def passes(self) -> NDArray[np.intp]:
        """The TX indices that have at least one sweep."""
        return np.flatnonzero(self.acquired.any(axis=1))

    @property
    def tx_xy_mm(self) -> Complex:
        """(tx, 1) positions as x + jy, to broadcast against `rx_xy_mm`."""
        return np.asarray(self.tx_radius_mm * np.exp(1j * np.radians(self.tx_deg))[:, None])

    @property
    def rx_xy_mm(self) -> Complex:
        """(tx, rx) positions as x + jy."""
        return np.asarray(self.rx_radius_mm * np.exp(1j * np.radians(self.rx_deg)))

    def filled(self) -> Complex:
        """Return S21 with zeros for the missing sweeps, so that they drop out of every sum."""
        if self.acquired.all():
            return self.s21
        return np.where(self.acquired[..., None], self.s21, 0)

    def power(self) -> Real:
        """Return the mean of |S21|^2 over the sweeps, at each frequency."""
        total = sum((np.abs(one_pass) ** 2).sum(axis=0) for one_pass in self.filled())
        return np.asarray(total / max(1, int(self.acquired.sum())))

    def with_s21(self, s21: Complex) -> Self:
        """Return a copy with other S21 of the same shape."""
        return replace(self, s21=s21)

    def with_band(self, frequency_hz: Real, s21: Complex) -> Self:
        """Return a copy with other frequencies and their S21."""
        return replace(self, s21=s21, frequency_hz=frequency_hz)

    def at_frequencies(self, index: slice | NDArray[np.intp]) -> Self:
        """Return only the frequencies at these indices."""
        # Sums round differently in another memory order, and equal data must give equal images.
        return self.with_band(self.frequency_hz[index], np.ascontiguousarray(self.s21[..., index]))

    def of_passes(self, index: NDArray[np.intp]) -> Self:
        """Return only the passes at these TX indices."""
        return replace(
            self, s21=self.s21[index], tx_deg=self.tx_deg[index], rx_deg=self.rx_deg[index]
        )


def wavenumber(
    frequency_hz: Real,
    permittivity: Complex | Real | float = 1.0,
    conductivity_s_per_m: Real | float = 0.0,
) -> Complex:
    """Return the wavenumber in radians per millimetre. Loss makes the imaginary part negative."""
    omega = 2 * np.pi * frequency_hz
    relative = permittivity - 1j * conductivity_s_per_m / (omega * VACUUM_F_PER_M)
    return np.asarray(omega / LIGHT_MM_PER_S * np.sqrt(relative))


def chunks(count: int, values_each: int, budget: int = 500_000) -> Iterator[slice]:
    """Split range(count) into slices whose work arrays hold about `budget` values each."""
    size = max(1, budget // max(1, values_each))
    return (slice(start, start + size) for start in range(0, count, size))
