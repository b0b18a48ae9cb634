"""Stores a sweep, and only then announces it."""

from rotascan.acquisition.events import Emit, PassSuperseded, Progress, SweepStored, Turning
from rotascan.acquisition.plan import Plan
from rotascan.acquisition.poses import Point
from rotascan.acquisition.quality.findings import Finding
from rotascan.acquisition.scanfile.writer import MeasuredSweep, ScanWriter
from rotascan.acquisition.turn_plan import Turn


class FindingError(Exception):
    """Carries a finding that ends the scan up to the sequencer."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class SweepStore:
    """Writes a scan's sweeps to its file, counts them, and tells the listeners."""

    def __init__(self, plan: Plan, writer: ScanWriter, emit: Emit) -> None:
        self.plan = plan
        self.writer = writer
        self.emit = emit
        self.foreseen_s = 0.0
        """The time for stored passes that are expected to be measured again."""
        self.recount()

    def recount(self) -> Progress:
        """Count afresh what the file holds, and return the progress."""
        acquired = self.writer.acquired
        remaining_s = float(self.plan.seconds[~acquired].sum()) + self.plan.closing_check_s
        remaining_s += self.foreseen_s
        self._stored = self._shown = Progress(int(acquired.sum()), acquired.size, remaining_s)
        return self._stored

    def accept(self, point: Point, measurement: MeasuredSweep) -> None:
        """Store a sweep at its point, and then announce it."""
        self.writer.store(point.tx, point.rx, measurement)
        self._stored = self._after(1, float(self.plan.seconds[point.tx, point.rx]))
        self._shown = max(self._stored, self._shown, key=lambda progress: progress.acquired)
        s21 = measurement.s21.copy()  # whatever a listener does to it, the checks see the original
        self.emit(SweepStored(point.tx, point.rx, *point.pose, s21, self._shown))

    def supersede(self, tx: int) -> None:
        """Set a pass aside, so that it is measured again, and then announce that."""
        self.writer.log("repeat", f"Pass {tx + 1} is measured again.")
        self.writer.supersede(tx)
        self.emit(PassSuperseded(tx, self.recount()))

    def announce_turning(self, tx: int, turn: Turn, share: float, sweep: MeasuredSweep) -> None:
        """Announce a raw sweep of a continuous pass, of which the fraction `share` is done.

        The progress counts that fraction, although the pass is stored at its angles only later.
        """
        missing = ~self.writer.acquired[tx]
        seconds = float(self.plan.seconds[tx, missing].sum())
        self._shown = self._after(int(share * (missing.sum() - 1)), share * seconds)
        rx_deg = turn.start.rx_deg + share * (turn.end.rx_deg - turn.start.rx_deg)
        self.emit(Turning(sweep.tx_deg, rx_deg, sweep.s21.copy(), self._shown, turn.sense < 0))

    def _after(self, sweeps: int, seconds: float) -> Progress:
        stored = self._stored
        return Progress(stored.acquired + sweeps, stored.total, stored.remaining_s - seconds)
