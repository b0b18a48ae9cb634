"""The paper's segmentation: a simplified pulse-coupled neural network."""

from dataclasses import dataclass

import numpy as np

from rotascan.imaging.measurement import Mask, Real
from rotascan.protocols.errors import InputError

MAX_ITERATIONS = 1000
TOTAL_WEIGHT = 40.0
"""The paper gives no weights. Up to a total of 19.9 its fifth iteration is blank; with 40, spread
evenly over a pixel and its neighbours, that iteration keeps about the top half of the range."""


@dataclass(frozen=True)
class Pcnn:
    """The settings of the network that outlines a region. The defaults are the paper's."""

    beta: float = 3.0
    """The linking strength: how much a pixel that fired excites its neighbours."""
    alpha: float = 0.2
    """How quickly the threshold decays."""
    v: float = 20.0
    """How far a pixel's threshold rises when it fires."""
    iterations: int = 5

    def __post_init__(self) -> None:
        if not all(0 <= value < np.inf for value in (self.beta, self.alpha, self.v)):
            raise InputError("The PCNN's beta, alpha and V must be numbers, and not negative.")
        if self.iterations not in range(1, MAX_ITERATIONS + 1):
            raise InputError(f"The PCNN takes 1 to {MAX_ITERATIONS} whole iterations.")


PAPER_PCNN = Pcnn()


def segment(values: Real, pcnn: Pcnn = PAPER_PCNN) -> Mask:
    """Return the pixels that fire in the last iteration. Some do in any image, healthy or not."""
    from scipy import ndimage

    feeding = np.nan_to_num(values / (np.nanmax(values) or 1))
    fired, threshold = np.zeros_like(feeding), np.zeros_like(feeding)
    # Pixels on the rim have fewer neighbours, and would otherwise never outline a peak there.
    neighbours = ndimage.uniform_filter(np.isfinite(values) * 1.0, 3, mode="constant").clip(0.1)
    for _ in range(int(pcnn.iterations)):
        linking = TOTAL_WEIGHT * ndimage.uniform_filter(fired, 3, mode="constant") / neighbours
        fired = (feeding * (1 + pcnn.beta * linking) > threshold).astype(float)
        threshold = np.exp(-pcnn.alpha) * threshold + pcnn.v * fired
    return fired > 0
