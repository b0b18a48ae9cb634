"""Reads the 2-D measurements that Institut Fresnel published in 2001 and 2005."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import Protocol, Ring, RxRing, Sweep
from rotascan.protocols.text_files import read_text

MAX_CHARACTERS = 50_000_000
_MAX_HEADER_LINES = 100


@dataclass(frozen=True)
class _Geometry:
    tx_radius_mm: float
    rx_radius_mm: float
    rx_step_deg: float


# The files do not state their geometry; the number of receivers in a view tells the set.
_GEOMETRIES = {49: _Geometry(720, 760, 5), 241: _Geometry(1670, 1670, 1)}
_FIRST_RX_DEG = 60


@dataclass(frozen=True, eq=False)
class FresnelData:
    """The fields with and without the target, each shaped (tx, rx, frequency)."""

    protocol: Protocol
    frequency_hz: NDArray[np.float64]
    total: NDArray[np.complex128]
    no_target: NDArray[np.complex128]


def read_fresnel(path: Path) -> FresnelData:
    """Read a Fresnel data file, or raise an `InputError` that names the file and the cause."""
    try:
        return parse_fresnel(read_text(path, MAX_CHARACTERS))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot import {path} as Fresnel data: {error}.") from None


def parse_fresnel(text: str) -> FresnelData:
    """Parse the text of a Fresnel data file, in which every position must appear once."""
    rows = _rows(text)
    views, view = np.unique(rows[:, 0], return_inverse=True)
    frequency_ghz, frequency = np.unique(rows[:, 2], return_inverse=True)
    if not np.array_equal(views, np.arange(1, len(views) + 1)):
        raise InputError("the TX indices do not count up from 1")
    receivers = len(np.unique(rows[view == 0, 1]))
    if receivers not in _GEOMETRIES:
        raise InputError(f"TX 1 has {receivers} receivers, where the two sets have 49 and 241")
    geometry = _GEOMETRIES[receivers]
    protocol = _protocol(geometry, len(views), receivers, frequency_ghz * 1e9)

    from_tx_deg = (rows[:, 1] - 1) * geometry.rx_step_deg - protocol.tx_deg[view]
    steps = (from_tx_deg - _FIRST_RX_DEG) % 360 / geometry.rx_step_deg
    receiver = np.rint(steps).astype(int)
    if (stray := (np.abs(steps - receiver) > 1e-6) | (receiver >= receivers)).any():
        tx, rx = rows[stray][0, :2]
        raise InputError(
            f"RX {rx:g} is not 60 to 300 degrees from TX {tx:g} of {len(views)}; "
            "the file may be cut short"
        )
    counts = np.zeros(protocol.shape, dtype=np.int32)
    np.add.at(counts, (view, receiver, frequency), 1)
    if (counts != 1).any():
        at = tuple(np.argwhere(counts != 1)[0])
        rx = protocol.rx_deg[at[:2]] / geometry.rx_step_deg + 1
        problem = "is given twice" if counts[at] else "is missing"
        raise InputError(f"TX {at[0] + 1}, RX {rx:g} at {frequency_ghz[at[2]]:g} GHz {problem}")

    fields = np.empty((2, *protocol.shape), dtype=np.complex128)
    fields[:, view, receiver, frequency] = (rows[:, 3::2] + 1j * rows[:, 4::2]).T
    return FresnelData(protocol, frequency_ghz * 1e9, fields[0], fields[1])


def _protocol(
    geometry: _Geometry, views: int, receivers: int, frequency_hz: NDArray[np.float64]
) -> Protocol:
    return Protocol(
        name="fresnel",
        description="Measured by Institut Fresnel, Marseille. IF bandwidth and power are nominal.",
        sweep=Sweep(start_hz=frequency_hz[0], stop_hz=frequency_hz[-1], points=len(frequency_hz)),
        tx=Ring(radius_mm=geometry.tx_radius_mm, step_deg=360 / views, count=views),
        rx=RxRing(
            radius_mm=geometry.rx_radius_mm,
            start_deg=_FIRST_RX_DEG,
            step_deg=geometry.rx_step_deg,
            count=receivers,
            relative_to_tx=True,
        ),
    )


def _rows(text: str) -> NDArray[np.float64]:
    """Return the seven numbers of each line, skipping any header before the first such line."""
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = re.findall(r'[^\s;"]+', line)
        # Commas are decimal marks where something else already parts the seven columns.
        if len(cells) == 7 and not cells[0].endswith(","):
            cells = [cell.replace(",", ".") for cell in cells]
        else:
            cells = re.findall(r'[^\s;",]+', line)
        if not cells or cells[0].startswith("#"):
            continue
        try:
            row = [float(cell) for cell in cells]
        except ValueError:
            row = []
        if len(row) == 7 and np.isfinite(row).all():
            rows.append(row)
        elif rows:
            raise InputError(f"line {number} does not hold seven numbers")
        elif number > _MAX_HEADER_LINES:
            break
    if not rows:
        raise InputError("it has no lines of seven numbers")
    return np.array(rows)
