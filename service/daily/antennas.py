"""The antennas that are kept with a rig, and whether the daily check still vouches for them.

Each learning has a numbered folder in the rig's own. It ends with a scan like the daily check's,
and every later daily check is compared with that scan, whatever has become of the baseline.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from rotascan.acquisition.antennas_file import load_antennas
from rotascan.acquisition.errors import ScanFileError, StorageError
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.acquisition.scanfile.verify import verify
from rotascan.imaging.tomography.antennas import SAME_RADIUS_MM, AntennaModel
from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import IDEAL_ANTENNAS
from rotascan.protocols.rig import Rig, load_rig
from rotascan.service.daily.comparison import DAILY_LIMIT_DB, compare
from rotascan.service.daily.history import AntennaCheck, history_of
from rotascan.service.rig_files import rig_folder

ANTENNAS, CHECK = "antennas.h5", "check.h5"
_ADVICE = "New scans get no permittivity map until they are learnt again."


@dataclass(frozen=True)
class AntennaStatus:
    """Whether a rig's antennas are learnt, missing or changed since, and a message on why."""

    state: Literal["learnt", "missing", "changed"]
    message: str
    model: AntennaModel | None = None
    """The antennas that a new scan carries. None unless the state is "learnt"."""


def antenna_status(rig: Rig | str | Path, *, simulated: bool = False) -> AntennaStatus:
    """Return how a rig's antennas stand, without touching the instruments."""
    rig = load_rig(rig)
    try:
        if (folder := _in_force(rig, simulated)) is None:
            return AntennaStatus("missing", "The antennas have not been learnt.")
        model = load_antennas(folder / ANTENNAS)
        checks = (one.antennas for one in history_of(rig, simulated).newest_first() if one)
        latest = next((one for one in checks if one and one.learning == folder.name), None)
    except (OSError, StorageError, InputError):
        return AntennaStatus("changed", f"The learnt antennas cannot be read. {_ADVICE}")
    radii_mm = (model.tx_radius_mm, model.rx_radius_mm), (rig.tx.radius_mm, rig.rx.radius_mm)
    if not np.allclose(*radii_mm, rtol=0, atol=SAME_RADIUS_MM):
        return AntennaStatus("changed", f"The antennas were learnt at other radii. {_ADVICE}")
    if latest and latest.problem:
        return AntennaStatus("changed", latest.problem)
    return AntennaStatus("learnt", f"The antennas are learnt, to {model.misfit_db:.0f} dB.", model)


def check_antennas(rig: Rig, simulated: bool, today: Scan) -> AntennaCheck | None:
    """Compare a daily check's scan with the one made when the antennas were learnt, if they are."""
    if (folder := _in_force(rig, simulated)) is None:
        return None
    try:
        then = verify(folder / CHECK)
    except ScanFileError:
        then = None
    if not (then and then.ok and _alike(then.scan, today)):
        problem = f"The daily check is not the one that the antennas were learnt with. {_ADVICE}"
        return AntennaCheck(learning=folder.name, problem=problem)
    # Only the pattern counts: tomography allows each scan its own gain and delay.
    difference_db = compare(then.scan.s21, today.s21, today.frequency_hz).difference_db
    problem = (
        f"The learnt antennas no longer hold: the daily check has changed by {difference_db:.0f} "
        f"dB since (limit {DAILY_LIMIT_DB:.0f} dB). {_ADVICE}"
    )
    return AntennaCheck(
        learning=folder.name,
        difference_db=difference_db,
        problem=problem if difference_db > DAILY_LIMIT_DB else None,
    )


def new_folder(rig: Rig, simulated: bool) -> Path:
    """Return the path of the folder for the next learning."""
    number = max((int(one.name[-6:]) for one in _folders(rig, simulated)), default=0) + 1
    return rig_folder(rig, simulated) / "antennas" / f"{_kind(rig)}-{number:06d}"


def _in_force(rig: Rig, simulated: bool) -> Path | None:
    """Return the folder of the newest learning that was finished."""
    return next((one for one in _folders(rig, simulated) if (one / ANTENNAS).exists()), None)


def _folders(rig: Rig, simulated: bool) -> list[Path]:
    found = (rig_folder(rig, simulated) / "antennas").glob("*")
    named = re.compile(rf"{_kind(rig)}-\d{{6}}")
    return sorted((one for one in found if named.fullmatch(one.name)), reverse=True)


def _kind(rig: Rig) -> str:
    """Return a folder's first word. Simulated cylinders have other antennas than breasts."""
    phantom = rig.simulation and rig.simulation.phantom
    return "ideal" if phantom and phantom.antennas in (None, IDEAL_ANTENNAS) else "learnt"


def _alike(one: Scan, other: Scan) -> bool:
    axes = ("frequency_hz", "tx_deg", "rx_deg")
    same = all(np.array_equal(getattr(one, axis), getattr(other, axis)) for axis in axes)
    return same and one.exam.subject == other.exam.subject
