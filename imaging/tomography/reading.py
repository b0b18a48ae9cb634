"""What a map shows: the most tumour-like place, whether it stands out, and the dense share."""

from dataclasses import dataclass

import numpy as np

from rotascan.imaging.grid import pixels_mm
from rotascan.imaging.measurement import Complex, Mask, Real
from rotascan.imaging.tomography.breast import BreastInCup
from rotascan.imaging.tomography.subject import Estimate

PATCH_MM = 2.3
"""A map is averaged over this radius, which fits inside the smallest lesion that is looked for."""

# These are values of the breast's map, on which fat is 0 and typical gland is 1. They were chosen
# on simulated breasts with seeds below 100, where healthy patches reached 1.09 and lesions 1.18.
DENSE = 0.5
ABOVE_HER_GLAND, LEAST_TUMOUR = 0.12, 1.08
"""A place is marked if it is this much above the level of her own glands, and at least this."""
ASSUMED_GLAND, ASSUMED_MM2 = 1.02, 50
"""The level of her glands is drawn towards this one, as if this much of it had been seen."""
RIVAL_WITHIN = 0.04
CLEARANCE_MM = 6
"""The map overshoots around a lesion, so the rest of the breast begins this far from it."""

AIR_LIKE = 0.1
"""An object's permittivity differs from air's by at least this much."""


@dataclass(frozen=True)
class Reading:
    """The place to look at in a map, and the numbers that describe the map."""

    place_mm: complex
    why_quiet: str | None
    """Why the place is not marked, as a sentence, or None if it is."""
    figures: dict[str, float]
    """`peak_permittivity`; for a breast also `gland_permittivity`, `dense_share` and `skin_mm`."""
    warnings: tuple[str, ...] = ()


def read_breast(subject: BreastInCup, estimate: Estimate, frequency_hz: float) -> Reading:
    """Find the patch inside the skin with the highest permittivity, and weigh it against gland."""
    from scipy import ndimage

    xy_mm = pixels_mm(subject.radius_mm)
    outer_mm, skin_mm = subject.outline_mm(estimate.numbers, np.angle(xy_mm).ravel())
    inside = np.abs(xy_mm) < (outer_mm - skin_mm).reshape(xy_mm.shape)
    tissue = estimate.at(xy_mm)[0] * inside
    patches = np.where(inside, _patch_means(tissue), -1)
    peak = float(patches.max())

    place = _around_peak(patches, peak - max(RIVAL_WITHIN, (peak - ASSUMED_GLAND) / 2))
    rest = ndimage.distance_transform_edt(~place) > CLEARANCE_MM
    glands = tissue[rest & (ndimage.minimum_filter(tissue, 3) > DENSE)]
    seen = np.percentile(glands, 75) if glands.size else 0
    gland = float(seen * glands.size + ASSUMED_GLAND * ASSUMED_MM2) / (glands.size + ASSUMED_MM2)

    why_quiet, warnings = None, []
    if peak < max(LEAST_TUMOUR, gland + ABOVE_HER_GLAND):
        why_quiet = "No place has a clearly higher permittivity than gland."
    elif (others := patches * rest).max() > peak - RIVAL_WITHIN:
        rival_mm = xy_mm.flat[others.argmax()]
        warnings.append(f"A second place is as high: x {rival_mm.real:g}, y {rival_mm.imag:g} mm.")
    dense, fat, *_ = subject.materials(estimate.numbers, frequency_hz).real.tolist()
    figures = {
        "peak_permittivity": fat + dense * peak,
        "gland_permittivity": fat + dense * gland,
        "dense_share": float(np.mean(tissue[inside] > DENSE)),
        "skin_mm": float(skin_mm.mean()),
    }
    return Reading(_middle_mm(xy_mm[place]), why_quiet, figures, tuple(warnings))


def read_air(estimate: Estimate) -> Reading:
    """Find the middle of the object that differs most from air."""
    xy_mm = pixels_mm(estimate.pixels.radius_mm)
    maps = estimate.at(xy_mm) * (np.abs(xy_mm) <= estimate.pixels.radius_mm)
    patches = _patch_means(np.hypot(*maps))
    place = _around_peak(patches, patches.max() / 2)
    why_quiet = None if patches.max() >= AIR_LIKE else "Nothing differs from air."
    figures = {"peak_permittivity": 1 + float(np.median(maps[0][place]))}
    return Reading(complex(np.round(xy_mm[place].mean())), why_quiet, figures)


def _around_peak(values: Real, level: float) -> Mask:
    """Return the pixels that are joined to the highest one by values of at least `level`."""
    from scipy import ndimage

    regions, _ = ndimage.label(values >= level)
    return np.asarray(regions == regions.flat[values.argmax()])


def _middle_mm(xy_mm: Complex) -> complex:
    """Return the one of these places that is nearest to their mean."""
    return complex(xy_mm[np.abs(xy_mm - xy_mm.mean()).argmin()])


def _patch_means(values: Real) -> Real:
    from scipy import ndimage

    patch = np.abs(pixels_mm(PATCH_MM)) <= PATCH_MM
    return np.asarray(ndimage.convolve(values, patch / patch.sum(), mode="constant"))
