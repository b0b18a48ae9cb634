"""Stores a scan sweep by sweep. Each change is on disk before the mark that makes it count."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, cast

import h5py
import numpy as np
from numpy.typing import NDArray
from rotascan.acquisition.files import changed_file, new_file, sole_writer, writing
from rotascan.acquisition.quality.findings import Finding, Verdict
from rotascan.acquisition.scanfile import layout
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.layout import EXTRA, FINDINGS, LOG, Status, Table, checksum
from rotascan.acquisition.scanfile.reader import findings_in
from rotascan.acquisition.scanfile.slots import Slots


@dataclass(frozen=True, eq=False)
class MeasuredSweep:
    """One sweep, with its POSIX time and the controller's angles in the patient frame."""

    s21: NDArray[np.complex128]
    time: float
    tx_deg: float
    rx_deg: float

    def columns(self) -> dict[str, Any]:
        return {
            "time": self.time,
            "tx_position": self.tx_deg,
            "rx_position": self.rx_deg,
            "checksum": checksum(self.s21),
        }


@dataclass(frozen=True, eq=False)
class Bookmark:
    extra_sweeps: int
    open_findings: NDArray[np.uint8]


def create(
    path: Path,
    header: Header,
    frequency_hz: NDArray[np.float64],
    reference: NDArray[np.complex128] | None = None,
) -> None:
    """Make an empty scan file at its full size. The caller is its `sole_writer`."""
    with new_file(path) as draft, h5py.File(draft, "w") as file:
        layout.lay_out(file, header, frequency_hz, reference)


def write_imported(
    path: Path,
    header: Header,
    frequency_hz: NDArray[np.float64],
    s21: NDArray[np.complex128],
    reference: NDArray[np.complex128] | None = None,
) -> None:
    """Store a whole (tx, rx, frequency) cube that was measured elsewhere."""
    with sole_writer(path), new_file(path) as draft, h5py.File(draft, "w") as file:
        layout.lay_out(file, header, frequency_hz, reference)
        file[layout.S21][...] = s21
        file["entry/acquisition/checksum"][...] = [[checksum(s) for s in row] for row in s21]
        file[layout.ACQUIRED][...] = 1
        file[layout.STATUS][()] = b"complete"


