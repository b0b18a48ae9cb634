"""An engineer's hand controls: jog, and a single sweep."""

from functools import partial

from rotascan.acquisition import MeasuredSweep, Pose
from rotascan.gui.models.connection import RigConnection
from rotascan.gui.models.dispatch import Dispatcher
from rotascan.gui.models.traces import Trace, trace


class Service:
    """The state of the Service page. Nothing moves until the table is declared clear."""

    def __init__(self, dispatcher: Dispatcher, connection: RigConnection) -> None:
        self._dispatcher = dispatcher
        self._connection = connection
        self.close()

    def close(self) -> None:
        """Forget the last position and sweep, and that the table was declared clear."""
        self.table_is_clear = False
        self.pose: Pose | None = None
        self.trace: Trace | None = None

    def declare_clear(self, clear: bool) -> None:
        self.table_is_clear = clear
        self._dispatcher.notify()

    @property
    def may_move(self) -> bool:
        return self.table_is_clear and self._connection.ready

    def home(self) -> None:
        self.pose = None
        self._connection.home(table_is_clear=self.table_is_clear)

    def move(self, to: Pose) -> None:
        """Start moving the arms to a position."""

        def arrived(pose: Pose) -> None:
            self.pose = pose

        if self.may_move:
            failed = partial(self._failed, "The move did not finish")
            self._connection.run_job("moving", lambda rig: rig.start_move(*to), arrived, failed)

    def sweep(self, at: Pose) -> None:
        """Start a move to a position, and one sweep there with the default protocol's settings."""

        def swept(sweep: MeasuredSweep) -> None:
            self.pose = Pose(sweep.tx_deg, sweep.rx_deg)
            self.trace = trace(protocol.sweep.frequency_hz, sweep.s21, "magnitude")

        if self.may_move:
            protocol = next(iter(self._connection.choices.protocols.values()))
            self.trace = None
            failed = partial(self._failed, "The sweep did not finish")
            self._connection.run_job(
                "moving", lambda rig: rig.start_sweep(*at, protocol), swept, failed
            )

    def _failed(self, title: str, error: Exception) -> None:
        self.pose = None
        self._connection.failure_handler(title)(error)
