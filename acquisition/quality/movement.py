"""The breast's movement during one pass, sweep by sweep, from how rough the ring of data is.

The field on the ring holds few angular harmonics, about k times the ring's radius. Movement adds
higher ones, in a pattern over frequency that the surface model knows. Generalised least squares
turns those into a displacement for each sweep. What a sparse or noisy ring cannot show comes out as
zero, and so does movement slow enough to pass for the breast's shape.

Numbers that no comment derives were chosen on the simulator.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rotascan.acquisition.quality.surface import Surface, response
from rotascan.acquisition.quality.view import TINY, View, power
from rotascan.imaging.measurement import Complex, Real

ARC_POINTS, ARC_OVERLAP = 96, 16  # work grows with the cube of this, so long rings go in arcs
FEWEST_POINTS, WIDEST_GAP_DEG = 8, 200  # about half a ring
EXPECTED_MM = 0.7  # the standard deviation that the fit assumes for a sweep's displacement
# A breast that is not round looks like one that moves slowly as the RX goes round, and so does a
# small error in an axis's zero. The oval expected is OVALS times the path that the model misses by
# at a typical point. Finer lobes, up to LOBES round the ring, fall with the cube of their number.
OVALS, LOBES = 6, 24
# What the model leaves out (the breast's inside and shape, and the antennas' patterns), as a part
# of the signal, is taken to be MISFITS times the model's misfit, within the bounds UNMODELLED.
UNMODELLED, MISFITS = (0.08, 0.5), 3.5
# Harmonics past k times the ring's radius fall off with this power. This many of them are kept.
NEAR_FIELD_FALL, NEAR_FIELD_HARMONICS = 2.5, 60
JITTER = 0.003  # random error of a sweep beside the analyzer's noise, as a part of the signal
LEAST_SENSITIVITY = 0.4  # relative change of the data per radian of k times the movement
NEIGHBOURS = 5  # roughness is summed over this many points
# Tissue just under the skin also roughens the ring, but not in movement's pattern. So a size
# counts in full only where movement explains most of the roughness, and the model roughly fits.
TRUST = ((0.5, 0.85), (0.25, 1.0))  # from the share explained to the weight of a size
MODEL_TRUST = ((0.15, 0.4), (1.0, 0.5))  # from the model's misfit to the weight of a size
BREAST_EXPLAINS = 0.75  # of the roughness, for the message to blame the breast
# A bad contact gives each sweep its own gain and delay, of about these sizes. It is blamed if the
# gain steps by WAVER in WAVER_SHARE of the sweeps, and it leaves CABLE_LEAVES of movement's misfit.
CABLE_GAIN, CABLE_DELAY_MM = 0.3, 3
WAVER, WAVER_SHARE, CABLE_LEAVES = 0.04, 0.25, 0.2


@dataclass(frozen=True)
class Movement:
    """A movement beyond the tolerance, with the RX angle at which it was largest."""

    size_mm: float
    rx_deg: float
    cause: Literal["breast", "cable", "unknown"]


@dataclass(frozen=True, order=True)
class ApparentMovement:
    """The largest displacement fitted in a pass, before doubt about its cause reduces it."""

    size_mm: float
    rx_deg: float
    trusted_mm: float
    """The largest after that reduction, which is what the tolerance applies to."""
    first_mm: float
    last_mm: float
    """The largest in the first and in the last two sweeps, where a jump hardly shows."""


def can_find_movement(view: View) -> bool:
    """Return whether band and ring are wide enough to tell movement from the breast's inside."""
    return (
        view.is_wide and len(view.rx_mm) >= FEWEST_POINTS and view.widest_gap_deg < WIDEST_GAP_DEG
    )


def find_movement(
    view: View, surface: Surface, tolerance_mm: float
) -> tuple[ApparentMovement, Movement | None]:
    """Return the largest apparent movement, and the worst movement beyond the tolerance.

    `view` is in the order of measuring.
    """
    count = len(view.rx_mm)
    spare = max(0, count - ARC_POINTS)
    arcs = math.ceil(spare / (ARC_POINTS - ARC_OVERLAP)) + 1
    model, slopes = response(surface, view)
    found = []
    for start in np.linspace(0, spare, arcs).round().astype(int):
        rows = np.arange(start, min(count, start + ARC_POINTS))
        arc = _Arc(view.rows(rows), surface, model[rows])
        found.append(arc.estimate(slopes[:, rows], tolerance_mm))
    movements = [movement for _, movement in found if movement]
    sizes = [apparent for apparent, _ in found]
    apparent = replace(max(sizes), first_mm=sizes[0].first_mm, last_mm=sizes[-1].last_mm)
    return apparent, max(movements, key=lambda one: one.size_mm, default=None)


