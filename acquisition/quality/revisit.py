"""What has changed between stored sweeps and the same points measured again (a revisit).

Each possible cause changes the data in its own way. The one that leaves least unexplained wins, and
is then held to its own limit.

Numbers that no comment derives were chosen on the simulator.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from rotascan.acquisition.quality.surface import (
    FEWEST_POINTS,
    LIT_DEG,
    NO_SKIN,
    NUDGE,
    NUDGES,
    THICK_SKIN,
    Surface,
    fit_surface,
    fit_unknowns,
    incident,
    is_empty,
)
from rotascan.acquisition.quality.view import TINY, View, best_gain, power
from rotascan.imaging.measurement import Complex, Real

CONVINCING, CERTAIN = 0.3, 0.05  # the part of a change that a cause may leave unexplained
# Millimetres may be overestimated by the factor DOUBT: with a narrow band, the shadow alone, or
# as the misfit of a model from these points alone rises through POOR_FIT.
DOUBT, POOR_FIT = 1.5, (0.12, 0.22)
MIN_DRIFT = 0.012  # 0.1 dB or 0.7 degree, which even a warm analyzer may drift by
BREATH_MM = 0.5  # the most that a quiet breath moves the breast between two sweeps
LARGE = 0.15  # of the signal: a change that counts with no model to size it
LEAST_ERROR = 0.01  # of the signal: the error assumed for a value even where there is no noise
LEAST_SENSITIVITY = 0.3  # change per radian of k times the shift, on the flank of a small breast
# A change must exceed the noise's power by this share, plus this many standard errors of its mean.
NOISE_MARGIN, NOISE_ERRORS = 0.5, 8
SKIN_TIE = 0.1  # where either skin leaves less of a change than this, the stored data decide
TYPICAL_SHARE = 0.5  # of a shift, which is what it adds to the path at a typical point
UNEXPLAINED_TOLERANCES = 1.3  # a change that no cause explains counts from this many tolerances
# What a cause leaves unexplained is multiplied by a handicap, since some fit too easily. A bad
# contact has the largest: it has a free loss for each point, and is judged on magnitudes alone.
HANDICAP, CONTACT_HANDICAP = 1.5, 30
CONTACT_FREQUENCIES = 4  # with fewer, any change looks like a loss
SHIFT_SPREAD_MM, SLIP_SPREAD_DEG = 3.0, 5.0  # the standard deviations that the fits assume
# Past this part of the signal's power, a slip is too far for a fit that starts from zero. The whole
# turn is then searched first, in steps of its spread, on this share of the frequencies.
FAR_SLIP, SEARCH_SHARE = 0.3, 0.25
STAY = np.zeros(1, dtype=np.complex128)  # the moves to ask of the model for a breast at rest
# If the sightings show a still breast, S21 must show this many tolerances to overrule them.
OVERRULING = 1.5
# Unless they do, a slip or a drift must leave less than this of a change, or it may be a shift.
RIG_LEAVES = 0.1
LARGE_DRIFT = 0.3  # of the signal. It dwarfs a breath, so it may leave only CERTAIN
# A change sets in if it is this many times that of the first sweeps, and this part of the signal.
SETS_IN, LEAST_TO_SET_IN = 14, 0.0015

Sighted = Literal["still", "moved"] | None
"""What the sightings say of the breast between the two measurements, if they can tell."""


@dataclass(frozen=True)
class Change:
    """A change beyond its limit, with its likeliest cause. A slip is an arm's lost steps."""

    cause: Literal["shift", "slip", "drift", "some-points", "unknown"]
    size: float = math.nan
    """Millimetres of shift, degrees of slip, or the part of the signal that drifted."""


