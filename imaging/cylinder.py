"""The field around a breast without a lesion: a lossy cylinder in a skin, lit by a line source.

Imaging and the quality checks both use it. The simulator has its own, so that one mistake cannot
hide on both sides of a test.

Everything is a series in the cylindrical order n >= 0, which is the last axis of each array.
Outgoing waves are divided by their value near the surface, so that no term grows with n.
"""

import math
from dataclasses import dataclass

import numpy as np

from rotascan.imaging.measurement import Complex, Measurement, Real, wavenumber

RELAXATION_S = 13e-12  # an assumption: soft tissue's main pole lies near 12 GHz


@dataclass(frozen=True)
class Cylinder:
    """Tissue in a skin. A field may be an array of candidates, with a last axis of length 1."""

    radius_mm: Real | float
    permittivity: Real | float
    conductivity_s_per_m: Real | float
    relaxing_share: Real | float = 0.0
    """The share of the permittivity that fades at high frequency, as water's does."""
    skin_mm: Real | float = 0.0
    skin_permittivity: Real | float = 36.0
    skin_conductivity_s_per_m: Real | float = 2.0

    def wavenumber(self, frequency_hz: Real) -> Complex:
        """Return the tissue's wavenumber, from one Debye pole and a static conductivity."""
        lag = 2j * np.pi * frequency_hz * RELAXATION_S
        permittivity = self.permittivity * (1 - self.relaxing_share * lag / (1 + lag))
        return wavenumber(frequency_hz, permittivity, self.conductivity_s_per_m)


def orders_for(frequency_hz: Real, radius_mm: float) -> int:
    """Return how many orders the series needs, by Wiscombe's rule for Mie series plus a margin."""
    size = float(wavenumber(frequency_hz).real.max()) * radius_mm
    return math.ceil(size + 4 * math.cbrt(size)) + 5


def bessel(z: Complex, count: int) -> Complex:
    """Return J_0 to J_(count-1), by recurrence in its stable direction: downward."""
    from scipy import special

    values = np.empty((count, *z.shape), dtype=np.complex128)
    values[-1], values[-2] = special.jv(count - 1, z), special.jv(count - 2, z)
    inverse = 2 / z
    for n in range(count - 2, 0, -1):
        values[n - 1] = n * inverse * values[n] - values[n + 1]
    return np.moveaxis(values, 0, -1)


def hankel(z: Complex | Real, count: int) -> Complex:
    """Return the outgoing H_0 to H_(count-1), by recurrence in its stable direction: upward."""
    from scipy import special

    values = np.empty((count, *z.shape), dtype=np.complex128)
    if np.isrealobj(z):
        values[0], values[1] = line_source(z.real), special.j1(z.real) - 1j * special.y1(z.real)
    else:
        values[0], values[1] = special.hankel2(0, z), special.hankel2(1, z)
    inverse = 2 / z
    for n in range(1, count - 1):
        values[n + 1] = n * inverse * values[n] - values[n - 1]
    return np.moveaxis(values, 0, -1)


def line_source(phase: Real) -> Complex:
    """Return H_0(kR) in air. The real routines are ten times faster than `hankel2`."""
    from scipy import special

    return np.asarray(special.j0(phase) - 1j * special.y0(phase))


def _with_slope(wave: Complex, k: Complex, radius_mm: Real | float) -> tuple[Complex, Complex]:
    """A radial wave and its derivative by radius. One order is used up."""
    n = np.arange(wave.shape[-1] - 1)
    value = wave[..., :-1]
    return value, n / np.asarray(radius_mm)[..., None] * value - k[..., None] * wave[..., 1:]


def _surface(cylinder: Cylinder, frequency_hz: Real, orders: int) -> tuple[Complex, Complex]:
    """Field and slope at the surface, where the field in the tissue is J_n(kr)."""
    k = cylinder.wavenumber(frequency_hz)
    outer_mm, inner_mm = cylinder.radius_mm, cylinder.radius_mm - cylinder.skin_mm
    value, slope = _with_slope(bessel(k * inner_mm, orders + 1), k, inner_mm)
    if not np.any(cylinder.skin_mm):
        return value, slope
    k = wavenumber(frequency_hz, cylinder.skin_permittivity, cylinder.skin_conductivity_s_per_m)
    j, dj = _with_slope(bessel(k * inner_mm, orders + 1), k, inner_mm)
    h, dh = _with_slope(hankel(k * inner_mm, orders + 1), k, inner_mm)
    wronskian = j * dh - dj * h
    standing, outgoing = (value * dh - slope * h) / wronskian, (slope * j - value * dj) / wronskian
    j, dj = _with_slope(bessel(k * outer_mm, orders + 1), k, outer_mm)
    h, dh = _with_slope(hankel(k * outer_mm, orders + 1), k, outer_mm)
    return standing * j + outgoing * h, standing * dj + outgoing * dh


