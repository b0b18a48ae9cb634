"""What the inversion needs to know of the thing that it images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rotascan.imaging.measurement import Complex, Real
from rotascan.imaging.tomography.pixels import Pixels
from rotascan.imaging.tomography.solver import Basis, Mesh

LOWEST_SHARE = 0.4
"""A stage's band begins at this share of its top. Lower frequencies have no more to add."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """The unknowns: maps that cannot be negative, and numbers that hold for the whole subject."""

    pixels: Pixels
    maps: Real
    """(map, pixel)."""
    numbers: Real
    """Each in units of its own spread, so that it is expected to lie between about -1 and 1."""

    def at(self, xy_mm: Complex) -> Real:
        """Return the maps at these points, along a new first axis."""
        return np.asarray(self.pixels.interpolation(xy_mm) @ self.maps.T).T.reshape(
            -1, *xy_mm.shape
        )


@dataclass(frozen=True, eq=False)
class Section:
    """An estimate at the solver's points. Its permittivity is a sum of patterns times materials."""

    mesh: Mesh
    patterns: Real
    """(pattern, ring, angle), times each point's area. The maps come first."""
    materials: Callable[[float], Complex]
    """Gives each pattern's complex permittivity at a frequency."""
    by_numbers: Callable[[float], Complex]
    """Gives the (number, point) derivative of permittivity times area, at a frequency."""


@dataclass(frozen=True)
class Stage:
    """One band of frequencies, and the effort spent on it."""

    top_hz: float
    frequencies: int
    pixel_mm: float
    steps: int
    rivals: int
    """How many estimates enter the stage: the best of the stage before."""

    @property
    def work(self) -> float:
        """A rough measure of the time that one estimate takes."""
        return self.steps * self.frequencies / self.pixel_mm**2

    def pick(self, frequency_hz: Real) -> list[int]:
        """Return the indices of frequencies spread evenly over this stage's band."""
        top_hz = np.clip(self.top_hz, frequency_hz[0], frequency_hz[-1])
        wanted = np.linspace(max(frequency_hz[0], LOWEST_SHARE * top_hz), top_hz, self.frequencies)
        return sorted({int(np.abs(frequency_hz - one).argmin()) for one in wanted})


class Subject(Protocol):
    """A kind of thing to image: a breast in its cup, or objects in air."""

    radius_mm: float
    """Of the disc that the maps cover."""
    rim_mm: float
    """Of the circle outside which there is only air."""
    layers: int
    stages: tuple[Stage, ...]
    usual_top: float
    """A map rises above this only where the data call for it."""
    edge_cost_per_mm: float
    """A step of 1 in a map, 1 mm long, must lower the misfit by this share to be believed."""
    area_cost_per_mm2: float
    """The same for a value of 1 over 1 mm2."""

    def starts(self) -> list[Estimate]:
        """Return the first guesses."""

    def permittivity(self, estimate: Estimate, xy_mm: Complex, frequency_hz: float) -> Complex:
        """Return an estimate's complex relative permittivity at these places."""

    def basis_size(self, frequency_hz: float) -> float:
        """Return the `size` of a basis that resolves the field."""

    def edge_order(self, frequency_hz: float) -> int:
        """Return the highest harmonic of the field on the edges."""

    def section(self, estimate: Estimate, basis: Basis) -> Section:
        """Lay an estimate over the solver's points."""
