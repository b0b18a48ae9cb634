"""The day's scans and the outstanding work, as the console shows them."""

from collections.abc import Callable

from rotascan.clinic import Day, end_of_day
from rotascan.gui.models.dispatch import Dispatcher, LatestTask
from rotascan.gui.models.message import Message, failure


class EndOfDay:
    """What `end_of_day` last returned, read in the background."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._reading = LatestTask(dispatcher)
        self.close()

    def close(self) -> None:
        """Forget the day's patients."""
        self._reading.cancel()
        self.day: Day | None = None
        self.problem: Message | None = None

    def read(self, then: Callable[[], object] = lambda: None) -> None:
        """Read the day again, and call `then` whether or not that worked."""

        def found(day: Day) -> None:
            self.day, self.problem = day, None
            then()

        def failed(error: Exception) -> None:
            self.day, self.problem = None, failure("The day's work cannot be listed", error)
            then()

        self._reading.run(end_of_day, found, failed)

    @property
    def outstanding(self) -> str:
        """The outstanding work in short sentences that name nobody, or "" if there is none."""
        counts = self.day.outstanding if self.day else {}
        return " ".join(f"{kind}: {number}." for kind, number in counts.items())
