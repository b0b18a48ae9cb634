"""Runs a plan into a scan file: what to measure next, and what to do about each finding.

A pass is all the sweeps at one TX position. The sequencer measures every pass that the file has not
marked as checked, so a new scan and a resumed one are the same job.

1. Join. Before it adds to stored sweeps, it checks that they still hold (`rounds`). If the rig has
   changed, or the breast has left them all, the run is refused, and the scan's data and status
   stay.
2. Supersede. A stored pass that is doubtful, or that the operator asks for again, is set aside in
   the file with its findings, and so counts as missing. Raw data is never destroyed.
3. Measure. Each missing pass is measured and checked, and the breast is sighted on the way to the
   next (`sightings`). A finding flags the scan or, if it is one of `_ENDS_THE_SCAN`, ends it.
4. Closing check. It shows whether the rig has changed, and which passes were taken with the breast
   elsewhere than it is now.
5. Mend. Those passes, and any in which the breast moved, are superseded, and steps 3 and 4 follow
   again. That waits for the closing check, because she may yet move back. Past the protocol's
   `mending_budget`, the scan is abandoned or left flagged.

A run on a complete scan only repeats passes. Its writer is a `RepeatWriter`, which changes the
scan only if the run reaches its end.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

from threadpoolctl import threadpool_limits

from rotascan.acquisition.continuous import ContinuousPasses
from rotascan.acquisition.errors import AbortedError, MovedError, ScanError, unexpected
from rotascan.acquisition.events import (
    Emit,
    Flagged,
    Mending,
    MendingAhead,
    PassChecked,
    RepeatRefused,
    Retried,
    ScanEnded,
    ScanStarted,
    Warned,
)
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.plan import Plan
from rotascan.acquisition.poses import Point, Pose, nearest_first
from rotascan.acquisition.quality import messages
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.quality.findings import Finding, doubted
from rotascan.acquisition.repeats import RepeatRequests
from rotascan.acquisition.rounds import Rounds
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.layout import Status
from rotascan.acquisition.scanfile.writer import ScanWriter
from rotascan.acquisition.sightings import Displaced, Sightings
from rotascan.acquisition.stepped import SteppedPasses
from rotascan.acquisition.steps import Steps
from rotascan.acquisition.sweep_store import FindingError, SweepStore
from rotascan.protocols.errors import RotascanError

# After one of these findings, further sweeps would be useless, so the scan ends at once.
_ENDS_THE_SCAN = {"no-signal", "overload", "repeated-trace", "stalled-axis", "empty-cup", "shift"}


class _PutOffError(Exception):
    """Leaves a pass unmeasured until after the next closing check."""


class Sequencer:
    """Measures whatever a scan file lacks, and sets the file's final status."""

    def __init__(
        self,
        plan: Plan,
        header: Header,
        instruments: Instruments,
        writer: ScanWriter,
        steps: Steps,
        emit: Emit,
        repeats: RepeatRequests,
    ) -> None:
        self._plan = plan
        self._instruments = instruments
        self._writer = writer
        self._steps = steps
        self._emit = emit
        self._repeats = repeats
        self._checker = Checker(
            plan.protocol,
            cup_mm=header.exam.cup_mm,
            expect_tissue=header.exam.subject == "patient",
            replayed=header.source == "replayed",
        )
        self._store = SweepStore(plan, writer, emit)
        passes = ContinuousPasses if plan.motion == "continuous" else SteppedPasses
        self._passes = passes(instruments, steps, self._checker, self._store)
        self._sightings = Sightings(instruments, steps, self._checker, self._store)
        self._rounds = Rounds(
            instruments, self._checker, self._store, self._passes, self._sightings
        )
        self._mended_s = 0.0
        self._foreseen: tuple[set[int], bool] = set(), True
        """The passes last announced for mending, and whether the budget covered them."""
        self._put_off: set[int] = set()
        self._joined = False
        steps.report = self._report
        steps.retries_left += plan.sweeps // 20  # a longer scan may meet more transient faults

    def run(self, again: Iterable[int] = ()) -> None:
        """Complete the scan, measuring the stored passes with TX indices in `again` anew.

        Raise `ScanError` if it ends early, once the rig is safe and the file says why.
        """
        writer = self._writer
        frequency_hz = self._instruments.setup.frequency_hz
        progress = self._store.recount()
        self._emit(ScanStarted(writer.path, frequency_hz, writer.acquired.copy(), progress))
        try:
            # The checks' matrices are small. More threads would only spin, on the cores that the
            # instruments' timing needs.
            with threadpool_limits(1, "blas"):
                self._join(set(again))
                self._measure_all()
            self._instruments.make_safe()
            self._steps.warn_of_rf()
            writer.set_status("complete")
        except FindingError as error:
            failure = MovedError if error.finding.kind == "shift" else ScanError
            raise self._end(failure(error.finding.message), error.finding) from None
        except RotascanError as error:
            raise self._end(error) from error
        except Exception as error:
            raise self._end(unexpected(error)) from error
        self._emit(ScanEnded(writer.path, "complete", writer.verdict, ""))

    def _join(self, again: set[int]) -> None:
        """Make sure that new sweeps belong with the stored ones, before changing the file."""
        again |= doubted(self._writer.findings, _ENDS_THE_SCAN)
        self._joined = not self._writer.acquired.any()
        findings, displaced = self._rounds.join(again)
        for finding in findings:
            if finding.kind == "stalled-axis":
                self._instruments.distrust_position()
            failure = MovedError if finding.kind == "shift" else ScanError
            raise failure(f"New sweeps cannot be joined to the stored ones. {finding.message}")
        self._writer.set_status("incomplete")
        self._joined = True
        if displaced.shift_mm:
            self._announce_mending(displaced.passes, displaced.shift_mm)
        self._supersede(again | displaced.passes)

    def _measure_all(self) -> None:
        while True:
            if asked := self._repeats.waiting:
                self._answer(asked)
            if unfinished := self._unfinished():
                with suppress(_PutOffError):
                    self._measure_pass(*unfinished[:2])
                continue
            self._put_off.clear()
            self._close_and_mend()
            if not self._unfinished() and self._repeats.close_if_none_waits():
                return

    def _measure_pass(self, points: tuple[Point, ...], following: tuple[Point, ...] = ()) -> None:
        tx, tx_deg, sightings = points[0].tx, points[0].pose.tx_deg, self._sightings

        def way_on() -> list[Pose]:
            """Return the poses of any sighting, and then the first pose of what comes next."""
            if not following:
                return [self._plan.reference_points(tx_deg)[0].pose]
            start = self._passes.first_pose(following)
            return [*sightings.on_the_way(tx_deg, start), start]

        def onward() -> Pose | None:
            way[:] = way or way_on()
            return way[0] if way else None

        way: list[Pose] = []
        sightings.begin_pass(tx)
        findings = self._passes.measure(points, onward, partial(self._moved_in_turn, points))
        self._flag(findings)
        self._writer.mark_checked(tx)
        if (moved_mm := self._checker.moved_within_mm(tx)) is not None:
            self._emit(PassChecked(tx, moved_mm))
        sightings.take(way[:-1])
        if following:
            moving = doubted(self._writer.findings, {"movement"})
            self._foresee(sightings.surely_displaced(), moving)

    def _moved_in_turn(self, points: tuple[Point, ...], timely: bool) -> bool:
        """Sight the breast after a turn that failed, and return whether it has moved.

        If the turn was `timely`, she spoilt it, even if she is back by now. If she moved in a
        backward turn, its pass is put off. The forward turn before it must be made again too, and
        the two are quickest together.
        """
        tx, tx_deg, sightings = points[0].tx, points[0].pose.tx_deg, self._sightings
        backward = self._instruments.rx_from_above
        moved = sightings.has_just_moved(tx_deg)
        if timely and not moved and (earlier := sightings.partners([tx]) - {tx}):
            self._note(messages.moved_beside([max(earlier, key=sightings.order.index)]))
            moved = moved is None  # so early in a scan, the sightings may have no scale yet
        sightings.begin_pass(tx)
        if not (moved and self._afford(self._seconds([tx]))):
            return False
        self._report("retry", f"The breast moved in pass {tx + 1}. It is measured again.")
        if backward and sightings.order:
            self._put_off.add(tx)
            raise _PutOffError
        return True

    def _close_and_mend(self) -> None:
        """Run the closing check, and set aside the passes that it shows must be measured again."""
        findings, displaced = self._rounds.close()
        self._flag(findings, ending={"stalled-axis"})
        self._foresee(Displaced(), set())
        moving = doubted(self._writer.findings, {"movement"})
        if findings or not (passes := displaced.passes | displaced.beside | moving):
            return
        # No check sees a movement in the last sweeps of a turn, so one that was found may have
        # begun or ended in the turn next to it.
        if self._store.plan.motion == "continuous":
            passes |= self._sightings.partners(passes)
        if self._afford(self._seconds(passes) + self._plan.closing_check_s):
            self._announce_mending(passes, displaced.shift_mm)
            self._supersede(passes)
            return
        oldest = min(self._sightings.order, key=moving.__contains__)
        if oldest in displaced.passes - moving:
            raise FindingError(messages.moved_and_stayed(displaced.shift_mm))
        if elsewhere := displaced.passes - moving:
            self._note(messages.lay_elsewhere(elsewhere))
        if beside := passes - displaced.passes - moving:
            self._note(messages.moved_beside(beside))

    def _foresee(self, seen: Displaced, moving: set[int]) -> None:
        """Announce which passes the closing check will have measured again, if that has changed."""
        passes, shift_mm = moving | seen.passes, seen.shift_mm
        extra_s = self._seconds(passes) + self._plan.closing_check_s
        if not (affordable := self._can_afford(extra_s)):
            passes -= moving  # these stay flagged, and the operator can repeat them
        if (foreseen := (passes, affordable or not passes)) != self._foreseen:
            message, self._foreseen, self._store.foreseen_s = "", foreseen, 0
            if passes and affordable:
                message = messages.mending(passes, shift_mm, extra_s, "at the end")
                self._store.foreseen_s = extra_s
            elif passes:
                message = messages.beyond_mending(passes, shift_mm)
            progress = self._store.recount()
            self._emit(MendingAhead(message, tuple(sorted(passes)), progress, affordable))

    def _can_afford(self, seconds: float) -> bool:
        # The store's plan is the longer one if a continuous scan has gone on in stepped motion.
        budget_s = self._plan.protocol.mending_budget * self._store.plan.duration_s
        return self._mended_s + seconds <= budget_s

    def _afford(self, seconds: float) -> bool:
        """Take time from the budget for mending, if that much is left."""
        affordable = self._can_afford(seconds)
        self._mended_s += seconds * affordable
        return affordable

    def _seconds(self, passes: Iterable[int]) -> float:
        return float(self._store.plan.seconds[list(passes)].sum())

    def _announce_mending(self, passes: Collection[int], shift_mm: float | None) -> None:
        extra_s = self._seconds(passes) + self._plan.closing_check_s
        message = messages.mending(passes, shift_mm, extra_s, "now")
        self._writer.log("mending", message)
        self._emit(Mending(message, tuple(sorted(passes)), extra_s))

    def _unfinished(self) -> list[tuple[Point, ...]]:
        """Return the passes still to be measured, in order. One that was begun comes first."""
        writer = self._writer
        due = (points for points in self._plan.passes if points[0].tx not in self._put_off)
        passes = (points for points in due if not writer.is_checked(points[0].tx))
        in_order = nearest_first(passes, self._instruments.target)
        return sorted(in_order, key=lambda points: not writer.acquired[points[0].tx].any())

    def _answer(self, asked: set[int]) -> None:
        """Set aside the passes that the operator asks for again, or say why not."""
        count = len(self._plan.passes)
        self._refuse(asked - set(range(count)), f"The scan has only {count} passes.")
        self._supersede(asked.intersection(self._sightings.order))
        self._repeats.answered(asked)

    def _refuse(self, passes: set[int], why: str) -> None:
        if passes:
            self._repeats.answered(passes)
            numbers = ", ".join(str(tx + 1) for tx in sorted(passes))
            named = f"Passes {numbers} are" if len(passes) > 1 else f"Pass {numbers} is"
            message = f"{named} not measured again. {why}"
            self._emit(RepeatRefused(message, tuple(sorted(passes))))
            self._writer.log("refused", message)

    def _supersede(self, passes: Iterable[int]) -> None:
        for tx in sorted(passes):
            self._store.supersede(tx)

    def _flag(self, findings: Iterable[Finding], ending: set[str] = _ENDS_THE_SCAN) -> None:
        for finding in sorted(findings, key=lambda finding: finding.kind in ending):
            if finding.kind in ending:
                raise FindingError(finding)
            self._note(finding)

    def _note(self, finding: Finding) -> None:
        if finding.kind == "stalled-axis":
            self._instruments.distrust_position()
        self._writer.add_finding(finding)
        self._writer.log("finding", finding.message)
        self._emit(Flagged(finding))

    def _report(self, kind: str, message: str) -> None:
        self._writer.log(kind, message)
        if kind == "retry":
            self._emit(Retried(message))
        elif kind == "warning":
            self._emit(Warned(message))
            self._instruments.rf_warning_given = True

    def _end(self, cause: RotascanError, finding: Finding | None = None) -> ScanError:
        self._instruments.make_safe()
        failure = type(cause) if isinstance(cause, ScanError) else ScanError
        error = failure(*cause.with_note(self._instruments.rf_warning), path=self._writer.path)
        ends: dict[type[ScanError], Status] = {AbortedError: "aborted", MovedError: "abandoned"}
        # If the disk cannot be written, the file keeps the status `incomplete`, which is true.
        writer, status = self._writer, ends.get(failure, "failed")
        with suppress(Exception):
            self._refuse(self._repeats.close(), "The scan ended early.")
        with suppress(Exception):
            if finding:
                self._note(finding)
            if self._joined:
                writer.set_status(status)
            writer.log(status if self._joined else "refused", str(error))
        self._emit(ScanEnded(writer.path, writer.status, writer.verdict, str(error)))
        return error
