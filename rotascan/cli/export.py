"""`rotascan export`: one scan, for research or for the clinic."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import rotascan
from rotascan import InputError
from rotascan.archive import RESEARCH_FORMATS
from rotascan.cli import filters, options
from rotascan.cli.output import print_json, say

app = typer.Typer()


class Format(StrEnum):
    hdf5 = "hdf5"
    touchstone = "touchstone"
    mat = "mat"
    dicom = "dicom"
    pdf = "pdf"


@app.command()
def export(
    path: options.ScanFile,
    format: Annotated[Format, Option(case_sensitive=False)],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="A new file, or a folder for touchstone."),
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
    if other and format is not Format.pdf:
        raise InputError("--other is for the pdf format.")
    scan = rotascan.open_scan(path)
    research = format in RESEARCH_FORMATS
    if research:
        output = rotascan.export(
            scan, format.value, output, keep_identity=keep_identity, operator=operator
        )
    elif output is None:
        raise InputError(f"Name the {format} file to write with -o.")
    elif format is Format.dicom:
        rotascan.export_dicom(scan, output, operator=operator, allow_flagged=allow_flagged)
    else:
        rotascan.export_pdf(
            scan, output, other=other, operator=operator, allow_flagged=allow_flagged
        )

    deidentified = scan.header.deidentified or (research and not keep_identity)
    if as_json:
        print_json(
            {
                "path": str(output),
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
        typer.echo(f"Wrote {output}: {', '.join(filter(None, marks))}.")
    if scan.doubt:
        say(f"Warning: The scan is {scan.doubt}, and the export says so.")
