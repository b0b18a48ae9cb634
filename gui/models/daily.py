"""The rig's daily check: how it stands, and running it."""

from functools import partial

from rotascan.gui.models.dispatch import Dispatcher, Latest
from rotascan.gui.models.simulation import Simulation
from rotascan.gui.models.station import Station
from rotascan.service import DailyResult, DailyStatus

import rotascan
from rotascan import Event, Scanner, events


class Daily:
    def __init__(self, dispatcher: Dispatcher, station: Station) -> None:
        self._dispatcher = dispatcher
        self._station = station
        self._reading = Latest(dispatcher)
        self._status: DailyStatus | None = None
        self.share = 0.0
        """How much of a running check is done."""

    @property
    def status(self) -> DailyStatus | None:
        return self._status if self._station.scanner else None

    @property
    def due(self) -> bool:
        return self.status is not None and self.status.state != "passed"

    @property
    def alert(self) -> str:
        return f"Daily check: {self.status.state}" if self.status and self.due else ""

    def refresh(self) -> None:
        if scanner := self._station.scanner:
            failed = self._station.failing("The daily check cannot be read")
            self._reading.run(scanner.daily_status, partial(setattr, self, "_status"), failed)

    def run(self, operator: str | None, set_baseline: bool) -> None:
        station = self._station

        def check(scanner: Scanner) -> tuple[DailyResult, DailyStatus]:
            if isinstance(station.source, Simulation):
                baseline = scanner.daily_status().baseline
                filled = baseline and baseline.subject == "phantom"
                phantom = station.source.phantom if filled else "empty"
                station.load_cup(scanner, rotascan.load_phantom(phantom))
            job = scanner.start_daily_check(
                set_baseline=set_baseline, operator=operator, listeners=[self._listen]
            )
            return station.follow(job), scanner.daily_status()

        def checked(found: tuple[DailyResult, DailyStatus]) -> None:
            self._reading.cancel()
            result, self._status = found
            station.note(f"Daily check: {result.message}")

        if station.ready:
            self.share = 0.0
            station.work("checking", check, checked, station.failing("The check did not finish"))

    def _listen(self, event: Event) -> None:
        if isinstance(event, events.SweepStored):
            self._dispatcher.post(partial(self._advance, event.progress))

    def _advance(self, progress: events.Progress) -> None:
        self.share = progress.acquired / progress.total
        self._dispatcher.notify()
