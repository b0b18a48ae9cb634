"""Checks that an axis turns one true degree for each degree commanded.

The controller and the rig file can agree on the steps per degree and both be wrong. This is
the first long move, and it ends early if the arm runs ahead, since that would tear its cable.
"""

import numpy as np

from rotascan.acquisition.bearings import Match, locate_deg
from rotascan.acquisition.quality.view import power
from rotascan.imaging.measurement import Complex, Real
from rotascan.service.doctor.probe import AxisName, Probe, angle_of, inward, span_deg, turned
from rotascan.service.doctor.report import Result

MAX_TURN_ERROR_DEG = 1.0

_STEP_DEG = 15
_KNOWN_DEG = np.arange(0.0, 13, 2)
_CLEAN = 0.9  # The direct wave explains this much of the data, or more, if the cup is empty.
_SAME = 0.99  # A sweep that matches an earlier one this well was taken at the same angle.
_STILL = 1e-3  # Sweeps that differ by less than this share of their power did not move.


def check_gearing(probe: Probe, name: AxisName) -> Result:
    """Turn one axis through its travel, and measure from the RF data how far it went.

    The axis starts from the nearer end of its travel. The probe's rig must have no run-ups.
    """
    other: AxisName = "tx" if name == "rx" else "rx"
    here, axis = probe.here(), probe.axis(name)
    end_deg, way = inward(axis, angle_of(here, name))
    other_end_deg, other_way = inward(probe.axis(other), angle_of(here, other))
    start = turned(here, name, end_deg)
    poses = [turned(start, other, other_end_deg + other_way * by) for by in (30, 70)]
    pose = probe.steepest(name, poses, 2 * way)

    def measure(turn_deg: Real) -> Complex:
        return probe.along(name, pose, end_deg + way * turn_deg)

    known = measure(_KNOWN_DEG)
    whole_deg = min(float(np.ptp(span_deg(axis))), 366)
    turn_deg = np.linspace(0, whole_deg, round(whole_deg / _STEP_DEG) + 1)
    sweeps = known[:1]
    for count in range(2, len(turn_deg) + 1):
        sweeps = np.concatenate([sweeps, measure(turn_deg[count - 1 : count])])
        if count >= 5 and power(sweeps[-4:] - sweeps[-1]) < _STILL * power(sweeps[-4:]):
            return _not_turning(name)
        if count >= 5 and count % 2:
            ratio = probe.rings.turn_ratio(turn_deg[:count], sweeps)
            if ratio.value > 1 and _is_plainly_wrong(probe, ratio, turn_deg[:count], sweeps):
                return _roughly(probe, name, ratio)

    # After a whole turn the data repeats, whatever is in the cup.
    again = locate_deg(_KNOWN_DEG, known, sweeps[-1])
    if whole_deg > 355 and again.share > _SAME and -5 < again.value < 15:
        return _closely(probe, name, (360 + again.value) / whole_deg)
    ratio = probe.rings.turn_ratio(turn_deg, sweeps)
    if whole_deg > 355 or _is_plainly_wrong(probe, ratio, turn_deg, sweeps):
        return _roughly(probe, name, ratio)
    return Result(
        "It turns roughly as told. A close check needs a whole turn of travel.",
        values={"ratio": round(ratio.value, 2)},
    )


def _is_plainly_wrong(probe: Probe, ratio: Match, turn_deg: Real, sweeps: Complex) -> bool:
    astray_deg = abs(ratio.value - 1) * float(turn_deg[-1])
    if ratio.share > _CLEAN:
        return astray_deg > 30
    # A phantom slows the wave, so that its shadow side passes for a faster turn.
    as_told = probe.rings.turn_ratio(turn_deg, sweeps, among=np.ones(1))
    return astray_deg > 100 and as_told.share < 0.65 * ratio.share


def _closely(probe: Probe, name: AxisName, ratio: float) -> Result:
    steps_per_deg = probe.axis(name).steps_per_deg / ratio
    detail = f"A commanded turn is {360 * ratio:.1f} true degrees."
    if abs(360 * ratio - 360) <= MAX_TURN_ERROR_DEG:
        return Result(detail, values={"ratio": round(ratio, 5)})
    return Result(
        detail,
        f"Unless the shaft slips, {name}.steps_per_deg should be {steps_per_deg:.4g}. {_set(name)}",
        {"ratio": round(ratio, 5), "steps_per_deg": round(steps_per_deg, 3)},
    )


def _roughly(probe: Probe, name: AxisName, ratio: Match) -> Result:
    steps_per_deg = probe.axis(name).steps_per_deg / ratio.value
    if abs(ratio.value - 1) < 0.03:
        return Result(
            "After a commanded turn, the data is not as it was before.",
            f"Check that nothing in or near the cup moves, that the shaft does not slip, and "
            f"{name}.steps_per_deg. {_set(name)}",
        )
    if ratio.share <= _CLEAN:
        return Result(
            f"The antenna turns {'further' if ratio.value > 1 else 'less far'} than it is told.",
            f"Unless the shaft slips, {name}.steps_per_deg is too "
            f"{'high' if ratio.value > 1 else 'low'}; with an empty cup, this check gives a "
            f"figure. {_set(name)}",
        )
    return Result(
        f"The antenna turns about {ratio.value:.2g} degrees for each one commanded.",
        f"Unless the shaft slips, {name}.steps_per_deg should be about {steps_per_deg:.3g}. "
        f"{_set(name)}",
        {"ratio": round(ratio.value, 2), "steps_per_deg": round(steps_per_deg, 1)},
    )


def _not_turning(name: AxisName) -> Result:
    return Result(
        f"The data hardly changes as the {name.upper()} axis turns.",
        f"Check that the arm is free, and tight on its shaft, and then {name}.steps_per_deg.",
    )


def _set(name: AxisName) -> str:
    return (
        f"Work it out as the {name.upper()} motor's steps a turn * microsteps * gear ratio / 360, "
        "and set it in both the rig file and the controller."
    )
