"""How any cross-section scatters each incoming cylindrical harmonic into each outgoing one.

The field is a Fourier series in angle, with second-order differences in radius. A permittivity
that varies round a ring couples the harmonics by a Toeplitz matrix, so the equations are block
tridiagonal. They are eliminated from the axis outward, with one small inverse a ring, and matched
to Bessel and Hankel functions on two rings of air.

At the section's radius a, an outgoing wave is counted in units of H(n, kr) / H(n, ka) and an
incoming one in units of J(n, kr) H(n, ka), as in `boundary`.
"""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rotascan.simulators.anatomy import Section
from rotascan.simulators.field.bessel import Complex, bessel_times_hankel, log_hankel, mirrored

T = TypeVar("T", bound=np.generic)

LIGHT_MM_PER_S = 299_792_458e3
RING_MM = 0.25, 0.5  # the narrowest and the widest ring
RINGS_PER_WAVELENGTH = 120  # in air, at the highest frequency; about 16 in a tumour
ANGLES, SAMPLES_PER_RING = 512, 6  # where the materials are sampled
# Harmonics kept each way: a few, plus a multiple of k * radius. Near the axis that multiple is a
# tumour's refractive index. Farther out it can be less, since high harmonics are absorbed.
FEWEST_ORDERS, INNER_INDEX, OUTER_INDEX, MOST_ORDERS = 14, 7, 4, 80


def wavenumber(frequency_hz: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the wavenumber in air, in radians per millimetre."""
    return 2 * np.pi * frequency_hz / LIGHT_MM_PER_S


def section_response(section: Section, frequency_hz: NDArray[np.float64], order: int) -> Complex:
    """Return the (frequency, outgoing, incoming) response, for harmonics -order to order."""
    from threadpoolctl import threadpool_limits

    wanted_mm = np.clip(LIGHT_MM_PER_S / frequency_hz.max() / RINGS_PER_WAVELENGTH, *RING_MM)
    rings = math.ceil(section.radius_mm / wanted_mm)
    spectra = _ring_spectra(section, rings)
    response = np.zeros((len(frequency_hz), 2 * order + 1, 2 * order + 1), np.complex128)
    with threadpool_limits(1):  # threads only slow down matrices as small as these
        for one, hz, k in zip(response, frequency_hz, wavenumber(frequency_hz), strict=True):
            solved = _solve(spectra @ section.contrasts(hz), k * section.radius_mm / rings)
            kept = min(order, len(solved) // 2)
            _middle(one, kept)[...] = _middle(solved, kept)
    return response


def metal_response(radius_mm: float, frequency_hz: NDArray[np.float64], order: int) -> Complex:
    """Return the response of a metal cylinder, on whose surface the field is zero."""
    size = (wavenumber(frequency_hz) * radius_mm).astype(np.complex128)
    return np.asarray(-mirrored(bessel_times_hankel(size, order))[:, None] * np.eye(2 * order + 1))


def _ring_spectra(section: Section, rings: int) -> Complex:
    """Return the (ring, harmonic, material) Fourier series of each material's share of a ring."""
    samples = rings * SAMPLES_PER_RING
    radii_mm = (np.arange(samples) + 0.5) * section.radius_mm / samples
    turn: Complex = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)
    shares = [
        np.average(section.shares(turn * ring_mm[:, None]), axis=1, weights=ring_mm)
        for ring_mm in radii_mm.reshape(rings, -1)
    ]
    return np.asarray(np.fft.fft(shares, norm="forward").swapaxes(1, 2))


def _solve(contrast: Complex, step: float) -> Complex:
    """Return the response at one frequency.

    `contrast` is the (ring, harmonic) series of the permittivity less 1, and `step` is k times
    the width of a ring.
    """
    from scipy.linalg import lapack

    rings = len(contrast)
    top = min(FEWEST_ORDERS + math.ceil(OUTER_INDEX * step * rings), MOST_ORDERS)
    n = np.arange(-top, top + 1)
    differences = n[:, None] - n
    inward = np.zeros((1, 1), np.complex128)  # a ring's field, from that of the next ring out
    for ring, series in enumerate([*contrast, np.zeros(ANGLES, np.complex128)]):
        radius = ring + 0.5
        order = min(FEWEST_ORDERS + math.ceil(INNER_INDEX * step * radius), top)
        block = (series * radius * step**2)[_middle(differences, order)]
        orders = n[top - order : top + order + 1]
        block.flat[:: len(block) + 1] += radius * (step**2 - 2) - orders**2 / radius
        _middle(block, len(inward) // 2)[...] += ring * inward
        factors, pivots, _ = lapack.zgetrf(block.T, overwrite_a=True)
        inward = -(ring + 1) * lapack.zgetri(factors, pivots, overwrite_lu=True)[0].T

    sizes = step * (rings + np.array([0, 0.5, 1.5], np.complex128))
    logs = log_hankel(sizes, top)
    outgoing = np.exp(logs[1:] - logs[0])
    incoming = mirrored(bessel_times_hankel(sizes[1:], top)) / outgoing
    return np.asarray(
        np.linalg.solve(
            np.diag(outgoing[0]) - inward * outgoing[1], inward * incoming[1] - np.diag(incoming[0])
        )
    )


def _middle(matrix: NDArray[T], order: int) -> NDArray[T]:
    """Return a view of the rows and columns for harmonics -order to order."""
    kept = slice(len(matrix) // 2 - order, len(matrix) // 2 + order + 1)
    return matrix[kept, kept]
