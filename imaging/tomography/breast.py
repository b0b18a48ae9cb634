"""A breast as unknowns: one map of tissue, the outline, the skin, and how her tissues differ.

Fat, gland and tumour differ mainly in their water, so at every frequency their complex
permittivities lie nearly on one line. The map is the place on that line: 0 for fat, 1 for typical
gland, and about 1.35 for a typical tumour.
"""

from dataclasses import dataclass

import numpy as np

from rotascan.imaging.measurement import VACUUM_F_PER_M, Complex, Real
from rotascan.imaging.tomography.antennas import air_wavenumber
from rotascan.imaging.tomography.pixels import Pixels
from rotascan.imaging.tomography.solver import Basis, Mesh, fourier
from rotascan.imaging.tomography.subject import Estimate, Section, Stage


@dataclass(frozen=True)
class Debye:
    """A tissue with one relaxation and a static conductivity."""

    high_frequency: float
    step: float
    relaxation_s: float
    conductivity_s_per_m: float

    def at(self, frequency_hz: float) -> complex:
        """Return the complex relative permittivity."""
        omega = 2 * np.pi * frequency_hz
        relaxing = self.step / (1 + 1j * omega * self.relaxation_s)
        loss = self.conductivity_s_per_m / (omega * VACUUM_F_PER_M)
        return complex(self.high_frequency + relaxing - 1j * loss)


FAT = Debye(3.14, 1.71, 14.65e-12, 0.036)
GLAND = Debye(13.8, 35.5, 13e-12, 0.74)
SKIN = Debye(15.9, 23.8, 13e-12, 0.83)
WALL_MM, WALL_PERMITTIVITY = 1.0, 2.7

OUTLINE_ORDER, SKIN_ORDER = 8, 3
TYPICAL_GAP_MM, TYPICAL_SKIN_MM = 1.0, 1.7
RIM_MARGIN_MM = 4.0
"""The solver's disc reaches this far past the cup, so that a breast may stand off the axis."""
THINNEST_GAP_MM = 0.2
MATERIAL_SPREADS = np.array([0.15, 0.4, 0.15, 0.12, 0.2, 0.5])
"""Of the logarithms of: fat's permittivity and loss, gland's loss, skin's permittivity and loss,
and the thickness of the cup's wall."""
_ORDERS = (np.arange(2 * OUTLINE_ORDER + 1) + 1) // 2
OUTLINE_SPREADS_MM = 3.0 / (1 + _ORDERS)
SKIN_SPREADS = 0.3 / (1 + _ORDERS[: 2 * SKIN_ORDER + 1])
"""Of the harmonics of the logarithm of the skin's thickness."""
STARTS = (
    (0.01, 0.8),
    (0.08, 0.7),
    (0.2, 0.7),
    (0.5, 0.4),
    (0.6, 0.52),
    (0.45, 0.7),
    (0.75, 0.6),
    (0.85, 0.7),
)
"""The first guesses: a dense middle of this value, out to this share of the cup's radius."""
_SPLITS = np.cumsum([len(MATERIAL_SPREADS), len(OUTLINE_SPREADS_MM)])
NUMBERS = int(_SPLITS[-1]) + len(SKIN_SPREADS)


