"""Decides whether a stored scan can be continued, and what to offer once a scan has ended."""

from typing import Literal

import numpy as np

from rotascan.acquisition.errors import MovedError
from rotascan.acquisition.instruments import Instruments, difference
from rotascan.acquisition.scanfile.header import Source
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.acquisition.scanfile.verify import verify
from rotascan.protocols.errors import InputError, RotascanError
from rotascan.protocols.rig import Rig

Remedy = Literal["resume", "repeat", "rescan"]
"""Measure the missing sweeps, measure the doubtful passes again, or make a new scan."""


def remedy(scan: Scan, error: BaseException | None = None) -> Remedy | None:
    """Return the quickest way from this scan to a sound one, or None if it is sound.

    `error` is what ended the last run on the scan. It is needed because a resume that finds the
    breast moved is refused without changing the file's status.
    """
    if isinstance(error, MovedError):
        return "rescan"
    if scan.sound:
        return None
    if _refusal(scan):
        return "rescan"
    return "resume" if not scan.complete else "repeat" if scan.doubtful_passes else "rescan"


def _refusal(scan: Scan) -> RotascanError | None:
    """Return the reason why no sweep may ever be added to this file, if there is one."""
    if scan.header.deidentified:
        return InputError(f"{scan.path} is an export, so nothing can be measured into it.")
    # Simulated data stays "simulated" when it is imported, but has no rig.
    if scan.header.source == "imported" or (scan.simulated and not scan.header.rig):
        return InputError(f"{scan.path} was imported, so nothing can be measured into it.")
    if scan.needs_new_scan:
        return MovedError(f"The breast moved during {scan.path}.", "Scan it again.", path=scan.path)
    return None


def check_file(scan: Scan, again: tuple[int, ...] = ()) -> None:
    """Refuse a file that nothing can be added to. `again` are the passes to repeat."""
    if refusal := _refusal(scan):
        raise refusal
    if scan.complete and not again:
        raise InputError(f"{scan.path} is already complete.")
    if any(not 0 <= tx < len(scan.tx_deg) for tx in again):
        raise InputError(f"The scan has only {len(scan.tx_deg)} passes.")
    if not (verification := verify(scan)).intact:
        raise InputError(f"{scan.path} cannot be continued: {'; '.join(verification.problems)}.")


def check_rig(scan: Scan, rig: Rig, source: Source) -> None:
    """Refuse to mix simulated and measured sweeps, or sweeps whose angles are counted otherwise."""
    if source != scan.header.source:
        raise InputError(
            f"The stored sweeps are {scan.header.source} and new ones would be {source}. "
            "The two are never mixed."
        )
    before = scan.header.rig
    assert before is not None
    for name, old, new in (("tx", before.tx, rig.tx), ("rx", before.rx, rig.rx)):
        if (old.zero_deg, old.sense) != (new.zero_deg, new.sense):
            raise InputError(f"The scan began with another {name}.zero_deg or {name}.sense.")


def check_analyzer(scan: Scan, instruments: Instruments) -> None:
    """Refuse an analyzer whose identity, calibration or settings differ from the stored ones."""
    assert scan.header.analyzer is not None
    change = difference(scan.header.analyzer, instruments.analyzer_record)
    if not change and not np.array_equal(scan.frequency_hz, instruments.setup.frequency_hz):
        change = "it reports other frequencies"
    if change:
        raise InputError(
            f"The analyzer is not as it was when the scan began: {change}.",
            "Set it back, or start a new scan.",
        )
