"""The controller on a pseudo-terminal. Linux only.

Opening the port resets the board, so no opening may be missed. The terminal only shows whether
it is open now, which hides a quick close and reopen. inotify reports each one.
"""

import contextlib
import ctypes
import os
import select
import struct
import termios
import tty

from rotascan.simulators.apparatus import Apparatus
from rotascan.simulators.serving.poller import Watch
from rotascan.simulators.serving.serial_port import SerialPort

_IN_OPEN, _IN_CLOSE = 0x20, 0x18
_EVENT = struct.Struct("iIII")


class PtyPort(SerialPort):
    """The port as a /dev/pts device, which a host opens like a real serial port."""

    def __init__(self, apparatus: Apparatus) -> None:
        super().__init__(apparatus)
        self._descriptors = contextlib.ExitStack()
        self._hosts = 0
        try:
            self._plug(True)
        except OSError:
            self.close()
            raise

    def watches(self) -> list[Watch]:
        if not self._plugged:
            return []
        # A terminal that nobody has open is always "ready".
        terminal = [Watch(self._master, self._serve)] if self._link.is_open else []
        return [Watch(self._events, self._serve), *terminal]

    def close(self) -> None:
        self._descriptors.close()

    def _plug(self, plugged: bool) -> None:
        self._hosts = 0
        if not plugged:
            # Holding the far end keeps the name from passing to another program's terminal.
            reserved = os.open(self.address, os.O_RDWR | os.O_NOCTTY)
            self.close()
            self._descriptors.callback(os.close, reserved)
            return
        self.close()
        self._master, slave = os.openpty()
        self._descriptors.callback(os.close, self._master)
        os.set_blocking(self._master, False)
        tty.setraw(slave)
        self.address = os.ttyname(slave)
        os.close(slave)
        libc = ctypes.CDLL(None, use_errno=True)
        self._events = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._descriptors.callback(os.close, self._events)
        _checked(libc.inotify_add_watch(self._events, self.address.encode(), _IN_OPEN | _IN_CLOSE))

    def _write(self, data: bytes) -> bool:
        try:
            return bool(data) and os.write(self._master, data) > 0
        except OSError:
            return False  # like a UART, it loses what the host does not take

    def _serve(self) -> None:
        for _, mask, _, _ in _EVENT.iter_unpack(_read(self._events)):
            if mask & _IN_OPEN:
                self._hosts += 1
                if self._hosts == 1:
                    self._host_left()
                    self._host_came()
            elif mask & _IN_CLOSE:
                self._hosts = max(self._hosts - 1, 0)
        if not self._link.is_open:
            return
        if data := _read(self._master):
            self._host_sent(data)
        elif self._hung_up():
            self._hosts = 0
            termios.tcflush(self._master, termios.TCOFLUSH)
            self._host_left()

    def _hung_up(self) -> bool:
        poller = select.poll()
        poller.register(self._master, select.POLLIN)
        return any(events == select.POLLHUP for _, events in poller.poll(0))


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 4096)
    except OSError:
        return b""


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
