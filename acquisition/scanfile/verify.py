"""Check that a scan file is complete, and still holds the bytes that were stored."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rotascan.acquisition.scanfile import layout
from rotascan.acquisition.scanfile.layout import checksum
from rotascan.acquisition.scanfile.reader import Scan, open_scan, read_table, reading

_MOST_NAMED = 20


@dataclass(frozen=True)
class Verification:
    """The result of `verify`."""

    scan: Scan
    """The scan that was checked."""
    damaged: tuple[tuple[int, int], ...]
    """The (tx, rx) indices of the accepted sweeps that fail their checksum."""
    other_damage: tuple[str, ...]
    """One message for each other part of the file that fails its checksum."""

    @property
    def intact(self) -> bool:
        """Whether every checksum matches. An incomplete scan can be intact."""
        return not self.damaged and not self.other_damage

    @property
    def ok(self) -> bool:
        """Whether the scan is both intact and complete."""
        return self.intact and self.scan.complete

    @property
    def problems(self) -> list[str]:
        """The reasons why the scan is not `ok`, in words."""
        scan = self.scan
        problems = [f"the sweep at TX {tx}, RX {rx} is damaged" for tx, rx in self.damaged]
        problems += self.other_damage
        if len(problems) > _MOST_NAMED:
            problems[_MOST_NAMED:] = [f"{len(problems) - _MOST_NAMED} more are damaged"]
        if not scan.complete:
            stored = f"{scan.acquired.sum()} of {scan.acquired.size} sweeps"
            problems.insert(0, f"the scan is not complete ({scan.status}, {stored})")
        return problems


def verify(source: Scan | str | Path) -> Verification:
    """Check a scan file's sweeps, axes and header against their stored checksums.

    Damage is reported in the result. A file that cannot be opened raises `ScanFileError`.
    """
    scan = open_scan(source)
    damaged, other = [], []
    with reading(scan.path) as file:
        if layout.fixed_checksum(file) != file["entry/acquisition/fixed_checksum"][()]:
            other.append("the frequencies, the angles or the reference field are damaged")
        if layout.header_checksum(file) != file[layout.HEADER_CHECKSUM][()]:
            other.append("the exam, the source, the protocol or the rig was altered")
        stored = file["entry/acquisition/checksum"][()]
        for tx, acquired in enumerate(scan.acquired):
            sweeps = file[layout.S21][tx]
            for rx in np.flatnonzero(acquired).tolist():
                if checksum(sweeps[rx]) != stored[tx, rx]:
                    damaged.append((tx, rx))
        for table in (layout.EXTRA, layout.TURNING):
            if table.path in file:
                sweeps = file[table.path]["s21"]
                for row, expected in enumerate(read_table(file, table)["checksum"]):
                    if checksum(sweeps[row]) != expected:
                        other.append(f"row {row} of /{table.path} is damaged")
    return Verification(scan, tuple(damaged), tuple(other))
