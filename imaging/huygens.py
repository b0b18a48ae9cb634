"""The MammoWave method: send the field on the RX ring back inward, and add up its intensity.

    E_m(r, f) = ds * sum_n D_m(n, f) G(|r_n - r|)        I(r) = sum_m sum_f |E_m(r, f)|^2

G = exp(+jkR) / R runs backward in time. The outgoing kernel would put a target on the far side
of the centre, with no change in Max/Avg to show it.
"""

import math

import numpy as np
from rotascan.imaging.grid import Intensity, from_polar
from rotascan.imaging.measurement import SAME_ANGLE_DEG, Measurement, Real, chunks, wavenumber
from rotascan.protocols.errors import InputError

AZIMUTHS = 120  # the paper's 3 degrees
MAX_AZIMUTHS_PER_STEP = 6
MAX_GROWTH_NEPERS = 30


def huygens(data: Measurement, conductivity_s_per_m: float) -> Intensity:
    """Image by the MammoWave method, through a medium of this conductivity."""
    return from_polar(polar_intensity(data, conductivity_s_per_m), data.radius_mm)


def polar_radii_mm(data: Measurement) -> Real:
    """Return the paper's 1 mm steps, as far as the disc goes and short of the RX ring."""
    last = min(math.ceil(data.radius_mm), math.ceil(data.rx_radius_mm) - 1)
    return np.arange(last + 1, dtype=np.float64)


def rx_arc_mm(data: Measurement) -> float:
    """Return ds, the median distance along the ring from one RX point to the next."""
    around = np.sort(data.rx_deg[0] % 360)
    return math.radians(np.median(np.diff(around, append=around[0] + 360))) * data.rx_radius_mm


def polar_intensity(data: Measurement, conductivity_s_per_m: float) -> Real:
    """Return I on the (radius, azimuth) grid. The sum over RX points is a circular convolution."""
    from scipy import fft

    k = wavenumber(data.frequency_hz, 1, conductivity_s_per_m)
    if -k.imag.min() * (data.rx_radius_mm + data.radius_mm) > MAX_GROWTH_NEPERS:
        raise InputError(
            f"A conductivity of {conductivity_s_per_m:g} S/m is too high for an RX radius of "
            f"{data.rx_radius_mm:g} mm: undoing that much loss leaves nothing but noise."
        )
    size = _lattice(data.rx_deg)
    half_turn = np.exp(2j * np.pi * np.arange(size // 2 + 1) / size)
    radii_mm = polar_radii_mm(data)
    distances_mm = np.abs(data.rx_radius_mm * half_turn - radii_mm[:, None]).astype(np.float32)
    # Single precision doubles the speed. Scaled like this, its squares can neither vanish nor
    # overflow.
    s21 = data.filled()
    level = float(np.abs(s21).max()) or 1.0

    total = np.zeros((len(radii_mm), AZIMUTHS))
    for passes in chunks(len(data.tx_deg), data.rx_deg.shape[1] * size):
        rx_rad = np.radians(data.rx_deg[passes])
        transform = np.exp(-1j * rx_rad[..., None] * fft.fftfreq(size, 1 / size)) / level
        for band in chunks(len(k), len(rx_rad) * size, budget=60_000):
            spectra = (s21[passes, :, band].transpose(0, 2, 1) @ transform).astype(np.complex64)
            for row, distance_mm in zip(total, distances_mm, strict=True):
                product = spectra * _kernel_spectrum(k[band], distance_mm)
                # Folding the spectrum keeps every (size / AZIMUTHS)th point of the convolution.
                folded = product.reshape(-1, size // AZIMUTHS, AZIMUTHS).sum(axis=1)
                field = fft.ifft(folded, norm="forward", overwrite_x=True).view(np.float32)
                row += np.einsum("ij,ij->j", field, field).reshape(-1, 2).sum(axis=1)
    return total * (level * rx_arc_mm(data)) ** 2


def _kernel_spectrum(k: np.ndarray, distance_mm: np.ndarray) -> np.ndarray:
    """The Fourier series of G around the ring, from its values over half a turn."""
    from scipy import fft

    phase = np.outer(k.real.astype(np.float32), distance_mm)
    size = np.exp(np.outer(-k.imag.astype(np.float32), distance_mm)) / distance_mm
    half = np.empty(phase.shape, dtype=np.complex64)
    half.real, half.imag = size * np.cos(phase), size * np.sin(phase)
    whole = np.concatenate([half, half[:, -2:0:-1]], axis=1)
    return np.asarray(fft.fft(whole, norm="forward", overwrite_x=True))


def _lattice(rx_deg: Real) -> int:
    """How many even steps of a turn hold every azimuth and RX angle, which makes the sum exact.

    Failing that, the finest lattice: the kernel is then interpolated between its points.
    """
    for size in range(AZIMUTHS, AZIMUTHS * MAX_AZIMUTHS_PER_STEP + 1, AZIMUTHS):
        steps = rx_deg * size / 360
        if np.abs(steps - np.round(steps)).max() * 360 / size < SAME_ANGLE_DEG:
            break
    return size
