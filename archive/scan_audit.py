"""Record the start and the end of a scan in the archive. No failure here can stop the scan."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from rotascan.acquisition.scan_jobs import Run
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.reader import open_scan
from rotascan.archive import audit, index, places
from rotascan.archive.folders import PATIENT_WAITING_S, site

_log = logging.getLogger("rotascan")


@contextmanager
def audited(run: Run, header: Header, path: Path, operator: str | None) -> Iterator[None]:
    """Write the audit entries for the start and the end of one run, and index its file.

    Enter it before the file is made or changed, so that a killed scan is on record too.
    """
    began, patient, scan_ids = datetime.now(UTC), header.exam.patient, [header.scan_id]
    with _logged_on_failure("added to the archive"):
        places.remember(site(PATIENT_WAITING_S), {path: header.scan_id})
    with _logged_on_failure("written to the audit trail"):
        details = {"source": header.source, "side": header.exam.side}
        audit.record(site(PATIENT_WAITING_S), run, operator, patient, scan_ids, details)
    try:
        yield
    finally:
        with _logged_on_failure("written to the audit trail"):
            outcome = _outcome(path, began) if path.exists() else {"status": "no-file"}
            audit.record(site(PATIENT_WAITING_S), "end", operator, patient, scan_ids, outcome)
        with _logged_on_failure("indexed"):
            if path.exists():
                index.index_file(site(PATIENT_WAITING_S), path)


def _outcome(path: Path, began: datetime) -> dict[str, audit.Detail]:
    scan = open_scan(path)
    repeats = sum(entry.kind == "repeat" and entry.time >= began for entry in scan.log)
    return {
        "status": scan.status,
        "quality": scan.verdict,
        "sweeps": int(scan.acquired.sum()),
        "repeated_passes": repeats or None,
    }


@contextmanager
def _logged_on_failure(outcome: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.warning("The scan is safe, but could not be %s. %s", outcome, error)