class BreastInCup:
    """The `Subject` for a scan with a cup. The layers are the skin, and the air around it."""

    layers = 2
    stages: tuple[Stage, ...] = (
        Stage(1.2e9, frequencies=3, pixel_mm=7.0, steps=8, rivals=len(STARTS)),
        Stage(1.6e9, frequencies=3, pixel_mm=5.0, steps=6, rivals=3),
        Stage(2.2e9, frequencies=4, pixel_mm=4.0, steps=6, rivals=1),
        Stage(3.0e9, frequencies=5, pixel_mm=3.1, steps=4, rivals=1),
        Stage(4.0e9, frequencies=6, pixel_mm=2.5, steps=5, rivals=1),
    )
    usual_top = 1.0
    edge_cost_per_mm = 6e-3
    area_cost_per_mm2 = 2e-3

    def __init__(self, cup_mm: float) -> None:
        self.radius_mm = cup_mm / 2
        self.rim_mm = self.radius_mm + RIM_MARGIN_MM

    def starts(self) -> list[Estimate]:
        """Return round breasts, from fatty to dense."""
        pixels = Pixels(self.radius_mm, 3)
        out = np.abs(pixels.xy_mm)[None] / self.radius_mm
        return [
            Estimate(pixels, value / (1 + np.exp((out - reach) / 0.08)), np.zeros(NUMBERS))
            for value, reach in STARTS
        ]

    def permittivity(self, estimate: Estimate, xy_mm: Complex, frequency_hz: float) -> Complex:
        """Return the breast's complex permittivity at these places, as a mean over 1 mm."""
        dense, fat, skin, *_ = self.materials(estimate.numbers, frequency_hz)
        outer_mm, skin_mm = self.outline_mm(estimate.numbers, np.angle(xy_mm))
        depth_mm = outer_mm - np.abs(xy_mm)
        body, core = ((mm + 0.5).clip(0, 1) for mm in (depth_mm, depth_mm - skin_mm))
        inside = fat + dense * estimate.at(xy_mm)[0]
        return np.asarray(1 - body + (body - core) * skin + core * inside)

    def basis_size(self, frequency_hz: float) -> float:
        """Return a size that resolves waves in a tumour, and the detail of a map besides."""
        return (7.5 * air_wavenumber(frequency_hz) + 0.25) * self.radius_mm

    def edge_order(self, frequency_hz: float) -> int:
        """Return an order that resolves waves in fat, and what the outline makes of them."""
        return int(2.2 * air_wavenumber(frequency_hz) * self.rim_mm) + OUTLINE_ORDER + 2

    def outline_mm(self, numbers: Real, angle: Real) -> tuple[Real, Real]:
        """Return the radius of the skin's outer surface, and the skin's thickness."""
        _, outline, skin = np.split(numbers, _SPLITS)
        waves = fourier(angle, OUTLINE_ORDER)[0]
        outer_mm = self.radius_mm - TYPICAL_GAP_MM + waves @ (outline * OUTLINE_SPREADS_MM)
        outer_mm = outer_mm.clip(self.radius_mm / 3, self.rim_mm - THINNEST_GAP_MM)
        thickness = np.exp((waves[:, : len(skin)] @ (skin * SKIN_SPREADS)).clip(-3, 1.3))
        return outer_mm, np.minimum(TYPICAL_SKIN_MM * thickness, outer_mm / 2)

    def materials(self, numbers: Real, frequency_hz: float) -> Complex:
        """Return the permittivity of the map's unit, fat, skin, air and the cup's wall."""
        return self._materials(numbers, frequency_hz)[0]

    def _materials(self, numbers: Real, frequency_hz: float) -> tuple[Complex, Complex]:
        """Return `materials`, and their (number, material) derivatives."""
        fat, gland, skin = (tissue.at(frequency_hz) for tissue in (FAT, GLAND, SKIN))
        parts = np.zeros((len(MATERIAL_SPREADS), 5), np.complex128)
        parts[range(6), [1, 1, 0, 2, 2, 4]] = np.exp(numbers[:6] * MATERIAL_SPREADS) * [
            fat.real,
            1j * fat.imag,
            1j * (gland - fat).imag,
            skin.real,
            1j * skin.imag,
            WALL_PERMITTIVITY - 1,
        ]
        fixed = np.array([(gland - fat).real, 0, 0, 1, 0])
        return fixed + parts.sum(axis=0), parts * MATERIAL_SPREADS[:, None]

    def section(self, estimate: Estimate, basis: Basis) -> Section:
        """Lay an estimate over the solver's points."""
        numbers = estimate.numbers
        outer_mm, skin_mm = self.outline_mm(numbers, basis.angle)
        edges_mm = np.array([outer_mm - skin_mm, outer_mm, np.full_like(outer_mm, self.rim_mm)])
        mesh = Mesh(basis, edges_mm)
        core, skin, air = ((basis.element == one)[:, None] * mesh.area_mm2 for one in range(3))
        tissue = estimate.at(mesh.xy_mm)[0]
        patterns = np.array([tissue * core, core, skin, air, self._wall(basis, outer_mm)])

        # Moving an edge outward turns a sliver of what lay outside it into what lies inside.
        step = 2 * np.pi / len(basis.angle)
        inner_ring, outer_ring = basis.edge_rings[:2]
        waves = fourier(basis.angle, OUTLINE_ORDER)[0].T
        moves_mm = waves * OUTLINE_SPREADS_MM[:, None]
        thickens_mm = waves[: len(SKIN_SPREADS)] * SKIN_SPREADS[:, None] * skin_mm

        def by_numbers(frequency_hz: float) -> Complex:
            (dense, fat, skin, *_), slopes = self._materials(numbers, frequency_hz)
            inner = (fat + dense * tissue[inner_ring] - skin) * edges_mm[0] * step
            change = np.zeros((NUMBERS, *tissue.shape), np.complex64)
            materials, outline, thickness = np.split(change, _SPLITS)
            materials[:] = np.tensordot(slopes, patterns, 1)
            outline[:, inner_ring] = moves_mm * inner
            outline[:, outer_ring] = moves_mm * (skin - 1) * outer_mm * step
            thickness[:, inner_ring] = -thickens_mm * inner
            return change.reshape(NUMBERS, -1)

        return Section(mesh, patterns, lambda hz: self.materials(numbers, hz), by_numbers)

    def _wall(self, basis: Basis, outer_mm: Real) -> Real:
        """Return the weights that integrate over the cup's wall, as a thin sheet in the air gap."""
        wall_mm = self.radius_mm + WALL_MM / 2
        across = ((wall_mm - outer_mm) / (self.rim_mm - outer_mm)).clip(0, 1)
        rings = basis.element == 2
        powers = np.vander(basis.across[rings])
        weights = np.zeros((len(rings), len(across)))
        weights[rings] = np.linalg.solve(powers.T, np.vander(across, len(powers)).T)
        return weights * (WALL_MM * wall_mm * 2 * np.pi / len(across))
