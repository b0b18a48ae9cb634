"""`rotascan visit`: accept or reject scans, and keep notes on a patient's visit."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import rotascan
from rotascan import InputError, Patient
from rotascan.acquisition import Side
from rotascan.archive import NoteKind, add_note, find_visit, unaccepted_scans, visit_of
from rotascan.cli import options
from rotascan.cli.clinic import follow_up
from rotascan.cli.output import print_json, print_table, say
from rotascan.cli.upkeep import Id, Signer
from rotascan.clinic import accept_scan, reject_scan, swap_sides

app = typer.Typer()
visit = typer.Typer(no_args_is_help=True, help="Accept or reject scans, and keep notes on a visit.")
app.add_typer(visit, name="visit")

Reason = Annotated[str, Option(metavar="TEXT")]
AnyOfHers = Annotated[
    Path | None, Argument(metavar="[SCAN.h5]", show_default=False, help="Any scan of the visit.")
]
Day = Annotated[date | None, Option(parser=options.day, metavar="YYYY-MM-DD")]


@visit.command()
def show(
    path: AnyOfHers = None, patient_id: Id = None, day: Day = None, as_json: options.Json = False
) -> None:
    """Show the visit of a scan, or that of a patient today or on --day."""
    about = _about(path, patient_id)
    found = find_visit(about.id, day) if isinstance(about, Patient) else visit_of(about)
    scans = [
        {"side": scan.record.side, "state": scan.state, "path": str(scan.record.path)}
        for scan in found.scans
    ]
    if found.warning:
        say(f"Warning: {found.warning}")
    if as_json:
        notes = [note.model_dump(mode="json", exclude={"judged"}) for note in found.notes]
        print_json({"scans": scans, "notes": notes, "warning": found.warning})
        return
    print_table([{k.capitalize(): v for k, v in s.items()} for s in scans], if_none="No scans.")
    for note in found.notes:
        what = " ".join(filter(None, (note.side, note.kind)))
        typer.echo(f"{note.time:%Y-%m-%d %H:%M}  {what} ({note.operator}) {note.text}")


@visit.command()
def unaccepted(since: Day = None, as_json: options.Json = False) -> None:
    """List the patient scans that nobody has accepted, rejected or replaced."""
    paths = [str(record.path) for record in unaccepted_scans(since)]
    if as_json:
        print_json({"paths": paths})
    else:
        print_table([{"Path": path} for path in paths], if_none="No scan is waiting.")


@visit.command()
def accept(path: options.ScanFile, operator: Signer, reason: Reason = "") -> None:
    """Accept a scan. One that is incomplete or flagged needs a reason."""
    accept_scan(path, operator=operator, reason=reason)
    typer.echo(f"Accepted {path}.")
    follow_up(rotascan.open_scan(path))


@visit.command()
def reject(path: options.ScanFile, operator: Signer, reason: Reason) -> None:
    """Reject a scan. Its file is kept, but its image is not sent."""
    reject_scan(path, operator=operator, reason=reason)
    typer.echo(f"Rejected {path}.")
    follow_up()


@visit.command()
def swap(path: options.ScanFile, operator: Signer, reason: Reason) -> None:
    """Give every scan of this scan's visit the other side."""
    scans = visit_of(swap_sides(path, operator=operator, reason=reason)).scans
    typer.echo(f"Scans that now have the other side: {len(scans)}.")
    follow_up(*(rotascan.open_scan(scan.record.path) for scan in scans))


@visit.command()
def note(
    *,
    path: AnyOfHers = None,
    text: Reason,
    operator: Signer,
    kind: Annotated[NoteKind, Option(case_sensitive=False)] = "note",
    side: Annotated[Side | None, Option(case_sensitive=False, help="For not-scanned.")] = None,
    patient_id: Annotated[
        str | None, Option(metavar="ID", help="If she has no scan today.")
    ] = None,
) -> None:
    """Record why a breast was not scanned, a deviation, an adverse event or a later note."""
    add_note(_about(path, patient_id), kind, text, operator=operator, side=side)
    typer.echo("Recorded.")


def _about(path: Path | None, patient_id: str | None) -> Path | Patient:
    if (path is None) == (patient_id is None):
        raise InputError("Give either a scan of the visit or --patient-id.")
    return path or Patient(id=patient_id)
