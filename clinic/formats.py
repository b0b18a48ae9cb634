"""Every format that a scan can be exported in, and the choice of the function that writes it.

A new research format needs only a line in `rotascan.archive.RESEARCH_FORMATS`.
"""

from pathlib import Path
from typing import NamedTuple

from rotascan.acquisition.mapping import MapMaker
from rotascan.archive import RESEARCH_FORMATS, AnyScan, export
from rotascan.clinic.documents import export_dicom, export_pdf
from rotascan.protocols.errors import InputError


class ExportFormat(NamedTuple):
    """A format that the console and the command line offer."""

    title: str
    """The format's name as people write it."""
    suffix: str
    """The file name's ending, or "" if the export is a folder."""
    clinical: bool
    """Whether it is a clinical document, which shows an image and always names the patient."""


EXPORT_FORMATS = {
    "pdf": ExportFormat("PDF report", ".pdf", clinical=True),
    "dicom": ExportFormat("DICOM image", ".dcm", clinical=True),
    **{name: ExportFormat(f.title, f.suffix, False) for name, f in RESEARCH_FORMATS.items()},
}
"""The formats of `export_as`, by name."""


def export_as(
    scan: AnyScan,
    format: str,
    path: str | Path | None = None,
    *,
    keep_identity: bool = False,
    allow_flagged: bool = False,
    other: AnyScan | None = None,
    operator: str | None = None,
    maps: MapMaker | None = None,
) -> Path:
    """Write a scan in any of `EXPORT_FORMATS`, and return the path written.

    Each option applies to the formats whose own function takes it: see `export`, `export_pdf`
    and `export_dicom`. Only a research format has a default `path`.
    """
    if (format := format.strip().lower()) not in EXPORT_FORMATS:
        raise InputError(f"No export format {format!r}.", f"Choose: {', '.join(EXPORT_FORMATS)}.")
    if not EXPORT_FORMATS[format].clinical:
        return export(scan, format, path, keep_identity=keep_identity, operator=operator)
    if path is None:
        raise InputError(f"Name the {format} file to write with -o.")
    if format == "pdf":
        return export_pdf(
            scan, path, other=other, operator=operator, allow_flagged=allow_flagged, maps=maps
        )
    return export_dicom(scan, path, operator=operator, allow_flagged=allow_flagged, maps=maps)
