"""The MammoWave method: send the field on the RX ring back inward, and add up its intensity.

    E_m(r, f) = ds * sum_n D_m(n, f) G(|r_n - r|)        I(r) = sum_m sum_f |E_m(r, f)|^2

G = exp(+j Re(k) R) exp(-|Im(k)| R) / R. Its phase runs backward in time: the outgoing kernel would
put a target on the far side of the centre, with no change in Max/Avg to show it. Its size decays
with distance, as a Green's function's does. A kernel that grew, to undo the loss, would weight the
farthest RX points most, and at the paper's 0.4 S/m would peak opposite the lesion. The paper
reports the right zone, which the decaying kernel reproduces.

With a permittivity above 1, the medium fills the cup only, and the rest of each ray is in air. The
cup then acts as a lens, so 1 / R no longer holds and would only brighten the rim. It is left out.
"""

import math

import numpy as np

from rotascan.imaging.beamforming import straight_rays
from rotascan.imaging.grid import Intensity, from_polar
from rotascan.imaging.measurement import SAME_ANGLE_DEG, Measurement, Real, chunks, wavenumber
from rotascan.protocols.errors import InputError

AZIMUTHS = 120  # the paper's 3 degrees
MAX_AZIMUTHS_PER_STEP = 6
MAX_LOSS_NEPERS = 30


def huygens(data: Measurement, conductivity_s_per_m: float, permittivity: float = 1) -> Intensity:
    """Image by the MammoWave method, through a medium of this conductivity and permittivity."""
    return from_polar(polar_intensity(data, conductivity_s_per_m, permittivity), data.radius_mm)


def nearest_loss(data: Measurement, conductivity_s_per_m: float, permittivity: float) -> Real:
    """Return, at each frequency, how far G has decayed where it enters the imaged disc."""
    k = wavenumber(data.frequency_hz, permittivity, conductivity_s_per_m)
    gap_mm = 0 if _medium_mm(data, permittivity) else data.rx_radius_mm - data.radius_mm
    return np.asarray(np.exp(k.imag * gap_mm))


def _medium_mm(data: Measurement, permittivity: float) -> float | None:
    """Return the radius of the medium, or None if it reaches to the antennas."""
    return data.radius_mm if data.cup_mm is not None and permittivity > 1 else None


def polar_radii_mm(data: Measurement) -> Real:
    """Return the paper's 1 mm steps, as far as the disc goes and short of the RX ring."""
    last = min(math.ceil(data.radius_mm), math.ceil(data.rx_radius_mm) - 1)
    return np.arange(last + 1, dtype=np.float64)


def rx_arc_mm(data: Measurement) -> float:
    """Return ds, the median distance along the ring from one RX point to the next."""
    around = np.sort(data.rx_deg[0] % 360)
    return math.radians(np.median(np.diff(around, append=around[0] + 360))) * data.rx_radius_mm


def polar_intensity(
    data: Measurement, conductivity_s_per_m: float, permittivity: float = 1
) -> Real:
    """Return I on the (radius, azimuth) grid. The sum over RX points is a circular convolution."""
    from scipy import fft

    k = wavenumber(data.frequency_hz, permittivity, conductivity_s_per_m)
    in_air = wavenumber(data.frequency_hz)
    if -k.imag.min() * (data.rx_radius_mm + data.radius_mm) > MAX_LOSS_NEPERS:
        raise InputError(
            f"A conductivity of {conductivity_s_per_m:g} S/m is too high for an RX radius of "
            f"{data.rx_radius_mm:g} mm: no wave crosses that much loss."
        )
    size = _lattice(data.rx_deg)
    half_turn = np.exp(2j * np.pi * np.arange(size // 2 + 1) / size)
    radii_mm = polar_radii_mm(data)
    medium_mm = _medium_mm(data, permittivity)
    rx_mm = data.rx_radius_mm * half_turn
    distance_mm, inside_mm = straight_rays(rx_mm, radii_mm[:, None] + 0j, medium_mm)
    spread_mm = np.full_like(distance_mm, data.rx_radius_mm) if medium_mm else distance_mm
    rays_mm = np.stack([distance_mm, inside_mm, spread_mm], axis=1, dtype=np.float32)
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
            for row, ray_mm in zip(total, rays_mm, strict=True):
                product = spectra * _kernel_spectrum(k[band], in_air[band], *ray_mm)
                # Folding the spectrum keeps every (size / AZIMUTHS)th point of the convolution.
                folded = product.reshape(-1, size // AZIMUTHS, AZIMUTHS).sum(axis=1)
                field = fft.ifft(folded, norm="forward", overwrite_x=True).view(np.float32)
                row += np.einsum("ij,ij->j", field, field).reshape(-1, 2).sum(axis=1)
    return total * (level * rx_arc_mm(data)) ** 2


def _kernel_spectrum(
    k: np.ndarray,
    in_air: np.ndarray,
    distance_mm: np.ndarray,
    inside_mm: np.ndarray,
    spread_mm: np.ndarray,
) -> np.ndarray:
    """The Fourier series of G around the ring, from its values over half a turn."""
    from scipy import fft

    phase = np.outer(k.real.astype(np.float32), inside_mm)
    phase += np.outer(in_air.real.astype(np.float32), distance_mm - inside_mm)
    size = np.exp(np.outer(k.imag.astype(np.float32), inside_mm)) / spread_mm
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
