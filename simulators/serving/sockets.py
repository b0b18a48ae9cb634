"""Non-blocking TCP on loopback."""

import os
import socket
from collections.abc import Callable

from rotascan.protocols.errors import InputError
from rotascan.simulators.serving.poller import Watch

HOST = "127.0.0.1"


class Stream:
    """One TCP connection. It keeps the output that the peer cannot take yet."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connection
        self.unsent = bytearray()
        self.ended = False

    def watch(self, serve: Callable[[], None], readable: bool = True) -> Watch:
        """Return a watch for input, and for room to write if any output is waiting."""
        return Watch(self._socket.fileno(), serve, readable, bool(self.unsent))

    def read(self) -> bytes:
        """Return the bytes that have arrived, if any. Set `ended` if the peer has gone."""
        try:
            data = self._socket.recv(4096)
        except BlockingIOError:
            return b""
        except OSError:
            data = b""
        self.ended |= not data
        return data

    def send(self, data: bytes) -> bool:
        """Queue the data and write what fits. Return whether anything went out."""
        self.unsent += data
        if not self.unsent:
            return False
        try:
            del self.unsent[: self._socket.send(self.unsent)]
        except BlockingIOError:
            return False
        except OSError:
            self.unsent.clear()  # reading will find the end, after what the peer had sent
            return False
        return True

    def close(self) -> None:
        """Close the connection."""
        self._socket.close()


class Listener:
    """A listening socket. While switched off it refuses connections but keeps its port."""

    def __init__(self, port: int = 0) -> None:
        try:
            self._socket = _bound(port)
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", "there is no such port")
            raise InputError(f"The simulator cannot use port {port}: {reason}.") from None
        self.port: int = self._socket.getsockname()[1]
        self._on = True

    def switch(self, on: bool) -> None:
        """Start or stop accepting connections."""
        if on and not self._on:
            self._socket.listen()
        elif self._on and not on:
            self._socket.close()
            self._socket = _bound(self.port, listen=False)
        self._on = on

    def watches(self, accepted: Callable[[Stream], None]) -> list[Watch]:
        """Return the watch that passes each new connection to `accepted`, or none while off."""

        def accept() -> None:
            try:
                stream = Stream(self._socket.accept()[0])
            except (BlockingIOError, ConnectionError):
                return
            accepted(stream)

        return [Watch(self._socket.fileno(), accept)] if self._on else []

    def close(self) -> None:
        """Free the port."""
        self._socket.close()


def _bound(port: int, listen: bool = True) -> socket.socket:
    server = socket.socket()
    try:
        if os.name == "posix":  # on Windows this would let two servers share the port
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind((HOST, port))
        if listen:
            server.listen()
    except BaseException:
        server.close()
        raise
    server.setblocking(False)
    return server
