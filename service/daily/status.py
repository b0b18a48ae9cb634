"""How a rig's daily check stands, in words for the operator and as a record for the scan file."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.scanfile.header import DailyCheckRecord
from rotascan.protocols.rig import Rig, load_rig
from rotascan.service.daily.history import Baseline, DailyResult, history_of, rig_digest

VALID_H = 24
_CLOCK_SLACK_H = 0.1

INSTRUCTIONS = {
    "empty": "Empty the cup, and keep the table clear.",
    "phantom": "Put the check phantom in the cup, the same way round every time.",
}

State = Literal["passed", "failed", "stale", "missing"]


@dataclass(frozen=True)
class DailyStatus:
    """Whether a rig's daily check is passed, failed, stale or missing, and a message on why."""

    state: State
    message: str
    checked_at: datetime | None = None
    age_h: float | None = None
    baseline: Baseline | None = None

    @property
    def has_baseline(self) -> bool:
        """Return whether the rig has a baseline to compare a check with."""
        return self.baseline is not None

    @property
    def instruction(self) -> str:
        """Return what the operator must do before running the check."""
        return INSTRUCTIONS[self.baseline.subject if self.baseline else "empty"]

    @property
    def record(self) -> DailyCheckRecord:
        """Return the status as it is stored in a scan file."""
        return DailyCheckRecord(state=self.state, checked_at=self.checked_at, age_h=self.age_h)


def daily_status(
    rig: Rig | str | Path, *, simulated: bool = False, analyzer: str | None = None
) -> DailyStatus:
    """Return the state of a rig's daily check, without touching the instruments.

    A history that cannot be read counts as missing, since it must never stop a scan. Give the
    connected `analyzer`'s identity to have a check that was made with another one count as stale.
    `simulated` selects the history of the rig's simulator.
    """
    rig = load_rig(rig)
    simulated = simulated or rig.simulation is not None
    try:
        history = history_of(rig, simulated)
        results, baseline = history.newest_first(), history.baseline()
        latest = next(results)
    except StopIteration:
        return DailyStatus("missing", "This rig has had no daily check yet.")
    except (OSError, StorageError):
        return DailyStatus("missing", "This rig's daily checks cannot be read.")
    if latest is None:
        message = f"The latest daily check in {history.folder} cannot be read. Run a new one."
        return DailyStatus("missing", message, baseline=baseline)
    age_h = (datetime.now(UTC) - latest.checked_at).total_seconds() / 3600
    state, message = _judge(latest, age_h, rig_digest(rig, simulated), analyzer)
    return DailyStatus(state, message, latest.checked_at, round(age_h, 3), baseline)


def _judge(
    latest: DailyResult, age_h: float, digest: str, analyzer: str | None
) -> tuple[State, str]:
    if not latest.passed:
        return "failed", f"The daily check failed {_ago(age_h)}. {latest.message}"
    if age_h < -_CLOCK_SLACK_H:
        reason = "The last daily check is dated in the future, so check this computer's clock."
    elif age_h > VALID_H:
        reason = f"The last daily check was {_ago(age_h)}."
    elif latest.rig_digest != digest:
        reason = "The rig file has changed since the last daily check."
    elif analyzer not in (None, latest.analyzer):
        reason = "The analyzer is not the one of the last daily check."
    else:
        return "passed", f"The daily check passed {_ago(age_h)}."
    return "stale", f"{reason} A new one is due."


def _ago(age_h: float) -> str:
    if age_h >= 48:
        return f"{age_h // 24:.0f} days ago"
    if age_h >= 2:
        return f"{age_h // 1:.0f} hours ago"
    return f"{age_h * 60:.0f} minutes ago" if age_h >= 2 / 60 else "just now"
