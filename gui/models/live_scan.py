"""The state of a running scan, built up from its events."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rotascan import Event, Finding, Image, events
from rotascan.acquisition import Pose
from rotascan.gui.models.message import Message, passes
from rotascan.gui.models.scan_request import ScanRequest
from rotascan.gui.models.traces import decibels


class LiveScan:
    """What the Scan page shows. A pass is all the RX points at one TX position, indexed by `tx`."""

    def __init__(self, request: ScanRequest) -> None:
        protocol = request.protocol
        self.side = request.side
        self.tx_deg, self.rx_deg = protocol.tx_deg, protocol.rx_deg
        self.frequency_hz = protocol.sweep.frequency_hz
        self.acquired = np.zeros(protocol.shape[:2], dtype=bool)
        self.trace_db: NDArray[np.float64] | None = None
        self.progress: events.Progress | None = None
        self.state = "running"
        self.pose: Pose | None = None
        self.tx = 0
        self.revisiting = False
        self.retried = ""
        self.findings: list[Finding] = list(request.resuming.findings if request.resuming else ())
        self.repeats_asked: set[int] = set(request.repeat)
        self.refusal = ""
        """Why the last request to repeat passes was refused, until the next finding or repeat."""
        self.tolerance_mm = protocol.movement_tolerance_mm
        self._located: events.Located | None = None
        self._checked: events.PassChecked | None = None
        self.image: Image | None = None
        self.imaged: tuple[int, ...] = ()
        """The passes that `image` is of."""
        self._ahead: events.MendingAhead | None = None
        self._mending = ""
        self._to_measure_again: set[int] = set()
        self._why_stepped = ""
        self._turning: events.Turning | None = None

    @property
    def fraction_done(self) -> float:
        return self.progress.acquired / self.progress.total if self.progress else 0.0

    @property
    def rx_done(self) -> NDArray[np.bool_]:
        """Which RX points of the current pass the arm has measured.

        In continuous motion this runs ahead of `acquired`, which is set when the pass is stored.
        """
        done: NDArray[np.bool_] = self.acquired[self.tx]
        if self._turning is None:
            return done
        ahead_deg = self.rx_deg[self.tx] % 360 - self._turning.rx_deg
        return np.where(ahead_deg >= 0 if self._turning.backward else ahead_deg <= 0, True, done)

    @property
    def doubtful_passes(self) -> set[int]:
        """The passes that a quality finding names, or that she has moved from."""
        return self._flagged.union(self._ahead.passes if self._ahead else ())

    @property
    def _flagged(self) -> set[int]:
        return {tx for finding in self.findings for tx in finding.passes}

    @property
    def to_mend(self) -> tuple[int, ...]:
        """The stored passes that the scanner expects to measure again by itself."""
        return self._ahead.passes if self._ahead and self._ahead.within_budget else ()

    @property
    def repeatable(self) -> set[int]:
        """The flagged passes that the operator may ask for again, if that could save the scan."""
        if self._ahead and not self._ahead.within_budget:
            return set()
        return self._flagged.difference(self.repeats_asked, self.to_mend)

    @property
    def movement(self) -> tuple[float | None, str]:
        """The gauge's reading in mm, and its words. S21 alone shows only movement within a pass."""
        if self._located:
            return self._located.moved_mm, f"{self._located.moved_mm:.1f} mm out of place"
        if checked := self._checked:
            return checked.moved_mm, f"{checked.moved_mm:.1f} mm within pass {checked.tx + 1}"
        return None, "Not measured yet"

    @property
    def activity(self) -> str:
        """A few words on what the scanner is doing."""
        if self.state != "running":
            words = {"pausing": "Pausing", "paused": "Paused", "aborting": "Stopping"}
            return words.get(self.state, "Finishing")
        if self.revisiting:
            return "Checking for movement"
        again = ", again" if self.tx in self._to_measure_again else ""
        return f"Pass {self.tx + 1} of {len(self.tx_deg)}{again}" if self.pose else "Starting"

    @property
    def image_caption(self) -> str:
        """The line under the image so far, or in its place."""
        if self.image:
            return f"{len(self.imaged)} of {len(self.tx_deg)} passes. Not yet checked"
        return "It builds up as the passes are stored"

    @property
    def warning(self) -> Message | None:
        """The message about the latest quality finding or retry, if there is one."""
        if self.refusal and not self.repeats_asked:
            return Message("warn", "The repeat was refused", self.refusal)
        if self._ahead and not self._ahead.within_budget:
            return Message(
                "danger", "She moved, and the scan cannot be mended", self._ahead.message
            )
        if self._ahead and not (self.repeatable or self.repeats_asked):
            return Message("warn", "She moved, and the scan will be mended", self._ahead.message)
        if self._mending:
            return Message("warn", "She moved, and the scan is being mended", self._mending)
        if self.findings:
            detail = self.findings[-1].message
            if not self.doubtful_passes:
                return Message("warn", "Quality warning", detail)
            if self.repeatable:
                return Message("warn", f"Quality warning in {passes(self.repeatable)}", detail)
            again = passes(self.doubtful_passes).capitalize()
            return Message("accent", f"{again} will be measured again", detail)
        if self.retried:
            return Message("accent", "A passing fault: that step is done again", self.retried)
        if self._why_stepped:
            return Message("warn", "Going on in stepped motion", self._why_stepped)
        return None

    def apply(self, event: Event) -> None:
        """Update the state from one event of the scan."""
        match event:
            case events.StateChanged():
                self.state = event.state
            case events.ScanStarted():
                self.frequency_hz, self.progress = event.frequency_hz, event.progress
                self.acquired = event.acquired.copy()
                self.tx = int(np.argmin(self.acquired.all(axis=1)))
            case events.SweepStored():
                self._swept(event)
                if event.tx != self.tx:
                    self.retried = ""
                self.tx, self._turning = event.tx, None
                self.acquired[event.tx, event.rx] = True
                if self.acquired[event.tx].all():
                    self._to_measure_again.discard(event.tx)
                    self._mending = self._mending if self._to_measure_again else ""
            case events.Turning():
                self._swept(event)
                self.tx = int(np.argmin(np.abs((self.tx_deg - event.tx_deg + 180) % 360 - 180)))
                self._turning = event
            case events.TurningGivenUp():
                self._why_stepped, self.progress = event.message, event.progress
                self._turning, self.retried = None, ""
            case events.Revisiting():
                self.revisiting = True
            case events.Located():
                self._located = event
            case events.PassChecked():
                self._checked = event
            case events.MendingAhead():
                self._ahead, self.progress = event if event.passes else None, event.progress
            case events.Mending():
                self._mending, self._located, self._checked = event.message, None, None
            case events.Retried():
                self.retried = event.message
            case events.Flagged():
                self.findings.append(event.finding)
                self.refusal = ""
            case events.RepeatRefused():
                self.repeats_asked -= set(event.passes)
                self.refusal = event.message
            case events.ScanEnded() if self.progress:
                # The progress counted an unfinished continuous pass, which is not stored.
                self.progress = replace(self.progress, acquired=int(self.acquired.sum()))
                self._turning = None
            case events.PassSuperseded():
                self._forget_pass(event.tx)
                self.progress = event.progress

    def _swept(self, event: events.SweepStored | events.Turning) -> None:
        self.pose, self.progress = Pose(event.tx_deg, event.rx_deg), event.progress
        self.revisiting = False
        if event.s21 is not None:
            self.trace_db = decibels(event.s21)

    def _forget_pass(self, tx: int) -> None:
        """Clear the data and the findings of a pass that is about to be measured again."""
        self.acquired[tx] = False
        self._to_measure_again.add(tx)
        self.repeats_asked.discard(tx)
        self.refusal = ""
        self.findings = [
            replace(finding, passes=tuple(each for each in finding.passes if each != tx))
            for finding in self.findings
            if finding.passes != (tx,)
        ]
