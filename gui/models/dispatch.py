"""Runs blocking work on worker threads, and delivers the results on Qt's event loop."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, Qt, pyqtSignal

T = TypeVar("T")

Failed = Callable[[Exception], object]


class Dispatcher(QObject):
    """Starts background work, and tells the window when a model has changed.

    Models change only on the event loop's thread, so they need no locks.
    """

    changed = pyqtSignal()
    advanced = pyqtSignal()
    """Emitted for each sweep, which is too often to redraw more than the Scan page."""
    _posted = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self._running = 0
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        """Whether no background work is running."""
        return not self._running

    def notify(self) -> None:
        """Have the window redraw itself from the models."""
        self.changed.emit()

    def post(self, call: Callable[[], object]) -> None:
        """Queue a call for the event loop. This is safe from any thread."""
        self._posted.emit(call)

    def run(self, work: Callable[[], T], done: Callable[[T], object], failed: Failed) -> None:
        """Run `work` on a new thread, then `done(result)` or `failed(error)` on the event loop."""

        def attempt() -> None:
            try:
                outcome = partial(done, work())
            except Exception as error:
                outcome = partial(failed, error)
            self.post(partial(self._finish, outcome))

        self._running += 1
        threading.Thread(target=attempt, name="console").start()
        self.notify()

    def _call(self, call: Callable[[], object]) -> None:
        call()

    def _finish(self, outcome: Callable[[], object]) -> None:
        self._running -= 1
        outcome()
        self.notify()


@dataclass(frozen=True)
class _Call:
    """One request to a `LatestTask`."""

    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Failed


class LatestTask:
    """Background work of which only the newest request is answered.

    A late answer to an older request is dropped, since it may be about another patient.
    """

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._wanted: _Call | None = None
        self._working: _Call | None = None

    @property
    def busy(self) -> bool:
        return self._wanted is not None

    def cancel(self) -> None:
        """Drop the answer to the pending request. Work that has begun runs to its end."""
        self._wanted = None

    def run(self, work: Callable[[], T], done: Callable[[T], object], failed: Failed) -> None:
        """Replace any pending request with this one, which starts when running work ends."""
        self._wanted = _Call(work, done, failed)
        if self._working:
            self._dispatcher.notify()
        else:
            self._start(self._wanted)

    def _start(self, call: _Call) -> None:
        self._working = call
        self._dispatcher.run(
            call.work, partial(self._finish, call.done), partial(self._finish, call.failed)
        )

    def _finish(self, deliver: Callable[[Any], object], result: object) -> None:
        finished, self._working = self._working, None
        if self._wanted is finished:
            self._wanted = None
            deliver(result)
        elif self._wanted:
            self._start(self._wanted)
