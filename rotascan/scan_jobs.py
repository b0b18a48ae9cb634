"""The jobs that fill a scan file: a new scan, and one that is taken up again."""

import queue
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from acquisition import resume
from acquisition.archive.witness import Witness
from acquisition.events import Emit, Listener
from acquisition.files import sole_writer
from acquisition.instruments import Instruments
from acquisition.job import Job
from acquisition.plan import make_plan
from acquisition.scanfile.header import Header, Source
from acquisition.scanfile.reader import Scan, open_scan
from acquisition.scanfile.writer import ScanWriter, create
from acquisition.sequencer import Sequencer
from acquisition.steps import Steps
from drivers.errors import PositionLostError
from protocols.protocol import Protocol
from rotascan.archive import hurried_site
from rotascan.clinic.queue import add_if_automatic
from rotascan.daily.status import daily_status
from rotascan.planning import Order, check_motion


class ScanJob(Job[Scan], ABC):
    _again: tuple[int, ...] = ()

    def __init__(self, instruments: Instruments, path: Path, listeners: Iterable[Listener]) -> None:
        self.path = path
        self._instruments = instruments
        self._repeats: queue.SimpleQueue[int] = queue.SimpleQueue()
        super().__init__(instruments, self._work, listeners)

    def repeat_pass(self, tx: int) -> None:
        """Measure a pass again once the present one ends, if the breast has not moved."""
        self._repeats.put(tx)

    @abstractmethod
    def _prepare(self, steps: Steps, witness: Witness) -> Header:
        """Arm the analyzer, and see that the file is ready for sweeps."""

    def _work(self, steps: Steps, emit: Emit) -> Scan:
        with sole_writer(self.path), Witness(hurried_site, self.path) as witness:
            header = self._prepare(steps, witness)
            # Now, so that no crash can leave a finished scan unqueued. And again at the end, in
            # case the data as it stood before a repeated pass went out meanwhile.
            add_if_automatic(hurried_site, header, self.path)
            scan = _fill(
                self._instruments, steps, emit, self.path, header, self._repeats, self._again
            )
            add_if_automatic(hurried_site, header, self.path)
            return scan


class NewScanJob(ScanJob):
    def __init__(
        self, instruments: Instruments, order: Order, listeners: Iterable[Listener]
    ) -> None:
        self._order = order
        super().__init__(instruments, order.path, listeners)

    def _prepare(self, steps: Steps, witness: Witness) -> Header:
        header = _get_ready(self._instruments, steps, self._order)
        witness.begin("scan", header, header.exam.operator)
        _create(self._instruments, self._order, header)
        return header


class ResumeJob(ScanJob):
    def __init__(
        self,
        instruments: Instruments,
        path: Path,
        again: tuple[int, ...],
        operator: str | None,
        listeners: Iterable[Listener],
    ) -> None:
        self._again = again
        self._operator = operator
        super().__init__(instruments, path, listeners)

    def _prepare(self, steps: Steps, witness: Witness) -> Header:
        scan = open_scan(self.path)
        resume.check_file(scan, self._again)
        check_motion(self._instruments.rig, scan.protocol, scan.header.motion)
        arm(self._instruments, steps, scan.protocol, scan)
        require_homed(self._instruments, steps)
        witness.begin("repeat" if self._again else "resume", scan.header, self._operator)
        with closing(ScanWriter(self.path)) as writer:
            writer.log("resume", f"Taken up again with {scan.acquired.sum()} sweeps stored.")
        return scan.header


def run_order(instruments: Instruments, order: Order, steps: Steps, emit: Emit) -> Scan:
    """A new scan as one part of a larger job."""
    header = _get_ready(instruments, steps, order)
    _create(instruments, order, header)
    return _fill(instruments, steps, emit, order.path, header, queue.SimpleQueue(), ())


def _get_ready(instruments: Instruments, steps: Steps, order: Order) -> Header:
    arm(instruments, steps, order.plan.protocol)
    require_homed(instruments, steps)
    standing = daily_status(
        instruments.rig,
        simulated=instruments.simulated,
        analyzer=instruments.analyzer_record.identity,
    )
    return Header(
        exam=order.exam,
        protocol=order.plan.protocol,
        source=_source(instruments),
        motion=order.plan.motion,
        rig=instruments.rig,
        analyzer=instruments.analyzer_record,
        turntable=instruments.turntable_record,
        has_encoders=instruments.turntable_info.has_encoders,
        daily_check=None if order.replayed else standing.record,
        replaces=order.replaces.header.scan_id if order.replaces else None,
    )


def _create(instruments: Instruments, order: Order, header: Header) -> None:
    reference = order.replayed.reference if order.replayed else None
    create(order.path, header, instruments.setup.frequency_hz, reference)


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
    if resuming:
        resume.check_rig(resuming, instruments.rig, _source(instruments))
    make_plan(protocol, instruments.rig)
    steps.run(partial(instruments.arm, protocol.sweep))
    if resuming:
        resume.check_analyzer(resuming, instruments)


def require_homed(instruments: Instruments, steps: Steps) -> None:
    """Only a simulated rig homes unasked."""
    if not instruments.homed:
        if not instruments.rig.simulation:
            raise PositionLostError("The rig is not homed. Home it with nobody on the table.")
        steps.run(instruments.home)


def _source(instruments: Instruments) -> Source:
    if instruments.rig.simulation and instruments.rig.simulation.replay:
        return "replayed"
    return "simulated" if instruments.simulated else "measured"