def find_change(
    view: View,
    fresh: Complex,
    breast: Surface | float | None,
    tolerance_mm: float,
    sighted: Sighted = None,
) -> Change | None:
    """Return the change from `view` to `fresh` (on the view's scale), if it is past its limit.

    `breast` is the model that was fitted to a whole pass or, failing that, the cup's size in mm. A
    model fitted to these few points alone can make a change several times too large.
    """
    if is_empty(view):
        surfaces = []
    elif isinstance(breast, Surface):
        surfaces = [breast]
    else:
        surfaces = [fit_surface(view, breast, skin_mm) for skin_mm in (THICK_SKIN, NO_SKIN)]
    revisits = [_Revisit(view, fresh, one) for one in surfaces] or [_Revisit(view, fresh, None)]
    if not revisits[0].above_noise:
        return None
    # Close to the ring, a skin doubles what a millimetre does, yet hardly shows in the stored
    # data. The change itself helps to tell.
    revisit = min(revisits, key=lambda one: one.misfit * (one.causes[0][0] + SKIN_TIE))
    # Breathing moves each point by an amount of its own, and a fit of one shift to them all can
    # magnify that. So some point must also have moved by more than the tolerance by itself.
    well_seen = view.is_wide and np.sum(np.abs(view.from_tx_deg) <= LIT_DEG) >= FEWEST_POINTS
    misfit = 0 if isinstance(breast, Surface) else revisit.misfit
    doubt = np.interp(misfit, POOR_FIT, (1, DOUBT)) if well_seen else DOUBT
    least_mm = revisit.least_moves_mm(fresh - view.data) / doubt
    beyond = bool(least_mm.max() > tolerance_mm)
    # The other limits are what a shift of the tolerance does to the data at a typical point.
    breast_mm = tolerance_mm * (OVERRULING if sighted == "still" else 1)
    limits = {
        "shift": breast_mm if least_mm.max() > breast_mm else math.inf,
        "some-points": breast_mm if least_mm.max() > breast_mm else math.inf,
        "slip": math.degrees(TYPICAL_SHARE * tolerance_mm / abs(view.rx_mm[0])),
        "drift": max(MIN_DRIFT, TYPICAL_SHARE * tolerance_mm * revisit.typical_k),
    }
    left, best = revisit.causes[0]
    # Where the skin nearly touches the ring, a shift looks much like a change of gain.
    if best.cause == "drift" and left > CERTAIN:
        for rival_left, rival in revisit.causes:
            if rival.cause == "shift" and rival_left < CONVINCING and rival.size > limits["shift"]:
                return rival
    of_the_rig = best.cause in ("slip", "drift")
    convincing = CONVINCING
    if of_the_rig and surfaces and sighted != "still":
        convincing = CERTAIN if best.cause == "drift" and best.size > LARGE_DRIFT else RIG_LEAVES
    if (beyond and left < convincing) or (well_seen and left < CERTAIN):
        return best if best.size > limits[best.cause] else None
    # Near the ring, a model that fits poorly can put any change down to a small move. But a move
    # lengthens an echo's path by at most twice its size.
    allowed_mm = UNEXPLAINED_TOLERANCES * breast_mm
    large = well_seen and revisit.total > max(LARGE, 2 * allowed_mm * revisit.typical_k) ** 2
    throughout = least_mm.min() > tolerance_mm  # which no breath does, though two faults may
    if least_mm.max() < allowed_mm and not (large or throughout):
        return None
    if not surfaces:
        return Change("drift", math.sqrt(revisit.total))
    return Change("unknown" if throughout else "some-points")


