"""Runs a plan into a scan file: what to measure next, and what to do about each finding.

A pass is all the sweeps at one TX position. The sequencer measures every pass that the file has not
marked as checked, so a new scan and a resumed one are the same job.

1. Join. Before it adds to stored sweeps, it measures a few of them again (a revisit). If they
   disagree, something has moved or drifted: the run is refused, and the scan's data and status
   stay.
2. Supersede. A stored pass that is doubtful, or that the operator asks for again, is set aside in
   the file with its findings, and so counts as missing. Raw data is never destroyed.
3. Measure. Each missing pass is measured and checked. A finding either flags the scan or, if it is
   one of `_ENDS_THE_SCAN`, ends it.
4. Closing check. A last revisit shows whether the breast moved or the rig drifted meanwhile.
   Passes that disagree with the others are revisited too, in case it moved and came back.

A run on a complete scan only repeats passes. Its writer is a `RepeatWriter`, which changes the
scan only if the run reaches its end.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np
from threadpoolctl import threadpool_limits

from rotascan.acquisition.continuous import ContinuousPasses
from rotascan.acquisition.errors import AbortedError, MovedError, ScanError, unexpected
from rotascan.acquisition.events import (
    Emit,
    Flagged,
    PassSuperseded,
    RepeatRefused,
    Retried,
    Revisiting,
    ScanEnded,
    ScanStarted,
    Warned,
)
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.plan import Plan, Point, Pose, reference_points
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.repeats import RepeatRequests
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.layout import Status
from rotascan.acquisition.scanfile.writer import ScanWriter
from rotascan.acquisition.stepped import SteppedPasses
from rotascan.acquisition.steps import Steps
from rotascan.acquisition.sweep_store import FindingError, SweepStore
from rotascan.protocols.errors import RotascanError

# After one of these findings, further sweeps would be useless, so the scan ends at once.
_ENDS_THE_SCAN = {"no-signal", "overload", "repeated-trace", "stalled-axis", "empty-cup", "shift"}
_LAST_POINTS = 8  # of an interrupted pass, from which a resume chooses those to revisit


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
        again |= {tx for f in self._writer.findings if f.kind in _ENDS_THE_SCAN for tx in f.passes}
        self._require_unmoved(again)
        if self._writer.status != "complete" or not self._writer.acquired.all():
            again |= self._spoilt_at_the_end(again)
        self._writer.set_status("incomplete")
        self._joined = True
        self._supersede(again)

    def _measure_all(self) -> None:
        while True:
            if asked := self._repeats.waiting:
                self._answer(asked)
            if unfinished := self._unfinished():
                self._measure_pass(unfinished)
            else:
                self._closing_check()
                if self._repeats.close_if_none_waits():
                    return

    def _closing_check(self) -> None:
        findings = self._revisit(self._reference_points())
        self._flag(findings, ending={"shift", "stalled-axis"})
        if findings:
            return
        self._flag(self._check_places())
        suspects = self._checker.suspect_points(self._writer.read_pass, self._doubtful())
        for points in self._plan.passes:
            picked = [point for point in points if point.rx in suspects.get(point.tx, ())]
            self._flag(self._revisit(picked, self._checker.check_suspects))

    def _check_places(self) -> list[Finding]:
        stored = self._stored(leaving_out=self._doubtful())
        by_index = {point[:2]: point for points in stored for point in points}
        return self._checker.check_places(
            {points[0].tx: [point[:2] for point in points] for points in stored},
            self._writer.read_pass,
            lambda indices: self._revisit([by_index[index] for index in indices]),
        )

    def _measure_pass(self, unfinished: Sequence[tuple[Point, ...]]) -> None:
        points = unfinished[0]
        then: Pose | None
        if len(unfinished) > 1:
            then = self._passes.first_pose(unfinished[1])
        else:
            then = next((point.pose for point in self._reference_points()), None)
        findings = self._passes.measure(points, then)
        self._flag(findings)
        self._writer.mark_checked(points[0].tx)
        # A brief movement spoils one pass, and a lasting shift spoils the scan. A revisit tells
        # them apart now, so that she does not lie through passes that cannot be used.
        if len(unfinished) > 1 and any(finding.kind == "movement" for finding in findings):
            self._flag(
                f for f in self._revisit(self._reference_points()) if f.kind in _ENDS_THE_SCAN
            )

    def _unfinished(self) -> list[tuple[Point, ...]]:
        return [points for points in self._plan.passes if not self._writer.is_checked(points[0].tx)]

    def _answer(self, asked: set[int]) -> None:
        """Set aside the passes that the operator asks for again, or say why not."""
        count, stored = len(self._plan.passes), self._writer.acquired.any(axis=1)
        self._refuse(asked - set(range(count)), f"The scan has only {count} passes.")
        if again := asked.intersection(np.flatnonzero(stored).tolist()):
            findings = self._revisit(self._reference_points(again))
            self._flag(findings)
            if findings:
                self._refuse(again, findings[0].message)
            else:
                self._supersede(again)
        self._repeats.answered(asked)

    def _refuse(self, passes: set[int], why: str) -> None:
        if passes:
            self._repeats.answered(passes)
            numbers = ", ".join(str(tx + 1) for tx in sorted(passes))
            named = f"Passes {numbers} are" if len(passes) > 1 else f"Pass {numbers} is"
            message = f"{named} not measured again. {why}"
            self._emit(RepeatRefused(message, tuple(sorted(passes))))
            self._writer.log("refused", message)

    def _supersede(self, passes: set[int]) -> None:
        for tx in sorted(passes):
            self._writer.log("repeat", f"Pass {tx + 1} is measured again.")
            self._writer.supersede(tx)
            self._emit(PassSuperseded(tx, self._store.recount()))

    def _require_unmoved(self, leaving_out: set[int]) -> None:
        for finding in self._revisit(self._reference_points(leaving_out)):
            if finding.kind == "stalled-axis":
                self._instruments.distrust_position()
            failure = MovedError if finding.kind == "shift" else ScanError
            raise failure(f"New sweeps cannot be joined to the stored ones. {finding.message}")

    def _spoilt_at_the_end(self, leaving_out: set[int]) -> set[int]:
        """Return the last passes, going back until one whose last sweeps agree with a revisit.

        No closing check has covered them, and whatever ended the scan may have spoilt them and
        since been put right. Drift hardly shows in the breast's shadow, so the last points that the
        TX lights directly are revisited too.
        """
        spoilt = set()
        for points in reversed(self._stored(leaving_out)):
            lit = tuple(point for point in points if self._checker.is_lit(point.tx, point.rx))
            ends = dict.fromkeys((points[-_LAST_POINTS:], lit[-_LAST_POINTS:]))
            if not any(self._revisit(reference_points(self._checker, end)) for end in ends):
                break
            spoilt.add(points[0].tx)
        return spoilt

    def _stored(self, leaving_out: Collection[int]) -> list[tuple[Point, ...]]:
        acquired = self._writer.acquired
        passes = (tuple(p for p in points if acquired[p.tx, p.rx]) for points in self._plan.passes)
        return [points for points in passes if points and points[0].tx not in leaving_out]

    def _reference_points(self, leaving_out: Collection[int] = ()) -> list[Point]:
        """Choose points to revisit, from the first pass with no finding if there is one."""
        doubtful = self._doubtful()
        points = min(self._stored(leaving_out), key=lambda p: p[0].tx in doubtful, default=())
        return reference_points(self._checker, points)

    def _doubtful(self) -> set[int]:
        return {tx for finding in self._writer.findings for tx in finding.passes}

    def _revisit(
        self, points: list[Point], judge: Callable[..., list[Finding]] | None = None
    ) -> list[Finding]:
        if not points:
            return []
        self._emit(Revisiting())
        fresh = self._passes.check_sweeps(points)
        stored = np.array([self._writer.read_sweep(point.tx, point.rx) for point in points])
        return (judge or self._checker.check_revisit)(
            [point[:2] for point in points], stored, fresh
        )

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
