"""What the doctor found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from rotascan.drivers.travel import SettingsError
from rotascan.protocols.errors import RotascanError

ORIENTATION = "zero and sense"

Outcome = Literal["pass", "fail", "skipped"]


@dataclass(frozen=True)
class Check:
    """One of the doctor's checks: its name, its outcome, and what was found."""

    name: str
    outcome: Outcome
    detail: str
    fix: str = ""
    """How to mend a failure, or how to have a skipped check run."""
    values: Mapping[str, float | str] = field(default_factory=dict)
    """The figures behind the words."""


@dataclass(frozen=True)
class Report:
    """The doctor's checks in the order in which they ran. `report[name]` gives one of them."""

    checks: tuple[Check, ...]
    simulated: bool

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    @property
    def failures(self) -> tuple[Check, ...]:
        """Return the checks that failed."""
        return tuple(check for check in self.checks if check.outcome == "fail")

    @property
    def passed(self) -> bool:
        """Return whether nothing failed. Checks may still have been skipped."""
        return not self.failures

    @property
    def orientation(self) -> Literal["confirmed", "failed", "unchecked"]:
        """Return what the check with a target showed of the axes' zero and sense."""
        outcomes = {check.outcome for check in self.checks if check.name == ORIENTATION}
        return (
            "confirmed" if "pass" in outcomes else "failed" if "fail" in outcomes else "unchecked"
        )

    def summary(self) -> dict[str, Any]:
        """Return the report as plain values, ready for JSON."""
        return {
            "passed": self.passed,
            "simulated": self.simulated,
            "orientation": self.orientation,
            "checks": [asdict(check) for check in self.checks],
        }


@dataclass(frozen=True)
class Result:
    """What a check found, before it is given a name. It has failed if there is a `fix`."""

    detail: str
    fix: str = ""
    values: Mapping[str, float | str] = field(default_factory=dict)

    def named(self, name: str) -> Check:
        """Return the result as a `Check` of that name."""
        return Check(name, "fail" if self.fix else "pass", self.detail, self.fix, self.values)


def failure(error: RotascanError) -> Result:
    """Return the failed result for a check that raised an error."""
    if isinstance(error, SettingsError):
        return Result(
            " ".join(f"{m.setting} ({m.meaning}) is {m.actual}." for m in error.mismatches),
            "If the rig file is right, correct the controller: "
            f"{', '.join(mismatch.advice for mismatch in error.mismatches)}.{error.how}",
        )
    return Result(error.problem, error.remedy or "Put that right, and run the doctor again.")
