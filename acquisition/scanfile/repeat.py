"""Replace passes of a complete scan, which stays complete whenever the run ends.

Each new sweep is stored in the table of extra sweeps, so the scan's S21, status and findings do not
change while the passes are measured. Only when the run has finished do the new passes take the old
ones' place, in a copy of the file that then replaces the original in one step. A run that is
stopped, fails or is killed therefore has nothing to undo.
"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.scanfile.in_place import InPlaceFile
from rotascan.acquisition.scanfile.layout import EXTRA, FINDINGS, Status, Table
from rotascan.acquisition.scanfile.replacing import changed_scan
from rotascan.acquisition.scanfile.writer import MeasuredSweep, ScanWriter


class RepeatWriter(ScanWriter):
    """A complete scan file, which reads as if the repeated passes were already in place."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._new: dict[int, dict[int, MeasuredSweep]] = {}
        self._unchecked: set[int] = set()
        self._old_findings = list(super().findings)
        self._new_findings: list[Finding] = []

    def supersede(self, tx: int) -> None:
        """Count a pass as missing, and the findings on it as closed."""
        self._new[tx] = {}
        self._unchecked.add(tx)
        self.acquired[tx] = False
        for findings in (self._old_findings, self._new_findings):
            findings[:] = [
                replace(finding, passes=tuple(each for each in finding.passes if each != tx))
                for finding in findings
                if finding.passes != (tx,)
            ]

    def store(self, tx: int, rx: int, measurement: MeasuredSweep) -> None:
        """Store a sweep of a superseded pass among the extra sweeps."""
        self.set_aside("repeat", tx, rx, measurement)
        self._new[tx][rx] = measurement
        self.acquired[tx, rx] = True

    def add_finding(self, finding: Finding) -> None:
        """Keep a finding until the new passes are put in place."""
        self._new_findings.append(finding)

    def mark_checked(self, tx: int) -> None:
        """Note that the quality checks have examined a new pass."""
        self._unchecked.discard(tx)

    def is_checked(self, tx: int) -> bool:
        """Return whether a pass needs no more measuring."""
        return tx not in self._unchecked

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings that will be open once the new passes are in place."""
        return (*self._old_findings, *self._new_findings)

    def read_sweep(self, tx: int, rx: int) -> NDArray[np.complex128]:
        """Return one sweep, new if its pass is being repeated."""
        return self._new[tx][rx].s21 if tx in self._new else super().read_sweep(tx, rx)

    def read_pass(self, tx: int) -> NDArray[np.complex128] | None:
        """Return the (rx, frequency) data of a pass, or None until it is whole."""
        if tx in self._new and self.acquired[tx].all():
            return np.array([sweep.s21 for _, sweep in sorted(self._new[tx].items())])
        return super().read_pass(tx)

    def set_status(self, status: Status) -> None:
        """Put the new passes in place if the run is `complete`. Otherwise change nothing."""
        if status != "complete":
            return
        # Enlarging a table in the copy would take a copy of the copy.
        self._make_room(EXTRA, sum(map(len, self._new.values())))
        self._make_room(FINDINGS, sum(len(finding.passes) or 1 for finding in self._new_findings))
        self._file.close()  # Windows cannot rename over an open file
        try:
            with changed_scan(self.path) as copy, closing(ScanWriter(copy)) as writer:
                self._put_in_place(writer)
        finally:
            self._file = InPlaceFile(self.path)

    def _make_room(self, table: Table, rows: int) -> None:
        if self.count(table) + rows > self._file.rows(f"{table.path}/kind"):
            self._grow(table, self.count(table) + rows)

    def _put_in_place(self, writer: ScanWriter) -> None:
        for tx, sweeps in self._new.items():
            writer.supersede(tx)
            for rx, sweep in sweeps.items():
                writer.store(tx, rx, sweep)
            writer.mark_checked(tx)
        for finding in self._new_findings:
            writer.add_finding(finding)
        writer.set_status("complete")
