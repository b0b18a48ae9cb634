"""A small scan that carries its antennas, and a stand-in for the slow inversion."""

import sys
from functools import cache

import numpy as np

import rotascan
from rotascan.acquisition import child_process
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.archive.folders import new_scan_path
from rotascan.evaluation.phantoms import measure
from rotascan.imaging import AntennaModel, Maps, methods
from rotascan.imaging.grid import disc_mm, fill_disc
from rotascan.imaging.tomography.reading import Reading

PROTOCOL = rotascan.Protocol(
    name="mappable",
    sweep={"start_hz": 1e9, "stop_hz": 3e9, "points": 21},
    tx={"radius_mm": 300, "angles_deg": [0, 90, 180, 270]},
    rx={"radius_mm": 70, "step_deg": 9, "count": 40},
)
ANTENNAS = AntennaModel(
    frequency_hz=np.array([1e9, 2e9, 3e9]),
    tx_deg=PROTOCOL.tx_deg,
    tx_radius_mm=300,
    rx_radius_mm=70,
    incident=np.full((3, 4, 5), 1 + 2j),
    rx_pattern=np.full((3, 5), 1j),
    rx_centre_mm=71,
    misfit_db=-50,
)
LESION_MM, FAT, TUMOUR = 20 + 15j, 5, 56


def store(exam, antennas=ANTENNAS):
    path, header = new_scan_path(), Header(exam=exam, protocol=PROTOCOL, source="measured")
    write_imported(path, header, PROTOCOL.sweep.frequency_hz, _s21(), antennas=antennas)
    return path


@cache
def _s21():
    return measure(rotascan.load_phantom("lesion"), PROTOCOL, seed=0).s21


def invert(data, antennas, empty, progress):
    assert antennas.rx_centre_mm == ANTENNAS.rx_centre_mm
    for share in (0.25, 0.5, 1.0) if progress else ():
        progress(share)
    values = np.where(abs(disc_mm(data.radius_mm) - LESION_MM) < 6, TUMOUR, FAT)
    values = fill_disc(values, data.radius_mm).values
    return Maps(
        values,
        data.radius_mm,
        conductivity_s_per_m=values / 20,
        frequency_hz=3e9,
        band_hz=(1e9, 3e9),
        outline_mm=50 * np.exp(1j * np.arange(6)),
        reading=Reading(LESION_MM, None, {"peak_permittivity": TUMOUR, "dense_share": 0.1}),
        misfit_db=-40,
        warnings=(),
    )


def stand_in(monkeypatch):
    """Use `invert` above, both in this process and in the map's own."""
    monkeypatch.setattr(methods, "invert", invert)
    monkeypatch.setattr(child_process, "_COMMAND", (sys.executable, "-m", __name__))


if __name__ == "__main__":
    methods.invert = invert
    child_process.serve()
