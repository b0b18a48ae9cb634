"""Objects in air as unknowns: a map of permittivity and one of conductivity."""

import numpy as np

from rotascan.imaging.measurement import Complex
from rotascan.imaging.tomography.antennas import air_wavenumber
from rotascan.imaging.tomography.observations import SPARE_ORDERS
from rotascan.imaging.tomography.pixels import Pixels
from rotascan.imaging.tomography.solver import Basis, Mesh
from rotascan.imaging.tomography.subject import Estimate, Section, Stage

LOSS_UNIT_HZ = 4e9
"""The second map is the imaginary part of the permittivity at this frequency."""


class ObjectsInAir:
    """The `Subject` for a scan with no cup. The first map is the permittivity less 1."""

    layers = 0
    stages: tuple[Stage, ...] = (
        Stage(2e9, frequencies=2, pixel_mm=8.0, steps=6, rivals=1),
        Stage(4e9, frequencies=3, pixel_mm=5.5, steps=5, rivals=1),
        Stage(6.4e9, frequencies=4, pixel_mm=3.5, steps=6, rivals=1),
    )
    usual_top = 100.0
    edge_cost_per_mm = 3e-3
    area_cost_per_mm2 = 1e-4

    def __init__(self, radius_mm: float) -> None:
        self.radius_mm = self.rim_mm = radius_mm

    def starts(self) -> list[Estimate]:
        """Return air alone."""
        pixels = Pixels(self.radius_mm, self.radius_mm)
        return [Estimate(pixels, np.zeros((2, len(pixels))), np.zeros(0))]

    def permittivity(self, estimate: Estimate, xy_mm: Complex, frequency_hz: float) -> Complex:
        """Return the complex permittivity at these places."""
        return np.asarray(1 + self.materials(frequency_hz)[:2] @ estimate.at(xy_mm))

    def basis_size(self, frequency_hz: float) -> float:
        """Return a size that resolves waves in plastics, and the detail of a map besides."""
        return (2 * air_wavenumber(frequency_hz) + 0.15) * self.radius_mm

    def edge_order(self, frequency_hz: float) -> int:
        """Return the highest order that the antennas see."""
        return int(air_wavenumber(frequency_hz) * self.rim_mm) + SPARE_ORDERS + 1

    def materials(self, frequency_hz: float) -> Complex:
        """Return the permittivity of each map's unit, and of air."""
        return np.array([1, -1j * LOSS_UNIT_HZ / frequency_hz, 1])

    def section(self, estimate: Estimate, basis: Basis) -> Section:
        """Lay an estimate over the solver's points."""
        mesh = Mesh(basis, np.full((1, len(basis.angle)), self.rim_mm))
        patterns = np.array([*estimate.at(mesh.xy_mm) * mesh.area_mm2, mesh.area_mm2])
        no_numbers = np.zeros((0, mesh.area_mm2.size), np.complex128)
        return Section(mesh, patterns, self.materials, lambda _: no_numbers)