def change_sets_in(stored: Complex, fresh: Complex) -> bool:
    """Return whether the later (point, frequency) sweeps have changed far more than the first half.

    Noise does not do that, and breathing seldom does. A slip in the last sweep or two of a run
    does, and may change them too little for `find_change`.
    """
    changes = power(fresh - stored, axis=1)
    at_first = changes[: max(len(changes) // 2, 1)].max()
    return bool(changes.max() > max(SETS_IN**2 * at_first, LEAST_TO_SET_IN**2 * power(stored)))


def differs_at_all(stored: Complex, fresh: Complex) -> bool:
    """Return whether sweeps differ by more than any measurement's error, even if by a breath."""
    return bool(power(fresh - stored) > LEAST_ERROR**2 * power(stored))


class _Revisit:
    """One revisit, explained with one model of the breast, or with none for an empty cup."""

    def __init__(self, view: View, fresh: Complex, surface: Surface | None) -> None:
        self._view, self._fresh, self._surface = view, fresh, surface
        self._change = fresh - view.data
        self._error = np.sqrt(LEAST_ERROR**2 + 2 * view.noise)  # both sweeps bring noise
        self._weight = self._error**-2 / np.sum(self._error**-2)
        self._noise = 2 * float(self._weight @ view.noise)
        self._still = self._field(view, STAY)[0]
        self._gain = best_gain(self._still, view.data)
        misfit = self._weight @ power(self._still * self._gain - view.data, axis=0)
        self.misfit = math.sqrt(max(misfit - self._noise / 2, 0))
        self.typical_k = math.sqrt(self._weight @ view.k**2)
        self.total = self._excess(self._change)
        margin = NOISE_MARGIN + NOISE_ERRORS / math.sqrt(fresh.size)
        self.above_noise = self.total > margin * self._noise

    def least_moves_mm(self, change: Complex) -> Real:
        """Return, for each point, the smallest move of the breast that would change it as much."""
        excess = np.maximum(np.abs(change) ** 2 @ self._weight - 2 * self._noise, 0)
        per_mm = (LEAST_SENSITIVITY * np.abs(self._view.data * self._view.k)) ** 2 @ self._weight
        slopes = self._modelled(self._view, self._field(self._view, NUDGES))[1:] / NUDGE
        sensitivity = np.einsum("aif,bif,f->iab", slopes.conj(), slopes, self._weight).real
        per_mm = np.maximum(np.linalg.eigvalsh(sensitivity)[:, 1], per_mm + TINY)
        return np.asarray(np.sqrt(excess / per_mm))

    @cached_property
    def causes(self) -> list[tuple[float, Change]]:
        """Each cause with the part of the change that it leaves, times its handicap; best first."""
        causes = [self._slip()]
        if self._surface:
            causes.append(self._shift())
        if len(self._fresh) > 1:
            causes.append(self._drift())
        losses = np.sqrt(power(self._fresh, axis=1) / (power(self._view.data, axis=1) + TINY))
        all_changed = losses.max() < 1 - LARGE or losses.min() > 1 + LARGE
        if all_changed and len(self._view.k) >= CONTACT_FREQUENCIES:
            # A bad contact gives each sweep a loss and a delay of its own.
            left = self._left(np.abs(self._fresh) - losses[:, None] * np.abs(self._view.data))
            drift = Change("drift", float(np.abs(losses - 1).max()))
            causes.append((CONTACT_HANDICAP * left, drift))
        return sorted(causes, key=lambda cause: cause[0])

    def _drift(self) -> tuple[float, Change]:
        points = len(self._fresh)
        common = self._view.data * (best_gain(self._view.data, self._fresh) - 1)
        size = math.sqrt(self._weight @ power(common, axis=0))
        # The fitted gain uses up one of the points' degrees of freedom.
        left = self._excess((self._change - common) * math.sqrt(points / (points - 1)))
        return HANDICAP * max(left, 0) / self.total, Change("drift", size)

    def _shift(self) -> tuple[float, Change]:
        def misfits(part: View, moved_mm: Real) -> Complex:
            return self._misfit(part, self._field(part, complex(*moved_mm) + NUDGES))

        moved_mm = fit_unknowns(misfits, self._view, np.zeros(2), np.full(2, SHIFT_SPREAD_MM))
        misfit = misfits(self._view, moved_mm)[0] * self._error
        # A twitch at one sensitive point can pass for a shift. It is no shift if some point fell
        # short of its due move, both by half and by more than a breath.
        due_mm, found_mm = map(self.least_moves_mm, (self._change + misfit, self._change))
        if np.any(found_mm < np.minimum(due_mm / 2, due_mm - BREATH_MM)):
            return self._left(misfit), Change("some-points", math.hypot(*moved_mm))
        return self._left(misfit), Change("shift", math.hypot(*moved_mm))

    def _slip(self) -> tuple[float, Change]:
        """Fit a slip of the RX. A slip of the TX the other way looks much the same."""

        def misfits(part: View, turn_deg: Real) -> Complex:
            return self._misfit(part, self._turned(part, turn_deg[0] + np.array([0, NUDGE])))

        start_deg = np.zeros(1)
        if self.total > FAR_SLIP:
            turns_deg = np.arange(-180.0, 180, SLIP_SPREAD_DEG)
            low = self._view.columns(np.arange(math.ceil(SEARCH_SHARE * len(self._view.k))))
            costs = power(self._misfit(low, self._turned(low, turns_deg)), axis=2).sum(axis=1)
            start_deg[0] = turns_deg[costs.argmin()]
        turn_deg = fit_unknowns(misfits, self._view, start_deg, np.array([SLIP_SPREAD_DEG]))
        left = self._left(misfits(self._view, turn_deg)[0] * self._error)
        return HANDICAP * left, Change("slip", abs(float(turn_deg[0])))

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
        """Return the power of `values` above the noise, as a part of the whole change's."""
        return max(self._excess(values), 0) / self.total

    def _excess(self, values: Complex) -> float:
        return float(self._weight @ power(values, axis=0)) - self._noise
