"""Read a scan file, even one that is being written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np
from numpy.typing import NDArray
from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.exam import Exam
from rotascan.acquisition.quality.findings import Finding, Verdict
from rotascan.acquisition.scanfile import layout
from rotascan.acquisition.scanfile.header import Header, read_header
from rotascan.acquisition.scanfile.layout import Status, Table
from rotascan.protocols.protocol import Protocol


@dataclass(frozen=True)
class LogEntry:
    """One line of a scan's log."""

    time: datetime
    """When it was written, in UTC."""
    kind: str
    """A short term for what happened, such as "repeat"."""
    message: str
    """What happened, in words."""


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """A scan file as it stood when it was opened. The S21 data is read when first asked for."""

    path: Path
    """The file's absolute path."""
    header: Header
    """What was known before the first sweep: the exam, protocol, rig and instruments."""
    status: Status
    """"complete", "aborted", "failed", "abandoned" or (running or killed) "incomplete"."""
    verdict: Verdict
    """The result of the quality checks: "passed", "flagged" or "unchecked"."""
    findings: tuple[Finding, ...]
    """The quality findings that are open. Measuring a pass again closes those on it."""
    log: tuple[LogEntry, ...]
    """What happened during the scan, oldest first."""
    end_time: datetime | None
    """When the scan ended, or None if it is running or was killed."""
    frequency_hz: NDArray[np.float64]
    """The frequencies of each sweep."""
    tx_deg: NDArray[np.float64]
    """The planned TX angles in the patient frame, shaped (tx,)."""
    rx_deg: NDArray[np.float64]
    """The planned RX angles in the patient frame, shaped (tx, rx)."""
    acquired: NDArray[np.bool_]
    """Which sweeps are stored, shaped (tx, rx)."""

    def __repr__(self) -> str:
        return f"<Scan {self.path}: {self.status}, {self.verdict}>"

    @property
    def exam(self) -> Exam:
        """Who or what was scanned, and by whom."""
        return self.header.exam

    @property
    def protocol(self) -> Protocol:
        """The protocol that the scan followed."""
        return self.header.protocol

    @property
    def simulated(self) -> bool:
        """Whether the data came from the simulator, replays included."""
        return self.header.simulated

    @property
    def complete(self) -> bool:
        """Whether the scan ran to its end, with every sweep stored."""
        return self.status == "complete"

    @property
    def doubtful_passes(self) -> tuple[int, ...]:
        """The TX indices that the findings name."""
        return tuple(sorted({tx for finding in self.findings for tx in finding.passes}))

    @property
    def needs_new_scan(self) -> bool:
        """Whether the breast moved and stayed, so that no repeated pass can mend this scan."""
        return self.status == "abandoned" or any(f.kind == "shift" for f in self.findings)

    @property
    def flagged(self) -> bool:
        """Whether a quality check found something that no repeated pass has cleared."""
        return self.verdict == "flagged" or bool(self.findings)

    @property
    def doubt(self) -> str | None:
        """Why the scan is not sound, in words that follow "The scan is", or None if it is."""
        if not self.complete:
            return "not complete"
        return "flagged for quality" if self.flagged else None

    @property
    def sound(self) -> bool:
        """Whether the scan is complete and not flagged for quality."""
        return self.doubt is None

    @property
    def stamps(self) -> tuple[str, ...]:
        """The warning words that every image, report and export of this scan must carry."""
        applies = {
            "SIMULATED": self.simulated,
            "INCOMPLETE": not self.complete,
            "FLAGGED": self.flagged,
        }
        return tuple(stamp for stamp, it_does in applies.items() if it_does)

    @cached_property
    def s21(self) -> NDArray[np.complex128]:
        """The complex S21, shaped (tx, rx, frequency), and NaN where no sweep is stored."""
        return self._read_s21(())

    @cached_property
    def reference(self) -> NDArray[np.complex128] | None:
        """The field with no target, shaped as `s21`, if the file has one."""
        with reading(self.path) as file:
            return file["entry/reference/s21"][()] if "entry/reference" in file else None

    def read_pass(self, tx: int) -> NDArray[np.complex128]:
        """Return the S21 of one TX position, shaped (rx, frequency), without reading the rest."""
        return self._read_s21((tx,))

    def _read_s21(self, index: tuple[int, ...]) -> NDArray[np.complex128]:
        with reading(self.path) as file:
            s21: NDArray[np.complex128] = file[layout.S21][index]
        s21[~self.acquired[index]] = complex(np.nan, np.nan)
        return s21


