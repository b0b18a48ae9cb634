"""The scan that the operator has asked for: a new one, a repeat or a resume."""

from dataclasses import dataclass
from typing import Self

from rotascan import Exam, Protocol, Scan, ScanJob, Scanner
from rotascan.acquisition import Listener, Motion, Side, remedy


@dataclass(frozen=True, eq=False)
class ScanRequest:
    """Everything needed to start a scan.

    `resuming` is a stored scan to add to, and `repeat` the passes of it to measure again.
    `replaces` is an earlier scan that the new one supersedes.
    """

    exam: Exam
    protocol: Protocol
    motion: Motion
    resuming: Scan | None = None
    repeat: tuple[int, ...] = ()
    replaces: Scan | None = None
    from_archive: bool = False
    """Whether her details come from a stored scan, and are not yet confirmed in this visit."""

    @classmethod
    def resume(cls, scan: Scan) -> Self:
        """Request the sweeps that a scan lacks or, if it lacks none, its doubtful passes."""
        repeat = scan.doubtful_passes if scan.complete else ()
        return cls(scan.exam, scan.protocol, scan.header.motion, resuming=scan, repeat=repeat)

    @classmethod
    def again(cls, scan: Scan) -> Self:
        """Request a new scan of the same breast, to replace this one."""
        return cls(scan.exam, scan.protocol, scan.header.motion, replaces=scan)

    @classmethod
    def other_breast(cls, scan: Scan) -> Self:
        """Request the same scan of her other breast."""
        exam = scan.exam.replace(side=opposite(scan.exam), side_reason=None)
        return cls(exam, scan.protocol, scan.header.motion)

    @property
    def side(self) -> Side:
        assert self.exam.side is not None
        return self.exam.side

    @property
    def needs_identifying(self) -> bool:
        """Whether the operator must confirm on Position who the patient is."""
        return self.from_archive or self.resuming is not None

    @property
    def needs_side_reason(self) -> bool:
        """Whether the operator must say on Position why the side not ordered is scanned."""
        return self.exam.off_order and self.resuming is None

    def check(self, scanner: Scanner) -> None:
        """Raise now if the scanner would refuse the scan, rather than once she is lying still."""
        if self.resuming:
            scanner.check_analyzer(self.protocol, self.resuming)
        else:
            # The reason for a side that was not ordered is still to be typed.
            scanner.check_scan(self.exam.replace(procedure=None), self.protocol, motion=self.motion)

    def start(
        self, scanner: Scanner, operator: str, side_reason: str, listener: Listener
    ) -> ScanJob:
        """Start or resume the scan, and return its job."""
        if self.resuming:
            return scanner.start_resume(
                self.resuming.path, repeat=self.repeat, operator=operator, listeners=[listener]
            )
        return scanner.start_scan(
            self.exam.replace(operator=operator, side_reason=side_reason or None),
            self.protocol,
            motion=self.motion,
            replaces=self.replaces,
            listeners=[listener],
        )


def opposite(exam: Exam) -> Side:
    """Return the side that the exam is not of."""
    return "right" if exam.side == "left" else "left"


def can_add_to(scan: Scan, error: Exception | None = None) -> bool:
    """Return whether to offer a resume or a repeat. The console makes only patient scans."""
    ours = scan.exam.patient is not None and scan.header.source != "replayed"
    return ours and remedy(scan, error) in ("resume", "repeat")
