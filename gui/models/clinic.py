"""The site's worklist and PACS, if it has them, and what waits to be sent."""

from collections.abc import Callable
from functools import partial

from rotascan.acquisition import MapMaker
from rotascan.archive import VisitScan, scan_states
from rotascan.clinic import ClinicSettings, PacsTask, Send, clinic_settings, pacs_tasks
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message, count, failure

import rotascan

_Found = tuple[ClinicSettings, list[Send], list[PacsTask], dict[str | None, VisitScan]]


class Clinic:
    """The site's DICOM settings, its queue for the PACS and its open tasks, as last read."""

    def __init__(self, dispatcher: Dispatcher, maps: MapMaker) -> None:
        self._deliver = partial(rotascan.deliver, maps=maps, accepted_only=True)
        self._reading = LatestTask(dispatcher)
        self._delivering = LatestTask(dispatcher)
        self._settings = ClinicSettings()
        self.queue: list[Send] = []
        self.tasks: list[PacsTask] = []
        self.scans: dict[str | None, VisitScan] = {}
        """The scans of the queue and the tasks, by their IDs."""
        self.on_delivered: Callable[[], object] = lambda: None
        self.problem: Message | None = None

    @property
    def has_worklist(self) -> bool:
        return self._settings.worklist is not None

    @property
    def has_pacs(self) -> bool:
        return self._settings.pacs is not None

    @property
    def delivering(self) -> bool:
        return self._delivering.busy

    @property
    def summary(self) -> str:
        """A few words on what is outstanding, tasks first."""
        if self.tasks:
            return f"PACS: {count(len(self.tasks), 'task')}"
        return f"PACS: {len(self.queue)} waiting" if self.queue else "PACS queue"

    def forget(self) -> None:
        """Drop all that was read."""
        self._read((ClinicSettings(), [], [], {}))

    def refresh(self) -> None:
        """Read the settings and the queue again, in the background."""
        self._reading.run(_look, self._read, self._failed)

    def deliver(self) -> None:
        """Try to send the accepted images, in the background. If the PACS is down they stay."""
        self.refresh()
        self._delivering.run(self._deliver, self._delivered, self._failed)

    def _delivered(self, _: list[Send]) -> None:
        self.refresh()
        self.on_delivered()

    def _read(self, found: _Found) -> None:
        (self._settings, self.queue, self.tasks, self.scans), self.problem = found, None

    def _failed(self, error: Exception) -> None:
        self.problem = failure("The worklist and the PACS cannot be used", error)


def _look() -> _Found:
    settings, queue, tasks = clinic_settings(), rotascan.outbox(), pacs_tasks()
    ids = {send.scan_id for send in queue} | {task.scan_id for task in tasks}
    records = [record for record in rotascan.search_scans() if record.scan_id in ids] if ids else []
    return settings, queue, tasks, {scan.record.scan_id: scan for scan in scan_states(records)}
