"""The breast's movement during one pass, sweep by sweep, from how rough the ring of data is.

The field on the ring holds few angular harmonics, about k times the ring's radius. Movement adds
higher ones, in a pattern over frequency that the surface model knows. Generalised least squares
turns those into a displacement for each sweep. What a sparse or noisy ring cannot show comes out
as zero, and so does movement slow enough to pass for the breast's shape.
"""

import math
from dataclasses import dataclass

import numpy as np

from acquisition.quality.surface import Surface, response
from acquisition.quality.view import Complex, Real, View

ARC_POINTS = 96  # the work grows with the cube of this, so longer rings go arc by arc
EXPECTED_MM = 0.5
UNMODELLED = 0.4  # of the signal: the inside of the breast, its shape, the antennas' patterns
SHADOW_SENSITIVITY = 0.4  # relative change of the data per radian of k * movement
# Tissue just under the skin also roughens the ring, but not in movement's pattern. So a size
# counts in full only where movement explains most of the roughness.
TRUST = ((0.5, 0.85), (0.25, 1.0))
JITTER = 0.003  # of the signal, at any harmonic


@dataclass(frozen=True)
class Jolt:
    size_mm: float
    rx_deg: float
    explained: bool
    """Whether a moving breast accounts for it, as against a slipping arm or a bad contact."""


def can_trace(view: View) -> bool:
    """It takes a wide band and half a ring or so to tell movement from what is in the breast."""
    return view.is_wide and len(view.rx_mm) >= 8 and view.widest_gap_deg < 200


def largest_jolt(view: View, surface: Surface) -> Jolt:
    """`view` is in the order of measuring."""
    count = len(view.rx_mm)
    arcs = 1 if count <= ARC_POINTS else math.ceil((count - ARC_POINTS) / (ARC_POINTS - 16)) + 1
    model, slopes = response(surface, view)
    jolts = []
    for start in np.linspace(0, max(0, count - ARC_POINTS), arcs).round().astype(int):
        rows = np.arange(start, min(count, start + ARC_POINTS))
        arc = view.rows(rows)
        moved_mm, explained = _displacements(arc, surface, arc.data - model[rows], slopes[:, rows])
        sizes_mm = _sizes_mm(moved_mm) * np.interp(explained, *TRUST)
        worst = int(sizes_mm.argmax())
        rx_deg = float(np.degrees(np.angle(arc.rx_mm[worst])) % 360)
        jolts.append(Jolt(float(sizes_mm[worst]), rx_deg, bool(explained[worst] > 0.75)))
    return max(jolts, key=lambda jolt: jolt.size_mm)


def _sizes_mm(moved_mm: Complex) -> Real:
    """A jump counts by how far it exceeds the pass's usual ones, which are her breathing."""
    jumps = np.abs(np.diff(moved_mm, prepend=moved_mm[0]))
    return np.asarray(np.maximum(np.abs(moved_mm), jumps - 0.5 * np.quantile(jumps, 0.75)))


def _displacements(
    view: View, surface: Surface, unmodelled: Complex, slopes: Complex
) -> tuple[Complex, Real]:
    count = len(view.rx_mm)
    weights = np.linalg.inv(_covariance(view, surface))
    weighted = np.einsum("fij,jf->if", weights, unmodelled)
    pull = np.einsum("aif,if->ai", slopes.conj(), weighted).real.ravel()
    stiffness = np.eye(2 * count) / (2 * EXPECTED_MM**2)
    for weight, slope in zip(weights, slopes.reshape(2 * count, -1).T, strict=True):
        parts = np.stack([slope.real, slope.imag])
        stiffness += (parts.T @ parts) * np.tile(weight, (2, 2))
    moved = np.linalg.solve(stiffness, pull)
    moved = moved.reshape(2, count)

    def roughness(values: Complex) -> Real:
        """How badly its neighbours predict each point, summed over the few points around it."""
        diagonal = np.einsum("fii->if", weights)
        surprise = np.abs(np.einsum("fij,jf->if", weights, values)) ** 2 / diagonal
        return np.convolve((surprise - view.noise * diagonal).sum(axis=1), np.ones(5), "same")

    left = roughness(unmodelled - np.einsum("ai,aif->if", moved, slopes))
    return _well_seen(moved, slopes, view), 1 - left / np.maximum(roughness(unmodelled), 1e-9)


def _well_seen(moved_mm: Real, slopes: Complex, view: View) -> Complex:
    """Each point sees mainly one direction of movement. The other is mostly guesswork."""
    sight = np.einsum("aif,bif->iab", slopes.conj(), slopes).real
    # Where waves come through the breast, the data is more sensitive than an opaque model.
    least = SHADOW_SENSITIVITY**2 * (np.abs(view.data * view.k) ** 2).sum(axis=1)
    x, y = np.einsum("iab,bi->ai", sight, moved_mm)
    return np.asarray((x + 1j * y) / np.maximum(np.linalg.eigvalsh(sight)[:, 1], least + 1e-60))


def _covariance(view: View, surface: Surface) -> Real:
    """(frequency, rx, rx): how a still breast's data may differ from the model's."""
    ring_mm = abs(view.rx_mm[0])
    size = view.k[:, None] * ring_mm
    n = np.arange(math.ceil(size.max()) + 60)
    # Harmonics past the ring's size are near fields, which die away across the gap to the skin.
    beyond = np.maximum(n - size, 0)
    reach = (surface.radius_mm + abs(surface.centre_mm)) / ring_mm
    spectrum = reach ** (2 * beyond) / (1 + beyond / np.cbrt(size + 1)) ** 2.5
    spectrum *= UNMODELLED**2 / spectrum.sum(axis=1, keepdims=True)
    phase = np.angle(view.rx_mm)[:, None] * n
    basis = np.concatenate([np.cos(phase), np.sin(phase)], axis=1)
    smooth = (basis * np.tile(spectrum, 2)[:, None, :]) @ basis.T
    return np.asarray(smooth + np.eye(len(phase)) * (JITTER**2 + view.noise)[:, None, None])
