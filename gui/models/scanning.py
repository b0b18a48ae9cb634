"""One go at a scan: getting ready, running it, and how it ended."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rotascan.acquisition import Side
from rotascan.gui.models.dispatch import Dispatcher
from rotascan.gui.models.live import Live
from rotascan.gui.models.message import Message, explain, failure
from rotascan.gui.models.order import Order, can_add_to
from rotascan.gui.models.simulation import Simulation
from rotascan.gui.models.station import Station
from rotascan.gui.models.traces import level_db

import rotascan
from rotascan import AbortedError, Event, FieldError, MovedError, ScanJob, Scanner, events


@dataclass(frozen=True, eq=False)
class Ending:
    scan: rotascan.Scan | None
    """None if it ended before there was a file."""
    error: Exception | None = None

    @property
    def resumable(self) -> bool:
        moved = isinstance(self.error, MovedError)
        return self.scan is not None and can_add_to(self.scan) and not moved


class Scanning:
    """Each order gets a new one, so that no confirmation and no late event carries over."""

    def __init__(self, dispatcher: Dispatcher, station: Station, order: Order) -> None:
        self._dispatcher = dispatcher
        self._station = station
        self.order = order
        self.live = Live(order)
        self.operator = order.exam.operator or ""
        self.marked: Side | None = None
        self.identified = False
        self.prepared = False
        self.refusal: Message | None = None
        self.ending: Ending | None = None
        self.outcome: Message | None = None

    def mark(self, side: Side) -> None:
        self.marked = side
        self._dispatcher.notify()

    def identify(self, confirmed: bool) -> None:
        self.identified = confirmed
        self._dispatcher.notify()

    def sign(self, operator: str) -> None:
        self.operator = operator
        self._dispatcher.notify()

    @property
    def wanting(self) -> str:
        """What the scan still waits for."""
        if self.marked != self.order.side:
            return "The sides do not agree." if self.marked else "Mark the side on the diagram."
        if self.order.needs_identifying and not self.identified:
            return "Confirm who she is."
        try:
            self.order.exam.replace(operator=self.operator)
        except FieldError:
            return "Enter your name."
        if not (self.prepared and self._station.ready):
            return "The scanner is not ready." if self.refusal else "Checking the scanner…"
        return ""

    @property
    def can_start(self) -> bool:
        return not self.wanting

    def prepare(self) -> None:
        def prepared(_: None) -> None:
            self.prepared = True
            if not self._station.homed:
                detail = "Check the turntable's cable and power. The arms must be homed again."
                self.refusal = Message("danger", "The arms have lost their position", detail)

        def refused(error: Exception) -> None:
            self.refusal = failure("The scan cannot start", error)
            self._station.note(self.refusal.detail)

        self.prepared, self.refusal = False, None
        self._station.work("preparing", self._prepare, prepared, refused)

    def start(self, ended: Callable[[Ending], object]) -> None:
        def end(ending: Ending) -> None:
            self.ending, self.outcome = ending, _outcome(ending)
            self._station.note(self.outcome.detail if self.outcome else "The scan is complete.")
            ended(ending)

        self._station.note("A scan is taken up again." if self.order.resuming else "A scan starts.")
        self._station.work("scanning", self._run, end, lambda error: end(Ending(None, error)))

    def toggle_pause(self) -> None:
        if job := self._station.job:
            (job.pause if job.state == "running" else job.proceed)()

    def repeat_doubtful(self) -> None:
        if isinstance(job := self._station.job, ScanJob):
            for tx in self.live.repeatable:
                job.repeat_pass(tx)
            self.live.repeats_asked |= self.live.repeatable
            self._dispatcher.notify()

    def _prepare(self, scanner: Scanner) -> None:
        order, source = self.order, self._station.source
        if isinstance(source, Simulation):
            phantom, loaded = source.phantom_for(order), scanner.rig.simulation
            # Loading it afresh would put a patient who has shifted back in her place.
            if not (order.resuming and loaded and loaded.phantom == phantom):
                self._station.load_cup(scanner, phantom)
        order.check(scanner)
        if order.resuming:
            levels = level_db(rotascan.open_scan(order.resuming.path).s21)
            self._dispatcher.post(partial(setattr, self.live, "level_db", levels))

    def _run(self, scanner: Scanner) -> Ending:
        job = self.order.start(scanner, self.operator.strip(), self._listen)
        try:
            return Ending(self._station.follow(job))
        except Exception as error:
            return Ending(rotascan.open_scan(job.path) if job.path.exists() else None, error)

    def _listen(self, event: Event) -> None:
        self._dispatcher.post(partial(self._hear, event))

    def _hear(self, event: Event) -> None:
        self.live.apply(event)
        if isinstance(event, events.Retried):
            self._station.note(f"Tried again: {event.message}")
        if isinstance(event, events.Warned):
            self._station.alarm = Message("danger", "Check the scanner", event.message)
            self._station.note(event.message)
        if isinstance(event, events.Flagged):
            self._station.note(event.finding.message)
        if isinstance(event, events.SweepStored | events.Turning):
            self._dispatcher.advanced.emit()
        else:
            self._dispatcher.notify()


def _outcome(ending: Ending) -> Message | None:
    scan, error = ending.scan, ending.error
    if error is None:
        return None
    if isinstance(error, MovedError):
        return Message("danger", "She has moved", str(error))
    kept = "Nothing was measured."
    if scan:
        kept = f"{scan.acquired.sum()} of {scan.acquired.size} sweeps are safely stored."
    if isinstance(error, AbortedError):
        return Message("warn", "The scan was stopped", f"{error} {kept}")
    return Message("danger", "The scan was interrupted", f"{kept} {explain(error)}")
