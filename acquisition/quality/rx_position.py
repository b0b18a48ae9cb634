"""Tells a slip of the RX from a shift of the breast, with no model of the breast.

After a slip, S21 has changed just as it does along a pass that was stored before. The cylinder of
`surface` finds smaller slips, but only in a breast that it fits well.

The numbers were chosen on the simulator.
"""

import numpy as np

from rotascan.acquisition.quality.revisit import Change
from rotascan.acquisition.quality.view import TINY, View, best_gain, power
from rotascan.imaging.measurement import Complex, Real

# Breathing can pass for a smaller slip, and a larger one shows in every pass (`tx_position`).
SLIPS_DEG = np.arange(0.7, 10, 0.05)
LEAVES = 0.06  # the part of a change's power that a slip may leave unexplained
# A slip and a drift together leave up to this much at three points, but so do one in 100 breaths.
MAY_LEAVE = 0.2
WIDEST_GAP_DEG, LEAST_ARC_DEG = 20, 70  # of the pass, and of the points that have changed


def find_slip(ring: View, rx_deg: Real, change: Complex, references: bool) -> Change | None:
    """Return the slip that explains a change at these angles of a ring, alone or with a drift.

    The two can partly cancel, and then pass for a breath. If the sweeps are the `references`, a
    slip may have come between two of the earlier ones. They are too few to prove one under a drift,
    so such a change is returned as unknown, for a revisit to decide.
    """
    from scipy.interpolate import CubicSpline

    if ring.widest_gap_deg > WIDEST_GAP_DEG or np.ptp(rx_deg) < LEAST_ARC_DEG:
        return None
    ring_deg = np.angle(ring.rx_mm, deg=True) % 360
    closed = np.append(ring_deg.argsort(), ring_deg.argmin())
    knots_deg = np.append(np.sort(ring_deg), ring_deg.min() + 360)
    field = CubicSpline(knots_deg, ring.data[closed], bc_type="periodic")
    slips_deg = np.concatenate([SLIPS_DEG, -SLIPS_DEG])
    fresh, slipped = field(rx_deg) + change, field(rx_deg + slips_deg[:, None])
    # Sweeps taken after the slip have not changed since.
    later = power(change, axis=1).sum() - power(change, axis=1).cumsum()
    by_slip = power(slipped - fresh, axis=2).cumsum(axis=1) + later
    left = by_slip[:, 0 if references else -1 :].min(axis=1) / len(rx_deg) / (power(change) + TINY)
    if left.min() >= LEAVES:
        by_drift, by_both = (fresh - f * best_gain(f, fresh) for f in (field(rx_deg), slipped))
        left = power(by_both, axis=2).mean(axis=1) / (power(by_drift) + TINY)
        if references:
            return Change("unknown") if left.min() < MAY_LEAVE else None
    return Change("slip", abs(float(slips_deg[left.argmin()]))) if left.min() < LEAVES else None
