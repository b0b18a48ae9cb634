"""Keeps whatever can block off the event loop, and brings its results back."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PyQt6.QtCore import QObject, Qt, pyqtSignal

T = TypeVar("T")

Failed = Callable[[Exception], object]


class Dispatcher(QObject):
    """Models change only on the thread that made this, so they need no locks."""

    changed = pyqtSignal()
    advanced = pyqtSignal()
    """A scan has stored a sweep. This comes too often to redraw everything each time."""
    _posted = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self._running = 0
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._running

    def notify(self) -> None:
        self.changed.emit()

    def post(self, call: Callable[[], object]) -> None:
        """From any thread."""
        self._posted.emit(call)

    def run(self, work: Callable[[], T], done: Callable[[T], object], failed: Failed) -> None:
        """`work` gets a thread. One of the other two follows on the event loop."""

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
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Failed


class LatestTask:
    """Work of which only the newest request counts. A late answer may be another patient's."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._wanted: _Call | None = None
        self._working: _Call | None = None

    @property
    def busy(self) -> bool:
        return self._wanted is not None

    def cancel(self) -> None:
        self._wanted = None

    def run(self, work: Callable[[], T], done: Callable[[T], object], failed: Failed) -> None:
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
