"""Off-axis lesions, and the corner of the picture in which every display must show them."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from scipy import ndimage
from scipy.spatial import KDTree

import rotascan
from rotascan.imaging import COLOUR_MAP

PROTOCOL = rotascan.Protocol(
    name="coarse",
    sweep={"start_hz": 1e9, "stop_hz": 4e9, "points": 16},
    tx={"radius_mm": 300, "angles_deg": [0, 120, 240]},
    rx={"radius_mm": 70, "step_deg": 12, "count": 30},
)


@dataclass(frozen=True)
class Case:
    side: str
    backward: bool
    x_mm: float
    y_mm: float
    corner: str
    """As displayed. Facing her, her left (+x) is on the viewer's right."""
    quadrant: str

    def __str__(self):
        return f"{self.side}-{'backward' if self.backward else 'forward'}"


CASES = (
    Case("left", False, 25, 15, "top right", "upper outer"),
    Case("right", False, -25, 15, "top left", "upper outer"),
    Case("left", True, -15, -25, "bottom left", "lower inner"),
    Case("right", True, 15, -25, "bottom right", "lower inner"),
)


def phantom_of(case):
    phantom = rotascan.load_phantom("lesion")
    lesion = phantom.inclusions[0].replace(x_mm=case.x_mm, y_mm=case.y_mm)
    return phantom.replace(inclusions=(lesion,))


def rig_of(case):
    """The reference rig, or its mirror image: both axes run the other way."""
    rig = rotascan.REFERENCE_RIG
    if not case.backward:
        return rig
    tx, rx = (
        axis.replace(sense=-axis.sense, zero_deg=axis.min_deg + axis.max_deg - axis.zero_deg)
        for axis in (rig.tx, rig.rx)
    )
    return rig.replace(tx=tx, rx=rx)


def scan_of(case, path):
    """Through the real drivers and the simulated instruments."""
    patient = rotascan.Patient(id="TEST-0001", name="Zoë Fictional")
    exam = rotascan.Exam(patient=patient, side=case.side, cup_mm=110, operator="Test Operator")
    with (
        rotascan.simulate(phantom_of(case), rig=rig_of(case), speed="max", seed=1) as simulator,
        rotascan.connect(simulator.rig) as scanner,
    ):
        return scanner.scan(exam, PROTOCOL, path)


def corner(row, column, centre_row, centre_column):
    return (
        f"{'top' if row < centre_row else 'bottom'} {'left' if column < centre_column else 'right'}"
    )


def hot_corner(rgb):
    """Where the largest patch of the colour map is hottest, in (row, column, 0 to 255) pixels."""
    table = 255 * colormaps[COLOUR_MAP](np.arange(256))[:, :3]
    colours, where = np.unique(np.reshape(rgb[..., :3], (-1, 3)), axis=0, return_inverse=True)
    distance, level = (
        found[where].reshape(rgb.shape[:2]) for found in KDTree(table).query(colours)
    )
    patches, _ = ndimage.label(distance < 12)
    disc = patches == 1 + np.bincount(patches.ravel())[1:].argmax()
    hottest = np.unravel_index(np.where(disc, level, -1).argmax(), disc.shape)
    return corner(*hottest, *ndimage.center_of_mass(disc))
