"""Read a scan file, even one that is being written."""

import logging
import stat
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.exam import Exam
from rotascan.acquisition.quality.findings import Finding, Verdict, doubted
from rotascan.acquisition.scanfile import layout
from rotascan.acquisition.scanfile.antennas import read_antennas
from rotascan.acquisition.scanfile.checksums import checksum
from rotascan.acquisition.scanfile.hdf5 import Hdf5File
from rotascan.acquisition.scanfile.hdf5_types import DamageError
from rotascan.acquisition.scanfile.header import Header, read_header
from rotascan.acquisition.scanfile.layout import Status, Table
from rotascan.acquisition.scanfile.stored import StoredFile
from rotascan.imaging.tomography.antennas import AntennaModel
from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import PARAMETERS, Parameter, Protocol

if TYPE_CHECKING:
    import xarray

_log = logging.getLogger("rotascan")

_FROM_NONSENSE = (
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    MemoryError,
    RecursionError,
    struct.error,
    InputError,
)
"""What decoding and validating can raise when they are given arbitrary bytes."""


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
    format_version: int
    """The version of the file's format."""
    damaged: bool = False
    """Whether `verify` found damage, so that any value may be wrong. Only its result says so."""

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
    def motion(self) -> str:
        """How the RX moved: "stepped", "continuous", or "continuous, then stepped"."""
        gave_up = any(entry.kind == layout.GAVE_UP_TURNING for entry in self.log)
        return "continuous, then stepped" if gave_up else self.header.motion

    @property
    def doubtful_passes(self) -> tuple[int, ...]:
        """The TX indices that the findings name."""
        return tuple(sorted(doubted(self.findings)))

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
        if self.damaged:
            return "damaged"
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
        """The complex S21, shaped (tx, rx, frequency), and NaN where no intact sweep is stored."""
        return self._read("S21", slice(None))

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The S-parameters that the scan holds. S21 always comes first."""
        return self.protocol.sweep.parameters

    def read(self, parameter: str) -> NDArray[np.complex128]:
        """Return one of the scan's `parameters`, such as "S11", in the same form as `s21`."""
        return self._read(parameter, slice(None))

    @cached_property
    def reference(self) -> NDArray[np.complex128] | None:
        """The field with no target, shaped as `s21`, if the file has one."""
        with reading(self.path) as file:
            return file.read("entry/reference/s21") if "entry/reference" in file else None

    @cached_property
    def antennas(self) -> AntennaModel | None:
        """The rig's antennas, if they had been learnt and still held when the scan began."""
        with reading(self.path) as file:
            if layout.ANTENNAS not in file:
                return None
            return read_antennas(lambda name: file.read(f"{layout.ANTENNAS}/{name}"))

    def read_pass(self, tx: int, parameter: str = "S21") -> NDArray[np.complex128]:
        """Return the data of one TX position, shaped (rx, frequency), without reading the rest."""
        tx = range(len(self.acquired))[tx]
        return self._read(parameter, slice(tx, tx + 1)).squeeze(0)

    def to_xarray(self) -> "xarray.Dataset":
        """Return `s21`, any other S-parameters and `acquired`, with their angles and frequencies.

        A phantom's metadata becomes coordinates. Nothing that could identify a patient is included.
        """
        from rotascan.acquisition.scanfile.views import as_xarray

        return as_xarray(self)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Return what Jupyter shows."""
        from rotascan.acquisition.scanfile.views import as_mime_bundle

        return as_mime_bundle(self)

    def _read(self, name: str, passes: slice) -> NDArray[np.complex128]:
        parameter = next((one for one in self.parameters if one == name.upper()), None)
        if parameter is None:
            raise InputError(f"The scan holds {', '.join(self.parameters)}, and no {name[:20]}.")
        with reading(self.path, damage=[]) as file:
            data, intact = read_passes(file, passes, parameter)
            acquired = self.acquired[passes] & (file.read(layout.ACQUIRED)[passes] != 0)
        if damaged := np.count_nonzero(acquired & ~intact):
            _log.warning("%s has damaged sweeps (%d). They are read as NaN.", self.path, damaged)
        data[~(acquired & intact)] = complex(np.nan, np.nan)
        return data


def open_scan(source: Scan | str | Path) -> Scan:
    """Read a scan file, even one that is being written, and return it as a `Scan`.

    A `Scan` is returned as it is. No file is left open, so there is nothing to close. Raises
    `ScanFileError` if the file is missing, not a scan file or from a later rotascan, or if a value
    in it is damaged. The sweeps are not read yet: use `verify` to check those as well.
    """
    if isinstance(source, Scan):
        return source
    with reading(Path(source).absolute()) as file:
        return read_scan(file)


def read_scan(file: StoredFile) -> Scan:
    """Read all of an open scan file but its sweeps."""
    status: Any = file.text(layout.STATUS)
    verdict: Any = file.text(layout.VERDICT)
    ended = file.text(layout.END_TIME)
    acquired = file.read(layout.ACQUIRED) != 0
    log = read_table(file, layout.LOG)
    scan = Scan(
        path=file.path,
        header=read_header(file),
        status="incomplete" if status == "complete" and not acquired.all() else status,
        verdict=verdict,
        findings=findings_in(read_table(file, layout.FINDINGS)),
        log=tuple(
            LogEntry(datetime.fromtimestamp(time, UTC), kind.decode(), message.decode())
            for time, kind, message in zip(*log.values(), strict=True)
        ),
        end_time=datetime.fromisoformat(ended) if ended else None,
        frequency_hz=file.read("entry/data/frequency"),
        tx_deg=file.read("entry/data/tx_angle"),
        rx_deg=file.read("entry/data/rx_angle"),
        acquired=acquired,
        format_version=file.version,
    )
    shape = (*acquired.shape, len(scan.frequency_hz))
    shapes = {file.tree[layout.data_path(parameter)].shape for parameter in scan.parameters}
    if {*shapes, scan.protocol.shape} != {shape}:
        raise DamageError("its arrays do not fit its protocol")
    if status not in get_args(Status) or verdict not in get_args(Verdict):
        raise DamageError("its status is unreadable")
    return scan


@contextmanager
def reading(path: Path, damage: list[str] | None = None) -> Iterator[StoredFile]:
    """Open a scan file. Whatever goes wrong in reading it becomes a `ScanFileError`.

    If a list is given as `damage`, values that fail their checksums are named in it instead.
    """
    with opened(path) as tree:
        yield StoredFile(path, tree, damage)


@contextmanager
def opened(path: Path) -> Iterator[Hdf5File]:
    """Open a scan file as `reading` does, but as bare HDF5 objects that nothing has checked."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            raise ScanFileError(f"Cannot read {path}: it is not a file.")
        with path.open("rb", buffering=0) as raw:
            yield Hdf5File(raw)
    except OSError as error:
        raise ScanFileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _FROM_NONSENSE as error:
        # Only our own messages are passed on, since others may quote the patient's details.
        ours = isinstance(error, DamageError)
        cause = error if ours else "a value in it is unreadable"
        raise ScanFileError(f"{path} is damaged, or is not a scan file: {cause}.") from None


def read_passes(
    file: StoredFile, passes: slice, parameter: Parameter = "S21"
) -> tuple[NDArray[np.complex128], NDArray[np.bool_]]:
    """Return passes of an S-parameter as stored, and which sweeps match their checksums."""
    data = file.sweeps(layout.data_path(parameter), passes)
    found = np.array([[checksum(sweep) for sweep in sweeps] for sweeps in data])
    return data, found == file.read(layout.checksum_path(parameter))[passes]


def read_table(file: StoredFile, table: Table) -> dict[str, NDArray[Any]]:
    """Return a table's rows in use, by column, leaving out the sweeps themselves."""
    count = int(file.read(f"{table.path}/count"))
    names = (name for name in table.columns if name.upper() not in PARAMETERS)
    columns = {name: file.read(f"{table.path}/{name}") for name in names}
    for name, values in columns.items():
        if values.dtype != np.dtype(table.columns[name]) or not 0 <= count <= len(values):
            raise DamageError(f"/{table.path} is unreadable")
    return {name: values[:count] for name, values in columns.items()}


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
