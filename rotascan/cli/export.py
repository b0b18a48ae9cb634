"""`rotascan export`: one scan, for research or for the clinic."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import rotascan
from rotascan import InputError
from rotascan.cli import filters, options
from rotascan.cli.output import print_json, say
from rotascan.clinic import EXPORT_FORMATS, export_as

app = typer.Typer()


Format = StrEnum("Format", list(EXPORT_FORMATS))  # type: ignore[misc]


@app.command()
def export(
    path: options.ScanFile,
    format: Annotated[Format, Option(case_sensitive=False)],
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="PATH", help="A new file, or a folder."),
    ] = None,
    keep_identity: filters.KeepIdentity = False,
    allow_flagged: Annotated[
        bool, Option("--allow-flagged", help="dicom, pdf: image an incomplete or flagged scan.")
    ] = False,
    other: Annotated[
        Path | None, Option(metavar="SCAN.h5", help="pdf: her other breast, on the same page.")
    ] = None,
    operator: options.Operator = None,
    as_json: options.Json = False,
) -> None:
    """Export a scan. hdf5, touchstone and mat are de-identified; dicom and pdf name the patient."""
    if other and format != "pdf":
        raise InputError("--other is for the pdf format.")
    scan = rotascan.open_scan(path)
    written = export_as(
        scan,
        format.value,
        output,
        keep_identity=keep_identity,
        allow_flagged=allow_flagged,
        other=other,
        operator=operator,
    )
    research = not EXPORT_FORMATS[format].clinical
    deidentified = scan.header.deidentified or (research and not keep_identity)
    if as_json:
        print_json(
            {
                "path": str(written),
                "format": format.value,
                "deidentified": deidentified,
                "simulated": scan.simulated,
                "status": scan.status,
                "quality": scan.verdict,
            }
        )
    else:
        marks = [
            format.value,
            "de-identified" if deidentified else None,
            "IDENTIFIES THE PATIENT" if scan.exam.patient and not deidentified else None,
            "SIMULATED" if scan.simulated else None,
        ]
        typer.echo(f"Wrote {written}: {', '.join(filter(None, marks))}.")
    if scan.doubt:
        say(f"Warning: The scan is {scan.doubt}, and the export says so.")
