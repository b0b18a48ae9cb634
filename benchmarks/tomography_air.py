"""Map objects in air, for docs/tomography.md.

    python -m benchmarks.tomography_air [FOLDER OF FRESNEL FILES]

The two measured files are mapped if their folder is given. The other targets of those two sets are
simulated by the exact series, in the same geometry and with noise 25 dB below their echo.
"""

import sys
import time
from pathlib import Path

import numpy as np

from rotascan.acquisition.importers.fresnel import read_fresnel
from rotascan.imaging import Measurement
from rotascan.imaging.cylinder import direct_wave
from rotascan.imaging.grid import pixels_mm
from rotascan.imaging.tomography.maps import invert
from rotascan.protocols.phantom import Inclusion, Phantom
from rotascan.simulators.field import Field

NOISE_DB = -25
METAL_S_PER_M = 50  # the most that a phantom may have
ROD, FOAM = 3.0, 1.45
# For each target: the places to read, as (centre, radius) in millimetres.
MEASURED = {"dielTM_dec8f.txt": [(1 + 26j, 12)], "FoamDielExtTM.exp": [(-55.5, 12), (0, 35)]}


def rod(centre_mm: complex, radius_mm: float, permittivity: float, loss: float = 0) -> Inclusion:
    return Inclusion(
        x_mm=centre_mm.real,
        y_mm=centre_mm.imag,
        radius_mm=radius_mm,
        permittivity=permittivity,
        conductivity_s_per_m=loss,
    )


def within(radius_mm: float, permittivity: float, *parts: Inclusion) -> Phantom:
    return Phantom(
        radius_mm=radius_mm, permittivity=permittivity, conductivity_s_per_m=0, inclusions=parts
    )


FIRST_SET, SECOND_SET = (720, 760, 5), (1670, 1670, 1)  # the two radii, and the RX's step
SIMULATED = {
    "two rods": (
        within(62, 1, rod(45j, 15, ROD), rod(-45j, 15, ROD)),
        FIRST_SET,
        36,
        (4, 8, 12, 16),
        [(45j, 12), (-45j, 12)],
    ),
    "rod in foam": (
        within(40, FOAM, rod(-5, 15.5, ROD)),
        SECOND_SET,
        8,
        range(2, 11),
        [(-5, 12), (25, 10)],
    ),
    "metal beside foam": (
        within(72, 1, rod(0, 40, FOAM), rod(-55, 14, 1, METAL_S_PER_M)),
        SECOND_SET,
        18,
        range(2, 19),
        [(0, 35)],
    ),
}


def simulated(phantom: Phantom, geometry: tuple, views: int, ghz: range) -> tuple:
    """Return scans with and without a phantom, with the RX from 60 to 300 degrees from the TX."""
    tx_deg = np.arange(views) * 360 / views
    rx_deg = tx_deg[:, None] + np.arange(60, 301, geometry[2])
    hz = np.array(ghz) * 1e9
    blank = Measurement(
        np.zeros((*rx_deg.shape, len(hz)), complex), hz, tx_deg, rx_deg, *geometry[:2], None
    )
    empty = direct_wave(blank).T.reshape(blank.s21.shape)
    field = Field(phantom, hz)
    s21 = np.array(
        [
            [field.at(tx, rx) for rx in ring]
            for (tx,), ring in zip(blank.tx_xy_mm, blank.rx_xy_mm, strict=True)
        ]
    )
    noise = np.random.default_rng(0).normal(size=(*s21.shape, 2)).view(complex)[..., 0] / 2**0.5
    s21 += noise * (s21 - empty).std(axis=(0, 1)) * 10 ** (NOISE_DB / 20)
    return blank.with_s21(s21), blank.with_s21(empty)


def measured(path: Path) -> tuple:
    """Return the scans with and without the target in a Fresnel file."""
    file = read_fresnel(path)
    protocol = file.protocol
    radii_mm = protocol.tx.radius_mm, protocol.rx.radius_mm
    data = Measurement(
        file.total, file.frequency_hz, protocol.tx_deg, protocol.rx_deg, *radii_mm, None
    )
    return data, data.with_s21(file.no_target)


def report(name: str, data: Measurement, empty: Measurement, places: list) -> None:
    start = time.process_time()
    maps = invert(data, empty=empty)
    xy_mm = pixels_mm(maps.radius_mm)
    means = ", ".join(f"{maps.values[abs(xy_mm - at) < mm].mean():.2f}" for at, mm in places)
    print(
        f"| {name} | {means} | ({maps.peak_mm.real:g}, {maps.peak_mm.imag:g}) mm "
        f"| {maps.misfit_db:.0f} dB | {time.process_time() - start:.0f} s |",
        *maps.warnings,
        flush=True,
    )


def main() -> None:
    print("| Target | Permittivities | Place marked | Misfit | CPU |\n|---|---|---|---|---|")
    for folder in sys.argv[1:]:
        for name, places in MEASURED.items():
            report(name, *measured(Path(folder) / name), places)
    for name, (*scene, places) in SIMULATED.items():
        report(name, *simulated(*scene), places)


if __name__ == "__main__":
    main()
