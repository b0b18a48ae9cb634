"""Draws a breast's anatomy from a seed: outline, skin, glands, tissues and lesion.

The lesion has a random stream of its own, so a breast without it is otherwise the same.
The sizes here are assumptions that give plausible pictures, and come from no study.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.phantom import LESION_DEPTH_MM, Breast, Lesion
from rotascan.simulators.anatomy.section import Complex, Real, Section
from rotascan.simulators.anatomy.tissues import FAT, GLAND, PLASTIC, SKIN, TUMOUR

TISSUE_SPREAD = 0.1  # a woman's permittivities and conductivities are within this of the typical
WIDEST_GAP_MM = (1.0, 3.5)  # between skin and cup, which touch somewhere
SKIN_MM, SKIN_UNEVENNESS = (1.2, 2.1), 0.17  # together, 1 to 2.5 mm
FAT_UNDER_SKIN_MM = 4.0
LOBE_MM, STRAND_MM = 5.0, 2.0  # the correlation lengths of the glands' coarse and fine pattern
GLAND_EDGE = 0.12  # the blend from fat to gland, in standard deviations of that pattern
FAT_IN_GLAND = 0.15  # at most
LESION_RADIUS_MM, LESION_UNEVENNESS = (3.0, 8.0), 0.3

_ANGLES = np.linspace(-np.pi, np.pi, 720, endpoint=False)


def breast_section(breast: Breast) -> Section:
    """Return the section of the breast that this seed and density stand for."""
    random = np.random.default_rng([breast.seed, 0])
    spreads = 1 + TISSUE_SPREAD * random.uniform(-1, 1, (4, 2))
    tissues = [one.scaled(*s) for one, s in zip((FAT, GLAND, SKIN, TUMOUR), spreads, strict=True)]
    cup_mm = breast.cup_mm / 2
    gap = _wavy(random, 6)
    outline_mm = cup_mm - random.uniform(*WIDEST_GAP_MM) * (gap - gap.min()) / np.ptp(gap)
    core_mm = outline_mm - random.uniform(*SKIN_MM) * (1 + SKIN_UNEVENNESS * _wavy(random, 3))
    gland_at, gland_share = _glands(random, core_mm, breast.density)
    lesion = breast.lesion and _lesion(breast.lesion, breast.seed, cup_mm)

    def shares(xy: Complex) -> Real:
        core, body = _within(core_mm, xy), _within(outline_mm, xy)
        tumour = core & (_within(lesion[2], xy - lesion[0]) if lesion else False)
        healthy, gland = core & ~tumour, gland_at(xy)
        cup = (abs(xy) >= cup_mm) & (abs(xy) < breast.radius_mm)
        return np.array([healthy * (1 - gland), healthy * gland, body & ~core, tumour, cup])

    return Section(
        centre_mm=breast.centre_mm,
        radius_mm=breast.radius_mm,
        materials=(*tissues, PLASTIC),
        shares=shares,
        lesion_mm=breast.centre_mm + lesion[0] if lesion else None,
        lesion_radius_mm=lesion[1] if lesion else None,
        gland_share=gland_share,
    )


def _wavy(random: np.random.Generator, harmonics: int, lowest: int = 1) -> Real:
    """Return a smooth random function of `_ANGLES`, whose largest magnitude is 1."""
    orders = np.arange(lowest, harmonics + 1)
    amplitudes = random.standard_normal(2 * len(orders)).view(np.complex128) / orders
    wave = (np.exp(1j * np.outer(_ANGLES, orders)) @ amplitudes).real
    return np.asarray(wave / np.abs(wave).max())


def _depth_mm(boundary_mm: Real, xy: Complex) -> Real:
    """Return how far places are inside a boundary, which is given as its radius at `_ANGLES`."""
    return np.asarray(np.interp(np.angle(xy), _ANGLES, boundary_mm, period=2 * np.pi) - abs(xy))


def _within(boundary_mm: Real, xy: Complex) -> NDArray[np.bool_]:
    return _depth_mm(boundary_mm, xy) > 0


def _glands(
    random: np.random.Generator, core_mm: Real, density: float
) -> tuple[Callable[[Complex], Real], float]:
    """Return gland's share of the tissue as a function of place, and the area that glands cover.

    Glands lie where a random pattern, raised towards the middle, is highest.
    """
    from scipy import ndimage, special

    half = 70  # of a 1 mm grid that is the same for every cup, so that a seed keeps its pattern
    axis = np.arange(-half, half + 1)
    grid = axis + 1j * axis[:, None]

    def pattern(length_mm: float) -> Real:
        smooth = ndimage.gaussian_filter(random.standard_normal(grid.shape), length_mm, mode="wrap")
        return np.asarray(smooth / smooth.std())

    depth_mm = _depth_mm(core_mm, grid)
    middle = 0.2 * core_mm.mean() * complex(*random.uniform(-1, 1, 2))
    height = pattern(LOBE_MM) + 0.45 * pattern(STRAND_MM)
    height -= 4 * (abs(grid - middle) / core_mm.mean()) ** 2
    height -= 2 * np.maximum(FAT_UNDER_SKIN_MM + 1 - depth_mm, 0)
    above = height - (np.quantile(height[depth_mm > 0], 1 - density) if density else np.inf)
    purity = 1 - FAT_IN_GLAND * special.ndtr(pattern(STRAND_MM))
    gland = special.expit(above / GLAND_EDGE) * purity

    def at(xy: Complex) -> Real:
        places = np.reshape([xy.imag + half, xy.real + half], (2, -1))
        return np.asarray(ndimage.map_coordinates(gland, places, order=1).reshape(xy.shape))

    return at, float(np.mean(above[depth_mm > 0] > 0))


def _lesion(lesion: Lesion, seed: int, cup_mm: float) -> tuple[complex, float, Real]:
    """Return the lesion's centre, its radius, and its boundary about that centre."""
    random = np.random.default_rng([seed, 1])
    drawn_mm = random.uniform(*LESION_RADIUS_MM)
    radius_mm = lesion.radius_mm or drawn_mm
    boundary = 1 + LESION_UNEVENNESS * _wavy(random, 7, lowest=2)
    boundary *= radius_mm / np.sqrt(np.mean(boundary**2))
    reach_mm = cup_mm - LESION_DEPTH_MM - radius_mm
    centre = reach_mm * np.sqrt(random.random()) * np.exp(2j * np.pi * random.random())
    if lesion.x_mm is not None and lesion.y_mm is not None:
        centre = complex(lesion.x_mm, lesion.y_mm)
    return complex(centre), radius_mm, boundary
