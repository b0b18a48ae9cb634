"""A few sweeps of one pass at a few frequencies, with where the antennas stood."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from rotascan.imaging.measurement import LIGHT_MM_PER_S, Complex, Real
from rotascan.protocols.protocol import Protocol

Indices = NDArray[np.intp]
Angle = TypeVar("Angle", float, Real)

USABLE_HZ = (100e6, 20e9)  # below, a millimetre hardly shows; above, the fit finds false minima
WIDE_POINTS, WIDE_RATIO = 8, 1.8  # a wide band has this many frequencies, over nearly an octave
TINY = 1e-60  # added to a power that may be zero before dividing by it


@dataclass(frozen=True)
class View:
    """The part of a pass that a check looks at. Positions are x + jy in mm, patient frame."""

    k: Real
    """(frequency,) wavenumbers in air, per mm, ascending."""
    tx_mm: complex
    rx_mm: Complex
    data: Complex
    """(rx, frequency), scaled to unit power at each frequency, since the gain is unknown."""
    scale: Real
    """(frequency,) what S21 was divided by to give `data`."""
    noise: Real
    """(frequency,) noise power, on the scale of `data`."""

    @property
    def frequency_hz(self) -> Real:
        """The frequencies that `k` stands for."""
        return self.k * LIGHT_MM_PER_S / (2 * np.pi)

    @property
    def from_tx_deg(self) -> Real:
        """The angle from the TX to each RX position, from -180 to 180."""
        return np.degrees(np.angle(self.rx_mm / self.tx_mm))

    @property
    def is_wide(self) -> bool:
        """Whether the band can tell the skin's echo from what lies deeper."""
        return len(self.k) >= WIDE_POINTS and bool(self.k[-1] >= WIDE_RATIO * self.k[0])

    @property
    def widest_gap_deg(self) -> float:
        """The widest arc of the ring that holds no RX position."""
        angles = np.sort(self.from_tx_deg)
        return float(np.diff(angles, append=angles[0] + 360).max())

    def rows(self, which: Indices) -> Self:
        """Return the view of only these RX positions."""
        return replace(self, rx_mm=self.rx_mm[which], data=self.data[which])

    def columns(self, which: Indices) -> Self:
        """Return the view of only these frequencies."""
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
    """Build a view from (rx, column) S21 that is already cut down to those indices."""
    scale = np.sqrt(power(s21, axis=0) + TINY)
    return View(
        k=wavenumbers(protocol)[columns],
        tx_mm=complex(position(protocol.tx.radius_mm, protocol.tx_deg[tx])),
        rx_mm=position(protocol.rx.radius_mm, protocol.rx_deg[tx, rx]),
        data=s21 / scale,
        scale=scale,
        noise=noise / scale**2,
    )


def usable_columns(protocol: Protocol, count: int) -> Indices:
    """Return the indices of at most `count` frequencies, spread over the usable band."""
    frequency_hz = protocol.sweep.frequency_hz
    usable = np.flatnonzero((frequency_hz >= USABLE_HZ[0]) & (frequency_hz <= USABLE_HZ[1]))
    return usable[spread(len(usable), count)]


def wavenumbers(protocol: Protocol) -> Real:
    """Return the wavenumber in air at each of the protocol's frequencies, in radians per mm."""
    return 2 * np.pi * protocol.sweep.frequency_hz / LIGHT_MM_PER_S


def position(radius_mm: float, angle_deg: Real) -> Complex:
    """Return the points at these angles on a circle, as x + jy."""
    return np.asarray(radius_mm * np.exp(1j * np.radians(angle_deg)))


def spread(length: int, count: int) -> Indices:
    """Return at most `count` indices, spread evenly over `length`."""
    return np.linspace(0, length - 1, min(count, length)).round().astype(np.intp)


def power(values: Complex, axis: int | None = None) -> Real:
    """Return the mean squared magnitude."""
    return np.asarray((values.real**2 + values.imag**2).mean(axis=axis))


def best_gain(model: Complex, data: Complex) -> Complex:
    """Return the factor at each frequency that best fits a (..., rx, frequency) model to data."""
    overlap = (model.conj() * data).mean(axis=-2)
    return np.asarray(overlap / (power(model, axis=-2) + TINY))[..., None, :]


def wrap_deg(angle_deg: Angle) -> Angle:
    """Return the same direction, from -180 up to 180."""
    return (angle_deg + 180) % 360 - 180
