"""Measures latency and backlash, which put all the angles of a turn out by the same amount.

No clock and no position report shows either. So before a run's first turn, a few of its points (the
anchors) are measured at rest. At the last of them (the gauge), the RX also arrives once from above.
The field fitted to the turn is then rotated until it matches the gauge's sweeps: reached from
below, they give the latency, and from above, the backlash. The other anchors check the result.
"""

from dataclasses import dataclass

import numpy as np

from rotascan.acquisition import harmonics
from rotascan.acquisition.poses import Point, indices
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.quality.findings import show_a_change
from rotascan.acquisition.turn_fit import (
    MAX_ANGLE_ERROR_DEG,
    MAX_SWEEP_ERROR_DEG,
    Fit,
    PoorTimingError,
)
from rotascan.imaging.measurement import Complex
from rotascan.protocols.rig import Axis

_MAX_LATENCY_S = 0.25
_MAX_UNEXPLAINED_DEG = 0.05  # chosen on the simulator: twice what a breath leaves
_MAX_MISMATCH_DEG = 0.12  # likewise, three times what it leaves between the turn and the gauge


@dataclass(frozen=True, eq=False)
class AtRest:
    """The sweeps that were taken at rest before a turn."""

    anchors: list[Point]
    s21: Complex
    """(anchor, frequency)"""
    from_below: Complex
    """(sweep, frequency): the gauge's sweeps, before and after the one from above."""
    from_above: Complex


@dataclass(frozen=True)
class Offsets:
    """What puts the angles of every turn out."""

    latency_s: float
    """How much later a sweep starts than the trigger times and position reports suggest."""
    backlash_deg: float
    """How far the arm stays behind the motor when it turns backwards."""
    quickest_s: float
    """How long a sweep took while these were measured."""

    def offset_deg(self, fit: Fit) -> float:
        """Return what to add to the angles of a turn."""
        velocity = fit.velocity_deg_per_s
        return velocity * self.latency_s + (self.backlash_deg if velocity < 0 else 0)

    def hold_for(self, fit: Fit) -> bool:
        """Return whether a turn's sweeps took as long as before. If not, the latency may differ."""
        change_s = fit.quickest_s - self.quickest_s
        return abs(change_s * fit.velocity_deg_per_s) <= MAX_ANGLE_ERROR_DEG


def find_offsets(fit: Fit, rest: AtRest, axis: Axis, checker: Checker) -> Offsets:
    """Return the offsets that make a forward turn match the sweeps taken at rest before it.

    Raise `PoorTimingError` if none do, because the breast or an axis has moved meanwhile.
    """
    anchor_deg = np.array([point.pose.rx_deg for point in rest.anchors])
    within_deg = fit.velocity_deg_per_s * _MAX_LATENCY_S + axis.run_up_deg
    below_deg, above_deg = (
        harmonics.offset_deg(fit.field, anchor_deg[-1], s21, rest.from_below, within_deg)
        for s21 in (rest.from_below.mean(axis=0), rest.from_above)
    )
    backlash_deg = below_deg - above_deg
    if not -MAX_SWEEP_ERROR_DEG <= backlash_deg <= axis.run_up_deg + MAX_SWEEP_ERROR_DEG:
        raise PoorTimingError(
            f"the RX showed a backlash of {backlash_deg:.2f} degrees, "
            f"against a run-up of {axis.run_up_deg:g}"
        )
    # Only one sweep comes from above, and a twitch in it would put every backward turn out.
    gauge_deg = anchor_deg[-1] - np.array([below_deg, above_deg])
    left_deg = harmonics.unexplained_deg(fit.field, gauge_deg, rest.from_above, rest.from_below)
    if left_deg > _MAX_UNEXPLAINED_DEG:
        raise PoorTimingError("the breast moved while the backlash was measured")
    checker.fit_breast(rest.anchors[0].tx, lambda rx_deg: fit.field.at(rx_deg - below_deg))
    fitted = fit.field.at(anchor_deg - below_deg)
    # A shift that the anchors hardly sense would still pass for latency at the gauge.
    off_deg = harmonics.unexplained_deg(fit.field, gauge_deg[[0, 0]], fitted[-1], rest.from_below)
    findings = checker.check_revisit(indices(rest.anchors), rest.s21, fitted)
    if off_deg > _MAX_MISMATCH_DEG or show_a_change(findings):
        raise PoorTimingError("the turn did not match the sweeps taken at rest before it")
    return Offsets(below_deg / fit.velocity_deg_per_s, backlash_deg, fit.quickest_s)
