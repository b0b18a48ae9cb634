"""Multiple scattering among the inclusions and the phantom's wall, by Graf's addition theorem."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.phantom import Inclusion, Phantom
from rotascan.simulators.field.bessel import Complex, log_bessel, log_hankel
from rotascan.simulators.field.boundary import core_radius_mm, interface, wall, wavenumber_per_mm

C = TypeVar("C", np.complex64, np.complex128)

WORKING_VALUES = 200_000  # the size of the largest array while solving
NEGLIGIBLE = 1e-15  # smaller values are set to zero, because subnormal numbers are slow


@dataclass(frozen=True)
class Echo:
    """What the inclusions add to the field: (project @ rx) . mix @ (project @ tx).

    The matrices are per frequency. They are a simulator's largest store, hence single precision.
    """

    project: NDArray[np.complex64] | None
    """From an antenna's harmonics to the inclusions'. None where that would be no saving."""
    mix: NDArray[np.complex64]
    order: int

    def between(self, harmonics: NDArray[np.complex64]) -> NDArray[np.complex64]:
        """Return the inclusions' field from TX to RX at each frequency.

        `harmonics` is (frequency, harmonic, antenna), for harmonics -N to N and TX then RX.
        """
        waves = np.ascontiguousarray(_central(harmonics, self.order))
        if self.project is not None:
            waves = self.project @ waves
        return np.asarray((waves[:, None, :, 1] @ (self.mix @ waves[:, :, :1]))[:, 0, 0])


def harmonics_for(size: float) -> int:
    """Return the order past which a circle with k * radius = `size` scatters almost nothing."""
    return math.ceil(size + 3 * math.cbrt(size))


def reach_mm(phantom: Phantom) -> float:
    """Return how far from the phantom's centre its inclusions extend."""
    return max(abs(_centre(one)) + one.radius_mm for one in phantom.inclusions)


def solve_echo(phantom: Phantom, frequency_hz: NDArray[np.float64], order: int) -> Echo:
    """Solve one linear system per frequency, which serves every pair of antenna positions."""
    k_top = float(np.abs(wavenumber_per_mm(phantom, frequency_hz)).max())
    orders = [
        harmonics_for(k_top * one.radius_mm) + _near_field_orders(phantom, one)
        for one in phantom.inclusions
    ]
    reach = reach_mm(phantom)
    crowding = reach / core_radius_mm(phantom)
    wall_order = max(order, harmonics_for(k_top * reach) + math.ceil(4 / (1.1 - crowding)))

    unknowns = sum(2 * each + 1 for each in orders)
    at_once = max(1, WORKING_VALUES // (unknowns * max(unknowns, 2 * wall_order + 1)))
    projects, mixes = [], []
    for start in range(0, len(frequency_hz), at_once):
        project, mix = _solve(phantom, frequency_hz[start : start + at_once], orders, wall_order)
        project = _central(project.mT, order).mT
        if unknowns > order * 1.2:
            mix = project.mT @ mix @ project
        else:
            projects.append(_single(project))
        mixes.append(_single(mix))
    return Echo(np.concatenate(projects) if projects else None, np.concatenate(mixes), order)


def _near_field_orders(phantom: Phantom, one: Inclusion) -> int:
    """Return the extra harmonics that an inclusion needs when it almost touches a neighbour."""
    gaps_mm = [core_radius_mm(phantom) - abs(_centre(one)) - one.radius_mm] + [
        abs(_centre(one) - _centre(other)) - one.radius_mm - other.radius_mm
        for other in phantom.inclusions
        if other != one
    ]
    return round(1 / (min(gaps_mm) / one.radius_mm + 0.15))


def _solve(
    phantom: Phantom, frequency_hz: NDArray[np.float64], orders: list[int], wall_order: int
) -> tuple[Complex, Complex]:
    k = wavenumber_per_mm(phantom, frequency_hz)
    inclusions = phantom.inclusions
    ends = np.cumsum([2 * order + 1 for order in orders])
    rows = [slice(end - 2 * order - 1, end) for end, order in zip(ends, orders, strict=True)]
    opposite = np.concatenate([np.arange(row.start, row.stop)[::-1] for row in rows])
    units = [log_hankel(k * one.radius_mm, n) for one, n in zip(inclusions, orders, strict=True)]

    # Standing waves about the phantom's centre, as seen from each inclusion. By reciprocity the
    # way back is the same matrix with every harmonic's sign reversed.
    wall_units = log_hankel(k * core_radius_mm(phantom), wall_order)
    inward = np.concatenate(
        [
            _translation(log_bessel, k, _centre(one), -unit, wall_units)
            for one, unit in zip(inclusions, units, strict=True)
        ],
        axis=1,
    )
    outward = inward[:, opposite, ::-1].mT
    boundary = wall(phantom, frequency_hz, wall_order)
    coupling = (inward * boundary.reflect_inside[:, None, :]) @ outward
    for p, q in itertools.combinations(range(len(inclusions)), 2):
        offset_mm = _centre(inclusions[p]) - _centre(inclusions[q])
        direct = _translation(log_hankel, k, offset_mm, -units[p], -units[q])
        coupling[:, rows[p], rows[q]] += direct
        coupling[:, rows[q], rows[p]] += direct[:, ::-1, ::-1].mT

    reflect = np.concatenate(
        [
            interface(wavenumber_per_mm(one, frequency_hz), k, one.radius_mm, n).reflect_outside
            for one, n in zip(inclusions, orders, strict=True)
        ],
        axis=1,
    )
    system = np.eye(ends[-1]) - reflect[:, :, None] * coupling
    response = np.linalg.inv(system) * reflect[:, None, :]
    return inward * boundary.transmit[:, None, :], response[:, opposite]


def _translation(
    log_wave: Callable[[Complex, int], Complex],
    k: Complex,
    offset_mm: complex,
    log_to: Complex,
    log_from: Complex,
) -> Complex:
    """Return Graf's matrix (frequency, to, from), rows and columns scaled by these logarithms."""
    to_order, from_order = log_to.shape[1] // 2, log_from.shape[1] // 2
    order = to_order + from_order
    # A centred inclusion is moved by a picometre, since log J(n, 0) does not exist.
    logs = log_wave(k * max(abs(offset_mm), 1e-9), order)
    logs += 1j * np.angle(offset_mm) * np.arange(-order, order + 1)
    difference = np.arange(2 * from_order + 1) - np.arange(2 * to_order + 1)[:, None]
    scale = log_to[:, :, None] + log_from[:, None, :]
    return np.asarray(np.exp(logs[:, difference + 2 * to_order] + scale))


def _centre(inclusion: Inclusion) -> complex:
    return complex(inclusion.x_mm, inclusion.y_mm)


def _central(harmonics: NDArray[C], order: int) -> NDArray[C]:
    """Return harmonics -order to order, out of a longer second axis."""
    middle = harmonics.shape[1] // 2
    return harmonics[:, middle - order : middle + order + 1]


def _single(values: Complex) -> NDArray[np.complex64]:
    return np.where(np.abs(values) < NEGLIGIBLE, 0, values).astype(np.complex64, order="C")
