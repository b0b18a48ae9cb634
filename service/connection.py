"""Reserves a rig for one program, and makes its clock and its drivers."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from rotascan.acquisition.errors import BusyError, StorageError
from rotascan.acquisition.files import locked
from rotascan.acquisition.instruments import Instruments
from rotascan.archive.folders import home
from rotascan.drivers.clock import Clock, SystemClock
from rotascan.drivers.recording import WireRecorder
from rotascan.drivers.registry import make_analyzer, make_turntable
from rotascan.protocols.rig import Rig
from rotascan.simulators.clock import attach

if sys.platform == "win32":
    from rotascan.acquisition import windows

_reserved_here: set[str] = set()


@contextmanager
def hold(rig: Rig, record: Path | None = None) -> Iterator[Instruments]:
    """Lock the rig against other programs, and yield its instruments, not yet connected."""
    with ExitStack() as stack:
        names, port = [rig.analyzer.address.upper()], rig.turntable.port
        if not rig.simulation:  # a simulator's pty name passes to the next one that starts
            names.append(_device(port))
        for name in names:
            digest = hashlib.sha256(name.encode()).hexdigest()[:16]
            stack.enter_context(_reserved(f"rotascan-{digest}"))
        clock: Clock = SystemClock()
        if rig.simulation:
            clock = stack.enter_context(closing(attach(rig.simulation.clock_port)))
        recorder = stack.enter_context(WireRecorder(record, rig, clock)) if record else None
        analyzer = stack.enter_context(closing(make_analyzer(rig, clock, recorder)))
        turntable = stack.enter_context(closing(make_turntable(rig, clock, recorder)))
        lost_marker = None
        with suppress(StorageError):  # a rig can be used without a data folder
            # `digest` is that of the last name: the turntable's port, or a simulator's address.
            lost_marker = home() / "unhomed" / digest
        yield Instruments(rig, analyzer, turntable, clock, lost_marker)


def _device(port: str) -> str:
    """Return the same name for every spelling of a port."""
    if "://" in port:
        return port
    return port.upper().removeprefix("\\\\.\\") if os.name == "nt" else os.path.realpath(port)


@contextmanager
def _reserved(name: str) -> Iterator[None]:
    """Hold a lock that is the same for every account, whatever its temporary folder."""
    if name in _reserved_here:
        raise BusyError(
            "The rig is already in use by this program.",
            "Use that connection, or first call its close(). In a notebook that has lost it, "
            "restart the kernel.",
        )
    busy = "The rig is in use by another program."
    if sys.platform == "win32":
        lock = windows.reserved(name, busy)
    else:  # any account may take over the file that a killed program left
        lock = locked(Path(f"/tmp/{name}.lock"), busy, mode=0o666)
    with lock:
        _reserved_here.add(name)
        try:
            yield
        finally:
            _reserved_here.discard(name)
