"""What has changed between stored sweeps and the same points measured again.

Each possible cause changes the data in its own way. The one that leaves least unexplained wins,
and is then held to its own limit.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from rotascan.acquisition.quality.surface import (
    LIT_DEG,
    NO_SKIN,
    NUDGE,
    NUDGES,
    THICK_SKIN,
    Surface,
    descend,
    fit_surface,
    incident,
    is_empty,
)
from rotascan.acquisition.quality.view import Complex, Real, View, best_gain, power

CONVINCING, CERTAIN = 0.3, 0.05  # the part of a change that a cause may leave unexplained
# How far out the millimetres may be with a narrow band, the shadow alone, or a model that misses
# the stored data by POOR_FIT, as it may with directive antennas.
DOUBT, POOR_FIT = 1.5, (0.12, 0.22)
MIN_DRIFT = 0.012  # 0.1 dB or 0.7 degree, which even a warm analyzer may drift by
BREATH_MM = 0.5  # the most that a quiet breath moves the breast between two sweeps
LARGE = 0.15  # of the signal
STAY = np.zeros(1, dtype=np.complex128)


@dataclass(frozen=True)
class Change:
    cause: Literal["shift", "slip", "drift", "some-points", "unknown"]
    size: float = math.nan
    """Millimetres of shift, degrees of slip, or the part of the signal that drifted."""


def find_change(
    view: View, fresh: Complex, cup_mm: float | None, tolerance_mm: float
) -> Change | None:
    """`view` holds the stored data and `fresh` is on its scale."""
    skins = () if is_empty(view) else (THICK_SKIN, NO_SKIN)
    surfaces = [fit_surface(view, cup_mm, skin_mm) for skin_mm in skins]
    revisits = [_Revisit(view, fresh, one) for one in surfaces] or [_Revisit(view, fresh, None)]
    if not revisits[0].above_noise:
        return None
    # Close to the ring, a skin doubles what a millimetre does, yet hardly shows in the stored
    # data. The change itself helps to tell.
    revisit = min(revisits, key=lambda one: one.misfit * (one.causes[0][0] + 0.1))
    # Breathing moves each point by an amount of its own, and a fit of one shift to them all can
    # magnify that. So some point must also have moved by more than the tolerance by itself.
    well_seen = view.is_wide and np.sum(np.abs(view.from_tx_deg) <= LIT_DEG) >= 3
    doubt = np.interp(revisit.misfit, POOR_FIT, (1, DOUBT)) if well_seen else DOUBT
    least_mm = revisit.least_moves_mm(fresh - view.data) / doubt
    beyond = bool(least_mm.max() > tolerance_mm)
    # The other limits are what a shift of the tolerance does to the data at a typical point.
    limits = {
        "shift": tolerance_mm if beyond else math.inf,
        "some-points": tolerance_mm if beyond else math.inf,
        "slip": math.degrees(0.5 * tolerance_mm / abs(view.rx_mm[0])),
        "drift": max(MIN_DRIFT, 0.5 * tolerance_mm * revisit.typical_k),
    }
    left, best = revisit.causes[0]
    # Where the skin nearly touches the ring, a shift looks much like a change of gain.
    if best.cause == "drift" and left > CERTAIN:
        for rival_left, rival in revisit.causes:
            if rival.cause == "shift" and rival_left < CONVINCING and rival.size > limits["shift"]:
                return rival
    if (beyond and left < CONVINCING) or (well_seen and left < CERTAIN):
        return best if best.size > limits[best.cause] else None
    if least_mm.max() < 1.3 * tolerance_mm:
        return None
    if not surfaces:
        return Change("drift", math.sqrt(revisit.total))
    return Change("unknown" if least_mm.min() > tolerance_mm else "some-points")


class _Revisit:
    def __init__(self, view: View, fresh: Complex, surface: Surface | None) -> None:
        self._view, self._fresh, self._surface = view, fresh, surface
        self._change = fresh - view.data
        self._error = np.sqrt(0.01**2 + 2 * view.noise)
        self._weight = self._error**-2 / np.sum(self._error**-2)
        self._noise = 2 * float(self._weight @ view.noise)
        self._still = self._field(view, STAY)[0]
        self._gain = best_gain(self._still, view.data)
        misfit = self._weight @ power(self._still * self._gain - view.data, axis=0)
        self.misfit = math.sqrt(max(misfit - self._noise / 2, 0))
        self.typical_k = math.sqrt(self._weight @ view.k**2)
        self.total = self._excess(self._change)
        self.above_noise = self.total > self._noise * (0.5 + 8 / math.sqrt(fresh.size))

    def least_moves_mm(self, change: Complex) -> Real:
        """For each point, the smallest move of the breast that would change it as much."""
        excess = np.maximum(np.abs(change) ** 2 @ self._weight - 2 * self._noise, 0)
        # No point counts as less sensitive than the flank of a small breast.
        per_mm = (0.3 * np.abs(self._view.data * self._view.k)) ** 2 @ self._weight
        slopes = self._modelled(self._view, self._field(self._view, NUDGES))[1:] / NUDGE
        sight = np.einsum("aif,bif,f->iab", slopes.conj(), slopes, self._weight).real
        per_mm = np.maximum(np.linalg.eigvalsh(sight)[:, 1], per_mm + 1e-60)
        return np.asarray(np.sqrt(excess / per_mm))

    @cached_property
    def causes(self) -> list[tuple[float, Change]]:
        """Best first, by the part of the change left, which is raised for a more pliable cause."""
        causes = [self._slip()]
        if self._surface:
            causes.append(self._shift())
        if len(self._fresh) > 1:
            causes.append(self._drift())
        losses = np.sqrt(power(self._fresh, axis=1) / (power(self._view.data, axis=1) + 1e-60))
        if len(self._view.k) >= 4 and (losses.max() < 1 - LARGE or losses.min() > 1 + LARGE):
            # A bad contact gives each sweep a loss and a delay of its own.
            left = 30 * self._left(np.abs(self._fresh) - losses[:, None] * np.abs(self._view.data))
            causes.append((left, Change("drift", float(np.abs(losses - 1).max()))))
        return sorted(causes, key=lambda cause: cause[0])

    def _drift(self) -> tuple[float, Change]:
        points = len(self._fresh)
        common = self._view.data * (best_gain(self._view.data, self._fresh) - 1)
        size = math.sqrt(self._weight @ power(common, axis=0))
        left = self._excess((self._change - common) * math.sqrt(points / (points - 1)))
        return 1.5 * max(left, 0) / self.total, Change("drift", size)

    def _shift(self) -> tuple[float, Change]:
        def misfits(part: View, moved_mm: Real) -> Complex:
            return self._misfit(part, self._field(part, complex(*moved_mm) + NUDGES))

        moved_mm = descend(misfits, self._view, np.zeros(2), np.full(2, 3.0))
        misfit = misfits(self._view, moved_mm)[0] * self._error
        # A twitch at one sensitive point can pass for a shift, until its neighbours are asked.
        due_mm, found_mm = map(self.least_moves_mm, (self._change + misfit, self._change))
        if np.any(found_mm < np.minimum(due_mm / 2, due_mm - BREATH_MM)):
            return self._left(misfit), Change("some-points", math.hypot(*moved_mm))
        return self._left(misfit), Change("shift", math.hypot(*moved_mm))

    def _slip(self) -> tuple[float, Change]:
        """To the data, a slip of the TX one way is much like a slip of the RX the other way."""

        def misfits(part: View, turn_deg: Real) -> Complex:
            return self._misfit(part, self._turned(part, turn_deg[0] + np.array([0, NUDGE])))

        start_deg = np.zeros(1)
        if self.total > 0.3:  # too far for a descent from zero
            turns_deg = np.arange(-180.0, 180, 5)
            low = self._view.columns(np.arange(math.ceil(len(self._view.k) / 4)))
            costs = power(self._misfit(low, self._turned(low, turns_deg)), axis=2).sum(axis=1)
            start_deg[0] = turns_deg[costs.argmin()]
        turn_deg = descend(misfits, self._view, start_deg, np.array([5.0]))
        left = self._left(misfits(self._view, turn_deg)[0] * self._error)
        return 1.5 * left, Change("slip", abs(float(turn_deg[0])))

    def _field(self, view: View, moved_mm: Complex) -> Complex:
        if self._surface:
            return self._surface.field(view, moved_mm)
        return np.tile(incident(view), (len(moved_mm), 1, 1))

    def _turned(self, view: View, turns_deg: Real) -> Complex:
        rx_mm = np.exp(1j * np.radians(turns_deg))[:, None] * view.rx_mm
        return self._field(replace(view, rx_mm=rx_mm.ravel()), STAY).reshape(*rx_mm.shape, -1)

    def _modelled(self, part: View, fields: Complex) -> Complex:
        """The change in the data from the still model to `fields`, at the lowest frequencies."""
        count = len(part.k)
        return np.asarray((fields - self._still[:, :count]) * self._gain[:, :count])

    def _misfit(self, part: View, fields: Complex) -> Complex:
        count = len(part.k)
        misfit = self._modelled(part, fields) - self._change[:, :count]
        return np.asarray(misfit / self._error[:count])

    def _left(self, values: Complex) -> float:
        return max(self._excess(values), 0) / self.total

    def _excess(self, values: Complex) -> float:
        return float(self._weight @ power(values, axis=0)) - self._noise
