"""Write PDF reports and DICOM images. Unlike the research exports, they name the patient."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.destinations import destination
from rotascan.acquisition.exam import Side
from rotascan.acquisition.files import check_new, new_file
from rotascan.acquisition.images import has_map
from rotascan.acquisition.mapping import MapMaker
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.archive.audit import record_scan
from rotascan.archive.names import scan_key
from rotascan.archive.search import AnyScan, path_of
from rotascan.archive.study import check_not_blinded
from rotascan.archive.visits import visit_of
from rotascan.clinic.images import default_image, radar_image
from rotascan.imaging import Image
from rotascan.protocols.errors import InputError

_SCREEN_DPI, _PRINTER_DPI = 150, 300


def export_dicom(
    scan: AnyScan,
    path: str | Path,
    *,
    operator: str | None = None,
    allow_flagged: bool = False,
    maps: MapMaker | None = None,
) -> Path:
    """Write a scan's image as a DICOM Secondary Capture file, and return its path.

    An incomplete or flagged scan is refused, unless `allow_flagged` is set. Its image is then
    marked. If the image is a map, `maps` can make it in another process.
    """
    from rotascan.clinic.secondary_capture import secondary_capture

    scan = open_scan(path_of(scan))
    path = destination(path, _name(scan, ".dcm"))
    check_new(path)
    # In memory first: pydicom answers a full disk with a traceback in the error's text.
    dataset = secondary_capture(scan, allow_flagged, maps)
    dataset.save_as(dicom := io.BytesIO(), enforce_file_format=True)
    with new_file(path) as draft:
        draft.write_bytes(dicom.getvalue())
        _audit(scan, operator, "dicom")
    return path


def export_pdf(
    scan: AnyScan,
    path: str | Path,
    *,
    other: AnyScan | None = None,
    operator: str | None = None,
    allow_flagged: bool = False,
    maps: MapMaker | None = None,
) -> Path:
    """Write a PDF report, and return its path. Any maps have a page, before the radar images'.

    `other` is a scan of her other breast, which is shown on the same scale. An incomplete or
    flagged scan is refused, unless `allow_flagged` is set. Its image is then marked. `maps` can
    make the maps in another process.
    """
    from rotascan.clinic.page import write_pages

    scan = open_scan(path_of(scan))
    path = destination(path, _name(scan, ".pdf"))
    scans = _pair(scan, other)
    check_new(path)
    pages = _pages(scans, allow_flagged, maps)
    with new_file(path) as draft:
        write_pages(draft, pages)
        for one in scans:
            _audit(one, operator, "pdf")
    return path


def draw_report(
    scan: AnyScan,
    *,
    other: AnyScan | None = None,
    operator: str | None = None,
    allow_flagged: bool = False,
    maps: MapMaker | None = None,
    to_print: bool = False,
) -> list[NDArray[np.uint8]]:
    """Return the pages that `export_pdf` would write, each as (row, column, RGBA) pixels.

    The audit trail records a viewing. With `to_print` the pages are fine enough for paper, and it
    records an export.
    """
    from rotascan.clinic.page import draw_pages

    scans = _pair(open_scan(path_of(scan)), other)
    drawn = draw_pages(
        _pages(scans, allow_flagged, maps), _PRINTER_DPI if to_print else _SCREEN_DPI
    )
    for one in scans:
        if to_print:
            _audit(one, operator, "print")
        else:
            record_scan("view", one, operator, format="report")
    return drawn


def other_side(scan: AnyScan) -> Path | None:
    """Return the visit's latest scan of her other breast that is sound and not rejected, if any."""
    scan = open_scan(path_of(scan))
    side: Side = "left" if scan.exam.side == "right" else "right"
    records = (other.record for other in reversed(visit_of(scan).usable(side)))
    return next(
        (r.path for r in records if r.status == "complete" and r.quality != "flagged"), None
    )


def _pages(
    scans: list[Scan], allow_flagged: bool, maps: MapMaker | None
) -> list[list[tuple[Scan, Image]]]:
    for one in scans:
        check_not_blinded(one.exam)
    radar = [(one, radar_image(one, allow_flagged)) for one in scans]
    mapped = [(one, default_image(one, allow_flagged, maps)) for one in scans if has_map(one)]
    return [mapped, radar] if mapped else [radar]


def _pair(one: Scan, second: AnyScan | None) -> list[Scan]:
    """Check that any second scan belongs in the report, and put her right breast first, as seen."""
    if second is None:
        return [one]
    other = open_scan(path_of(second))
    a, b = one.exam.patient, other.exam.patient
    if not (a and b and a.has_id(b.id)):
        raise InputError("The two scans are not of the same patient, so they share no report.")
    if a.differences(b):
        raise InputError(
            "The two scans have one ID but differ in name or birth date.", "Correct one."
        )
    if one.exam.side == other.exam.side:
        raise InputError(f"Both scans are of the {one.exam.side} breast.")
    if one.simulated != other.simulated:
        raise InputError("One scan is simulated and the other is not, so they share no report.")
    return [one, other] if one.exam.side == "right" else [other, one]


def _name(scan: Scan, suffix: str) -> str:
    """Return a name for a document whose folder alone was given. It identifies nobody."""
    return f"{scan.exam.side or scan.exam.subject}_{scan_key(scan.header.scan_id)[:8]}{suffix}"


def _audit(scan: Scan, operator: str | None, format: str) -> None:
    identity = scan.exam.patient is not None and not scan.header.deidentified
    record_scan("export", scan, operator, format=format, identity=identity)
