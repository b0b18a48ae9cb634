"""Work that a sheet starts and waits for, such as an export or a backup."""

from collections.abc import Callable
from typing import TypeVar

from rotascan.gui.models.dispatch import Dispatcher
from rotascan.gui.models.message import Message, failure

T = TypeVar("T")


class BackgroundTask:
    """Runs one piece of work at a time on a worker thread, and keeps a message of its status."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self.busy = False
        self.message: Message | None = None
        self.error: Exception | None = None

    def run(self, work: Callable[[], T], done: Callable[[T], Message | None], failed: str) -> None:
        """Start `work`, unless earlier work is still running.

        `done` turns the result into a message. `failed` is the message's title if `work` raises.
        """

        def succeed(result: T) -> None:
            self.busy = False
            self.message = done(result)

        def fail(error: Exception) -> None:
            self.busy, self.error, self.message = False, error, failure(failed, error)

        if not self.busy:
            self.busy, self.error, self.message = True, None, Message("accent", "Working…")
            self._dispatcher.run(work, succeed, fail)
