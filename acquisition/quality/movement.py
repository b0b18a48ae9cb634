"""The breast's movement during one pass, sweep by sweep, from how rough the ring of data is.

The field on the ring holds few angular harmonics, about k times the ring's radius. Movement adds
higher ones, in a pattern over frequency that the surface model knows. Generalised least squares
turns those into a displacement for each sweep. What a sparse or noisy ring cannot show comes out
as zero, and so does movement slow enough to pass for the breast's shape.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from rotascan.acquisition.quality.surface import Surface, response
from rotascan.acquisition.quality.view import Complex, Real, View, power

ARC_POINTS, ARC_OVERLAP = 96, 16  # work grows with the cube of this, so long rings go in arcs
EXPECTED_MM = 0.7
# A breast that is not round looks like one that moves slowly as the RX goes round, and so does a
# small error in an axis's zero. The oval expected is this many times the path that the model
# misses by at a typical point, and finer lobes are smaller.
OVALS = 6
# The breast's inside and shape, and the antennas' patterns, as a part of the signal. It is taken
# as a multiple of the model's misfit, within bounds.
UNMODELLED, MISFITS = (0.08, 0.5), 3.5
JITTER = 0.003  # of the signal, at any harmonic
LEAST_SENSITIVITY = 0.4  # relative change of the data per radian of k times the movement
# Tissue just under the skin also roughens the ring, but not in movement's pattern. So a size
# counts in full only where movement explains most of the roughness.
TRUST = ((0.5, 0.85), (0.25, 1.0))
MODEL_TRUST = ((0.15, 0.4), (1.0, 0.5))  # and only where the model roughly fits
WAVER = 0.04  # of the signal, from one sweep to the next


@dataclass(frozen=True)
class Jolt:
    size_mm: float
    rx_deg: float
    cause: Literal["breast", "cable", "unknown"]


@dataclass(frozen=True, order=True)
class Blip:
    """The largest apparent movement in a pass, before any doubt about its cause marks it down."""

    size_mm: float
    rx_deg: float


def can_trace(view: View) -> bool:
    """It takes a wide band and half a ring or so to tell movement from what is in the breast."""
    return view.is_wide and len(view.rx_mm) >= 8 and view.widest_gap_deg < 200


def trace_pass(view: View, surface: Surface, tolerance_mm: float) -> tuple[Blip, Jolt | None]:
    """Also gives the worst movement beyond the tolerance. `view` is in the order of measuring."""
    count = len(view.rx_mm)
    spare = max(0, count - ARC_POINTS)
    arcs = math.ceil(spare / (ARC_POINTS - ARC_OVERLAP)) + 1
    model, slopes = response(surface, view)
    traced = []
    for start in np.linspace(0, spare, arcs).round().astype(int):
        rows = np.arange(start, min(count, start + ARC_POINTS))
        arc = _Arc(view.rows(rows), surface, model[rows])
        traced.append(arc.trace(slopes[:, rows], tolerance_mm))
    jolts = [jolt for _, jolt in traced if jolt]
    return max(blip for blip, _ in traced), max(jolts, key=lambda j: j.size_mm, default=None)


class _Arc:
    def __init__(self, view: View, surface: Surface, model: Complex) -> None:
        self._view = view
        self._unmodelled = view.data - model
        misfit = math.sqrt(max(power(self._unmodelled) - view.noise.mean(), 0))
        unmodelled = float(np.clip(MISFITS * misfit, *UNMODELLED))
        self._weights = np.linalg.inv(_covariance(view, surface, unmodelled))
        lobes = np.maximum(np.arange(24), 2) / 2
        typical = math.sqrt(max(np.median(power(self._unmodelled, axis=1)) - view.noise.mean(), 0))
        oval_mm = OVALS * typical / math.sqrt(np.mean(view.k**2))
        shape = _on_ring(view, (oval_mm / EXPECTED_MM / lobes**3) ** 2)
        self._trust = np.interp(typical, *MODEL_TRUST)
        self._unsteady = np.linalg.inv(np.eye(len(shape)) + shape)

    def trace(self, slopes: Complex, tolerance_mm: float) -> tuple[Blip, Jolt | None]:
        view = self._view
        ring_deg = np.angle(view.rx_mm, deg=True) % 360
        moved_mm, left = self._fit(slopes, EXPECTED_MM)
        explained = 1 - left / np.maximum(self._roughness(self._unmodelled), 1e-9)
        sizes_mm = _sizes_mm(self._well_seen(moved_mm, slopes))
        blip = Blip(float(sizes_mm.max()), float(ring_deg[sizes_mm.argmax()]))
        sizes_mm *= self._trust * np.interp(explained, *TRUST)
        worst = sizes_mm.argmax()
        if sizes_mm[worst] <= tolerance_mm:
            return blip, None
        size_mm, rx_deg = float(sizes_mm[worst]), float(ring_deg[worst])
        # A bad contact gives sweep after sweep a gain and a delay of its own.
        (gains, _), cable_left = self._fit(np.stack([view.data, 10j * view.k * view.data]), 0.3)
        wavers = np.mean(np.abs(np.diff(gains)) > WAVER) > 0.25
        if wavers and cable_left.sum() < 0.2 * left.sum():
            return blip, Jolt(size_mm, rx_deg, "cable")
        return blip, Jolt(size_mm, rx_deg, "breast" if explained[worst] > 0.75 else "unknown")

    def _fit(self, slopes: Complex, expected: float) -> tuple[Real, Real]:
        """The unsteady amount of two patterns in each sweep, and the roughness that remains."""
        count = len(self._unmodelled)
        pull = (slopes.conj() * self._weigh(self._unmodelled)).real.sum(axis=2)
        parts = np.stack([slopes.real, slopes.imag], axis=-1).reshape(2 * count, -1, 2)
        stiffness = np.kron(np.eye(2), self._unsteady).reshape(2, count, 2, count) / (
            2 * expected**2
        )
        for weight, part in zip(self._weights, parts.swapaxes(0, 1).copy(), strict=True):
            stiffness += (part @ part.T).reshape(stiffness.shape) * weight[:, None]
        amounts = np.linalg.solve(stiffness.reshape(2 * count, -1), pull.ravel()).reshape(2, -1)
        fitted = (amounts[..., None] * slopes).sum(axis=0)
        return amounts @ self._unsteady, self._roughness(self._unmodelled - fitted)

    def _weigh(self, values: Complex) -> Complex:
        pairs = np.stack([values.real.T, values.imag.T], axis=-1)
        return np.asarray((self._weights @ pairs).view(np.complex128)[..., 0].T)

    def _roughness(self, values: Complex) -> Real:
        """How badly its neighbours predict each point, summed over the few points around it."""
        diagonal = np.einsum("fii->if", self._weights)
        surprise = np.abs(self._weigh(values)) ** 2 / diagonal - self._view.noise * diagonal
        return np.asarray(np.convolve(surprise.sum(axis=1), np.ones(5), "same"), dtype=np.float64)

    def _well_seen(self, moved_mm: Real, slopes: Complex) -> Complex:
        """Each point sees mainly one direction of movement. The other is mostly guesswork."""
        sight = np.einsum("aif,bif->iab", slopes.conj(), slopes).real
        # Where waves come through the breast, the data is more sensitive than an opaque model.
        least = (np.abs(LEAST_SENSITIVITY * self._view.data * self._view.k) ** 2).sum(axis=1)
        x, y = np.einsum("iab,bi->ai", sight, moved_mm)
        return np.asarray((x + 1j * y) / np.maximum(np.linalg.eigvalsh(sight)[:, 1], least + 1e-60))


def _sizes_mm(moved_mm: Complex) -> Real:
    """A jump is marked down by the pass's usual ones, which are her breathing."""
    jumps = np.abs(np.diff(moved_mm, prepend=moved_mm[0]))
    usual = np.sort(jumps)[len(jumps) * 3 // 4]
    return np.asarray(np.maximum(np.abs(moved_mm), jumps - usual / 2))


def _covariance(view: View, surface: Surface, unmodelled: float) -> Real:
    """(frequency, rx, rx): how a still breast's data may differ from the model's."""
    ring_mm = abs(view.rx_mm[0])
    size = view.k[:, None] * ring_mm
    n = np.arange(math.ceil(size.max()) + 60)
    # Harmonics past the ring's size are near fields, which die away across the gap to the skin.
    beyond = np.maximum(n - size, 0)
    reach = (surface.radius_mm + abs(surface.centre_mm)) / ring_mm
    spectrum = reach ** (2 * beyond) / (1 + beyond / np.cbrt(size + 1)) ** 2.5
    spectrum *= unmodelled**2 / spectrum.sum(axis=1, keepdims=True)
    white = np.eye(len(view.rx_mm)) * (JITTER**2 + view.noise)[:, None, None]
    return np.asarray(_on_ring(view, spectrum) + white)


def _on_ring(view: View, spectrum: Real) -> Real:
    """(..., rx, rx): the covariance of something with this power in each (..., harmonic)."""
    angle_deg = view.from_tx_deg
    apart_deg = np.abs(angle_deg[:, None] - angle_deg).round(9)
    distinct_deg, which = np.unique(apart_deg, return_inverse=True)
    phase = np.arange(spectrum.shape[-1])[:, None] * np.radians(distinct_deg)
    return np.asarray((spectrum @ np.cos(phase))[..., which])
