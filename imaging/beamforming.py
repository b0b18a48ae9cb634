"""Delay-and-sum and delay-multiply-and-sum: the radar baselines, along straight rays."""

from collections.abc import Callable, Iterator

import numpy as np

from rotascan.imaging.grid import Intensity, disc_mm, fill_disc
from rotascan.imaging.measurement import Complex, Measurement, Real, chunks, wavenumber

SAMPLES_PER_WAVELENGTH = 32
Beamformer = Callable[[Measurement, float], Intensity]
"""Takes echoes that are free of cable delay, and the permittivity of the medium."""


def das(data: Measurement, permittivity: float) -> Intensity:
    """Image by delay-and-sum: the power of the mean echo. `data` must be free of cable delay."""
    total = sum(echoes.sum(axis=0) for echoes in _echoes(data, permittivity))
    return fill_disc(np.abs(total / data.acquired.sum()).astype(float) ** 2, data.radius_mm)


def dmas(data: Measurement, permittivity: float) -> Intensity:
    """Image by delay-multiply-and-sum: the squared mean product of every two echoes.

    Each echo's magnitude is first replaced by its square root.
    """
    alone = np.zeros(len(disc_mm(data.radius_mm)))
    total = alone.astype(np.complex128)
    for echoes in _echoes(data, permittivity):
        size = np.abs(echoes)
        total += (echoes / np.sqrt(size + np.float32(1e-30))).sum(axis=0)
        alone += size.sum(axis=0)
    # The sum over all pairs is the square of the sum, less each echo's product with itself.
    count = int(data.acquired.sum())
    pairs = (np.abs(total) ** 2 - alone) / max(1, count * (count - 1))
    return fill_disc(pairs.clip(0) ** 2, data.radius_mm)


def _echoes(data: Measurement, permittivity: float) -> Iterator[Complex]:
    """(sweep, pixel) blocks: each sweep's analytic signal at the delay of each pixel."""
    pixels = disc_mm(data.radius_mm)
    radius_mm, index = data.radius_mm, float(np.sqrt(permittivity))
    k = wavenumber(data.frequency_hz).real
    step_mm = float(2 * np.pi / k.max() / SAMPLES_PER_WAVELENGTH)
    # The medium fills the cup. With no cup, it reaches to the antennas.
    medium_mm = radius_mm if data.cup_mm is not None else None
    gaps_mm = data.tx_radius_mm + data.rx_radius_mm - 2 * radius_mm
    shortest_mm = gaps_mm * (1 if medium_mm else index) - step_mm
    paths_mm = shortest_mm + np.arange(0, 4 * radius_mm * index + 3 * step_mm, step_mm)

    sweeps = data.s21[data.acquired]
    tx_mm = np.broadcast_to(data.tx_xy_mm, data.rx_deg.shape)[data.acquired]
    rx_mm = data.rx_xy_mm[data.acquired]
    for block in chunks(len(sweeps), len(paths_mm), budget=2_000_000):
        signals = _pulses(sweeps[block], k, paths_mm)
        for part in chunks(len(signals), len(pixels)):
            there, back = (
                _path_mm(antennas[block][part], pixels, medium_mm, index)
                for antennas in (tx_mm, rx_mm)
            )
            sample = np.rint((there + back - shortest_mm) / step_mm).astype(np.intp)
            yield np.take_along_axis(signals[part], sample, axis=1)


def _pulses(sweeps: Complex, k: Real, paths_mm: Real) -> Complex:
    """Return the (sweep, path) time signals, by a plain sum since frequencies may be uneven."""
    total = np.zeros((len(sweeps), len(paths_mm)), dtype=np.complex64)
    for band in chunks(len(k), len(paths_mm)):
        delays = np.exp(1j * np.outer(k[band], paths_mm)).astype(np.complex64)
        total += sweeps[:, band].astype(np.complex64) @ delays
    return np.asarray(total / len(k))


def _path_mm(antennas_mm: Complex, pixels: Complex, medium_mm: float | None, index: float) -> Real:
    """(antenna, pixel): a straight ray's length, its part in the medium counted `index` times."""
    distinct, which = np.unique(antennas_mm.astype(np.complex64), return_inverse=True)
    length, inside = straight_rays(distinct[:, None], pixels.astype(np.complex64), medium_mm)
    return np.asarray(length + (index - 1) * inside)[which]


def straight_rays(
    antennas_mm: np.ndarray, pixels: np.ndarray, medium_mm: float | None
) -> tuple[Real, Real]:
    """Return each ray's length, and its part within `medium_mm` of the axis. None is no limit."""
    ray = antennas_mm - pixels
    length = np.abs(ray)
    if medium_mm is None:
        return length, length
    along = (ray * pixels.conj()).real / length
    return length, np.sqrt((along**2 + medium_mm**2 - np.abs(pixels) ** 2).clip(0)) - along
