"""Reads a folder of two-port Touchstone files, one for each pair of antenna positions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import Protocol

MAX_FILE_BYTES = 50_000_000
_NAME = re.compile(r"tx(\d{1,6})_rx(\d{1,6})\.s2p", re.IGNORECASE)
_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class TouchstoneData:
    """The S21 of a folder of Touchstone files, shaped (tx, rx, frequency)."""

    protocol: Protocol
    """The geometry that was asked for, with the band of the files."""
    frequency_hz: NDArray[np.float64]
    s21: NDArray[np.complex128]
    simulated: bool


@dataclass(frozen=True, eq=False)
class _Sweep:
    frequency_hz: NDArray[np.float64]
    s21: NDArray[np.complex128]
    simulated: bool

    def matches(self, other: "_Sweep") -> bool:
        # Files in different units round the same frequency differently.
        a, b = self.frequency_hz, other.frequency_hz
        return a.shape == b.shape and bool(np.allclose(a, b, rtol=1e-6, atol=0))

    @property
    def band(self) -> str:
        first, last = self.frequency_hz[[0, -1]] / 1e9
        return f"{len(self.frequency_hz)} points from {first:.7g} to {last:.7g} GHz"


def read_touchstone_folder(
    folder: Path, protocol: Protocol, progress: Callable[[int, int], None] | None = None
) -> TouchstoneData:
    """Read one file for each of a protocol's positions. All must have the same frequencies.

    `progress` is called with the number of files read and their total.
    """
    try:
        return _read(_files(folder, protocol), protocol, progress)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or folder}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot import {folder}: {error}.") from None


def _files(folder: Path, protocol: Protocol) -> list[Path]:
    """Return the files in order of TX and then RX. Files with other names are ignored."""
    n_tx, n_rx, _ = protocol.shape
    found: dict[tuple[int, int], Path] = {}
    for path in sorted(folder.iterdir()):
        if name := _NAME.fullmatch(path.name):
            other = found.setdefault((int(name[1]), int(name[2])), path)
            if other != path:
                raise InputError(f"{other.name} and {path.name} are the same position")
    if not found:
        raise InputError("it has no files named like tx00_rx00.s2p")

    wanted = list(np.ndindex(n_tx, n_rx))
    missing = [f"tx{tx:02d}_rx{rx:02d}.s2p" for tx, rx in wanted if (tx, rx) not in found]
    beyond = [path.name for (tx, rx), path in found.items() if tx >= n_tx or rx >= n_rx]
    problems = [
        f"{what} {_some(names)}"
        for what, names in (("it lacks", missing), ("there is no place for", beyond))
        if names
    ]
    if problems:
        geometry = f"the protocol {protocol.name} has TX 0 to {n_tx - 1} and RX 0 to {n_rx - 1}"
        raise InputError(f"{'; '.join(problems)} ({geometry})")
    return [found[tx, rx] for tx, rx in wanted]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _read(
    files: list[Path], protocol: Protocol, progress: Callable[[int, int], None] | None
) -> TouchstoneData:
    # Two of three files settle the band, so that the odd one is named even if it comes first.
    first, middle, last = (_read_file(files[index]) for index in (0, len(files) // 2, -1))
    usual = middle if middle.matches(last) and not middle.matches(first) else first
    start_hz, stop_hz = usual.frequency_hz[[0, -1]].tolist()
    points = len(usual.frequency_hz)
    try:
        sweep = protocol.sweep.replace(start_hz=start_hz, stop_hz=stop_hz, points=points)
        protocol = protocol.replace(sweep=sweep)
    except InputError as error:
        raise InputError(f"its files hold {usual.band} ({error})") from None

    s21 = np.empty((len(files), points), dtype=np.complex128)
    simulated = False
    for index, path in enumerate(files):
        one = _read_file(path)
        if not one.matches(usual):
            how = "other steps" if one.band == usual.band else one.band
            raise InputError(f"{path.name} has {how}, where other files have {usual.band}")
        s21[index] = one.s21
        simulated |= one.simulated
        if progress:
            progress(index + 1, len(files))
    return TouchstoneData(protocol, usual.frequency_hz, s21.reshape(protocol.shape), simulated)


def _read_file(path: Path) -> _Sweep:
    # Not skrf.Network, which first tries to unpickle what it is given.
    from skrf.io.touchstone import Touchstone

    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        with np.errstate(all="ignore"):
            file = Touchstone(path)
        frequency_hz, s21 = file.f, file.s[:, 1, 0]
    except (ValueError, LookupError, TypeError) as error:
        cause = " ".join(str(error).removeprefix("ERROR:").split())[:200]
        if re.search("shape|broadcast|dtype", cause):  # numpy's words for uneven rows
            cause = "not every frequency has eight values; it may be cut short"
        raise InputError(f"{path.name} is not a two-port Touchstone file ({cause})") from None

    # The format takes a step back in frequency for the start of noise data, in five columns.
    steps_back = file.noise is not None and file.noise.shape[1] != 5
    if len(frequency_hz) < 2:
        problem = "its frequencies descend" if steps_back else "it has fewer than two frequencies"
    elif steps_back or not (np.diff(frequency_hz) > 0).all():
        problem = "its frequencies do not ascend"
    elif not np.isfinite(s21).all():
        problem = "its S21 holds values that are not numbers"
    elif not s21.any():
        problem = "its S21 is zero throughout"
    else:
        return _Sweep(frequency_hz, s21, simulated="SIMULATED" in file.comments)
    raise InputError(f"{path.name} is unusable: {problem}")