class ScanWriter:
    """An open scan file. The caller is its `sole_writer`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._slots = Slots(path)
        self.acquired: NDArray[np.bool_] = self._slots.read(layout.ACQUIRED) != 0

    def close(self) -> None:
        self._slots.close()

    def store(self, tx: int, rx: int, measurement: MeasuredSweep) -> None:
        """Accept a sweep into the cube."""
        with self._synced() as slots:
            slots.write(layout.S21, measurement.s21, tx, rx)
            for name, value in measurement.columns().items():
                slots.write(f"entry/acquisition/{name}", value, tx, rx)
            slots.sync()
            slots.write(layout.ACQUIRED, 1, tx, rx)
        self.acquired[tx, rx] = True

    def set_aside(
        self, kind: Literal["check", "rejected"], tx: int, rx: int, measurement: MeasuredSweep
    ) -> None:
        """Keep a sweep beside the cube."""
        row = {"kind": kind, "tx": tx, "rx": rx, "s21": measurement.s21}
        self.append(EXTRA, [row | measurement.columns()])

    def supersede(self, tx: int) -> None:
        """Move a pass out of the cube, and close the findings on it, to measure it again."""
        rows = [
            {"kind": "superseded", "tx": tx, "rx": rx, "s21": self.read_sweep(tx, rx)}
            | {n: self._slots.read(f"entry/acquisition/{n}", tx, rx) for n in layout.SWEEP_COLUMNS}
            for rx in np.flatnonzero(self.acquired[tx]).tolist()
        ]
        self.append(EXTRA, rows)
        with self._synced() as slots:
            slots.write(layout.CHECKED, 0, tx)
            slots.write(layout.ACQUIRED, 0, tx)
            slots.sync()
            slots.write(layout.S21, complex(np.nan, np.nan), tx)
            for row in np.flatnonzero(self.rows(FINDINGS)["tx"] == tx).tolist():
                slots.write(f"{FINDINGS.path}/open", 0, row)
            slots.write(layout.VERDICT, "flagged" if self.findings else "unchecked")
        self.acquired[tx] = False

    def bookmark(self) -> Bookmark:
        return Bookmark(self.count(EXTRA), self.rows(FINDINGS)["open"])

    def roll_back(self, bookmark: Bookmark) -> None:
        """Give a scan that was complete at `bookmark` its passes and findings back."""
        rows = self.rows(EXTRA)
        originals: dict[tuple[int, int], int] = {}
        for row in range(bookmark.extra_sweeps, len(rows["tx"])):
            if rows["kind"][row] == b"superseded":
                originals.setdefault((int(rows["tx"][row]), int(rows["rx"][row])), row)
        for tx in sorted({tx for tx, _ in originals}):
            self.supersede(tx)
            for rx in range(self.acquired.shape[1]):
                row = originals[tx, rx]
                facts = (rows[name][row] for name in ("time", "tx_position", "rx_position"))
                self.store(
                    tx, rx, MeasuredSweep(self._slots.read(f"{EXTRA.path}/s21", row), *facts)
                )
            self.mark_checked(tx)
        was_open = np.zeros(self.count(FINDINGS))
        was_open[: len(bookmark.open_findings)] = bookmark.open_findings
        self.fill_in(FINDINGS, 0, open=was_open)
        self.set_status("complete")

    def add_finding(self, finding: Finding) -> None:
        with self._synced() as slots:
            slots.write(layout.VERDICT, "flagged")
        shift_mm = np.nan if finding.shift_mm is None else finding.shift_mm
        row = {"time": time.time(), "kind": finding.kind, "message": finding.message}
        row |= {"shift_mm": shift_mm, "open": 1}
        self.append(FINDINGS, [row | {"tx": tx} for tx in finding.passes or (-1,)])

    def mark_checked(self, tx: int) -> None:
        with self._synced() as slots:
            slots.write(layout.CHECKED, 1, tx)

    def log(self, kind: str, message: str) -> None:
        self.append(LOG, [{"time": time.time(), "kind": kind, "message": message}])

    def set_status(self, status: Status) -> None:
        ended = "" if status == "incomplete" else datetime.now(UTC).astimezone().isoformat()
        sound = "passed" if status == "complete" else "unchecked"
        with self._synced() as slots:
            slots.write(layout.END_TIME, ended)
            slots.write(layout.STATUS, status)
            slots.write(layout.VERDICT, "flagged" if self.findings else sound)

    @property
    def status(self) -> Status:
        return cast(Status, self._slots.read(layout.STATUS).item().decode())

    @property
    def verdict(self) -> Verdict:
        return cast(Verdict, self._slots.read(layout.VERDICT).item().decode())

    def set_latency(self, latency_s: float) -> None:
        with self._synced() as slots:
            slots.write(layout.LATENCY, latency_s)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return findings_in(self.rows(FINDINGS))

    def is_checked(self, tx: int) -> bool:
        return bool(self._slots.read(layout.CHECKED, tx) and self.acquired[tx].all())

    def read_sweep(self, tx: int, rx: int) -> NDArray[np.complex128]:
        return self._slots.read(layout.S21, tx, rx)

    def read_pass(self, tx: int) -> NDArray[np.complex128] | None:
        """The (rx, frequency) data of a pass, or None until it is whole."""
        return self._slots.read(layout.S21, tx) if self.acquired[tx].all() else None

    def count(self, table: Table) -> int:
        return int(self._slots.read(f"{table.path}/count"))

    def rows(self, table: Table) -> dict[str, NDArray[Any]]:
        """Every column but `s21`."""
        count = self.count(table)
        columns = [name for name in table.columns if name != "s21"]
        return {name: self._slots.read(f"{table.path}/{name}")[:count] for name in columns}

    def append(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        count = self.count(table)
        if count + len(rows) > self._slots.rows(f"{table.path}/{next(iter(table.columns))}"):
            self._grow(table, 2 * (count + len(rows)))
        with self._synced() as slots:
            for index, row in enumerate(rows, count):
                for name, value in row.items():
                    slots.write(f"{table.path}/{name}", value, index)
            slots.sync()
            slots.write(f"{table.path}/count", count + len(rows))

    def fill_in(self, table: Table, first: int, **columns: NDArray[np.float64]) -> None:
        """Give rows, from `first` on, values that were not known when they were added."""
        with self._synced() as slots:
            for name, values in columns.items():
                for index, value in enumerate(values, first):
                    slots.write(f"{table.path}/{name}", value, index)

    def _grow(self, table: Table, rows: int) -> None:
        self._slots.close()  # Windows cannot replace an open file
        try:
            with changed_file(self.path) as copy, h5py.File(copy, "r+") as file:
                layout.resize(file, table, rows, file[layout.S21].shape[-1])
        finally:
            self._slots = Slots(self.path)

    @contextmanager
    def _synced(self) -> Iterator[Slots]:
        with writing(self.path):
            yield self._slots
            self._slots.sync()
            self._slots.check_in_place()
