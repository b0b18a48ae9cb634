"""A few sweeps of one pass at a few frequencies, with where the antennas stood."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rotascan.protocols.protocol import Protocol

Complex = NDArray[np.complex128]
Real = NDArray[np.float64]
Indices = NDArray[np.intp]

LIGHT_MM_PER_S = 299_792_458_000
USABLE_HZ = (100e6, 20e9)  # below, a millimetre hardly shows; above, the fit loses its way


@dataclass(frozen=True)
class View:
    """Positions are x + jy in mm, in the patient frame."""

    k: Real
    """(frequency,) wavenumbers in air, per mm, ascending."""
    tx_mm: complex
    rx_mm: Complex
    data: Complex
    """(rx, frequency), scaled to unit power at each frequency, since the gain is unknown."""
    scale: Real
    noise: Real
    """(frequency,) noise power, on the scale of `data`."""

    @property
    def from_tx_deg(self) -> Real:
        return np.degrees(np.angle(self.rx_mm / self.tx_mm))

    @property
    def is_wide(self) -> bool:
        """Whether the band can tell the skin's echo from what lies deeper."""
        return len(self.k) >= 8 and bool(self.k[-1] >= 1.8 * self.k[0])

    @property
    def widest_gap_deg(self) -> float:
        angles = np.sort(self.from_tx_deg)
        return float(np.diff(angles, append=angles[0] + 360).max())

    def rows(self, which: Indices) -> Self:
        return replace(self, rx_mm=self.rx_mm[which], data=self.data[which])

    def columns(self, which: Indices) -> Self:
        return replace(
            self,
            k=self.k[which],
            data=self.data[:, which],
            scale=self.scale[which],
            noise=self.noise[which],
        )


def make_view(
    protocol: Protocol, tx: int, rx: Indices, columns: Indices, s21: Complex, noise: float
) -> View:
    """`s21` is (rx, column), already cut down to those indices."""
    scale = np.sqrt(power(s21, axis=0)) + 1e-30
    return View(
        k=wavenumbers(protocol)[columns],
        tx_mm=complex(position(protocol.tx.radius_mm, protocol.tx_deg[tx])),
        rx_mm=position(protocol.rx.radius_mm, protocol.rx_deg[tx, rx]),
        data=s21 / scale,
        scale=scale,
        noise=noise / scale**2,
    )


def usable_columns(protocol: Protocol, count: int) -> Indices:
    frequency_hz = protocol.sweep.frequency_hz
    usable = np.flatnonzero((frequency_hz >= USABLE_HZ[0]) & (frequency_hz <= USABLE_HZ[1]))
    return usable[spread(len(usable), count)]


def wavenumbers(protocol: Protocol) -> Real:
    return 2 * np.pi * protocol.sweep.frequency_hz / LIGHT_MM_PER_S


def position(radius_mm: float, angle_deg: Real) -> Complex:
    return np.asarray(radius_mm * np.exp(1j * np.radians(angle_deg)))


def spread(length: int, count: int) -> Indices:
    """At most `count` indices, spread evenly over `length`."""
    return np.linspace(0, length - 1, min(count, length)).round().astype(np.intp)


def power(values: Complex, axis: int | None = None) -> Real:
    return np.asarray((values.real**2 + values.imag**2).mean(axis=axis))


def best_gain(model: Complex, data: Complex) -> Complex:
    """The factor at each frequency that brings (..., rx, frequency) closest to the data."""
    overlap = (model.conj() * data).mean(axis=-2)
    return np.asarray(overlap / (power(model, axis=-2) + 1e-60))[..., None, :]