class _Arc:
    """A run of neighbouring sweeps that are fitted together."""

    def __init__(self, view: View, surface: Surface, model: Complex) -> None:
        self._view = view
        self._unmodelled = view.data - model
        misfit = math.sqrt(max(power(self._unmodelled) - view.noise.mean(), 0))
        unmodelled = float(np.clip(MISFITS * misfit, *UNMODELLED))
        self._weights = np.linalg.inv(_covariance(view, surface, unmodelled))
        lobes = np.maximum(np.arange(LOBES), 2) / 2  # relative to an oval, which has two
        typical = math.sqrt(max(np.median(power(self._unmodelled, axis=1)) - view.noise.mean(), 0))
        oval_mm = OVALS * typical / math.sqrt(np.mean(view.k**2))
        shape = _on_ring(view, (oval_mm / EXPECTED_MM / lobes**3) ** 2)
        self._trust = np.interp(typical, *MODEL_TRUST)
        self._unsteady = np.linalg.inv(np.eye(len(shape)) + shape)

    def estimate(
        self, slopes: Complex, tolerance_mm: float
    ) -> tuple[ApparentMovement, Movement | None]:
        view = self._view
        ring_deg = np.angle(view.rx_mm, deg=True) % 360
        moved_mm, left = self._fit(slopes, EXPECTED_MM)
        explained = 1 - left / np.maximum(self._roughness(self._unmodelled), 1e-9)
        sizes_mm = _sizes_mm(self._well_seen(moved_mm, slopes))
        largest = float(sizes_mm.max()), float(ring_deg[sizes_mm.argmax()])
        at_the_ends = float(sizes_mm[:2].max()), float(sizes_mm[-2:].max())
        sizes_mm *= self._trust * np.interp(explained, *TRUST)
        apparent = ApparentMovement(*largest, float(sizes_mm.max()), *at_the_ends)
        worst = sizes_mm.argmax()
        if sizes_mm[worst] <= tolerance_mm:
            return apparent, None
        size_mm, rx_deg = float(sizes_mm[worst]), float(ring_deg[worst])
        delay = 1j * view.k * view.data * CABLE_DELAY_MM / CABLE_GAIN
        (gains, _), cable_left = self._fit(np.stack([view.data, delay]), CABLE_GAIN)
        wavers = np.mean(np.abs(np.diff(gains)) > WAVER) > WAVER_SHARE
        if wavers and cable_left.sum() < CABLE_LEAVES * left.sum():
            return apparent, Movement(size_mm, rx_deg, "cable")
        breast = explained[worst] > BREAST_EXPLAINS
        return apparent, Movement(size_mm, rx_deg, "breast" if breast else "unknown")

    def _fit(self, slopes: Complex, expected: float) -> tuple[Real, Real]:
        """The unsteady amount of two patterns in each sweep, and the roughness that remains."""
        count = len(self._unmodelled)
        # The normal equations, with a prior that leaves slow change to the breast's shape.
        projection = (slopes.conj() * self._weigh(self._unmodelled)).real.sum(axis=2)
        parts = np.stack([slopes.real, slopes.imag], axis=-1).reshape(2 * count, -1, 2)
        normal = np.kron(np.eye(2), self._unsteady).reshape(2, count, 2, count) / (2 * expected**2)
        for weight, part in zip(self._weights, parts.swapaxes(0, 1).copy(), strict=True):
            normal += (part @ part.T).reshape(normal.shape) * weight[:, None]
        amounts = np.linalg.solve(normal.reshape(2 * count, -1), projection.ravel()).reshape(2, -1)
        fitted = (amounts[..., None] * slopes).sum(axis=0)
        return amounts @ self._unsteady, self._roughness(self._unmodelled - fitted)

    def _weigh(self, values: Complex) -> Complex:
        pairs = np.stack([values.real.T, values.imag.T], axis=-1)
        return np.asarray((self._weights @ pairs).view(np.complex128)[..., 0].T)

    def _roughness(self, values: Complex) -> Real:
        """How badly its neighbours predict each point, summed over the few points around it."""
        diagonal = np.einsum("fii->if", self._weights)
        error = np.abs(self._weigh(values)) ** 2 / diagonal - self._view.noise * diagonal
        return np.convolve(error.sum(axis=1), np.ones(NEIGHBOURS), "same").astype(np.float64)

    def _well_seen(self, moved_mm: Real, slopes: Complex) -> Complex:
        """Keep the direction of movement that each point is sensitive to, and damp the other."""
        sensitivity = np.einsum("aif,bif->iab", slopes.conj(), slopes).real
        # Where waves come through the breast, the data is more sensitive than an opaque model.
        least = (np.abs(LEAST_SENSITIVITY * self._view.data * self._view.k) ** 2).sum(axis=1)
        x, y = np.einsum("iab,bi->ai", sensitivity, moved_mm)
        return np.asarray(
            (x + 1j * y) / np.maximum(np.linalg.eigvalsh(sensitivity)[:, 1], least + TINY)
        )


def _sizes_mm(moved_mm: Complex) -> Real:
    """Return each point's displacement, or its jump from the last point if that is larger.

    Half the upper quartile of the pass's jumps is taken off each jump, as the patient's breathing.
    """
    jumps = np.abs(np.diff(moved_mm, prepend=moved_mm[0]))
    usual = np.sort(jumps)[len(jumps) * 3 // 4]
    return np.asarray(np.maximum(np.abs(moved_mm), jumps - usual / 2))


def _covariance(view: View, surface: Surface, unmodelled: float) -> Real:
    """(frequency, rx, rx): how a still breast's data may differ from the model's."""
    ring_mm = abs(view.rx_mm[0])
    size = view.k[:, None] * ring_mm
    n = np.arange(math.ceil(size.max()) + NEAR_FIELD_HARMONICS)
    # Harmonics past the ring's size are near fields, which die away across the gap to the skin.
    beyond = np.maximum(n - size, 0)
    reach = (surface.radius_mm + abs(surface.centre_mm)) / ring_mm
    spectrum = reach ** (2 * beyond) / (1 + beyond / np.cbrt(size + 1)) ** NEAR_FIELD_FALL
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
