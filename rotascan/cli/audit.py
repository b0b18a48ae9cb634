"""`rotascan audit`: reading and verifying the audit trail."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import rotascan
from rotascan.archive import AuditEntry
from rotascan.cli import filters, options
from rotascan.cli.output import print_json, print_table, say

app = typer.Typer(name="audit", no_args_is_help=True, help="Read and verify the audit trail.")


@app.command()
def show(patient_id: filters.PatientId = None, as_json: options.Json = False) -> None:
    """Show who did what, and when."""
    entries = rotascan.audit_entries(patient_id)
    if as_json:
        print_json({"entries": [entry.model_dump(mode="json") for entry in entries]})
    else:
        print_table([_row(entry) for entry in entries], if_none="There is no entry.")


@app.command()
def verify(
    backup: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also compare it with its copy in a backup.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Verify the audit trail. Exits 0 only if no entry was changed, removed or moved."""
    check = rotascan.verify_audit(backup)
    if as_json:
        print_json({"ok": check.ok, **asdict(check)})
    elif check.ok:
        typer.echo(f"The audit trail is intact. Entries: {check.entries}.")
        typer.echo(f"Hash of the last: {check.last_hash}")
    for note in check.notes:
        say(f"Note: {note}")
    if not check.ok:
        say(f"Error: The audit trail is broken: {'; '.join(check.problems)}.")
        raise typer.Exit(1)


def _row(entry: AuditEntry) -> dict[str, str]:
    scans = entry.scans
    return {
        "No.": str(entry.number),
        "Time (UTC)": f"{entry.time:%Y-%m-%d %H:%M:%S}",
        "Action": entry.action,
        "Operator": " ".join((entry.operator or "").split()),
        "Account": entry.account or "",
        "Patient": entry.pseudonym or "",
        "Scan": f"{len(scans)} scans" if len(scans) > 1 else "".join(scans)[:8],
        "Details": " ".join(f"{name}={value}" for name, value in entry.details.items()),
    }
