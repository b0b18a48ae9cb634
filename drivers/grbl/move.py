"""One straight move of both axes: its feed rate, its duration, and where it can be. No I/O."""

import math
from dataclasses import dataclass

from rotascan.protocols.rig import Axis, Rig

Pair = tuple[float, float]
"""(tx, rx)"""


@dataclass(frozen=True)
class Move:
    """A straight move of both axes, with the feed rate to command and the speeds that result."""

    start_deg: Pair
    target_deg: Pair
    feed_deg_per_min: float
    speeds_deg_per_s: Pair
    duration_s: float


def plan_move(rig: Rig, start_deg: Pair, target_deg: Pair, rx_speed: float | None) -> Move:
    """Return the fastest move between two positions that keeps each axis within its speed.

    GRBL's feed rate is along the joint path, so the axis that needs longest sets it.
    """
    tx, rx = abs(target_deg[0] - start_deg[0]), abs(target_deg[1] - start_deg[1])
    rx_speed = rx_speed or rig.rx.speed_deg_per_s
    cruise_s = max(tx / rig.tx.speed_deg_per_s, rx / rx_speed)
    if cruise_s == 0:
        feed = 60 * min(rig.tx.speed_deg_per_s, rx_speed)
        return Move(start_deg, target_deg, feed, (0, 0), 0)
    # In units of the whole path, the speed is 1 / cruise_s and the acceleration 1 / inertia.
    inertia = max(tx / rig.tx.acceleration_deg_per_s2, rx / rig.rx.acceleration_deg_per_s2)
    ramp_s = inertia / cruise_s
    duration_s = cruise_s + ramp_s if ramp_s < cruise_s else 2 * math.sqrt(inertia)
    feed = 60 * math.hypot(tx, rx) / cruise_s
    return Move(start_deg, target_deg, feed, (tx / cruise_s, rx / cruise_s), duration_s)


def same_place(rig: Rig, a_deg: Pair, b_deg: Pair) -> bool:
    """Return whether two positions agree, given whole steps and reports to three decimals."""
    return all(
        abs(a - b) <= 0.5 / axis.steps_per_deg + 0.002
        for axis, a, b in zip((rig.tx, rig.rx), a_deg, b_deg, strict=True)
    )


def within_reach(rig: Rig, home_deg: Pair, now_deg: Pair) -> bool:
    """Return whether a position lies within the travel, or between that and the home position."""
    return all(
        min(axis.min_deg, home) - _slack_deg(axis)
        <= now
        <= max(axis.max_deg, home) + _slack_deg(axis)
        for axis, home, now in zip((rig.tx, rig.rx), home_deg, now_deg, strict=True)
    )


def could_reach(rig: Rig, move: Move, last_deg: Pair, now_deg: Pair, elapsed_s: float) -> bool:
    """Return whether the move could have led from the last reported position to this one.

    This catches a report that lost a digit on the wire, which is still well formed.
    """
    for n, axis in enumerate((rig.tx, rig.rx)):
        slack_deg = _slack_deg(axis)
        low, high = sorted((last_deg[n], move.target_deg[n]))
        if not low - slack_deg <= now_deg[n] <= high + slack_deg:
            return False
        # Allow 2% for the error of the controller's clock, and 20 ms for the report to arrive.
        reach_deg = move.speeds_deg_per_s[n] * (1.02 * elapsed_s + 0.02)
        if abs(now_deg[n] - last_deg[n]) > reach_deg + slack_deg:
            return False
    return True


def _slack_deg(axis: Axis) -> float:
    return 1 / axis.steps_per_deg + 0.002
