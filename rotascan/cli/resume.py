"""Commands that add to a stored scan: `resume` and `repeat`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import typer
from typer import Option

import rotascan
from rotascan import InputError, Scan
from rotascan.acquisition.resume import check_file
from rotascan.cli import options
from rotascan.cli.attend import await_position, follow_scan
from rotascan.cli.inspect import patient_line
from rotascan.cli.output import ask, has_terminal
from rotascan.cli.rigs import RigChoice, home

app = typer.Typer()

Text = str | None


@dataclass(frozen=True)
class ResumeRig(RigChoice):
    """The choice of a rig for `resume`, whose phantom has another default."""

    phantom: Annotated[
        Text, Option(metavar="NAME|FILE", help="Simulator: by default, the scan's own.")
    ] = None


@app.command()
@options.grouped
def resume(
    path: options.ScanFile,
    choice: ResumeRig,
    protocol: Annotated[
        Text, Option(metavar="NAME|FILE", help="Refuse unless the scan has this protocol.")
    ] = None,
    operator: options.Operator = None,
    allow_homing: options.AllowHoming = False,
    as_json: options.Json = False,
) -> None:
    """Continue an interrupted scan, measuring only what is missing."""
    stored = rotascan.open_scan(path)
    if protocol and rotascan.load_protocol(protocol) != stored.protocol:
        raise InputError(f"{path} was begun with another protocol, {stored.protocol.name}.")
    _add_to_scan(stored, (), choice, operator, allow_homing, as_json)


@app.command("repeat")
def repeat_passes(
    path: options.ScanFile,
    passes: Annotated[
        list[int] | None,
        Option("--pass", min=1, help="Counted from 1. Default: the doubtful passes."),
    ] = None,
    simulate: options.Simulate = False,
    rig: options.RigFile = None,
    operator: options.Operator = None,
    allow_homing: options.AllowHoming = False,
    record: options.Record = None,
    speed: options.Speed = None,
    as_json: options.Json = False,
) -> None:
    """Measure doubtful passes again, if the breast has not moved."""
    choice = RigChoice(simulate, rig, record, speed=speed)
    stored = rotascan.open_scan(path)
    again = tuple(number - 1 for number in passes or ()) or stored.doubtful_passes
    if not again:
        raise InputError(f"{path} has no doubtful pass.", "Name one with --pass.")
    _add_to_scan(stored, again, choice, operator, allow_homing, as_json)


def _add_to_scan(
    stored: Scan,
    again: tuple[int, ...],
    choice: RigChoice,
    operator: Text,
    allow_homing: bool,
    as_json: bool,
) -> None:
    check_file(stored, again)
    exam = stored.exam
    question = f"Is this {patient_line(exam)}, {exam.side} breast?"
    if exam.patient and has_terminal() and not ask(question):
        raise InputError("The patient and side were not confirmed, so nothing was measured.")
    with (
        choice.open(like=stored) as chosen,
        rotascan.connect(chosen, record=choice.record) as scanner,
    ):
        scanner.check_analyzer(stored.protocol, resuming=stored)
        home(scanner, allow_homing)
        await_position(scanner, exam, "She must lie just as she did.")
        follow_scan(
            scanner,
            partial(scanner.start_resume, stored, repeat=again, operator=operator),
            operator,
            as_json,
        )
