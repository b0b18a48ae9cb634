"""Where the two antennas stand, and the moves that take them from one pose to another."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from rotascan.acquisition.clearance import clear_legs
from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Axis, Rig


class Pose(NamedTuple):
    """Both antennas' angles in the patient frame, unwrapped to lie within the travel."""

    tx_deg: float
    rx_deg: float


class Direct(Pose):
    """A pose that the RX goes straight to, with no run-up. No sweep of the scan is taken there."""


class Point(NamedTuple):
    """One sweep of a plan: its TX and RX indices in the scan, and where the antennas stand."""

    tx: int
    rx: int
    pose: Pose


def indices(points: Iterable[Point]) -> list[tuple[int, int]]:
    """Return the TX and RX indices of points."""
    return [point[:2] for point in points]


def approach(rig: Rig, at: Pose | None, target: Pose) -> list[Pose]:
    """Return the moves that bring both axes to `target` from lower angles.

    Always arriving in one direction takes up the backlash. `at` is the present pose, which was
    itself reached that way, or None if it is not known.
    """
    below = Pose(
        *(
            goal - axis.run_up_deg if at is None or goal < at[i] else goal
            for i, (axis, goal) in enumerate(zip((rig.tx, rig.rx), target, strict=True))
        )
    )
    if isinstance(target, Direct):
        below = below._replace(rx_deg=target.rx_deg)
    return [target] if below == target else [below, target]


def route(rig: Rig, start: Pose, stops: list[Pose]) -> list[Pose]:
    """Return the moves through `stops` that keep the antennas apart, or raise `InputError`."""
    moves = itertools.pairwise([start, *stops])
    return [Pose(*leg) for at, stop in moves for leg in clear_legs(rig, at, stop)]


def nearest_point(points: Iterable[Point], pose: Pose) -> Point:
    """Return a point for a check sweep at `pose`, with the indices of the nearest of a pass."""
    return min(points, key=lambda point: abs(point.pose.rx_deg - pose.rx_deg))._replace(pose=pose)


def nearest_first(passes: Iterable[tuple[Point, ...]], at: Pose | None) -> list[tuple[Point, ...]]:
    """Return passes in the order of their TX angles, from whichever end is nearer to a pose."""
    rising = sorted(passes, key=lambda points: points[0].pose)
    from_the_top = at and rising and 2 * at.tx_deg > rising[0][0].pose[0] + rising[-1][0].pose[0]
    return rising[::-1] if from_the_top else rising


def within_travel(angle_deg: float, axis: Axis, name: str) -> float:
    """Return an angle as written if the axis can approach it there, or else whole turns away.

    Raise `InputError` if the axis cannot reach it at all.
    """
    low, high = axis.reach_deg
    low += axis.run_up_deg
    turns = (0, -1, 1, -2, 2, -3, 3)
    for unwrapped in (float(angle_deg) + 360 * turn for turn in turns):
        if low <= unwrapped <= high:
            return unwrapped
    raise InputError(
        f"The {name} angle {angle_deg:g} is beyond the rig's travel, "
        f"which reaches from {low:g} to {high:g} degrees."
    )
