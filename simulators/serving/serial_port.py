"""The controller's serial port: what every transport shares, and the TCP transport."""

import time
from abc import ABC, abstractmethod

from rotascan.simulators.apparatus import Apparatus
from rotascan.simulators.serving.poller import Watch
from rotascan.simulators.serving.sockets import HOST, Listener, Stream

OPENING_S = 0.25
"""pyserial discards input while it opens a port. A real board is still booting then; ours may
be done in no time, so its output is held this long, or until the host shows that it is ready."""


class SerialPort(ABC):
    """Connects the simulated serial line to a host, over some transport."""

    address: str

    def __init__(self, apparatus: Apparatus) -> None:
        self._apparatus, self._link = apparatus, apparatus.link
        self.inputs = self.outputs = 0
        """Counts that go up with each input and each output."""
        self.unclaimed = False
        """Whether the host seems to keep real time: no clock client has waited on the port."""
        self.held_until = 0.0
        self._held = b""
        self._plugged = True

    def next_event(self) -> float | None:
        """Return when the controller next acts or a reply is due, or None if it is idle."""
        return self._link.next_event()

    def claim(self) -> None:
        """Note that the host uses the simulated clock, and so is ready for output."""
        self.unclaimed, self.held_until = False, 0.0

    def flush(self) -> None:
        """Plug or unplug the port as the faults require, and send the output that is due."""
        if self._plugged != self._link.plugged:
            self._plugged = self._link.plugged
            self.outputs += 1
            self._host_left()
            self._plug(self._plugged)
        self._held += self._link.outbox.take(self._apparatus.now)
        if self._link.is_open and time.perf_counter() >= self.held_until:
            self.outputs += self._write(self._held)
            self._held, self.held_until = b"", 0.0

    def _host_came(self) -> None:
        self.unclaimed, self.held_until = True, time.perf_counter() + OPENING_S
        self._link.opened()

    def _host_left(self) -> None:
        self.claim()
        self._held = b""
        self._link.closed()

    def _host_sent(self, data: bytes) -> None:
        self.inputs += 1
        self.held_until = 0.0
        self._link.receive(data)

    @abstractmethod
    def watches(self) -> list[Watch]:
        """Return the file descriptors for the loop to wait on."""

    @abstractmethod
    def close(self) -> None:
        """Close the port."""

    @abstractmethod
    def _write(self, data: bytes) -> bool:
        """Write to the host, and return whether anything went out."""

    @abstractmethod
    def _plug(self, plugged: bool) -> None:
        """Make the port appear or vanish."""


class SocketPort(SerialPort):
    """The port as a pyserial socket:// address. Like a COM port, it takes one host at a time."""

    def __init__(self, apparatus: Apparatus) -> None:
        super().__init__(apparatus)
        self._listener = Listener()
        self._stream: Stream | None = None
        self.address = f"socket://{HOST}:{self._listener.port}"

    def watches(self) -> list[Watch]:
        host = [self._stream.watch(self._read)] if self._stream else []
        return host + self._listener.watches(self._accept)

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _write(self, data: bytes) -> bool:
        return self._stream is not None and self._stream.send(data)

    def _plug(self, plugged: bool) -> None:
        self._hang_up()
        self._listener.switch(plugged)

    def _accept(self, stream: Stream) -> None:
        self._read()  # the last host may just have left
        if self._stream:
            stream.close()
        else:
            self._stream = stream
            self._host_came()

    def _read(self) -> None:
        if self._stream and (data := self._stream.read()):
            self._host_sent(data)
        if self._stream and self._stream.ended:
            self._hang_up()
            self._host_left()

    def _hang_up(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None
