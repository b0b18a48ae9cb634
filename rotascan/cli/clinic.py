"""`rotascan worklist` and `rotascan pacs`: the hospital's systems."""

import os
import subprocess
import sys
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import rotascan
from rotascan import InputError, Scan
from rotascan.acquisition import has_map, readable_name
from rotascan.archive.names import scan_key
from rotascan.cli import options, wildcards
from rotascan.cli.output import print_json, print_table, say
from rotascan.clinic import (
    Send,
    WorklistEntry,
    cancel_send,
    check_peers,
    clinic_settings,
    clinic_settings_path,
    close_pacs_task,
    pacs_tasks,
)

_LOWEST_PRIORITY = 19

app = typer.Typer()
pacs = typer.Typer(no_args_is_help=True, help="Send images to the PACS, and see what waits.")
app.add_typer(pacs, name="pacs")

FromWorklist = Annotated[
    str | None,
    Option("--worklist", metavar="ACCESSION", help="Take the patient from today's worklist."),
]


@app.command()
def worklist(
    day: Annotated[
        date | None,
        Option("--date", parser=options.day, metavar="YYYY-MM-DD", help="Default: today."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the scheduled patients."""
    found = rotascan.worklist(day)
    entries = [_described(entry) for entry in found.entries]
    for problem in found.problems:
        say(f"Warning: {problem}")
    if as_json:
        print_json({"entries": entries, "problems": found.problems})
    else:
        print_table([_row(entry) for entry in entries], if_none="Nobody is scheduled.")


@pacs.command()
def send(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[SCAN.h5]...", show_default=False, help="Default: all that is queued."),
    ] = None,
    allow_flagged: Annotated[
        bool, Option("--allow-flagged", help="Send these incomplete or flagged scans, marked.")
    ] = False,
    operator: options.Operator = None,
    as_json: options.Json = False,
) -> None:
    """Queue scans and try to send them. It fails if any is left in the queue."""
    if allow_flagged and not paths:
        raise InputError("Name the scans that --allow-flagged is meant for.")
    scans = [rotascan.open_scan(path) for path in wildcards.expand(paths)]
    ids = [
        rotascan.queue_send(scan, operator=operator, allow_flagged=allow_flagged).scan_id
        for scan in scans
    ]
    sent = [one for one in rotascan.deliver(ids or None) if one.state == "sent"]
    left = [one for one in rotascan.outbox() if not ids or one.scan_id in ids]
    _report([*sent, *left], as_json)
    if left:
        say(f"Error: Still queued: {len(left)}. `rotascan pacs send` tries again.")
        raise typer.Exit(1)


@pacs.command("queue")
def list_queue(as_json: options.Json = False) -> None:
    """List what has not reached the PACS, and why. Nothing is contacted."""
    _report(rotascan.outbox(), as_json)


@pacs.command()
def cancel(
    scan: Annotated[str, Argument(metavar="SCAN.h5|SCAN_ID", show_default=False)],
    operator: options.Operator = None,
) -> None:
    """Take a scan out of the queue."""
    typer.echo(f"Scan {cancel_send(scan, operator).scan_id} will not be sent.")


@pacs.command()
def check() -> None:
    """Ask the configured PACS and worklist server for an echo."""
    settings = clinic_settings()
    if not (settings.worklist or settings.pacs):
        raise InputError(f"Nothing is configured in {clinic_settings_path()}.")
    answered, lines = check_peers(settings)
    typer.echo("\n".join(lines))
    if not answered:
        raise typer.Exit(1)


@pacs.command()
def tasks(as_json: options.Json = False) -> None:
    """List the outdated images that someone must have removed from the PACS."""
    found = [
        {"task": str(task.number), "cause": task.cause, **task.filed_as}
        | {"instance_uid": task.instance_uid, "scan_id": task.scan_id}
        for task in pacs_tasks()
    ]
    if as_json:
        print_json({"tasks": found})
    else:
        rows = [{k.replace("_", " ").capitalize(): v for k, v in one.items()} for one in found]
        blank = {name: None for row in rows for name in row}  # an erased scan has no patient
        print_table([{**blank, **row} for row in rows], "No task is open.")


@pacs.command()
def close(
    number: Annotated[int, Argument(metavar="TASK", show_default=False)],
    note: Annotated[str, Option(metavar="TEXT", help="What was done about the image.")],
    operator: Annotated[str, Option(metavar="NAME")],
) -> None:
    """Close a task, once its image has been dealt with."""
    close_pacs_task(number, note=note, operator=operator)
    typer.echo(f"Task {number} is closed.")


def scheduled(accession_number: str, day: date | None = None) -> dict[str, Any]:
    """Return the exam's fields for one of the worklist's entries of today, or of `day`."""
    found = rotascan.worklist(day)
    hers = [e for e in found.entries if e.accession_number == accession_number.strip()]
    if len({(entry.patient, entry.study_instance_uid) for entry in hers}) != 1:
        count = "several patients or studies" if hers else "no entry"
        whose = f"The worklist of {day}" if day else "Today's worklist"
        cause = f"{whose} has {count} with that accession number."
        raise InputError(" ".join([cause, *found.problems[:1]]))
    # One order may have several steps, such as one for each breast.
    texts = {key: dict.fromkeys(e.order[key] for e in hers) for key in ("procedure", "alerts")}
    joined = {key: "; ".join(filter(None, parts)) or None for key, parts in texts.items()}
    return {"patient": hers[0].patient, **hers[0].order, **joined}


def send_if_queued(scan: Scan) -> None:
    """Try once to send a scan that has just ended or been corrected.

    A map takes a while to make, so its scan is left to a process that outlives this command.
    """
    queued = scan_key(scan.header.scan_id) in {one.scan_id for one in rotascan.outbox()}
    if queued and scan.sound and has_map(scan):
        _send_in_background()
        say("PACS: the map is being made and sent. `rotascan pacs queue` shows what is left.")
        return
    for one in rotascan.deliver([scan.header.scan_id]):
        say(f"PACS: {one.message}")
    if waiting := len(rotascan.outbox()):
        say(f"Images in the PACS queue: {waiting}. `rotascan pacs send` tries them again.")


def _send_in_background() -> None:
    """Start `rotascan pacs send` at the lowest priority, so that the next scan comes first."""
    command, null = [sys.executable, "-P", "-m", "rotascan", "pacs", "send"], subprocess.DEVNULL
    start = partial(subprocess.Popen, command, stdin=null, stdout=null, stderr=null)
    if sys.platform == "win32":
        start(creationflags=subprocess.IDLE_PRIORITY_CLASS | subprocess.DETACHED_PROCESS)
    else:
        os.setpriority(os.PRIO_PROCESS, start(start_new_session=True).pid, _LOWEST_PRIORITY)


def follow_up(*scans: Scan) -> None:
    """Send the scans that have just been changed, and say if the PACS has outdated images."""
    for scan in scans:
        send_if_queued(scan)
    if count := len(pacs_tasks()):
        say(f"Outdated images in the PACS: {count}. `rotascan pacs tasks` lists them.")


def _report(sends: Sequence[Send], as_json: bool) -> None:
    if as_json:
        print_json({"sends": [one.model_dump(mode="json") for one in sends]})
    elif not sends:
        say("Nothing is queued.")
    else:
        for one in sends:
            since = f"queued {one.queued_at.astimezone():%Y-%m-%d %H:%M}, tries: {one.attempts}"
            typer.echo(f"{one.state:<8} {one.path or one.scan_id} ({since})\n{'':<8} {one.message}")


def _described(entry: WorklistEntry) -> dict[str, str | None]:
    born = entry.patient.birth_date
    return {
        "scheduled": entry.scheduled.isoformat() if entry.scheduled else None,
        "accession_number": entry.accession_number,
        "patient_id": entry.patient.id,
        "patient_name": entry.patient.name,
        "birth_date": born.isoformat() if born else None,
        "study_instance_uid": entry.study_instance_uid,
        "description": entry.description,
        "alerts": entry.alerts,
        "referrer": entry.referrer,
        "sex": entry.sex,
        "scanned": entry.progress,
    }


def _row(entry: dict[str, str | None]) -> dict[str, str | None]:
    return {
        "Time": (entry["scheduled"] or "")[11:16],
        "Accession": entry["accession_number"],
        "Patient": entry["patient_id"],
        "Name": readable_name(entry["patient_name"]),
        "Born": entry["birth_date"],
        "Procedure": entry["description"],
        "Alerts": entry["alerts"],
        "Scanned": entry["scanned"],
    }
