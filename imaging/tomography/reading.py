"""What a map shows: the most tumour-like place, whether it stands out, and the dense share."""

from dataclasses import dataclass

import numpy as np
from rotascan.imaging.grid import pixels_mm
from rotascan.imaging.measurement import Real
from rotascan.imaging.tomography.breast import BreastInCup
from rotascan.imaging.tomography.subject import Estimate

DENSE = 0.5
"""Tissue is dense from halfway between fat and typical gland."""
PATCH_MM = 2.5
"""The radius over which the map is averaged: that of the smallest lesion that is looked for."""
TUMOUR_LIKE = 1.15
AIR_LIKE = 0.1


@dataclass(frozen=True)
class Reading:
    """The place to look at in a map, and the numbers that describe the map."""

    place_mm: complex
    why_quiet: str | None
    """Why the place should not be marked, as a sentence, or None if it stands out."""
    figures: dict[str, float]


def read_breast(subject: BreastInCup, estimate: Estimate, frequency_hz: float) -> Reading:
    """Find the patch inside the skin with the highest permittivity, and weigh it against gland."""
    xy_mm = pixels_mm(subject.radius_mm)
    outer_mm, skin_mm = subject.outline_mm(estimate.numbers, np.angle(xy_mm).ravel())
    inside = np.abs(xy_mm) < (outer_mm - skin_mm).reshape(xy_mm.shape)
    tissue = estimate.at(xy_mm)[0] * inside
    patches = _patch_means(tissue)
    place_mm, peak = complex(xy_mm.flat[patches.argmax()]), float(patches.max())
    dense, fat, *_ = subject.materials(estimate.numbers, frequency_hz).real
    figures = {
        "dense_share": float(np.mean(tissue[inside] > DENSE)),
        "peak_permittivity": fat + dense * peak,
        "skin_mm": float(skin_mm.mean()),
    }
    why_quiet = None if peak >= TUMOUR_LIKE else "No place is denser than gland can be."
    return Reading(place_mm, why_quiet, figures)


def read_air(estimate: Estimate) -> Reading:
    """Find the middle of the object that differs most from air."""
    from scipy import ndimage

    xy_mm = pixels_mm(estimate.pixels.radius_mm)
    maps = estimate.at(xy_mm) * (np.abs(xy_mm) <= estimate.pixels.radius_mm)
    patches = _patch_means(np.hypot(*maps))
    objects, _ = ndimage.label(patches >= patches.max() / 2)
    strongest = objects == objects.flat[patches.argmax()]
    middle_mm = complex(np.round(xy_mm[strongest].mean()))
    why_quiet = None if patches.max() >= AIR_LIKE else "Nothing differs from air."
    return Reading(
        middle_mm, why_quiet, {"peak_permittivity": 1 + float(np.median(maps[0][strongest]))}
    )


def _patch_means(values: Real) -> Real:
    from scipy import ndimage

    patch = np.abs(pixels_mm(PATCH_MM)) <= PATCH_MM
    return np.asarray(ndimage.convolve(values, patch / patch.sum(), mode="constant"))
