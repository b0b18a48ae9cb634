"""Find single values of S21 that no field could give, such as a slipped decimal point.

Every imaging method sums over the samples, so one that is large enough outweighs all the others.
Only magnitudes are compared: they vary slowly even where the frequencies and angles are too far
apart to follow the phase.
"""

import numpy as np
from rotascan.imaging.measurement import Complex, Mask

WILD_RATIO = 4
"""Pure noise exceeds all but one of 24 neighbours by this factor once in 4 billion samples."""
_REACH = 2  # neighbours lie within this many RX positions and frequencies
_FEWEST_NEIGHBOURS = 8  # what a corner has


def wild_samples(s21: Complex) -> Mask:
    """Return which samples of a (tx, rx, frequency) array tower over their neighbours.

    One neighbour may be as large, so that two wild samples cannot hide each other.
    """
    wild = np.zeros(s21.shape, dtype=bool)
    for tx, one_pass in enumerate(s21):
        size = np.abs(one_pass)
        padded, bar = np.pad(size, _REACH, constant_values=np.nan), size / WILD_RATIO
        far_below, rivals = np.zeros((2, *size.shape), dtype=np.int8)
        for rx, f in np.ndindex(2 * _REACH + 1, 2 * _REACH + 1):
            if (rx, f) != (_REACH, _REACH):
                neighbour = padded[rx : rx + size.shape[0], f : f + size.shape[1]]
                far_below += neighbour < bar
                rivals += neighbour >= bar
        wild[tx] = (rivals <= 1) & (far_below + rivals >= _FEWEST_NEIGHBOURS)
    return wild
