"""Plans one turn of the RX in continuous motion: its ends, its speed and its sweeps' times."""

import math
from dataclasses import dataclass

from rotascan.acquisition.poses import Pose
from rotascan.protocols.rig import Axis

# What commands and replies add to a sweep, measured against the simulators at real time.
_TURNING_OVERHEAD_S = 0.008
# The time to spare after each sweep, and for the controller to get going.
_TURNING_SLACK_S = 0.001
_START_DELAY_S = 0.02
# So near its full speed, an axis is about a hundredth of a degree off its steady course.
_RAMP_TAIL_S = 0.01


@dataclass(frozen=True)
class Turn:
    """A pass in continuous motion. Times count from when the RX sets off."""

    start: Pose
    end: Pose
    speed_deg_per_s: float
    steady_deg: tuple[float, float]
    """The lowest and highest angle at which the arm follows the motor at full speed."""
    triggers_s: tuple[float, ...]
    last_trigger_s: float
    """A sweep that starts later than this runs into the braking."""
    duration_s: float

    @property
    def sense(self) -> int:
        """1 for a forward turn, toward higher angles, and -1 for a backward one."""
        return 1 if self.end > self.start else -1


def shortfall_deg(axis: Axis) -> float:
    """Return by how much the RX's travel, less its run-up, falls short of a whole turn."""
    low, high = axis.reach_deg
    return 360 - (high - low - axis.run_up_deg)


def plan_turn(
    axis: Axis, first: Pose, sweeps: int, sweep_s: float, cycle_s: float, from_deg: float | None
) -> Turn:
    """Return the quickest whole turn of this many sweeps, for a pass that begins at `first`.

    It goes backwards if its upper end is the nearer one to the RX angle `from_deg`.
    """
    tx_deg, first_deg = first
    cycle_s = max(sweep_s + _TURNING_OVERHEAD_S, cycle_s + _TURNING_SLACK_S)
    # Speeding up and braking may leave a gap in the ring of half the step between sweeps. On a
    # rig whose travel leaves a gap anyway, they may add a third of a step to it.
    step_deg, acceleration = 360 / sweeps, axis.acceleration_deg_per_s2
    room_deg = max(step_deg / 2 - shortfall_deg(axis), step_deg / 3)
    speed = min(step_deg / cycle_s, axis.speed_deg_per_s, math.sqrt(room_deg * acceleration))
    gap_deg = max(shortfall_deg(axis) + speed**2 / acceleration + speed * _START_DELAY_S, 0)
    speed = min(speed, (360 - gap_deg) / (sweeps * cycle_s))
    ramp_s = speed / acceleration
    ramp_deg = speed * ramp_s / 2
    low, high = axis.reach_deg
    span_deg = 360 + 2 * ramp_deg + speed * _START_DELAY_S
    start = max(min(first_deg - ramp_deg, high - span_deg), low + axis.run_up_deg)
    end = min(start + span_deg, high)
    sense, lead_deg = 1, ramp_deg
    if from_deg is not None and from_deg > (start + end) / 2:
        # The arm stays put until the backlash is taken up. The turn ends a run-up further on,
        # so that the next one is approached from below.
        sense, lead_deg = -1, max(ramp_deg, axis.run_up_deg)
        start, end = end, start - axis.run_up_deg
    duration_s = abs(end - start) / speed + ramp_s
    first_s = ramp_s + (lead_deg - ramp_deg) / speed + _START_DELAY_S
    last_s = duration_s - ramp_s - sweep_s
    apart_s = min(step_deg / speed, (last_s - first_s) / (sweeps - 1))
    tail_deg = speed * _RAMP_TAIL_S
    steady = start + sense * (lead_deg - tail_deg), end - sense * (ramp_deg - tail_deg)
    return Turn(
        start=Pose(tx_deg, start),
        end=Pose(tx_deg, end),
        speed_deg_per_s=speed,
        steady_deg=(min(steady), max(steady)),
        triggers_s=tuple(first_s + apart_s * number for number in range(sweeps)),
        last_trigger_s=last_s + _TURNING_SLACK_S,
        duration_s=duration_s,
    )
