"""Puts a scan on record as it starts and as it ends. Nothing that fails here can stop the scan."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from acquisition.archive import audit, index, places
from acquisition.archive.site import Site
from acquisition.scanfile.header import Header
from acquisition.scanfile.reader import open_scan

_log = logging.getLogger("rotascan")


class Witness:
    """A context manager around one run. The end is recorded only if `begin` was called."""

    def __init__(self, site: Callable[[], Site], path: Path) -> None:
        self._site = site  # called late, since even finding the data folder can fail
        self._path = path
        self._begun: tuple[Header, str | None, datetime] | None = None

    def __enter__(self) -> Self:
        return self

    def begin(
        self, action: Literal["scan", "resume", "repeat"], header: Header, operator: str | None
    ) -> None:
        """Call it before the file is made or changed, so that a killed scan is on record too."""
        self._begun = header, operator, datetime.now(UTC)
        with _harmless("added to the archive"):
            places.remember(self._site(), {self._path: header.scan_id})
        with _harmless("written to the audit trail"):
            details = {"source": header.source, "side": header.exam.side}
            patient = header.exam.patient
            audit.record(self._site(), action, operator, patient, [header.scan_id], details)

    def __exit__(self, *error: object) -> None:
        if not self._begun:
            return
        header, operator, began = self._begun
        with _harmless("written to the audit trail"):
            details = self._outcome(began) if self._path.exists() else {"status": "no-file"}
            patient = header.exam.patient
            audit.record(self._site(), "end", operator, patient, [header.scan_id], details)
        with _harmless("indexed"):
            if self._path.exists():
                index.note(self._site(), self._path)

    def _outcome(self, began: datetime) -> dict[str, audit.Detail]:
        scan = open_scan(self._path)
        repeats = sum(entry.kind == "repeat" and entry.time >= began for entry in scan.log)
        return {
            "status": scan.status,
            "quality": scan.verdict,
            "sweeps": int(scan.acquired.sum()),
            "repeated_passes": repeats or None,
        }


@contextmanager
def _harmless(outcome: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.warning("The scan is safe, but could not be %s. %s", outcome, error)
