"""The radar image of a running scan, made without disturbing it.

Another process reads the passes from the scan's file and images them at low priority. So that work
gives way to the sequencer when cores are short, and is always of what the file holds.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rotascan.acquisition.child_process import CHILD_ENDED, ChildProcess
from rotascan.acquisition.events import (
    Event,
    MendingAhead,
    PassSuperseded,
    ScanEnded,
    ScanStarted,
    StateChanged,
    SweepStored,
)
from rotascan.acquisition.images import MAX_VALUES, measurement_of
from rotascan.acquisition.scanfile.reader import open_scan
from rotascan.imaging.growing import GrowingImage
from rotascan.imaging.image import Image
from rotascan.imaging.measurement import Measurement
from rotascan.protocols.errors import RotascanError

_growing = cache(GrowingImage)  # one for each child process, which serves one scan

Show = Callable[[Image | None, tuple[int, ...]], object]


class LiveImage:
    """A listener to one scan, which images it whenever a pass is stored or set aside.

    A pass that is to be mended is set aside as soon as that is known, since passes of two positions
    would draw a false peak.

    `show` is called, on other threads, with each image and the TX indices of its passes. The image
    is None if those passes give none, and as soon as a pass of the last image is set aside. No
    image marks a place, since the scan is not yet checked.
    """

    def __init__(self, show: Show) -> None:
        self._show = show
        self._path = Path()
        self._acquired = np.zeros((0, 0), bool)
        self._held_back = False
        """Whether repeated passes enter the file only at the end, as in a complete scan."""
        self._to_mend: set[int] = set()
        self._changed = threading.Condition()
        self._passes: tuple[int, ...] = ()
        self._shown: tuple[int, ...] = ()
        self._set_aside: set[int] = set()
        """The passes that were set aside since the work on the present image began."""
        self._news = self._ended = self._closed = False
        self._process: ChildProcess | None = None
        self._thread = threading.Thread(target=self._run, name="live image", daemon=True)

    def __call__(self, event: Event) -> None:
        """Take note of one event of the scan."""
        with self._changed:
            self._note(event)
            whole = np.flatnonzero(self._acquired.all(axis=1)).tolist()
            passes = tuple(tx for tx in whole if tx not in self._to_mend)
            self._set_aside.update(set(self._passes).difference(passes))
            if not self._set_aside.isdisjoint(self._shown):
                self._offer(None, ())
            self._news |= passes != self._passes
            self._passes, self._ended = passes, event == StateChanged("finished")
            if self._news or self._ended:
                self._changed.notify()

    def wait(self) -> None:
        """Wait, once the scan has ended, for its last image, which is a whole reconstruction."""
        if self._thread.ident:
            self._thread.join()

    def close(self) -> None:
        """End the work at once. Without this, it ends with the scan's last image."""
        with self._changed:
            self._closed = True
            self._changed.notify()
            if self._process:
                self._process.kill()

    def _note(self, event: Event) -> None:
        match event:
            case ScanStarted():
                self._path, self._acquired = event.path, event.acquired.copy()
                self._held_back = bool(event.acquired.all())
                self._thread.start()
            case SweepStored() if not self._held_back:
                self._acquired[event.tx, event.rx] = True
            case PassSuperseded():
                self._acquired[event.tx] = False
            case MendingAhead():
                self._to_mend = set(event.passes)
            case ScanEnded() if self._held_back:
                self._acquired[:], self._to_mend = True, set()

    def _run(self) -> None:
        # If the process fails there is no live image, and the scan is none the worse.
        with suppress(*CHILD_ENDED):
            try:
                fitted = False  # whether the last whole image's fit is of where she is now
                while work := self._next_work():
                    passes, moved = work
                    quick = self._image(passes, quick=True) if fitted and not moved else None
                    if quick:
                        self._offer(quick, passes)
                    if not (quick and self._news):
                        whole = self._image(passes, quick=False)
                        self._offer(whole, passes)
                        fitted = whole is not None
            finally:
                if self._process:
                    self._process.close()

    def _offer(self, image: Image | None, passes: tuple[int, ...]) -> None:
        """Show an image, unless one of its passes was set aside while it was being made."""
        with self._changed:
            if self._set_aside.isdisjoint(passes):
                self._shown = passes
                self._show(image, passes)

    def _next_work(self) -> tuple[tuple[int, ...], bool] | None:
        """Wait for the passes to change, and return them and whether any was set aside.

        Return None if they never will.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._news or self._ended or self._closed)
            if self._closed or not self._news:
                return None
            self._news = False
            self._process = self._process or ChildProcess(low_priority=True)
            set_aside, self._set_aside = self._set_aside, set()
            return self._passes, bool(set_aside)

    def _image(self, passes: tuple[int, ...], quick: bool) -> Image | None:
        assert self._process
        work = partial(_image_in_child, self._path, passes, quick)
        answer: Image | None = self._process.ask(work)
        return answer


def _image_in_child(path: Path, passes: tuple[int, ...], quick: bool) -> Image | None:
    with suppress(RotascanError), threadpool_limits(1):
        return image_of(path, passes, _growing().quick if quick else _growing().whole)
    return None


def image_of(
    path: Path, passes: tuple[int, ...], make: Callable[[Measurement], Image | None]
) -> Image | None:
    """Return what `make` gives for these passes of a scan, or None if the scan is too large."""
    scan = open_scan(path)
    if scan.acquired.size * len(scan.frequency_hz) > MAX_VALUES:
        return None
    # A pass that is being measured again may still be in the file.
    wanted = np.isin(np.arange(len(scan.tx_deg)), passes)[:, None]
    data = measurement_of(replace(scan, acquired=scan.acquired & wanted))
    image = make(data.of_passes(data.passes)) if len(data.passes) else None
    return image and replace(image, side=scan.exam.side, stamps=scan.stamps)
