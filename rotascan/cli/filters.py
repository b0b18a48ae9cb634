"""The options that pick scans from the archive."""

from datetime import date, datetime
from typing import Annotated

from typer import Argument, Option

_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"]

Text = Annotated[
    str,
    Argument(metavar="TEXT", show_default=False, help="Part of an ID or name, or a pseudonym."),
]
PatientId = Annotated[str | None, Option("--patient-id", metavar="ID")]
Since = Annotated[datetime | None, Option("--since", formats=_DAYS, metavar="YYYY-MM-DD")]
Until = Annotated[datetime | None, Option("--until", formats=_DAYS, metavar="YYYY-MM-DD")]
Side = Annotated[str | None, Option("--side", metavar="left|right")]
Status = Annotated[
    str | None,
    Option(
        "--status",
        metavar="STATUS",
        help="complete, incomplete, aborted, failed, abandoned or unreadable.",
    ),
]
Quality = Annotated[str | None, Option("--quality", metavar="passed|flagged|unchecked")]
Subject = Annotated[str | None, Option("--subject", metavar="patient|phantom|empty")]
StudyId = Annotated[str | None, Option("--study-id", metavar="ID")]
KeepIdentity = Annotated[
    bool, Option("--keep-identity", help="Keep names, IDs, true dates and notes.")
]


def day(option: datetime | None) -> date | None:
    """Return the date of a `--since` or `--until` option, if it was given."""
    return option.date() if option else None
