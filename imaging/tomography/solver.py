"""The forward model: the field inside a disc of any permittivity, by Galerkin's method.

The disc is a core inside any number of thin layers, such as skin and an air gap. The coordinates
follow the layers' edges, so a skin needs no fine grid and may have any smooth shape. The field is
a sum of basis functions, each a radial function times a sine or cosine:

- in the core, the modes of a drum, up to a limit on their wavenumber;
- for each edge, a function that is 1 there and falls to 0 at the next edges, or at the axis;
- in each layer, a parabola that is 0 at both its edges.

On the rim, every harmonic meets the exact condition for an outgoing wave. That leaves one dense
system of 200 to 1200 unknowns for each frequency, and single precision is enough for it.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rotascan.imaging.measurement import Complex, Real

Single = NDArray[np.float32]
ComplexSingle = NDArray[np.complex64]

LAYER_POINTS = 4


class Basis:
    """The basis functions, and the (ring, angle) points at which integrals are summed.

    `size` is the highest wavenumber times the core's radius. `edge_order` is the highest harmonic
    on the edges. The points lie at most `spacing` core radii apart.
    """

    def __init__(self, size: float, layers: int, edge_order: int, spacing: float) -> None:
        rings = max(int(0.6 * size) + 5, int(np.pi / 2 / spacing))
        rules = [_gauss(count) for count in (rings, *[LAYER_POINTS] * layers)]
        self.element = np.repeat(np.arange(layers + 1), [len(rule[0]) for rule in rules])
        """For each ring: 0 in the core, 1 in the innermost layer, and so on."""
        self.across, self.ring_weight = np.hstack(rules)
        """For each ring: where it lies in its element, from 0 to 1, and its Gauss weight."""
        self.edge_rings = np.flatnonzero(self.across == 1)
        self.edge_order = edge_order

        functions = [*self._edge_functions(layers), *self._drum_modes(size)]
        # Each radial function serves a cosine and a sine.
        columns = [(f, j) for f in functions for j in {max(0, 2 * f.order - 1), 2 * f.order}]
        self._harmonic = np.array([j for _, j in columns])
        self._value = np.array([one.value for one, _ in columns], np.float32).T.copy()
        self._slope = np.array([one.slope for one, _ in columns], np.float32).T.copy()
        self._members = [np.flatnonzero(self._harmonic == j) for j in np.unique(self._harmonic)]
        self.rim = np.flatnonzero(self._value[-1] == 1)
        """The functions that are not 0 on the rim."""

        count = max(len(self._members) + 16, int(2 * np.pi / spacing))
        self.angle = 2 * np.pi * np.arange(count) / count
        waves, slopes = fourier(self.angle, len(self._members) // 2)
        norm = np.linalg.norm(waves, axis=0) * np.sqrt(2 * np.pi / count)
        self._wave, self._wave_slope = ((one / norm).astype(np.float32) for one in (waves, slopes))

    def _edge_functions(self, layers: int) -> list["_Radial"]:
        t, functions = self.across, []
        within = [self.element == element for element in range(layers + 2)]
        for order in range(self.edge_order + 1):
            for edge in range(layers + 1):
                power = 1 if edge else order
                value = within[edge] * t**power + within[edge + 1] * (1 - t)
                slope = within[edge] * power * t ** (power - 1.0) - within[edge + 1]
                functions.append(_Radial(order, value, slope))
            for layer in within[1:-1]:
                functions.append(_Radial(order, layer * t * (1 - t), layer * (1 - 2 * t)))
        return functions

    def _drum_modes(self, size: float) -> list["_Radial"]:
        from scipy import special

        core, functions = (self.element == 0) & (self.across < 1), []
        for order in range(int(size)):
            roots = special.jn_zeros(order, int((size - order) / np.pi) + 1)
            for root in roots[roots <= size]:
                x = root * self.across
                value = core * special.jv(order, x)
                slope = order / x * value - core * special.jv(order + 1, x)
                functions.append(_Radial(order, value, root * slope))
        return functions

    def integral(self, weight: Real, left: str = "", right: str = "") -> Single:
        """Return the sum over the points of `weight` times each pair of functions.

        `left` and `right` name a derivative to take first: "across" or "angle".
        """
        rings = np.flatnonzero(weight.any(axis=1))
        radial = [(self._slope if d == "across" else self._value)[rings] for d in (left, right)]
        waves = [self._wave_slope if d == "angle" else self._wave for d in (left, right)]
        coupling = (waves[0].T * weight[rings, None].astype(np.float32)) @ waves[1]
        # Thin layers touch only the edge functions, which come first.
        count = (
            int(
                np.flatnonzero((radial[0] != 0).any(axis=0) | (radial[1] != 0).any(axis=0)).max(
                    initial=0
                )
            )
            + 1
        )
        matrix = np.zeros((len(self._harmonic),) * 2, np.float32)
        for j, members in enumerate(self._members):
            partner = coupling[:, j].take(self._harmonic[:count], axis=1) * radial[1][:, :count]
            matrix[members, :count] = radial[0][:, members].T @ partner
        return matrix

    def at_points(self, coefficients: ComplexSingle) -> ComplexSingle:
        """Return the (point, field) values of fields given as (function, field) coefficients."""
        parts = np.ascontiguousarray(coefficients).view(np.float32)
        rings = np.stack([self._value[:, one] @ parts[one] for one in self._members], axis=1)
        return np.asarray(self._wave @ rings).reshape(-1, parts.shape[1]).view(np.complex64)

    def rim_harmonics(self, order: int) -> Complex:
        """Return the integral round the rim of each rim function times exp(jn angle)."""
        turns = np.exp(1j * np.outer(self.angle, np.arange(-order, order + 1)))
        waves = self._wave[:, self._harmonic[self.rim]]
        return np.asarray(waves.T @ turns * (2 * np.pi / len(self.angle)))


@dataclass(frozen=True, eq=False)
class _Radial:
    order: int
    value: Real
    slope: Real


cached_basis = lru_cache(maxsize=8)(Basis)


def _gauss(count: int) -> Real:
    """Return Gauss points on 0 to 1 and their weights, and then the point 1 with no weight."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return np.array([[*(points + 1) / 2, 1], [*weights / 2, 0]])


