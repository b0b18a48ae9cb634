"""Find single values of S21 that no measurement would give, such as a damaged transfer leaves.

S21 changes smoothly with frequency and with the RX angle, so repeated differences along either
direction cancel it, and leave one wild value standing. A value is judged against the differences
around it, never against a fixed level. Noise, coarse steps and echoes raise those too, and so only
make the test less sensitive. A null is as smooth as any other part of a complex trace. A sharp
resonance shows at the same frequency in the neighbouring sweeps.

The numbers were chosen on the simulator, and tried on published measurements.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from rotascan.acquisition.quality.view import TINY, power
from rotascan.imaging.measurement import Complex, Real

Mask = NDArray[np.bool_]

DIFFERENCES = 4
STANDS_OUT = 7  # times the largest difference around it
ALONG, ACROSS = 8, 2  # how many differences, and how many lines of them, count on each side
FEWEST_AROUND = 6  # differences; with fewer to compare it with, a value is not judged
HARMLESS = 0.005  # of the rms of its line: a value that is out by less is let pass
DISTINCT = 0.95  # with a smaller share of distinct numbers, a trace is rounded and may hold zeros


def wild_values(s21: Complex) -> Mask:
    """Return which values are wild in a trace, an (rx, frequency) pass or a whole scan.

    In a lone trace, a resonance narrower than the frequency step counts as wild. Values near a NaN
    are not judged.
    """
    if s21.ndim > 2:
        return np.array([wild_values(part) for part in s21])
    ring = np.atleast_2d(s21).astype(np.complex128, order="C")
    with np.errstate(all="ignore"):  # the values may be of any size
        wild = _blanks(ring) | _spikes(ring) | _spikes(ring.T).T
    return wild.reshape(s21.shape)


def gross_values(s21: Complex) -> Mask:
    """Return the `wild_values` that are zero, or larger than every sound value of their pass.

    Data that cannot be measured again is held only to this, since real measurements have small
    glitches that do no harm to an image.
    """
    wild, sizes = wild_values(s21), np.abs(s21)
    largest = np.fmax.reduce(np.where(wild, 0, sizes), axis=(-2, -1)[-s21.ndim :], keepdims=True)
    return np.asarray(wild & ((sizes > largest) | (sizes == 0)))


def _blanks(ring: Complex) -> Mask:
    """Return the values in a run of exact zeros, which a trace with any noise cannot hold."""
    numbers = ring.view(np.float64)
    zero = numbers == 0
    blank = np.zeros(ring.shape, bool)
    for row in np.flatnonzero((zero[:, 1:] & zero[:, :-1]).any(axis=1)):
        rest = numbers[row, ~zero[row]]
        if len(np.unique(rest)) > DISTINCT * max(len(rest), FEWEST_AROUND):
            blank[row] = zero[row, ::2] | zero[row, 1::2]
    return blank


def _spikes(lines: Complex) -> Mask:
    """Return the values that stand out from the smooth course of their row."""
    rows, length = lines.shape
    spikes = np.zeros(lines.shape, bool)
    if length <= DIFFERENCES:
        return spikes
    # The cables' delay turns the phase by the same angle at every step, however long they are.
    steps = lines[:, 1:] * lines[:, :-1].conj()
    turn = np.exp(1j * np.angle(np.nansum(steps / (np.abs(steps) + TINY), axis=1, keepdims=True)))
    rough = lines
    for _ in range(DIFFERENCES):
        rough = rough[:, 1:] - turn * rough[:, :-1]
    harmless = HARMLESS * np.sqrt(power(lines, axis=1))[:, None]
    if not (np.abs(rough) > harmless).any():
        return spikes

    # Value i enters differences i - DIFFERENCES to i. One more is left out on each side, because
    # damage may straddle two values.
    sizes = np.pad(np.abs(rough), ((0, 0), (0, DIFFERENCES)))
    own = _largest(sizes, range(-DIFFERENCES, 1))
    beside = [*range(-DIFFERENCES - 1 - ALONG, -DIFFERENCES - 1), *range(2, 2 + ALONG)]
    across = [shift for shift in range(-ACROSS, ACROSS + 1) if 0 < abs(shift) < rows]
    around = np.maximum(_largest(sizes, beside), _largest(own.T, across).T)
    for row, at in np.argwhere(own > np.maximum(STANDS_OUT * around, harmless)):
        compared = sum(0 <= at + shift < rough.shape[1] for shift in beside)
        compared += DIFFERENCES * sum(0 <= row + shift < rows for shift in across)
        if compared >= FEWEST_AROUND:
            spikes[row, _culprit(rough[row], turn[row, 0], at)] = True
    return spikes


def _culprit(rough: Complex, turn: complex, near: int) -> int:
    """Return the index of the value, at or beside `near`, that best explains the differences."""
    pattern = np.poly(np.full(DIFFERENCES, turn))

    def explained(at: int) -> float:
        entered = np.arange(max(at - DIFFERENCES, 0), min(at + 1, len(rough)))
        weights = pattern[entered - at + DIFFERENCES]
        return float(abs(np.vdot(weights, rough[entered])) / np.linalg.norm(weights))

    last = len(rough) + DIFFERENCES - 1
    return max(range(max(near - DIFFERENCES, 0), min(near + DIFFERENCES, last) + 1), key=explained)


def _largest(sizes: Real, shifts: Iterable[int]) -> Real:
    """Return the largest of the sizes that lie these many places further along each row."""
    largest, length = np.zeros_like(sizes), sizes.shape[1]
    for shift in shifts:
        if (overlap := length - abs(shift)) > 0:
            into = largest[:, max(-shift, 0) :][:, :overlap]
            np.maximum(into, sizes[:, max(shift, 0) :][:, :overlap], out=into)
    return largest
