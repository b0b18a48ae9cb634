"""The site's worklist and PACS, if it has them, and what waits to be sent."""

from functools import partial

from rotascan.acquisition import MapMaker
from rotascan.clinic import ClinicSettings, Send, clinic_settings
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message, failure

import rotascan


class Clinic:
    """The site's DICOM settings and its queue of images for the PACS, as last read."""

    def __init__(self, dispatcher: Dispatcher, maps: MapMaker) -> None:
        self._deliver = partial(rotascan.deliver, maps=maps)
        self._reading = LatestTask(dispatcher)
        self._delivering = LatestTask(dispatcher)
        self._settings = ClinicSettings()
        self.queue: list[Send] = []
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

    def refresh(self) -> None:
        """Read the settings and the queue again, in the background."""
        self._reading.run(lambda: (clinic_settings(), rotascan.outbox()), self._read, self._failed)

    def deliver(self) -> None:
        """Try to send the queued images, in the background. If the PACS is down they stay."""
        self.refresh()
        self._delivering.run(self._deliver, lambda _: self.refresh(), self._failed)

    def _read(self, found: tuple[ClinicSettings, list[Send]]) -> None:
        (self._settings, self.queue), self.problem = found, None

    def _failed(self, error: Exception) -> None:
        self.problem = failure("The worklist and the PACS cannot be used", error)
