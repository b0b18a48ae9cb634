"""The jobs that fill a scan file: a new scan, and a resumed one."""

import queue
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from rotascan.acquisition import resume
from rotascan.acquisition.events import Emit, Listener
from rotascan.acquisition.files import sole_writer
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.job import Job
from rotascan.acquisition.plan import make_plan
from rotascan.acquisition.request import PlannedScan, check_motion
from rotascan.acquisition.scanfile.header import DailyCheckRecord, Header, Source
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.acquisition.scanfile.writer import ScanWriter, create
from rotascan.acquisition.sequencer import Sequencer
from rotascan.acquisition.steps import Steps
from rotascan.drivers.errors import PositionLostError
from rotascan.protocols.protocol import Protocol

Run = Literal["scan", "resume", "repeat"]


@dataclass(frozen=True)
class Bookkeeping:
    """The functions by which a job records a scan at the site. None of them may raise."""

    daily_check: Callable[[Instruments], DailyCheckRecord]
    """Gives the state of the rig's daily check, for a new scan's header."""
    audit: Callable[[Run, Header, Path, str | None], AbstractContextManager[object]]
    """Records the start and the end of a run. Its last argument is the operator."""
    queue_send: Callable[[Header, Path], None] = lambda header, path: None
    """Queues the scan for the PACS."""


class ScanJob(Job[Scan], ABC):
    """A running scan. `path` is its file."""

    _again: tuple[int, ...] = ()

    def __init__(
        self,
        instruments: Instruments,
        path: Path,
        bookkeeping: Bookkeeping,
        listeners: Iterable[Listener],
    ) -> None:
        self.path = path
        self._instruments = instruments
        self._bookkeeping = bookkeeping
        self._repeats: queue.SimpleQueue[int] = queue.SimpleQueue()
        super().__init__(instruments, self._work, listeners)

    def repeat_pass(self, tx: int) -> None:
        """Measure a pass again once the present one ends, if the breast has not moved."""
        self._repeats.put(tx)

    @abstractmethod
    def _prepare(self, steps: Steps, stack: ExitStack) -> Header:
        """Arm the analyzer, enter the audit on `stack`, and make the file ready for sweeps."""

    def _work(self, steps: Steps, emit: Emit) -> Scan:
        with sole_writer(self.path), ExitStack() as stack:
            header = self._prepare(steps, stack)
            # Queue it for the PACS now, so that no crash can leave a finished scan unqueued. It is
            # queued again at the end, in case it was sent before a repeated pass changed it.
            self._bookkeeping.queue_send(header, self.path)
            scan = _fill(
                self._instruments, steps, emit, self.path, header, self._repeats, self._again
            )
            self._bookkeeping.queue_send(header, self.path)
            return scan


class NewScanJob(ScanJob):
    """Creates a scan file and measures all of it."""

    def __init__(
        self,
        instruments: Instruments,
        request: PlannedScan,
        bookkeeping: Bookkeeping,
        listeners: Iterable[Listener],
    ) -> None:
        self._request = request
        super().__init__(instruments, request.path, bookkeeping, listeners)

    def _prepare(self, steps: Steps, stack: ExitStack) -> Header:
        header = _get_ready(self._instruments, steps, self._request, self._bookkeeping)
        stack.enter_context(
            self._bookkeeping.audit("scan", header, self.path, header.exam.operator)
        )
        _create(self._instruments, self._request, header)
        return header


class ResumeJob(ScanJob):
    """Measures what a stored scan lacks, and the passes in `again` anew."""

    def __init__(
        self,
        instruments: Instruments,
        path: Path,
        again: tuple[int, ...],
        operator: str | None,
        bookkeeping: Bookkeeping,
        listeners: Iterable[Listener],
    ) -> None:
        self._again = again
        self._operator = operator
        super().__init__(instruments, path, bookkeeping, listeners)

    def _prepare(self, steps: Steps, stack: ExitStack) -> Header:
        scan = open_scan(self.path)
        resume.check_file(scan, self._again)
        check_motion(self._instruments.rig, scan.protocol, scan.header.motion)
        arm(self._instruments, steps, scan.protocol, scan)
        require_homed(self._instruments, steps)
        run: Run = "repeat" if self._again else "resume"
        stack.enter_context(self._bookkeeping.audit(run, scan.header, self.path, self._operator))
        with closing(ScanWriter(self.path)) as writer:
            writer.log("resume", f"Taken up again with {scan.acquired.sum()} sweeps stored.")
        return scan.header


def run_request(
    instruments: Instruments,
    request: PlannedScan,
    bookkeeping: Bookkeeping,
    steps: Steps,
    emit: Emit,
) -> Scan:
    """Run a new scan as one part of a larger job. It is neither audited nor queued."""
    header = _get_ready(instruments, steps, request, bookkeeping)
    _create(instruments, request, header)
    return _fill(instruments, steps, emit, request.path, header, queue.SimpleQueue(), ())


def _get_ready(
    instruments: Instruments, steps: Steps, request: PlannedScan, bookkeeping: Bookkeeping
) -> Header:
    arm(instruments, steps, request.plan.protocol)
    require_homed(instruments, steps)
    return Header(
        exam=request.exam,
        protocol=request.plan.protocol,
        source=_source(instruments),
        motion=request.plan.motion,
        rig=instruments.rig,
        analyzer=instruments.analyzer_record,
        turntable=instruments.turntable_record,
        has_encoders=instruments.turntable_info.has_encoders,
        daily_check=None if request.replayed else bookkeeping.daily_check(instruments),
        replaces=request.replaces.header.scan_id if request.replaces else None,
    )


def _create(instruments: Instruments, request: PlannedScan, header: Header) -> None:
    reference = request.replayed.reference if request.replayed else None
    create(request.path, header, instruments.setup.frequency_hz, reference)


def _fill(
    instruments: Instruments,
    steps: Steps,
    emit: Emit,
    path: Path,
    header: Header,
    repeats: queue.SimpleQueue[int],
    again: tuple[int, ...],
) -> Scan:
    plan = make_plan(header.protocol, instruments.rig, header.motion, instruments.setup.sweep_s)
    with closing(ScanWriter(path)) as writer:
        Sequencer(plan, header, instruments, writer, steps, emit, repeats).run(again)
    return open_scan(path)


def arm(
    instruments: Instruments, steps: Steps, protocol: Protocol, resuming: Scan | None = None
) -> None:
    """Check a protocol against the rig and set the analyzer up for it, with RF off.

    With `resuming`, also refuse a rig or an analyzer that is not as it was for that scan.
    """
    if resuming:
        resume.check_rig(resuming, instruments.rig, _source(instruments))
    make_plan(protocol, instruments.rig)
    steps.run(partial(instruments.arm, protocol.sweep))
    if resuming:
        resume.check_analyzer(resuming, instruments)


def require_homed(instruments: Instruments, steps: Steps) -> None:
    """Refuse a real rig that is not homed. A simulated one is homed without asking."""
    if not instruments.homed:
        if not instruments.rig.simulation:
            raise PositionLostError("The rig is not homed.", "Home it with nobody on the table.")
        steps.run(instruments.home)


def _source(instruments: Instruments) -> Source:
    if instruments.rig.simulation and instruments.rig.simulation.replay:
        return "replayed"
    return "simulated" if instruments.simulated else "measured"
