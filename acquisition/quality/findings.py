"""What the quality checks find, and the verdict on a scan."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal[
    "no-signal",
    "overload",
    "repeated-trace",
    "wild-value",
    "stalled-axis",
    "empty-cup",
    "drift",
    "noise",
    "movement",
    "shift",
    "timing",  # only in scans from 0.1.0, which stopped if turning kept failing
]

Verdict = Literal["unchecked", "passed", "flagged"]
"""A scan is `unchecked` until its closing check, and an imported one stays so."""


@dataclass(frozen=True)
class Finding:
    """One problem that a quality check found, with a message for the operator."""

    kind: Kind
    message: str
    passes: tuple[int, ...] = ()
    """The TX indices of the doubtful passes."""
    shift_mm: float | None = None


def doubted(findings: Iterable[Finding], kinds: Collection[str] = get_args(Kind)) -> set[int]:
    """Return the TX indices of the passes that findings of these kinds cast doubt on."""
    return {tx for finding in findings if finding.kind in kinds for tx in finding.passes}


def of_the_rig(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that measuring passes again cannot clear."""
    return [finding for finding in findings if finding.kind not in ("movement", "shift")]


def show_a_change(findings: Iterable[Finding]) -> bool:
    """Return whether the findings of a revisit say that its sweeps differ from the stored ones."""
    return any(finding.kind != "noise" for finding in findings)
