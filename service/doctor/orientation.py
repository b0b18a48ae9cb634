"""Checks each axis's zero and sense. A mirrored rig would put a lesion in the wrong quadrant.

The direct wave between the antennas shows how the RX axis is mounted relative to the TX axis. Only
a target at a known place shows how both are mounted relative to the patient.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rotascan.acquisition.poses import Pose, within_travel
from rotascan.acquisition.quality.reciprocity import MAX_APART_DEG
from rotascan.acquisition.quality.view import wrap_deg
from rotascan.drivers.errors import InstrumentError
from rotascan.imaging.measurement import Real
from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Axis, Rig
from rotascan.service.doctor.probe import AxisName, Probe, span_deg
from rotascan.service.doctor.report import Result

MAX_ZERO_ERROR_DEG = 4.0  # 2 mm, for a target placed by hand 30 mm from the centre
GUIDED_TARGETS_DEG = (90.0, 0.0)

_IN_LINE_DEG = 15
_MAX_SCATTER_DEG = 8
_LEAST_SHARE = 0.25
_NAMES: tuple[AxisName, ...] = ("tx", "rx")
_SENSES: tuple[Literal[1, -1], ...] = (1, -1)


@dataclass(frozen=True)
class Mounting:
    """How an axis is really mounted: true angle = sense * angle by the rig file + offset_deg."""

    sense: Literal[1, -1] = 1
    offset_deg: float = 0.0

    def true_deg(self, angle_deg: float) -> float:
        """Convert an angle by the rig file to the true angle."""
        return self.sense * angle_deg + self.offset_deg

    def inverse(self) -> "Mounting":
        """Return the mounting that undoes this one."""
        return Mounting(self.sense, -self.sense * self.offset_deg)

    def then(self, outer: "Mounting") -> "Mounting":
        """Return the mounting that results from applying this one and then `outer`."""
        sense: Literal[1, -1] = 1 if self.sense == outer.sense else -1
        return Mounting(sense, wrap_deg(outer.true_deg(self.offset_deg)))


def check_targets(targets_deg: Sequence[float]) -> None:
    """Refuse target angles that could not tell a mirrored rig from a correct one."""
    if not np.isfinite(targets_deg).all():
        raise InputError("A target's bearing must be a number of degrees.")
    if len(targets_deg) == 1 and in_line(targets_deg[0], 0):
        raise InputError(
            f"A target within {_IN_LINE_DEG} degrees of the patient's left-right line looks the "
            "same on a mirrored rig.",
            "Place it elsewhere, such as at 45 degrees.",
        )
    if len(targets_deg) > 1 and all(in_line(one, targets_deg[0]) for one in targets_deg):
        raise InputError("The target's places must not all lie on one line through the centre.")


def find_rx_mounting(probe: Probe) -> Mounting:
    """Measure the RX's mounting from the direct wave, supposing that the TX's is right."""
    # Five TX angles average out what a phantom's shape adds. Three leave up to 0.6 degree.
    tx_deg, rx_deg = _round_the_ring(probe.rig.tx, 5), _round_the_ring(probe.rig.rx, 16)
    facing_deg = [
        probe.rings.facing_deg(rx_deg, probe.along("rx", Pose(tx, 0), rx_deg)) for tx in tx_deg
    ]
    if mounting := _fit(facing_deg, tx_deg.tolist()):
        return mounting
    raise InstrumentError(
        "The direct wave does not show where the antennas face each other.",
        "Empty the cup, and check that both antennas point at its centre.",
    )


def judge_alignment(rig: Rig, rx: Mounting) -> Result:
    """Return whether both axes turn the same way and agree on their zero, as a result."""
    values = {"relative_sense": rx.sense, "apart_deg": round(rx.offset_deg, 1)}
    apart = f"At equal angles, the antennas are {abs(rx.offset_deg):.1f} degrees apart"
    if rx.sense == 1 and abs(rx.offset_deg) <= MAX_APART_DEG:
        return Result(f"They turn the same way. {apart} (limit {MAX_APART_DEG}).", "", values)
    options = (
        f"{_assignments(_corrected(rig, {name: mounting}))} if it is the {name.upper()}"
        for name, mounting in zip(_NAMES, (rx.inverse(), rx), strict=True)
    )
    return Result(
        "One axis is reversed: TX and RX turn opposite ways." if rx.sense < 0 else f"{apart}.",
        f"The check with a target tells which is wrong. Set {'; or '.join(options)}.",
        values,
    )


def locate_target(probe: Probe, rx: Mounting) -> float:
    """Return the TX angle, by the rig file, that points at the target."""
    poses = []
    for tx_deg in _round_the_ring(probe.rig.tx, 36):
        with suppress(InputError):
            rx_deg = within_travel(rx.inverse().true_deg(tx_deg), probe.rig.rx, "RX")
            poses.append(Pose(tx_deg, rx_deg))
    sweeps = np.array([probe.sweep(pose) for pose in poses])
    seen = probe.rings.target_deg(np.array([pose.tx_deg for pose in poses]), sweeps)
    if seen.share < _LEAST_SHARE:
        raise InstrumentError(
            "No off-axis target can be seen.",
            "Stand one metal rod, about 10 mm thick, upright in the empty cup, about 30 mm from "
            "the centre and through the antennas' height.",
        )
    return seen.value


def find_errors(
    rx: Mounting, seen_deg: Sequence[float], stated_deg: Sequence[float]
) -> dict[AxisName, Mounting]:
    """Return the true mounting of each axis that the rig file has wrong."""
    if len(seen_deg) == 1:
        # One place fits either sense. Take the one that leaves more of the zeros right.
        both = [Mounting(s, wrap_deg(stated_deg[0] - s * seen_deg[0])) for s in _SENSES]
        tx = max(both, key=lambda tx: _near_zero(tx) + _near_zero(rx.then(tx)))
    elif fitted := _fit(seen_deg, stated_deg):
        tx = fitted
    else:
        raise InstrumentError(
            f"{_sightings(seen_deg, stated_deg)[:-1]}, which fits no zero and sense.",
            "Check its places, and that nothing else is near the antennas.",
        )
    # A hand-placed target is less exact than the direct wave, so a zero that it bears out stays.
    if _near_zero(tx) and abs(tx.offset_deg) <= abs(rx.then(tx).offset_deg) + MAX_APART_DEG:
        tx = Mounting(tx.sense)
    elif _near_zero(rx.then(tx)):
        tx = rx.inverse().then(Mounting(rx.then(tx).sense))
    return {
        name: Mounting(one.sense, one.offset_deg if abs(one.offset_deg) > MAX_APART_DEG else 0)
        for name, one in zip(_NAMES, (tx, rx.then(tx)), strict=True)
        if one.sense < 0 or abs(one.offset_deg) > MAX_APART_DEG
    }


def is_guess(wrong: dict[AxisName, Mounting], places: int) -> bool:
    """Return whether a correction is ambiguous: both zeros are wrong, seen from one place.

    Only a second place of the target can then tell a rotated rig from a mirrored one.
    """
    return places == 1 and sum(bool(one.offset_deg) for one in wrong.values()) == 2


def judge_orientation(
    rig: Rig,
    wrong: dict[AxisName, Mounting],
    seen_deg: Sequence[float],
    stated_deg: Sequence[float],
) -> Result:
    """Return the result of the check with a target, with any corrections to the rig file."""
    sightings = _sightings(seen_deg, stated_deg)
    if not wrong:
        return Result(sightings)
    corrected = _corrected(rig, wrong)
    fix = f"In the rig file, set {_assignments(corrected)}."
    if is_guess(wrong, len(seen_deg)):
        fix += f" It may be mirrored as well. {ask_for_another_place(stated_deg[0])}"
    return Result(f"{_diagnosis(wrong)} {sightings}", fix, corrected)


def ask_for_another_place(used_deg: float) -> str:
    """Return the advice to repeat the check with the target well off the line used."""
    other_deg = 135 if abs(wrap_deg(2 * (used_deg - 45))) < 90 else 45
    return f"Check again with the target at {other_deg} degrees."


def in_line(one_deg: float, other_deg: float) -> bool:
    """Return whether two angles lie on much the same line through the centre."""
    return abs(wrap_deg(2 * (one_deg - other_deg))) < 2 * _IN_LINE_DEG


def placing_words(bearing_deg: float) -> str:
    """Describe to the operator where a target at this angle stands."""
    sides: dict[float, str] = {
        0: "her left side",
        90: "her head",
        180: "her right side",
        270: "her feet",
    }
    if side := sides.get(bearing_deg % 360):
        return f"toward {side}, were a patient lying face down"
    return f"at {bearing_deg % 360:g} degrees, where 0 is a patient's left side and 90 her head"


def _diagnosis(wrong: dict[AxisName, Mounting]) -> str:
    backward = [name.upper() for name, mounting in wrong.items() if mounting.sense < 0]
    if len(backward) == 2:
        sentences = ["Both axes are reversed, so images would be mirrored."]
    else:
        sentences = [f"The {name} axis is reversed." for name in backward]
    sentences += [
        f"The {name.upper()} zero is off by {mounting.offset_deg:+.1f} degrees."
        for name, mounting in wrong.items()
        if mounting.offset_deg
    ]
    return " ".join(sentences)


def _corrected(rig: Rig, wrong: dict[AxisName, Mounting]) -> dict[str, float]:
    values: dict[str, float] = {}
    for name, mounting in wrong.items():
        axis: Axis = getattr(rig, name)
        sense = axis.sense * mounting.sense
        zero_deg = axis.zero_deg - sense * mounting.offset_deg
        # Of the zeros that lie whole turns apart, the one nearest to the start of the travel.
        first_deg = axis.min_deg if sense > 0 else axis.max_deg
        values[f"{name}.sense"] = sense
        values[f"{name}.zero_deg"] = round(first_deg + wrap_deg(zero_deg - first_deg), 1)
    return values


def _assignments(values: dict[str, float]) -> str:
    return ", ".join(f"{key} = {value:g}" for key, value in values.items())


def _fit(angles_deg: Sequence[float], true_deg: Sequence[float]) -> Mounting | None:
    def fitted(sense: Literal[1, -1]) -> tuple[float, Mounting]:
        offsets = np.exp(1j * np.radians(np.array(true_deg) - sense * np.array(angles_deg)))
        mean_deg = float(np.angle(offsets.mean(), deg=True))
        scatter_deg = max(abs(wrap_deg(one - mean_deg)) for one in np.angle(offsets, deg=True))
        return scatter_deg, Mounting(sense, mean_deg)

    scatter_deg, mounting = min(map(fitted, _SENSES), key=lambda fit: fit[0])
    return mounting if scatter_deg <= _MAX_SCATTER_DEG else None


def _near_zero(mounting: Mounting) -> bool:
    return abs(mounting.offset_deg) <= MAX_ZERO_ERROR_DEG


def _sightings(seen_deg: Sequence[float], stated_deg: Sequence[float]) -> str:
    stated = " and ".join(f"{angle % 360:g}" for angle in stated_deg)
    seen = " and ".join(str(round(angle) % 360) for angle in seen_deg)
    return f"The target stood at {stated} degrees, and was seen at {seen}."


def _round_the_ring(axis: Axis, count: int) -> Real:
    low, high = span_deg(axis)
    return np.linspace(low, low + min(high - low, 360 * (count - 1) / count), count)
