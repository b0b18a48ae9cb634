"""The paper's segmentation: a simplified pulse-coupled neural network."""

import numpy as np
from rotascan.imaging.measurement import Mask, Real

LINKING_STRENGTH = 3.0  # beta
THRESHOLD_DECAY = 0.2  # alpha
THRESHOLD_STEP = 20.0  # V
ITERATIONS = 5
TOTAL_WEIGHT = 40.0
"""The paper gives no weights. Up to a total of 19.9 its fifth iteration is blank; with 40, spread
evenly over a pixel and its neighbours, that iteration keeps about the top half of the range."""


def segment(values: Real) -> Mask:
    """Return the pixels that fire in the last iteration. Some do in any image, healthy or not."""
    from scipy import ndimage

    feeding = np.nan_to_num(values / (np.nanmax(values) or 1))
    fired, threshold = np.zeros_like(feeding), np.zeros_like(feeding)
    # Pixels on the rim have fewer neighbours, and would otherwise never outline a peak there.
    neighbours = ndimage.uniform_filter(np.isfinite(values) * 1.0, 3, mode="constant").clip(0.1)
    for _ in range(ITERATIONS):
        linking = TOTAL_WEIGHT * ndimage.uniform_filter(fired, 3, mode="constant") / neighbours
        fired = (feeding * (1 + LINKING_STRENGTH * linking) > threshold).astype(float)
        threshold = np.exp(-THRESHOLD_DECAY) * threshold + THRESHOLD_STEP * fired
    return fired > 0
