"""The visit on screen: what became of each breast's scan, and whether the PACS has it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rotascan.acquisition import Side
from rotascan.archive import Visit, VisitNote, find_visit, visit_of
from rotascan.clinic import PacsTask, Send, accept_scan, send_status
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message, bidi_isolated, failure, format_time

_Sends = dict[str | None, Send | None]
NOTE_TITLES = {
    "accepted": "Accepted",
    "rejected": "Rejected",
    "not-scanned": "Not scanned",
    "deviation": "Deviation",
    "adverse-event": "Adverse event",
    "note": "Note",
    "task-closed": "PACS task closed",
}


class ShownVisit:
    """The visit of the scan in Review, or of the patient at Position, read in the background."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._reading = LatestTask(dispatcher)
        self._accepting = False
        self.close()

    def close(self) -> None:
        """Forget the visit."""
        self._reading.cancel()
        self._find: Callable[[], Visit] | None = None
        self._sends: _Sends = {}
        self.visit = Visit()
        self.loaded = False
        self.problem: Message | None = None

    def open(self, path: Path) -> None:
        """Start reading the visit that a scan belongs to."""
        self.close()
        self._find = partial(visit_of, path)
        self.reload()

    def open_today(self, patient_id: str, simulated: bool) -> None:
        """Start reading a patient's visit of today."""
        self.close()
        self._find = partial(find_visit, patient_id, simulated=simulated)
        self.reload()

    def reload(self) -> None:
        """Read the visit again, showing the old one meanwhile."""
        if self._find:
            failed = partial(self._failed, "The rest of the visit cannot be read")
            self._reading.run(partial(_read, self._find), self._show, failed)

    @property
    def ready(self) -> bool:
        """Whether the visit has been read, and no acceptance is under way."""
        return self.loaded and not self._accepting

    def accept(self, path: Path, operator: str, then: Callable[[], object]) -> None:
        """Accept a sound scan in the background, and call `then`."""

        def accepted(_: VisitNote) -> None:
            self._accepting = False
            self.decided()
            then()

        def failed(error: Exception) -> None:
            self._accepting = False
            self._failed("The scan was not accepted", error)

        self._accepting = True
        self._dispatcher.run(partial(accept_scan, path, operator=operator), accepted, failed)

    def decided(self) -> None:
        """Read the visit again after a decision. Until then, nothing is offered."""
        self.loaded = False
        self.reload()

    def describe(self, side: Side, shown_id: str) -> str:
        """Return how one breast stands, such as "Left: accepted, sent to the PACS at 10:32"."""
        hers = [scan for scan in self.visit.scans if scan.record.side == side]
        shown = [scan for scan in hers if scan.record.scan_id == shown_id]
        excuse = self.visit.excused(side)
        if not (scans := shown or self.visit.usable(side) or ([] if excuse else hers)):
            return f"{side.capitalize()}: not scanned{', reason recorded' if excuse else ''}"
        state = scans[-1].state.replace("unaccepted", "not accepted yet")
        return f"{side.capitalize()}: {state}{_sending(self._sends.get(scans[-1].record.scan_id))}"

    def warning(self, tasks: list[PacsTask]) -> Message | None:
        """Return what needs the operator's attention in this visit, if anything does."""
        if self.problem:
            return self.problem
        if doubled := self.visit.warning:
            return Message("warn", doubled, "Correct the side of one, or reject one.")
        if any(task.scan_id in self._sends for task in tasks):
            detail = "Have it removed, and then close the task in the PACS queue."
            return Message("warn", "The PACS still has an outdated image from this visit", detail)
        return None

    def history(self) -> str:
        """Return the visit's decisions and notes, one to a line, oldest first."""
        sides = {scan.record.scan_id: scan.record.side for scan in self.visit.scans}
        lines = []
        for note in self.visit.notes:
            side = sides.get(note.scan_id) if note.judged else note.side
            what = ", ".join(filter(None, (NOTE_TITLES[note.kind], side)))
            text = f": {note.text}" if note.text else ""
            lines.append(f"{format_time(note.time)}  {what} ({bidi_isolated(note.operator)}){text}")
        return "\n".join(lines)

    def _show(self, read: tuple[Visit, _Sends]) -> None:
        (self.visit, self._sends), self.loaded, self.problem = read, True, None

    def _failed(self, title: str, error: Exception) -> None:
        self.loaded, self.problem = True, failure(title, error)


def _read(find: Callable[[], Visit]) -> tuple[Visit, _Sends]:
    visit = find()
    ids = (scan.record.scan_id for scan in visit.scans)
    return visit, {scan_id: send_status(scan_id) for scan_id in ids if scan_id}


def _sending(send: Send | None) -> str:
    if send is None:
        return ""
    if send.state == "sent" and send.tried_at:
        return f", sent {format_time(send.tried_at)}"
    return ", not sent yet"
