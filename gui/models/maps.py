"""The console's maker of permittivity maps, which Review, the exports and the PACS all share."""

from functools import partial

from rotascan import Scan
from rotascan.acquisition import MapMaker
from rotascan.gui.models.connection import RigConnection
from rotascan.gui.models.dispatch import Dispatcher


class Maps:
    """Has maps made in another process, which rests whenever the rig is in motion."""

    def __init__(self, dispatcher: Dispatcher, connection: RigConnection) -> None:
        self._dispatcher = dispatcher
        self._shares: dict[str, float] = {}
        self.maker = MapMaker(lambda: connection.in_motion, self._listen)

    def share_done(self, scan: Scan) -> float:
        """Return how far a scan's map has come, from 0 to 1."""
        return self._shares.get(scan.header.scan_id, 0.0)

    def _listen(self, scan: Scan, share: float) -> None:
        self._dispatcher.post(partial(self._advance, scan.header.scan_id, share))

    def _advance(self, scan_id: str, share: float) -> None:
        self._shares[scan_id] = share
        self._dispatcher.notify()
