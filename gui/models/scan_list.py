"""The list of earlier scans."""

from functools import partial

import rotascan
from rotascan.archive import ScanRecord, ScanState, VisitScan, scan_states
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message, failure

MAX_ROWS = 200


class ScanList:
    """The search text and the newest `MAX_ROWS` scans that match it."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._searching = LatestTask(dispatcher)
        self.close()

    def close(self) -> None:
        """Forget the search and its results."""
        self._searching.cancel()
        self.text = ""
        self.only_patient: str | None = None
        self.rows: list[ScanRecord] = []
        self.states: list[ScanState] = []
        self.problem: Message | None = None

    @property
    def busy(self) -> bool:
        return self._searching.busy

    def open(self, only_patient: str | None) -> None:
        """Load the list. During a visit, `only_patient` keeps other patients off the screen."""
        self.only_patient = only_patient
        self.search(self.text)

    def search(self, text: str) -> None:
        """Start a search by name or ID."""
        self.text = text
        find = partial(rotascan.search_scans, text, patient_id=self.only_patient, limit=MAX_ROWS)
        self._searching.run(lambda: scan_states(find()), self._found, self._failed)

    def _found(self, scans: list[VisitScan]) -> None:
        self.rows, self.problem = [scan.record for scan in scans], None
        self.states = [scan.state for scan in scans]

    def _failed(self, error: Exception) -> None:
        self.rows, self.problem = [], failure("The scans cannot be listed", error)


def last_if_interrupted() -> rotascan.Scan | None:
    """Return the newest patient scan if it was interrupted.

    An older one is not worth offering, since someone else has lain on the table after it.
    """
    newest = rotascan.search_scans(subject="patient", limit=1)
    if newest and any(
        r.path == newest[0].path for r in rotascan.interrupted_scans(newest[0].patient_id)
    ):
        return rotascan.open_scan(newest[0].path)
    return None
