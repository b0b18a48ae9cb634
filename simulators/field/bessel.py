"""Bessel and Hankel functions of every order at once, as ratios and logarithms.

The functions themselves overflow at high order and in lossy tissue; their ratios never do.
H is the Hankel function of the second kind. The order runs along a new last axis.
"""

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complex128]


def hankel0(x: NDArray[np.float64]) -> Complex:
    """Return H(0) of a real argument, which is the field of a line source."""
    from scipy import special

    return np.asarray(special.j0(x) - 1j * special.y0(x))


def hankel_ratios(z: Complex, order: int) -> Complex:
    """Return H(n+1) / H(n) for n = 0 to `order`. H grows with n, so upward recurrence is stable."""
    from scipy import special

    ratios = np.empty((order + 1, *z.shape), dtype=np.complex128)
    ratios[0] = special.hankel2e(1, z) / special.hankel2e(0, z)
    step = 2 / z
    for n in range(1, order + 1):
        ratios[n] = n * step - 1 / ratios[n - 1]
    return np.moveaxis(ratios, 0, -1)


def bessel_ratios(z: Complex, order: int) -> Complex:
    """Return J(n+1) / J(n) for n = 0 to `order`. J shrinks with n, so the recurrence runs down."""
    size = float(np.abs(z).max())
    start = int(max(order, size) + 8 * size ** (1 / 3) + 10)
    ratios = np.empty((order + 1, *z.shape), dtype=np.complex128)
    ratio = np.zeros_like(z)
    step = 2 / z
    for n in range(start, -1, -1):
        ratio = 1 / ((n + 1) * step - ratio)
        if n <= order:
            ratios[n] = ratio
    return np.moveaxis(ratios, 0, -1)


def bessel_times_hankel(z: Complex, order: int) -> Complex:
    """Return J(n) H(n) for n = 0 to `order`, from their Wronskian."""
    difference = hankel_ratios(z, order) - bessel_ratios(z, order)
    return 2j / (np.pi * z[..., None] * difference)


def log_hankel(z: Complex, order: int) -> Complex:
    """Return log H(n) for n = -order to `order`."""
    from scipy import special

    first = np.log(special.hankel2e(0, z)) - 1j * z
    steps = np.log(hankel_ratios(z, order)[..., :-1])
    logs = np.cumsum(np.concatenate([first[..., None], steps], axis=-1), axis=-1)
    negative = logs[..., :0:-1] + 1j * np.pi * np.arange(order, 0, -1)
    return np.concatenate([negative, logs], axis=-1)


def log_bessel(z: Complex, order: int) -> Complex:
    """Return log J(n) for n = -order to `order`."""
    return mirrored(np.log(bessel_times_hankel(z, order))) - log_hankel(z, order)


def outgoing_waves(x: NDArray[np.float64], first: Complex, steps: Complex) -> Complex:
    """Return H(n, x) / H(n, size) for n = 0 to N, along a new first axis.

    `first` is 1 / H(0, size), and `steps[n]` is H(n, size) / H(n+1, size) for n = 0 to N.
    """
    from scipy import special

    waves = np.empty((len(steps), *x.shape), dtype=np.complex128)
    waves[0] = hankel0(x) * first
    waves[1] = (special.j1(x) - 1j * special.y1(x)) * first * steps[0]
    per_order = 2 / x
    for n in range(1, len(steps) - 1):
        waves[n + 1] = (n * per_order * waves[n] - steps[n - 1] * waves[n - 1]) * steps[n]
    return waves


def turns(direction: Complex, order: int) -> NDArray[np.complex64]:
    """Return exp(-jn angle) for n = -order to order, along a new first axis."""
    powers = np.empty((2 * order + 1, *direction.shape), dtype=np.complex64)
    powers[order], turn = 1, direction.conj().astype(np.complex64)
    for n in range(order, 2 * order):
        np.multiply(powers[n], turn, out=powers[n + 1])
    np.conjugate(powers[:order:-1], out=powers[:order])
    return powers


def mirrored(values: Complex) -> Complex:
    """Extend values for n = 0 to N, which are even in n, to n = -N to N."""
    return np.concatenate([values[..., :0:-1], values], axis=-1)
