"""Reserves a rig for one program, and makes its clock and its drivers."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.files import locked
from rotascan.acquisition.instruments import Instruments
from rotascan.archive.folders import home
from rotascan.drivers.clock import Clock, SystemClock
from rotascan.drivers.recording import WireRecorder
from rotascan.drivers.registry import make_analyzer, make_turntable
from rotascan.protocols.rig import Rig
from rotascan.simulators.clock import attach

# The same for every program, whatever its TMPDIR.
_LOCKS = Path("/tmp" if os.name == "posix" else tempfile.gettempdir())


@contextmanager
def hold(rig: Rig, record: Path | None = None) -> Iterator[Instruments]:
    """Lock the rig against other programs, and yield its instruments, not yet connected."""
    with ExitStack() as stack:
        names, port = [rig.analyzer.address.upper()], rig.turntable.port
        if not rig.simulation:  # a simulator's pty name passes to the next one that starts
            names.append(port if "://" in port else os.path.realpath(port))
        for name in names:
            digest = hashlib.sha256(name.encode()).hexdigest()[:16]
            lock_path = _LOCKS / f"rotascan-{digest}.lock"
            stack.enter_context(locked(lock_path, "The rig is in use by another program."))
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
