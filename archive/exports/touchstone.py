"""Export a scan as a folder of two-port Touchstone files, one for each stored sweep."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotascan.archive.exports.deidentify import ExportedScan


def write_touchstone(exported: ExportedScan, folder: Path) -> None:
    """Write the sweeps, any reference field, protocol.toml and scan.json into a folder."""
    scan = exported.scan
    (folder / "protocol.toml").write_text(exported.header.protocol.to_toml(), encoding="utf-8")
    (folder / "scan.json").touch(mode=0o600)
    (folder / "scan.json").write_text(json.dumps(exported.facts(), indent=2), encoding="ascii")
    frequencies = [repr(hz) for hz in scan.frequency_hz.tolist()]
    if scan.reference is not None:
        (folder / "reference").mkdir()
    for tx, acquired in enumerate(scan.acquired):
        sweeps = scan.read_pass(tx)
        for rx in np.flatnonzero(acquired).tolist():
            name, top = f"tx{tx:02d}_rx{rx:02d}.s2p", _comments(exported, tx, rx)
            _write(folder / name, top, frequencies, sweeps[rx])
            if scan.reference is not None:
                top.append("This is the reference field, with no target.")
                _write(folder / "reference" / name, top, frequencies, scan.reference[tx, rx])


def _comments(exported: ExportedScan, tx: int, rx: int) -> list[str]:
    """Return a file's comments. Readers interpret some, so users' text goes only in scan.json."""
    scan, protocol = exported.scan, exported.header.protocol
    return [
        f"rotascan scan {exported.export_id}. For research use.",
        *exported.warnings,
        "Only S21 was measured. S11, S12 and S22 were NOT MEASURED, and are written as 0.",
        f"TX at {scan.tx_deg[tx]:g} degrees, radius {protocol.tx.radius_mm:g} mm",
        f"RX at {scan.rx_deg[tx, rx]:g} degrees, radius {protocol.rx.radius_mm:g} mm",
    ]


def _write(
    path: Path, comments: list[str], frequencies: list[str], s21: NDArray[np.complex128]
) -> None:
    # repr gives the fewest digits that read back as the very same number.
    values = zip(frequencies, s21.real.tolist(), s21.imag.tolist(), strict=True)
    lines = [
        *(f"! {comment}" for comment in comments),
        "# Hz S RI R 50",
        *(f"{hz} 0 0 {real!r} {imaginary!r} 0 0 0 0" for hz, real, imaginary in values),
    ]
    path.write_text("\n".join(lines) + "\n", encoding="ascii")
