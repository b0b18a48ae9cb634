"""Removing the direct wave and the echo of the breast's surface, which dwarf any lesion.

Both depend only on the angle from TX to RX, so passes are compared at equal *relative* angle.
At equal absolute angle the direct wave would survive, and the image would show the antennas.
"""

import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rotascan.imaging.measurement import SAME_ANGLE_DEG, Complex, Measurement, Real
from rotascan.protocols.errors import InputError

WIDEST_DOUBLET_DEG = 20
MAX_HARMONIC = 180


def subtract_average(data: Measurement) -> Measurement:
    """Subtract what the passes have in common. Anything centred on the axis goes with it."""
    if len(data.passes) < 2:
        raise InputError("Subtracting the average needs sweeps from two TX positions or more.")
    relative_deg = data.rx_deg - data.tx_deg[:, None]
    turn = round(360 / SAME_ANGLE_DEG)
    places, place = np.unique(np.round(relative_deg / SAME_ANGLE_DEG) % turn, return_inverse=True)
    if len(places) == relative_deg.shape[1]:
        common = _mean_by_place(data, place.reshape(relative_deg.shape))
    else:
        common = _fit_harmonics(data, relative_deg)
    return data.with_s21(np.subtract(data.s21, common, out=common))


def common_share(data: Measurement) -> float:
    """Return the share of the power that the passes have in common, or 0 for a single pass."""
    total = data.power().sum()
    if len(data.passes) < 2 or not total:
        return 0.0
    return float(1 - subtract_average(data).power().sum() / total)


def _mean_by_place(data: Measurement, place: NDArray[np.intp]) -> Complex:
    total = np.zeros(data.s21.shape[1:], dtype=np.complex128)
    for one_pass, places in zip(data.filled(), place, strict=True):
        total[places] += one_pass
    count = np.bincount(place[data.acquired], minlength=place.shape[1])
    return np.asarray((total / np.maximum(count, 1)[:, None])[place])


def _fit_harmonics(data: Measurement, relative_deg: Real) -> Complex:
    """Fit a Fourier series to all passes, for when they sample different relative angles."""
    from scipy import linalg

    step_deg = np.median(np.diff(np.sort(data.rx_deg[0] % 360), append=np.inf))
    highest = min(MAX_HARMONIC, int(180 / step_deg + 1e-6))
    phases = np.outer(np.radians(relative_deg[data.acquired]), np.arange(highest + 1))
    basis = linalg.orth(np.hstack([np.cos(phases), np.sin(phases)]), rcond=1e-8)
    common = np.zeros_like(data.s21)
    common[data.acquired] = basis @ (basis.T @ data.s21[data.acquired])
    return common


def sections(tx_deg: Real) -> list[NDArray[np.intp]]:
    """Return the TX indices of each doublet or triplet of close TX positions, anticlockwise."""
    order = np.argsort(tx_deg % 360)
    around = tx_deg[order] % 360
    gaps = np.diff(around, append=around[0] + 360)
    apart = gaps > min(WIDEST_DOUBLET_DEG, 1.5 * gaps.min())
    if not apart.any():  # evenly spaced all round: neighbours pair up
        return np.array_split(order, len(order) // 2)
    first = int(np.flatnonzero(apart)[-1]) + 1
    groups = np.split(np.roll(order, -first), np.flatnonzero(np.roll(apart, -first))[:-1] + 1)
    return [group for group in groups if len(group) > 1]


def _measured_sections(data: Measurement) -> list[NDArray[np.intp]]:
    groups = [
        np.array([tx for tx in group if tx in data.passes]) for group in sections(data.tx_deg)
    ]
    groups = [group for group in groups if len(group) > 1]
    if not groups:
        raise InputError(
            "Doublet subtraction needs sweeps from two TX positions within "
            f"{WIDEST_DOUBLET_DEG} degrees of each other.",
            "Use the average or a reference scan.",
        )
    return groups


def subtract_section_average(data: Measurement) -> Measurement:
    """Subtract each doublet's average from its passes, which stay where they were measured.

    This is doublet subtraction for the coherent methods.
    """
    s21 = np.full_like(data.s21, np.nan)
    for group in _measured_sections(data):
        s21[group] = subtract_average(data.of_passes(group)).s21
    return data.with_s21(s21)


def doublet_differences(data: Measurement) -> Measurement:
    """Return one pass for each doublet (two for a triplet): the difference, placed midway."""
    pairs = [pair for group in _measured_sections(data) for pair in itertools.pairwise(group)]
    first, second = np.array(pairs).T
    half_deg = (data.tx_deg[second] - data.tx_deg[first]) % 360 / 2
    # A pass less the pair's average is half of the difference, on or off a common RX grid.
    halves = [subtract_average(data.of_passes(np.array(pair))).s21[0] for pair in pairs]
    return replace(
        data,
        s21=2 * np.array(halves),
        tx_deg=data.tx_deg[first] + half_deg,
        rx_deg=data.rx_deg[first] + half_deg[:, None],
    )


def check_reference(data: Measurement, reference: Measurement) -> None:
    """Raise `InputError` unless the reference has the scan's angles, radii and frequencies."""

    def same_angles(a: Real, b: Real) -> bool:
        return a.shape == b.shape and bool((np.abs((a - b + 180) % 360 - 180) < 1e-3).all())

    radii_mm = [(one.tx_radius_mm, one.rx_radius_mm) for one in (data, reference)]
    agree = {
        "TX angles": same_angles(data.tx_deg, reference.tx_deg),
        "RX angles": same_angles(data.rx_deg, reference.rx_deg),
        "antenna radii": np.allclose(radii_mm[0], radii_mm[1]),
        "frequencies": data.frequency_hz.shape == reference.frequency_hz.shape
        and np.allclose(data.frequency_hz, reference.frequency_hz, rtol=1e-6),
    }
    if differing := [what for what, same in agree.items() if not same]:
        raise InputError(f"The reference scan has other {' and '.join(differing)} than the scan.")


def subtract_reference(data: Measurement, reference: Measurement) -> Measurement:
    """Subtract a reference scan, sweep by sweep."""
    check_reference(data, reference)
    return data.with_s21(data.s21 - reference.s21)
