"""Runs work on the instruments on a thread of its own, steered from any other thread."""

import logging
import queue
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

from rotascan.acquisition.computer import guarding
from rotascan.acquisition.control import Control, State
from rotascan.acquisition.errors import unexpected
from rotascan.acquisition.events import Emit, EventStream, Listener, StateChanged, Warned
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.steps import Steps
from rotascan.drivers.errors import InstrumentError
from rotascan.protocols.errors import RotascanError

_log = logging.getLogger("rotascan")

T = TypeVar("T")

Work = Callable[[Steps, Emit], T]

# Whatever would end or freeze the process with RF still on. Each system has only some of them.
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")
_FINISHED = 0  # no signal has this number
_WAKE_S = 0.05  # Windows runs signal handlers only between waits


class Job(Generic[T]):
    """A running piece of work on the rig, which can be paused, aborted and waited for.

    It starts at once. However it ends, the motors are stopped and RF is off. Any failure is
    raised as a `RotascanError`. If RF could not be switched off, the job fails with that message.
    A whole scan is still returned: its listeners, its log and the `rotascan` logger are warned.
    """

    def __init__(
        self, instruments: Instruments, work: Work[T], listeners: Iterable[Listener] = ()
    ) -> None:
        self._events = EventStream(listeners)
        self._instruments = instruments
        self._control = Control(self._halt, self._announce)
        self._outcome: Future[T] = Future()
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._asking = False
        threading.Thread(target=self._run, args=(work,), name="sequencer").start()

    @property
    def state(self) -> State:
        """One of `running`, `pausing`, `paused`, `aborting` and `finished`."""
        return self._control.state

    @property
    def done(self) -> bool:
        """Whether the job has ended, so that `wait` has its result or error."""
        return self._outcome.done()

    def pause(self) -> None:
        """Brake now and turn RF off. Like `proceed` and `abort`, it returns at once."""
        self._control.signal("pause")

    def proceed(self) -> None:
        """Continue after a pause."""
        self._control.signal("proceed")

    def abort(self) -> None:
        """Brake now and end the job, keeping what was stored."""
        self._control.signal("abort")

    def wait(self, ask_to_proceed: Callable[[], bool] | None = None) -> T:
        """Wait for the job to end, and return its result or raise its error.

        Ctrl-C or SIGTERM aborts the job, and takes effect as `KeyboardInterrupt` or `SystemExit`
        once the rig is safe. With `ask_to_proceed`, Ctrl-C pauses and that function decides.
        """
        stopped_by = None
        with self._signals_deferred():
            while not (self.done and self._signals.empty()):
                try:
                    number = self._signals.get(timeout=_WAKE_S)
                except queue.Empty:
                    continue
                ask = ask_to_proceed if number == signal.SIGINT and not stopped_by else None
                if number != _FINISHED and not (ask and self._pause_and_ask(ask)):
                    stopped_by = number
                    self.abort()
        self._events.catch_up()
        if stopped_by:
            stop = (
                KeyboardInterrupt() if stopped_by == signal.SIGINT else SystemExit(128 + stopped_by)
            )
            raise stop from self._outcome.exception()
        return self._outcome.result()

    def _pause_and_ask(self, ask_to_proceed: Callable[[], bool]) -> bool:
        self.pause()
        try:
            self._asking = True
            proceed = ask_to_proceed()
        except (KeyboardInterrupt, EOFError):
            return False
        finally:
            self._asking = False
        if proceed:
            self.proceed()
        return proceed

    def _halt(self) -> None:
        with suppress(Exception):  # the job's own thread stops the motors again in any case
            self._instruments.turntable.halt()

    def _announce(self, state: State) -> None:
        if state != "finished":  # that waits until the rig is safe
            self._events.emit(StateChanged(state))

    def _run(self, work: Work[T]) -> None:
        instruments = self._instruments
        try:
            was_homed = instruments.homed
            with guarding(self.abort):
                try:
                    result = work(Steps(instruments, self._control), self._events.emit)
                except RotascanError:
                    raise
                except Exception as error:
                    raise unexpected(error) from error
                finally:
                    self._end(was_homed)
            if instruments.rf_warning and not instruments.rf_warning_given:
                raise InstrumentError("The analyzer was lost as the work ended.")
        except BaseException as error:
            if isinstance(error, RotascanError) and instruments.rf_warning not in str(error):
                RotascanError.__init__(error, *error.with_note(instruments.rf_warning))
            instruments.rf_warning_given = True
            self._outcome.set_exception(error)
        else:
            self._outcome.set_result(result)
        self._signals.put(_FINISHED)

    def _end(self, was_homed: bool) -> None:
        instruments = self._instruments
        aborted = self.state == "aborting"
        self._control.signal("finish")
        instruments.make_safe()
        if was_homed and not instruments.homed:
            instruments.distrust_position()
        if warning := instruments.rf_warning:
            # The job's error may never be shown after an abort, and there may be none.
            if aborted or instruments.rf_warning_given:
                _log.warning(warning)
            if not instruments.rf_warning_given:
                self._events.emit(Warned(warning))
        self._events.emit(StateChanged("finished"))
        self._events.close()

    @contextmanager
    def _signals_deferred(self) -> Iterator[None]:
        def note(number: int, frame: object) -> None:
            if self._asking:
                self._asking = False
                raise KeyboardInterrupt
            self._signals.put(number)

        names = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
        numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
        # A hang-up that the user chose to ignore, as with nohup, stays ignored.
        numbers = [
            n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN
        ]
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
