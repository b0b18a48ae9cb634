"""The analyzer's VISA resource, through pyvisa."""

import contextlib
import logging
import socket
import sys
from collections.abc import Callable
from functools import partial
from typing import cast

import pyvisa
from pyvisa.constants import StatusCode
from pyvisa.resources import MessageBasedResource

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.link import await_input, readable
from rotascan.protocols.rig import AnalyzerConfig

OPEN_LIMIT_MS = 5000
CHUNK_BYTES = 1 << 17
_IO_ERRORS = (pyvisa.Error, OSError, RuntimeError, ValueError)


def is_raw_socket(address: str) -> bool:
    """Return whether a VISA address names a plain TCP socket."""
    return address.upper().endswith("::SOCKET")


class VisaLink:
    """An open VISA connection to an analyzer. It waits on the given `Clock`."""

    def __init__(self, config: AnalyzerConfig, clock: Clock) -> None:
        self._clock = clock
        self._address = config.address
        self._resource = _open(config)
        self._socket = _socket_under(self._resource)
        self._raw = is_raw_socket(config.address)
        try:
            if self._raw:
                self._resource.read_termination = "\n"
            if self._socket:
                # pyvisa-py "opens" a closed port without complaint.
                self._socket.getpeername()
                # Nagle's algorithm costs 44 ms a sweep, and VISA's attribute for it is broken.
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except _IO_ERRORS as error:
            self.close()
            raise _unreachable(config.address, "nothing accepted the connection") from error

    def send(self, data: bytes) -> None:
        """Write the bytes. Raises `PassingError` if the connection is lost."""
        try:
            self._resource.write_raw(data)
        except _IO_ERRORS as error:
            raise self._lost(error) from error

    def receive(self, limit_s: float, cancelled: Callable[[], bool] = bool) -> bytes:
        """Return the first bytes to arrive, or none if time runs out or the wait is cancelled."""
        try:
            if self._socket is None:
                return self._read_message(limit_s)
            poll = partial(readable, self._socket.fileno())
            if not await_input(self._clock, "analyzer", limit_s, poll, cancelled):
                return b""
            if not self._raw:
                return self._read_message(max(limit_s, 1))
            # pyvisa-py's own read spins until its timeout once the peer has closed.
            data = self._socket.recv(CHUNK_BYTES)
        except _IO_ERRORS as error:
            raise self._lost(error) from error
        if not data:
            raise self._lost("closed by the analyzer")
        return data

    def close(self) -> None:
        """Close the connection. Never raises."""
        # Never the resource manager: it is shared with every other VISA user in the process.
        with contextlib.suppress(*_IO_ERRORS):
            self._resource.close()

    def _read_message(self, limit_s: float) -> bytes:
        self._resource.timeout = max(1000 * limit_s, 1)
        try:
            return self._resource.read_raw(CHUNK_BYTES)
        except pyvisa.VisaIOError as error:
            if error.error_code == StatusCode.error_timeout:
                return b""
            raise

    def _lost(self, cause: object) -> PassingError:
        return PassingError(
            f"The connection to the analyzer at {self._address} was lost.",
            f"Check that its program is running and its cables are in. ({cause})",
        )


def _open(config: AnalyzerConfig) -> MessageBasedResource:
    try:
        manager = pyvisa.ResourceManager(config.visa_library)
    except _IO_ERRORS as error:
        raise InstrumentError(
            f"Cannot load the VISA library {config.visa_library!r}.",
            "Correct analyzer.visa_library in the rig file, or remove it to use the built-in "
            f"one. ({error})",
        ) from error
    if hislip := sys.modules.get("pyvisa_py.protocols.hislip"):
        # It prints a remark as it connects, which would land in a command's JSON. Redirecting
        # stdout would take other threads' output too.
        vars(hislip)["print"] = logging.getLogger(__name__).debug
    try:
        resource = manager.open_resource(config.address, open_timeout=OPEN_LIMIT_MS)
    except Exception as error:  # pyvisa-py reports a failed connection as a bare Exception.
        if getattr(error, "error_code", None) == StatusCode.error_invalid_resource_name:
            raise InstrumentError(
                f"{config.address!r} is not a VISA address.",
                "Correct analyzer.address in the rig file; it looks like "
                "TCPIP0::127.0.0.1::5025::SOCKET.",
            ) from error
        if "please install" in str(error).lower():
            raise InstrumentError(
                f"The built-in VISA library needs another package to open {config.address}.",
                "For USB, install PyUSB (pip install pyusb) and the system's libusb. Or install "
                'the maker\'s VISA, and set analyzer.visa_library = "@ivi" in the rig file. '
                f"({str(error).splitlines()[0]})",
            ) from error
        raise _unreachable(config.address, error) from error
    return cast(MessageBasedResource, resource)


def _socket_under(resource: MessageBasedResource) -> socket.socket | None:
    """Return the socket of a raw or HiSLIP connection, found through pyvisa-py's private API."""
    session = getattr(resource.visalib, "sessions", {}).get(resource.session)
    interface = getattr(session, "interface", None)
    found = getattr(interface, "_sync", interface)
    return found if isinstance(found, socket.socket) else None


def _unreachable(address: str, cause: object) -> PassingError:
    advice = (
        "its socket server is enabled (in S2VNA: System > Misc Setup), and that analyzer.address "
        "in the rig file has the right host and port"
        if address.upper().startswith("TCPIP")
        else "its cable is in, that this account may use the device, and that analyzer.address in "
        "the rig file is right"
    )
    return PassingError(
        f"Cannot reach the analyzer at {address}.", f"Check that it is on, that {advice}. ({cause})"
    )