def coefficients(
    cylinder: Cylinder, frequency_hz: Real, orders: int, unit_mm: float
) -> tuple[Complex, Complex]:
    """Return what the cylinder reflects, and what enters it as J_n(kr).

    Both are (..., frequency, order), and multiply outgoing waves that are 1 at the radius
    `unit_mm`.
    """
    value, slope = _surface(cylinder, frequency_hz, orders)
    return match_surface(frequency_hz, cylinder.radius_mm, value, slope, orders, unit_mm)


def match_surface(
    frequency_hz: Real,
    radius_mm: Real | float,
    value: Complex | float,
    slope: Complex,
    orders: int,
    unit_mm: float,
) -> tuple[Complex, Complex]:
    """Return `coefficients` from the field just inside the surface and its slope along the radius.

    The reflection depends only on the ratio of the two, which is the surface's admittance.
    """
    k = wavenumber(frequency_hz)
    j, dj = _with_slope(bessel(k * radius_mm, orders + 1), k, radius_mm)
    h, dh = _with_slope(hankel(k.real * radius_mm, orders + 1), k, radius_mm)
    unit = hankel(k.real * unit_mm, orders)
    scale = unit / (value * dh - slope * h)
    return (slope * j - value * dj) * scale * unit, (j * dh - dj * h) * scale


def outgoing_waves(frequency_hz: Real, distance_mm: Real, orders: int, unit_mm: float) -> Complex:
    """Return H_n(k * distance) / H_n(k * unit), as (frequency, *distance.shape, order)."""
    k = wavenumber(frequency_hz).real[:, None]
    # Passes mostly revisit the same RX points.
    distinct, index = np.unique(distance_mm.round(9), return_inverse=True)
    waves = hankel(k * np.append(distinct, unit_mm), orders)
    return (waves * (1 / waves[:, -1:]))[:, index.reshape(distance_mm.shape)]


def direct_wave(data: Measurement) -> Complex:
    """Return the (frequency, sweep) field with nothing in the way, at the acquired sweeps."""
    distance_mm = np.abs(data.rx_xy_mm - data.tx_xy_mm)[data.acquired]
    distinct, index = np.unique(distance_mm.round(9), return_inverse=True)
    k = wavenumber(data.frequency_hz).real[:, None]
    return line_source(k * np.maximum(distinct, 1e-3))[:, index]


def echo_paths(
    frequency_hz: Real, tx_mm: Complex, rx_mm: Complex, orders: int, unit_mm: float
) -> Complex:
    """Return each order's way from the TX to the surface and on to the RX.

    `tx_mm` is (row, 1) and `rx_mm` is (row, rx), both from the cylinder's centre. The result is
    (frequency, row, rx, order). Its sum over orders, weighted by the reflections, is the echo.
    """
    n = np.arange(orders)
    waves = outgoing_waves(frequency_hz, np.abs(np.hstack([tx_mm, rx_mm])), orders, unit_mm)
    paths = waves[:, :, :1] * waves[:, :, 1:]
    paths *= np.where(n, 2, 1) * np.cos(np.angle(rx_mm / tx_mm)[..., None] * n)
    return paths


def echo_terms(data: Measurement, centre_mm: complex, orders: int) -> Complex:
    """Return `echo_paths` for the acquired sweeps, as (frequency, sweep, order)."""
    tx, rx = data.tx_xy_mm - centre_mm, data.rx_xy_mm - centre_mm
    terms = echo_paths(data.frequency_hz, tx, rx, orders, data.radius_mm)
    return terms.reshape(len(terms), -1, orders) if data.acquired.all() else terms[:, data.acquired]


def total_field(data: Measurement, cylinder: Cylinder, centre_mm: complex) -> Complex:
    """Return the (frequency, sweep) field that ideal antennas would measure round the cylinder."""
    orders = orders_for(data.frequency_hz, data.radius_mm)
    reflected, _ = coefficients(cylinder, data.frequency_hz, orders, data.radius_mm)
    return direct_wave(data) + (echo_terms(data, centre_mm, orders) @ reflected[..., None])[..., 0]
