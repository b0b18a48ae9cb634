"""A piece of office work that a sheet waits for, such as an export or a backup."""

from collections.abc import Callable
from typing import TypeVar

from rotascan.gui.models.dispatch import Dispatcher
from rotascan.gui.models.message import Message, failure

T = TypeVar("T")


class BackgroundTask:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self.busy = False
        self.message: Message | None = None
        self.error: Exception | None = None

    def run(self, work: Callable[[], T], done: Callable[[T], Message | None], failed: str) -> None:
        """`done` words the result, and `failed` is the title for an error."""

        def succeed(result: T) -> None:
            self.busy = False
            self.message = done(result)

        def fail(error: Exception) -> None:
            self.busy, self.error, self.message = False, error, failure(failed, error)

        if not self.busy:
            self.busy, self.error, self.message = True, None, Message("accent", "Working…")
            self._dispatcher.run(work, succeed, fail)
