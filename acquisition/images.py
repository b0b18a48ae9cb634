"""Images from scans, with their measures. They show where an image peaks, never a diagnosis."""

from pathlib import Path

from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.resume import remedy
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.acquisition.scanfile.verify import verify
from rotascan.imaging import methods
from rotascan.imaging.image import Image
from rotascan.imaging.measurement import Measurement
from rotascan.imaging.measures import measure
from rotascan.protocols.errors import InputError

MAX_VALUES = 32_000_000  # 25 times the MammoWave protocol


class UnsoundScanError(InputError):
    """The scan is incomplete or flagged for quality, and imaging it was not explicitly allowed."""


def image(
    scan: Scan | str | Path,
    method: str | None = None,
    *,
    artefact_removal: str | None = None,
    reference: Scan | str | Path | None = None,
    conductivity_s_per_m: float | None = None,
    allow_flagged: bool = False,
) -> Image:
    """Image a scan. Whatever is left out is chosen to suit it, and the file is only read.

    `method` is one of `METHODS`, and `artefact_removal` one of `ARTEFACT_REMOVALS`. `reference` is
    an empty or earlier scan to subtract, in place of any that the file holds.
    `conductivity_s_per_m` is the weighting of `huygens`. An incomplete or flagged scan raises
    `UnsoundScanError`, unless `allow_flagged` is set: the image then carries `warnings`.
    """
    _, removal = methods.check_choices(
        method, artefact_removal, reference is not None, conductivity_s_per_m
    )
    scan = open_scan(scan)
    doubts = _doubts(scan, "scan", allow_flagged)
    data, other, source, stamps = _measurement(scan), None, None, scan.stamps
    if reference is not None:
        reference = open_scan(reference)
        doubts += _doubts(reference, "reference scan", allow_flagged)
        other, source = _measurement(reference), reference.header.scan_id
        stamps = tuple(dict.fromkeys(stamps + reference.stamps))
    elif removal in (None, "reference") and scan.reference is not None:
        other, source = data.with_s21(scan.reference), "stored in the scan"

    result = methods.reconstruct(data, method, artefact_removal, other, conductivity_s_per_m)
    return Image(
        intensity=result.intensity,
        measures=measure(result.intensity),
        method=result.method,
        parameters=result.parameters | ({"reference": source} if source else {}),
        full_scale=methods.REGISTRY[result.method].full_scale,
        side=scan.exam.side,
        stamps=stamps,
        warnings=(*doubts, *result.warnings),
    )


def _measurement(scan: Scan) -> Measurement:
    protocol = scan.protocol
    return Measurement(
        s21=scan.s21,
        frequency_hz=scan.frequency_hz,
        tx_deg=scan.tx_deg,
        rx_deg=scan.rx_deg,
        tx_radius_mm=protocol.tx.radius_mm,
        rx_radius_mm=protocol.rx.radius_mm,
        cup_mm=scan.exam.cup_mm,
    )


def _doubts(scan: Scan, what: str, allowed: bool) -> list[str]:
    """Return the reasons why an image of this scan could mislead, or raise if not `allowed`."""
    if scan.acquired.size * len(scan.frequency_hz) > MAX_VALUES:
        raise InputError(f"{scan.path} holds more than the {MAX_VALUES:,} values imaging can take.")
    checked = verify(scan)
    if not checked.intact:
        raise ScanFileError(f"{scan.path} cannot be imaged: {'; '.join(checked.problems[:3])}.")

    doubts = []
    if not scan.complete:
        stored = f"{scan.acquired.sum()} of {scan.acquired.size} sweeps"
        doubts.append(f"The {what} is {scan.status}: {stored}.")
    if scan.flagged:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in scan.findings))
        doubts.append(f"The {what} is flagged for quality: {kinds or 'see its log'}.")
    if doubts and not allowed:
        advice = "Scan again" if remedy(scan) == "rescan" else "Resume it"
        raise UnsoundScanError(
            f"{scan.path} was not imaged. {' '.join(doubts)}",
            f"{advice}, or ask for a marked image with --allow-flagged.",
        )
    return doubts