def fourier(angle: Real, order: int) -> tuple[Real, Real]:
    """Return 1, cos, sin, cos 2, sin 2 and so on at each angle, and their derivatives."""
    j = np.arange(2 * order + 1)
    n = (j + 1) // 2
    phase = np.outer(angle, n) - np.where((j % 2 == 0) & (j > 0), np.pi / 2, 0)
    return np.cos(phase), -n * np.sin(phase)


class Mesh:
    """A basis laid over one shape. `edges_mm` is (edge, angle), and the last edge is a circle."""

    def __init__(self, basis: Basis, edges_mm: Real) -> None:
        self.basis = basis
        self.rim_mm = float(edges_mm[-1, 0])
        edges_mm = np.vstack([np.zeros_like(basis.angle), edges_mm])
        self._width_mm = np.diff(edges_mm, axis=0)[basis.element]
        self.radius_mm = edges_mm[basis.element] + basis.across[:, None] * self._width_mm
        self._weight = basis.ring_weight[:, None] * (2 * np.pi / len(basis.angle))
        self.area_mm2 = self._weight * self.radius_mm * self._width_mm
        self.xy_mm = self.radius_mm * np.exp(1j * basis.angle)

    def stiffness(self) -> Single:
        """Return the integral of the product of the gradients of each pair of functions."""
        radius, width, integral = self.radius_mm, self._width_mm, self.basis.integral
        spectrum = np.fft.rfft(radius)
        tilt = np.fft.irfft(1j * np.arange(spectrum.shape[1]) * spectrum, radius.shape[1]) / radius
        mixed = integral(self._weight * tilt, "across", "angle")
        matrix = integral(self._weight * (1 + tilt**2) * radius / width, "across", "across")
        matrix += integral(self._weight * width / radius, "angle", "angle")
        matrix -= mixed
        matrix -= mixed.T
        return matrix


@dataclass(frozen=True, eq=False)
class Rim:
    """What the air outside the disc adds to the system, at one frequency."""

    radiation: ComplexSingle
    loads: Complex
    """(rim function, harmonic): a unit source of each harmonic that the antennas use."""

    @classmethod
    def of(cls, basis: Basis, size: float, order: int) -> "Rim":
        """Return the terms for a rim whose radius times the wavenumber in air is `size`."""
        from scipy import special

        n = np.arange(-basis.edge_order, basis.edge_order + 1)
        outgoing = size * special.h2vp(n, size) / special.hankel2(n, size)
        harmonics = basis.rim_harmonics(basis.edge_order)
        radiation = (harmonics * outgoing) @ harmonics.conj().T / (2 * np.pi)
        return cls(radiation.astype(np.complex64), basis.rim_harmonics(order))


def solve(
    basis: Basis, stiffness: Single, masses: Single, squares: Complex, rim: Rim
) -> tuple[ComplexSingle, Complex]:
    """Return the field of each of the rim's loads, and its harmonics on the rim.

    The square of the wavenumber is the sum of `squares` times the real patterns whose integrals
    are `masses`. The field is (function, load) coefficients.
    """
    from scipy.linalg import lapack

    weights = squares.astype(np.complex64).view(np.float32).reshape(-1, 2)
    system = (
        (masses.reshape(len(masses), -1).T @ -weights).view(np.complex64).reshape(stiffness.shape)
    )
    system.real += stiffness
    system[np.ix_(basis.rim, basis.rim)] -= rim.radiation
    loads = np.zeros((len(system), rim.loads.shape[1]), np.complex64, order="F")
    loads[basis.rim] = rim.loads
    # The system is symmetric, so its transpose serves, and is in LAPACK's order without a copy.
    factors, pivots, _ = lapack.cgetrf(system.T, overwrite_a=True)
    field, _ = lapack.cgetrs(factors, pivots, loads, overwrite_b=True)
    return field, rim.loads.conj().T @ field[basis.rim] / (2 * np.pi)
