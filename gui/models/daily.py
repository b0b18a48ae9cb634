"""The rig's daily check, as the console shows and runs it."""

from functools import partial

import rotascan
from rotascan import Event, Scanner, events
from rotascan.gui.models.connection import RigConnection
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message
from rotascan.gui.models.simulation import Simulation
from rotascan.service import AntennaStatus, DailyResult, DailyStatus

_Statuses = tuple[DailyStatus, AntennaStatus]


class DailyCheck:
    """The status of the connected rig's daily check, and the progress of one that is running."""

    def __init__(self, dispatcher: Dispatcher, connection: RigConnection) -> None:
        self._dispatcher = dispatcher
        self._connection = connection
        self._reading = LatestTask(dispatcher)
        self._status: DailyStatus | None = None
        self.antennas: AntennaStatus | None = None
        self.fraction_done = 0.0

    @property
    def status(self) -> DailyStatus | None:
        return self._status if self._connection.scanner else None

    @property
    def due(self) -> bool:
        """Whether the check is missing, stale or failed."""
        return self.status is not None and self.status.state != "passed"

    @property
    def alert(self) -> str:
        """The text for the status line, which is empty unless something is due."""
        alerts = [f"Daily check: {self.status.state}"] if self.status and self.due else []
        if self.status and self.antennas and self.antennas.state == "changed":
            alerts.append("Antennas changed: no maps")
        return " · ".join(alerts)

    def refresh(self) -> None:
        """Read the status again, in the background."""
        if scanner := self._connection.scanner:
            failed = self._connection.failure_handler("The daily check cannot be read")
            self._reading.run(partial(_statuses, scanner), self._read, failed)

    def run(self, operator: str | None, baseline_reason: str | None) -> None:
        """Start the check or, given a reason for one, take a new baseline, if the rig is ready."""
        connection = self._connection

        def check(scanner: Scanner) -> tuple[DailyResult, _Statuses]:
            if isinstance(connection.source, Simulation):
                baseline = scanner.daily_status().baseline
                filled = baseline and baseline.subject == "phantom"
                phantom = rotascan.load_phantom(connection.source.phantom)
                empty = rotascan.load_phantom("empty").replace(antennas=phantom.antennas)
                connection.place_phantom(phantom if filled else empty)
            job = scanner.start_daily_check(
                set_baseline=baseline_reason is not None,
                operator=operator,
                reason=baseline_reason,
                listeners=[self._listen],
            )
            return connection.wait_for(job), _statuses(scanner)

        def checked(found: tuple[DailyResult, _Statuses]) -> None:
            self._reading.cancel()
            result, (self._status, self.antennas) = found
            connection.add_to_log(f"Daily check: {result.message}")
            if result.passed and self.antennas.state == "changed":
                self.warn(self.antennas.message)

        if connection.ready:
            self.fraction_done = 0.0
            failed = connection.failure_handler("The check did not finish")
            connection.work("checking", check, checked, failed)

    def _read(self, statuses: _Statuses) -> None:
        self._status, self.antennas = statuses

    def _listen(self, event: Event) -> None:
        if isinstance(event, events.SweepStored):
            self._dispatcher.post(partial(self._advance, event.progress))
        elif isinstance(event, events.Warned):
            self._dispatcher.post(partial(self.warn, event.message))

    def warn(self, message: str) -> None:
        """Show a warning about the rig above every screen, and log it."""
        self._connection.alarm = Message("danger", "Check the scanner", message)
        self._connection.add_to_log(message)
        self._dispatcher.notify()

    def _advance(self, progress: events.Progress) -> None:
        self.fraction_done = progress.acquired / progress.total
        self._dispatcher.notify()


def _statuses(scanner: Scanner) -> _Statuses:
    return scanner.daily_status(), scanner.antenna_status()
