"""Learning a rig's antennas from two scan files."""

from dataclasses import replace
from pathlib import Path

from rotascan.acquisition.images import doubts_of, measurement_of, screened
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.imaging.tomography.antennas import AntennaModel
from rotascan.imaging.tomography.learning import fit_antennas
from rotascan.protocols.errors import InputError


def learn_antennas(empty: Scan | str | Path, rod: Scan | str | Path, rod_mm: float) -> AntennaModel:
    """Learn the antennas from scans of the empty chamber and of a centred metal cylinder.

    `rod_mm` is the cylinder's diameter. The scans must be complete, and made with one protocol in
    which the RX goes all the way round. Raises `InputError` if they do not fit such a pair.
    """
    scans = {"empty scan": open_scan(empty), "rod's scan": open_scan(rod)}
    data = []
    for what, scan in scans.items():
        # Findings are not held against these scans: the checks expect tissue, not metal.
        doubts_of(scan, what, allowed=True)
        if not scan.complete:
            raise InputError(f"The {what}, {scan.path}, is {scan.status}.", "Resume it.")
        data.append(screened(measurement_of(scan), what, []))
    antennas = fit_antennas(data[0], data[1], rod_mm)
    return replace(antennas, simulated=any(scan.simulated for scan in scans.values()))