def open_scan(source: Scan | str | Path) -> Scan:
    """Read a scan file, even one that is being written, and return it as a `Scan`.

    A `Scan` is returned as it is. No file is left open, so there is nothing to close. Raises
    `ScanFileError` if the file is missing, unreadable, not a scan file or from a later rotascan.
    Use `verify` to check the data against its checksums.
    """
    if isinstance(source, Scan):
        return source
    path = Path(source).absolute()
    with reading(path) as file:
        status, verdict = (file[name].asstr()[()] for name in (layout.STATUS, layout.VERDICT))
        ended = file[layout.END_TIME].asstr()[()]
        acquired = file[layout.ACQUIRED][()] != 0
        log = read_table(file, layout.LOG)
        scan = Scan(
            path=path,
            header=read_header(file["entry"]),
            status="incomplete" if status == "complete" and not acquired.all() else status,
            verdict=verdict,
            findings=findings_in(read_table(file, layout.FINDINGS)),
            log=tuple(
                LogEntry(datetime.fromtimestamp(time, UTC), kind.decode(), message.decode())
                for time, kind, message in zip(*log.values(), strict=True)
            ),
            end_time=datetime.fromisoformat(ended) if ended else None,
            frequency_hz=file["entry/data/frequency"][()],
            tx_deg=file["entry/data/tx_angle"][()],
            rx_deg=file["entry/data/rx_angle"][()],
            acquired=acquired,
        )
        shape = (*acquired.shape, len(scan.frequency_hz))
        if not file[layout.S21].shape == scan.protocol.shape == shape:
            raise ValueError("its arrays do not fit its protocol")
        if status not in get_args(Status) or verdict not in get_args(Verdict):
            raise ValueError("its status is unreadable")
    return scan


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Open a scan file. Whatever goes wrong in reading it becomes a `ScanFileError`."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise ScanFileError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        with h5py.File(path, locking=False) as file:
            if "format_version" not in file.attrs:
                raise ScanFileError(f"{path} is not a rotascan scan file.")
            if file.attrs["format_version"] > layout.FORMAT_VERSION:
                raise ScanFileError(f"{path} is from a later rotascan.", "Upgrade to read it.")
            yield file
    except (OSError, LookupError, ValueError, TypeError, ArithmeticError, RuntimeError) as error:
        raise ScanFileError(f"{path} is damaged, or is not a scan file: {error}") from error


def read_table(file: h5py.File, table: Table) -> dict[str, NDArray[Any]]:
    """Return a table's rows in use, by column, leaving out `s21`."""
    group = file[table.path]
    count = int(group["count"][()])
    return {name: group[name][:count] for name in table.columns if name != "s21"}


def findings_in(rows: Mapping[str, NDArray[Any]]) -> tuple[Finding, ...]:
    """Return the open findings in the table's rows, joining the rows of each into one."""
    passes: dict[Finding, list[int]] = {}
    for row in np.flatnonzero(rows["open"]):
        shift_mm = float(rows["shift_mm"][row])
        finding = Finding(
            kind=rows["kind"][row].decode(),
            message=rows["message"][row].decode(),
            passes=(),
            shift_mm=None if np.isnan(shift_mm) else shift_mm,
        )
        passes.setdefault(finding, []).append(int(rows["tx"][row]))
    return tuple(
        replace(finding, passes=tuple(sorted(set(named) - {-1})))
        for finding, named in passes.items()
    )
