"""How much a millimetre changes the data, from a simple model of the breast fitted to them.

What moves the data most is the echo from the skin. So the model is an opaque cylinder with a
radius, a centre, a skin and a tissue, seen through an unknown gain at each frequency. It only
sets the scale: whether anything has changed is always judged from measured differences.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from rotascan.acquisition.quality.view import Complex, Indices, Real, View, best_gain, power, spread
from scipy import special

LIT_DEG = 130  # further round, waves that came through the breast take over
FIT_POINTS, FIT_FREQUENCIES = 14, 16
NUDGE = 1e-3  # the step of every finite difference
NUDGES = np.array([0, NUDGE, 1j * NUDGE])  # at rest, along x, along y
# Radius, x and y in mm, then the logarithm of the tissue's complex refractive index.
SPREAD = (4.0, 3.0, 3.0, 0.4, 0.12)
TYPICAL = (0, 0, math.log(3.3), -0.12)  # all but the radius, which is the cup's
# The skin's typical thickness and its spread, in mm. A patient has one; a phantom may not.
ANY_SKIN, THICK_SKIN, NO_SKIN = (0.8, 0.8), (1.6, 0.5), (0.0, 0.05)
SKIN_INDEX = 6 - 0.7j
STAGES = ((0.3, 4), (1, 10))  # the share of the frequencies used, and the most steps taken
MISFIT = 0.1  # what one value counts for against SPREAD, as a part of the signal


@dataclass(frozen=True)
class Surface:
    radius_mm: float
    centre_mm: complex
    index: complex
    skin_mm: float

    def field(self, view: View, moved_mm: Complex) -> Complex:
        """(move, rx, frequency), with the breast moved by each of `moved_mm`."""
        centre = self.centre_mm + moved_mm[:, None]
        echo = np.einsum("nf,nmrf->mrf", self.reflection(view.k), _waves(view, centre, self))
        return np.asarray(incident(view) + echo)

    def orders(self, k: Real) -> int:
        size = float(k[-1]) * self.radius_mm
        return math.ceil(size + 2 * math.cbrt(size) + 3)

    def reflection(self, k: Real, orders: int | None = None) -> Complex:
        """(harmonic, frequency)"""
        x = k * self.radius_mm
        n = np.arange((orders or self.orders(k)) + 1)[:, None]
        bessel, hankel = special.jv(n, x), _hankels(x, len(n))
        across = 1j * np.tan(k * SKIN_INDEX * self.skin_mm)  # the skin as a transmission line
        index = SKIN_INDEX * (self.index + SKIN_INDEX * across) / (SKIN_INDEX + self.index * across)
        slope = n[:-1] / x - 1j * index
        return np.asarray((bessel[1:] - slope * bessel[:-1]) / (slope * hankel[:-1] - hankel[1:]))


def incident(view: View) -> Complex:
    """(rx, frequency): the field with nothing in the cup."""
    distance_mm = np.maximum(np.abs(view.rx_mm - view.tx_mm), 1)
    return np.asarray(_hankels(distance_mm[:, None] * view.k, 1)[0])


def response(surface: Surface, view: View) -> tuple[Complex, Complex]:
    """The modelled data (rx, frequency), and their change per mm along x and y (2, rx, freq.)."""
    fields = surface.field(view, NUDGES)
    lit = lit_rows(view)
    fields *= best_gain(fields[0, lit], view.data[lit])
    return fields[0], (fields[1:] - fields[0]) / NUDGE


def fit_surface(
    view: View, cup_mm: float | None, skin_mm: tuple[float, float] = ANY_SKIN
) -> Surface:
    lit = lit_rows(view)
    view = view.rows(lit[spread(len(lit), FIT_POINTS)])
    view = view.columns(spread(len(view.k), FIT_FREQUENCIES))
    ring_mm = min(abs(view.tx_mm), abs(view.rx_mm[0]))
    typical = np.array([min((cup_mm or 110) / 2 - 1, 0.97 * ring_mm), *TYPICAL, skin_mm[0]])

    def surface(values: Real) -> Surface:
        centre = complex(values[1], values[2])
        centre /= max(1, 2 * abs(centre) / ring_mm)
        radius = np.clip(values[0], 0.1 * typical[0], 0.99 * ring_mm - abs(centre))
        index = complex(np.clip(values[3], 0.5, 3), np.clip(values[4], -0.8, 0.4))
        return Surface(float(radius), centre, np.exp(index), float(np.clip(values[5], -0.3, 4)))

    def misfits(part: View, values: Real) -> Complex:
        nudged = [surface(values + NUDGE * step) for step in np.eye(7, 6, -1)]
        # Of the six values, only x and y change the waves' way; the rest change the reflection.
        centres = np.array([[one.centre_mm] for one in nudged[1:4]])
        waves = _waves(part, centres, nudged[0])
        reflections = [one.reflection(part.k, len(waves)) for one in nudged]
        fields = incident(part) + np.array(
            [
                np.einsum("nf,nrf->rf", reflection, waves[:, centre])
                for reflection, centre in zip(reflections, (0, 0, 1, 2, 0, 0, 0), strict=True)
            ]
        )
        misfit = fields * best_gain(fields, part.data) - part.data
        return np.asarray(misfit / np.sqrt(MISFIT**2 + part.noise))

    return surface(descend(misfits, view, typical, np.array([*SPREAD, skin_mm[1]])))


def descend(
    misfits: Callable[[View, Real], Complex], view: View, typical: Real, spreads: Real
) -> Real:
    """Least squares, held towards typical values. Low frequencies go first: they have one minimum.

    `misfits` gives the weighted misfit at the values, then with each value raised by NUDGE.
    """
    values = typical
    for share, steps in STAGES:
        part = view.columns(np.arange(math.ceil(share * len(view.k))))
        lowest, step = np.inf, np.zeros_like(values)
        for _ in range(steps):
            misfit = misfits(part, values + step).reshape(len(values) + 1, -1)
            strain = (values + step - typical) / spreads
            cost = np.vdot(misfit[0], misfit[0]).real + strain @ strain
            if cost > lowest:
                step /= 3
                continue
            values, lowest = values + step, cost
            slopes = (misfit[1:] - misfit[0]) / NUDGE
            curvature = (slopes.conj() @ slopes.T).real + np.diag(spreads**-2.0)
            uphill = (slopes.conj() @ misfit[0]).real + strain / spreads
            step = -np.linalg.solve(curvature, uphill)
            step /= max(1, np.abs(step / spreads).max())
            if -step @ uphill < 0.05 + 0.02 * cost:
                values = values + step
                break
    return values


def lit_rows(view: View) -> Indices:
    """The RX positions that see the TX or its echo, or all of them if hardly any do."""
    lit = np.flatnonzero(np.abs(view.from_tx_deg) <= LIT_DEG)
    return lit if len(lit) >= 3 else np.arange(len(view.rx_mm))


def is_empty(view: View) -> bool:
    """Whether the direct wave alone explains the data."""
    direct = incident(view)
    left = power(view.data - direct * best_gain(direct, view.data), axis=0)
    # Points close together, or lost in noise, look alike whatever is in the cup.
    telling = len(direct) >= 3 and np.ptp(np.abs(view.from_tx_deg)) > 60 and view.noise.mean() < 0.1
    return bool(telling and np.mean(left - view.noise) < 0.002 + 0.2 * view.noise.mean())


def _waves(view: View, centre_mm: Complex, surface: Surface) -> Complex:
    """(harmonic, centre, rx, frequency): each harmonic's way from the TX to the RX."""
    orders = surface.orders(view.k)
    tx, rx = view.tx_mm - centre_mm, view.rx_mm - centre_mm
    n = np.arange(orders)[:, None, None]
    angular = np.where(n, 2, 1) * np.cos(n * np.angle(rx / tx))
    near, far = (np.maximum(np.abs(one), surface.radius_mm)[..., None] for one in (rx, tx))
    waves = _hankels(near * view.k, orders)
    waves *= _hankels(far * view.k, orders)
    waves *= angular[..., None]
    return waves


def _hankels(x: Real, count: int) -> Complex:
    """Outgoing cylindrical waves of orders 0 to count - 1, along a new first axis."""
    waves = np.empty((count, *x.shape), dtype=np.complex128)
    waves[0] = special.j0(x) - 1j * special.y0(x)
    if count > 1:
        waves[1] = special.j1(x) - 1j * special.y1(x)
    step = 2 / x
    for n in range(1, count - 1):
        waves[n + 1] = n * step * waves[n] - waves[n - 1]
    return waves
