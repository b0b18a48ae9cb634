"""What must hold before new sweeps may join a stored scan."""

import numpy as np
from rotascan.acquisition.errors import MovedError
from rotascan.acquisition.instruments import Instruments, difference
from rotascan.acquisition.scanfile.header import Source
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.acquisition.scanfile.verify import verify
from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Rig


def check_file(scan: Scan, again: tuple[int, ...] = ()) -> None:
    """Refuse a file that nothing can be added to. `again` are the passes to repeat."""
    if scan.header.source == "imported":
        raise InputError(f"{scan.path} was imported, so nothing can be measured into it.")
    if scan.header.deidentified:
        raise InputError(f"{scan.path} is an export, so nothing can be measured into it.")
    if scan.needs_new_scan:
        raise MovedError(f"The breast moved during {scan.path}. Scan it again.", scan.path)
    if scan.complete and not again:
        raise InputError(f"{scan.path} is already complete.")
    if any(not 0 <= tx < len(scan.tx_deg) for tx in again):
        raise InputError(f"The scan has only {len(scan.tx_deg)} passes.")
    if not (verification := verify(scan)).intact:
        raise InputError(f"{scan.path} cannot be continued: {'; '.join(verification.problems)}.")


def check_rig(scan: Scan, rig: Rig, source: Source) -> None:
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
    assert scan.header.analyzer is not None
    change = difference(scan.header.analyzer, instruments.analyzer_record)
    if not change and not np.array_equal(scan.frequency_hz, instruments.setup.frequency_hz):
        change = "it reports other frequencies"
    if change:
        raise InputError(
            f"The analyzer is not as it was when the scan began: {change}. "
            "Set it back, or start a new scan."
        )
