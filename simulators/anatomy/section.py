"""A phantom's cross-section, as the share of each material at any point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotascan.protocols.phantom import Phantom, TissueMap
from rotascan.simulators.anatomy.tissues import FAT, GLAND, PLASTIC, SKIN, TUMOUR, Debye

Real = NDArray[np.float64]
Complex = NDArray[np.complex128]


@dataclass(frozen=True, kw_only=True)
class Section:
    """A phantom's true cross-section. Places are x + jy in millimetres, in the patient frame."""

    centre_mm: complex
    radius_mm: float
    """There is only air farther than this from the centre."""
    materials: tuple[Debye, ...]
    shares: Callable[[Complex], Real]
    """From places relative to the centre to each material's share there, along a new first axis.
    The rest is air."""
    lesion_mm: complex | None = None
    """The centre of the lesion's area. A cylinder's inclusions do not count as lesions."""
    lesion_radius_mm: float | None = None
    """The radius of a circle with the lesion's area."""
    gland_share: float = 0.0
    """The part of the area inside the skin that is gland, from 0 to 1."""

    def permittivity(self, xy_mm: ArrayLike, frequency_hz: float) -> Complex:
        """Return the complex relative permittivity at these places."""
        shares = self.shares(np.asarray(xy_mm, dtype=np.complex128) - self.centre_mm)
        return np.asarray(1 + np.tensordot(self.contrasts(frequency_hz), shares, 1))

    def contrasts(self, frequency_hz: float) -> Complex:
        """Return each material's permittivity less that of air."""
        return np.array([one.permittivity(frequency_hz) - 1 for one in self.materials])


def cylinder_section(phantom: Phantom) -> Section:
    """Return the section of a cylinder with its skin and inclusions."""
    skins = [phantom.skin] if phantom.skin else []
    core_mm = phantom.radius_mm - sum(skin.thickness_mm for skin in skins)

    def shares(xy: Complex) -> Real:
        inclusions = [abs(xy - complex(i.x_mm, i.y_mm)) < i.radius_mm for i in phantom.inclusions]
        core = abs(xy) < core_mm
        skin = [~core & (abs(xy) < phantom.radius_mm)] * len(skins)
        return np.array([core & ~np.any(inclusions, axis=0), *skin, *inclusions], dtype=float)

    return Section(
        centre_mm=phantom.centre_mm,
        radius_mm=phantom.radius_mm,
        materials=tuple(
            Debye(one.permittivity, one.conductivity_s_per_m)
            for one in (phantom, *skins, *phantom.inclusions)
        ),
        shares=shares,
    )


def map_section(phantom: TissueMap) -> Section:
    """Return the section of a map of tissue labels. Each pixel is a square of one tissue."""
    materials = {"fat": FAT, "gland": GLAND, "skin": SKIN, "tumour": TUMOUR, "cup": PLASTIC}
    masks = {name: phantom.pixels_of(name) for name in materials}
    bordered = np.pad(list(masks.values()), ((0, 0), (1, 1), (1, 1)))
    places = phantom.places_mm()

    def shares(xy: Complex) -> Real:
        pixels = (xy - places[0, 0]) / phantom.pixel_mm
        row = np.clip(np.rint(1 - pixels.imag), 0, bordered.shape[1] - 1).astype(int)
        column = np.clip(np.rint(1 + pixels.real), 0, bordered.shape[2] - 1).astype(int)
        return np.asarray(bordered[:, row, column], dtype=float)

    lesion = places[masks["tumour"]] + phantom.centre_mm
    inside = masks["fat"] | masks["gland"] | masks["tumour"]
    return Section(
        centre_mm=phantom.centre_mm,
        radius_mm=phantom.radius_mm,
        materials=tuple(materials.values()),
        shares=shares,
        lesion_mm=complex(lesion.mean()) if len(lesion) else None,
        lesion_radius_mm=float(phantom.pixel_mm * np.sqrt(len(lesion) / np.pi)) or None,
        gland_share=float(masks["gland"].sum() / max(inside.sum(), 1)),
    )
