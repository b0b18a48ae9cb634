"""The site's worklist and PACS, if it has them, and what waits to be sent."""

from collections.abc import Callable
from functools import partial

import rotascan
from rotascan.acquisition import MapMaker
from rotascan.archive import VisitScan, scan_states
from rotascan.clinic import ClinicSettings, PacsTask, Send, clinic_settings, pacs_tasks
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message, count, failure

_Tasks = tuple[list[PacsTask], dict[str | None, VisitScan]]


class Clinic:
    """The site's DICOM settings, its queue for the PACS and its open tasks, as last read."""

    def __init__(self, dispatcher: Dispatcher, maps: MapMaker) -> None:
        self._deliver = partial(rotascan.deliver, maps=maps, accepted_only=True)
        self._reading = LatestTask(dispatcher)
        self._delivering = LatestTask(dispatcher)
        self._finding_tasks = LatestTask(dispatcher)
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
        self._finding_tasks.cancel()
        self._settings, self.queue, self.problem = ClinicSettings(), [], None
        self.tasks, self.scans = [], {}

    def refresh(self) -> None:
        """Read the settings and the queue again, in the background."""
        self._reading.run(lambda: (clinic_settings(), rotascan.outbox()), self._read, self._failed)

    def deliver(self) -> None:
        """Try to send the accepted images, in the background. If the PACS is down they stay."""
        self.refresh()
        self._delivering.run(self._deliver, self._delivered, self._failed)

    def _delivered(self, _: list[Send]) -> None:
        self.refresh()
        self.on_delivered()

    def _read(self, found: tuple[ClinicSettings, list[Send]]) -> None:
        (self._settings, self.queue), self.problem = found, None
        # Apart from the settings, so that a slow or broken archive does not hide the worklist.
        self._finding_tasks.run(_find_tasks, self._found_tasks, self._tasks_failed)

    def _found_tasks(self, found: _Tasks) -> None:
        self.tasks, self.scans = found

    def _tasks_failed(self, error: Exception) -> None:
        if self.has_pacs:
            self.problem = failure("The PACS tasks cannot be listed", error)

    def _failed(self, error: Exception) -> None:
        self.problem = failure("The worklist and the PACS cannot be used", error)


def _find_tasks() -> _Tasks:
    """Return the open tasks, and the scans that they and the queue are about."""
    tasks = pacs_tasks()
    ids = {send.scan_id for send in rotascan.outbox()} | {task.scan_id for task in tasks}
    records = [record for record in rotascan.search_scans() if record.scan_id in ids] if ids else []
    return tasks, {scan.record.scan_id: scan for scan in scan_states(records)}
