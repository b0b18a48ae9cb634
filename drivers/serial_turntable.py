"""What the GRBL and Zaber drivers share: the connection, the homed state and the halt."""

import contextlib
from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError, PositionLostError
from rotascan.drivers.halting import HaltLatch
from rotascan.drivers.link import Link, OpenLink
from rotascan.protocols.errors import RotascanError
from rotascan.protocols.rig import Rig


class _Session(Protocol):
    link: Link


S = TypeVar("S", bound=_Session)


class SerialTurntable(ABC, Generic[S]):
    """The base of a `Turntable` driver that talks to its controller through a session `S`."""

    def __init__(self, rig: Rig, clock: Clock, open_link: OpenLink) -> None:
        self._rig, self._clock, self._open_link = rig, clock, open_link
        self._session: S | None = None
        self._homed = False
        self._halt = HaltLatch()

    @property
    def homed(self) -> bool:
        """Return whether the position can be trusted."""
        return self._homed

    def close(self) -> None:
        """Stop the axes and release the port."""
        if session := self._session:
            try:
                with contextlib.suppress(RotascanError):
                    self._come_to_rest(session)
            finally:
                with self._halt.lock:
                    self._session, self._homed = None, False
                session.link.close()

    @abstractmethod
    def _come_to_rest(self, session: S) -> object:
        """Brake, wait until both axes are at rest, and drop any move."""

    def _connected(self) -> S:
        if self._session is None:
            raise InstrumentError("The turntable is not connected.")
        return self._session

    def _require_homed(self) -> None:
        if not self._homed:
            self._halt.raise_if_requested()
            raise PositionLostError("The turntable does not know where it is.", "Home it first.")

    def _require_free(self, move: object) -> None:
        self._halt.raise_if_requested()
        if move:
            raise InstrumentError("The turntable is still on a move.", "Wait for it, or stop it.")
