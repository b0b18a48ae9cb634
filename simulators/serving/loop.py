"""The one thread that touches the simulated instruments."""

import contextlib
import logging
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Literal, TypeVar

from rotascan.protocols.errors import InputError
from rotascan.simulators.apparatus import Apparatus
from rotascan.simulators.clock import SimulatorError
from rotascan.simulators.scpi.dialect import Dialect
from rotascan.simulators.serving.analyzer_port import AnalyzerPort
from rotascan.simulators.serving.poller import Poller, Watch
from rotascan.simulators.serving.serial_port import SerialPort, SocketPort
from rotascan.simulators.serving.timekeeper import Timekeeper

T = TypeVar("T")
Transport = Literal["pty", "socket"]

MAX_ROUNDS = 100
"""How often input is served in a row before anything else gets its turn."""


class Loop:
    """Binds its ports and serves them until closed."""

    def __init__(
        self,
        apparatus: Apparatus,
        dialect: Dialect,
        speed: float,
        port: int,
        transport: Transport | None,
    ) -> None:
        with contextlib.ExitStack() as stack:
            self.analyzer = AnalyzerPort(apparatus, dialect, port)
            stack.callback(self.analyzer.close)
            self.serial = _serial_port(apparatus, transport)
            stack.callback(self.serial.close)
            self.timekeeper = Timekeeper(apparatus, self.analyzer, self.serial, speed)
            stack.callback(self.timekeeper.close)
            self._bell, self._button = map(stack.enter_context, socket.socketpair())
            self._flush()
            self._ports = stack.pop_all()
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._poller = Poller()
        self._lock = threading.Lock()
        self._serving = True
        self._closing = False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="rotascan-bench", daemon=True)
        self._thread.start()

    def call(self, function: Callable[[], T]) -> T:
        """Run a function on the loop's thread, once the input sent so far has been served."""
        result: Future[T] = Future()
        with self._lock:
            if not self._serving:
                self._raise_failure()
                return function()
            self._calls.append((function, result))
            self._button.send(b"!")
        return result.result()

    def close(self) -> None:
        with self._lock:
            self._closing = True
            if self._serving:
                self._button.send(b"!")
        self._thread.join()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            raise SimulatorError(f"The simulator failed: {self._failure}") from self._failure

    def _run(self) -> None:
        try:
            while not self._closing:
                self._turn()
        except Exception as error:
            logging.getLogger(__name__).exception("The simulator failed")
            self._failure = error
        finally:
            with self._lock:
                self._serving = False
                self._ports.close()  # clients see the end of their connections
                for _, result in self._calls:
                    result.set_exception(SimulatorError("The simulator has stopped."))

    def _turn(self) -> None:
        calls = len(self._calls)
        for _ in range(MAX_ROUNDS):
            if not self._serve(0):
                break
        for _ in range(calls):
            self._answer(*self._calls.popleft())
        idle_s = self.timekeeper.step()
        if self.serial.held_until:
            idle_s = min(idle_s, self.serial.held_until - time.perf_counter())
        if idle_s > 0 and not self._calls and not self._closing:
            self._serve(idle_s)

    def _answer(self, function: Callable[[], Any], result: Future[Any]) -> None:
        try:
            value = function()
            self._flush()
        except Exception as error:
            result.set_exception(error)
        else:
            result.set_result(value)

    def _serve(self, timeout_s: float) -> bool:
        """Wait for the ports, let time catch up, and serve them. Says whether any was ready."""
        watches = [
            *self.analyzer.watches(),
            *self.serial.watches(),
            *self.timekeeper.watches(),
            Watch(self._bell.fileno(), lambda: self._bell.recv(4096)),
        ]
        ready = self._poller.wait(watches, timeout_s)
        changed = self.timekeeper.catch_up()
        for watch in ready:
            watch.serve()
        if changed or ready or self.serial.held_until:
            self._flush()
        return bool(ready)

    def _flush(self) -> None:
        self.analyzer.flush()
        self.serial.flush()


def _serial_port(apparatus: Apparatus, transport: Transport | None) -> SerialPort:
    if transport not in (None, "pty", "socket"):
        raise InputError(f"No transport {transport!r}. Choose from: pty, socket.")
    if sys.platform == "linux" and transport != "socket":
        from rotascan.simulators.serving.pty_port import PtyPort

        return PtyPort(apparatus)
    if transport == "pty":
        raise InputError("The pty transport needs Linux. Use the socket transport.")
    return SocketPort(apparatus)
