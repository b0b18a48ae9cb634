"""Makes permittivity maps without disturbing a running scan.

A map is many seconds of arithmetic. On a thread it would compete with the sequencer for Python's
lock, so `MapMaker` has it made by another process. That process reports its progress about once a
second and then waits for an answer, so withholding the answer pauses it.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from functools import partial

from rotascan.acquisition.child_process import CHILD_ENDED, ChildProcess, ask_parent
from rotascan.acquisition.errors import AbortedError, unexpected
from rotascan.acquisition.images import image
from rotascan.acquisition.scanfile.checksums import checksum
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.imaging.image import Image
from rotascan.protocols.errors import RotascanError

_MAPS_KEPT = 32  # of about 0.3 MB each
_PAUSE_POLL_S = 0.1


class MapMaker:
    """Makes permittivity maps one at a time in a separate process, and remembers the latest.

    The work rests while `paused()` is true. `progress` is given the scan and the share that is
    done, from 0 to 1. Both are called on the thread that asked for the map.
    """

    def __init__(
        self,
        paused: Callable[[], bool] = lambda: False,
        progress: Callable[[Scan, float], object] = lambda scan, share: None,
    ) -> None:
        self._paused, self._progress = paused, progress
        self._made: OrderedDict[Hashable, Image] = OrderedDict()
        self._working = threading.Lock()
        self._closed = threading.Event()
        self._process: ChildProcess | None = None

    def map_of(self, scan: Scan, allow_flagged: bool = False) -> Image:
        """Return what `image(scan, "tomography")` would. It blocks, and any thread may call it."""
        exam, allowed = scan.exam, allow_flagged and not scan.sound
        key = scan.header.scan_id, exam.side, exam.cup_mm, scan.stamps, allowed, checksum(scan.s21)
        if known := self._made.get(key):
            return known
        with self._working:
            if key not in self._made:
                self._made[key] = self._make(scan, allowed)
                if len(self._made) > _MAPS_KEPT:
                    self._made.popitem(last=False)
            return self._made[key]

    def close(self) -> None:
        """End the work at once. Whoever waits for a map gets `AbortedError`."""
        self._closed.set()
        if process := self._process:
            process.kill()

    def _make(self, scan: Scan, allow_flagged: bool) -> Image:
        self._wait_for_turn()
        answer = None
        with suppress(*CHILD_ENDED), closing(ChildProcess()) as self._process:
            self._wait_for_turn()  # `close` may have come too soon to end this process
            answer = self._process.ask(partial(_map_in_child, scan, allow_flagged))
            while not isinstance(answer, Image | RotascanError):
                self._progress(scan, answer)
                self._wait_for_turn()
                answer = self._process.ask("go on")
        self._wait_for_turn()  # the caller goes on to draw the map
        if isinstance(answer, Image):
            return answer
        if isinstance(answer, RotascanError):
            raise answer
        raise RotascanError("The process that makes the map ended early.", "Memory may be short.")

    def _wait_for_turn(self) -> None:
        while not self._closed.is_set():
            if not self._paused():
                return
            self._closed.wait(_PAUSE_POLL_S)
        raise AbortedError("The program was closed before the map was ready.")


def _map_in_child(scan: Scan, allow_flagged: bool) -> Image | RotascanError:
    try:
        return image(scan, "tomography", progress=ask_parent, allow_flagged=allow_flagged)
    except RotascanError as error:
        return error
    except Exception as error:
        return unexpected(error)
