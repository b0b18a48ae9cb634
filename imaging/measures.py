"""Numbers that describe an image. None of them is a diagnosis."""

from dataclasses import dataclass

import numpy as np

from rotascan.imaging.grid import Intensity, pixels_mm
from rotascan.protocols.errors import InputError

BLUR_MM = 30
TARGET_MARGIN_MM = 5
"""An image is wider than its target, so the target region reaches this far beyond it."""


@dataclass(frozen=True)
class Measures:
    """Statistics of an image's intensity, over the pixels of the disc."""

    maximum: float
    minimum: float
    mean: float
    median: float
    lower_quartile: float
    upper_quartile: float
    standard_deviation: float
    max_over_mean: float
    skewness: float
    kurtosis: float
    entropy_bits: float
    """Of a histogram of 256 bins."""
    blurred_median: float
    """The paper's statistic. Its threshold was in one device's units, and does not carry over."""


@dataclass(frozen=True)
class Score:
    """How well an image shows a target whose place is known."""

    error_mm: float
    """From the image's peak to the target's centre."""
    scr_db: float
    """The target region's maximum over the maximum of the rest."""
    smr_db: float
    """The target region's maximum over the mean of the rest."""


def measure(image: Intensity) -> Measures:
    """Compute an image's statistics."""
    from scipy import ndimage

    values = image.values[image.inside]
    maximum, mean, deviation = float(values.max()), float(values.mean()), float(values.std())
    standard = (values - mean) / (deviation or 1)
    shares = np.bincount((255.99 * values / (maximum or 1)).astype(int)) / len(values)
    shares = shares[shares > 0]
    blurred = ndimage.gaussian_filter(np.nan_to_num(image.values), BLUR_MM, mode="nearest")
    lower, median, upper = np.percentile(values, [25, 50, 75]).tolist()
    return Measures(
        maximum=maximum,
        minimum=float(values.min()),
        mean=mean,
        median=median,
        lower_quartile=lower,
        upper_quartile=upper,
        standard_deviation=deviation,
        max_over_mean=maximum / mean if mean else 1.0,
        skewness=float(np.mean(standard**3)),
        kurtosis=float(np.mean(standard**4)),
        entropy_bits=float(shares @ np.log2(1 / shares)),
        blurred_median=float(np.median(blurred[image.inside])),
    )


def score(image: Intensity, centre_mm: complex, radius_mm: float) -> Score:
    """Score an image against a round target at `centre_mm`, which is x + jy."""
    near = np.abs(pixels_mm(image.radius_mm) - centre_mm) <= radius_mm + TARGET_MARGIN_MM
    target, rest = image.values[near & image.inside], image.values[~near & image.inside]
    if not target.size or not rest.size:
        raise InputError("The target must lie in the image, and leave some of the image free.")

    def above_db(level: float) -> float:
        # Images are intensities, so a ratio takes 10 log, not 20.
        return float(10 * np.log10(max(target.max(), 1e-300) / max(level, 1e-300)))

    return Score(abs(image.peak_mm - centre_mm), above_db(rest.max()), above_db(rest.mean()))
