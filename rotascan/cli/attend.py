"""Sees a scan through at the terminal: the start, the offers at its end, and the exit status."""

from collections.abc import Callable
from functools import partial

import typer

import rotascan
from rotascan import Exam, InputError, Scan, Scanner
from rotascan.cli.clinic import send_if_queued
from rotascan.cli.daily import warn_of_daily_check
from rotascan.cli.inspect import print_scan
from rotascan.cli.output import FLAGGED, ask, has_terminal, print_json, say
from rotascan.cli.progress import ScanDisplay

Start = Callable[..., rotascan.ScanJob]


def await_position(scanner: Scanner, exam: Exam, remark: str) -> None:
    if exam.patient:
        warn_of_daily_check(scanner)
    asking = exam.patient and has_terminal() and not scanner.rig.simulation
    if asking and not ask(f"Position the {exam.side} breast. {remark} Start?"):
        raise InputError("Not started, so nothing was measured.")


def attend(scanner: Scanner, start: Start, as_json: bool) -> None:
    """Follow the job and whatever the operator asks for after it, then report and exit."""
    next_start: Start | None = start
    while next_start:
        display = ScanDisplay("SIMULATED scan" if scanner.simulated else "Scan")
        job = next_start(listeners=[display])
        failure: BaseException | None = None
        try:
            display.follow(job)
        except (rotascan.ScanError, KeyboardInterrupt, SystemExit) as error:
            failure = error
        if failure and not job.path.exists():
            raise failure
        stored = rotascan.open_scan(job.path)
        next_start = _offer(scanner, stored, failure) if has_terminal() else None

    if as_json:
        error_key = {"error": _explain(stored, failure)} if failure else {}
        print_json(rotascan.summarize(stored) | error_key)
    elif not failure:
        print_scan(stored)
    if failure:
        say(f"Error: {_explain(stored, failure)}")
        if not isinstance(failure, rotascan.ScanError):
            raise failure
        raise typer.Exit(FLAGGED if isinstance(failure, rotascan.MovedError) else 1)
    send_if_queued(stored)
    if stored.verdict == "flagged":
        hint = f" `rotascan repeat {stored.path}` measures them again."
        say(f"The scan is flagged for quality.{hint if stored.doubtful_passes else ''}")
        raise typer.Exit(FLAGGED)


def _offer(scanner: Scanner, stored: Scan, failure: BaseException | None) -> Start | None:
    """What can be done while the patient is still on the table."""
    if isinstance(failure, rotascan.MovedError):
        if ask("The breast has moved. Scan it again from the start?"):
            return partial(scanner.start_scan, motion=stored.header.motion, replaces=stored)
    elif isinstance(failure, rotascan.ScanError) and scanner.homed and not stored.complete:
        # Leaving would lose a GRBL rig's position, and homing needs her off the table.
        say(str(failure))
        if ask("Once that is put right, the scan can go on from here. Go on?"):
            return partial(scanner.start_resume, stored, operator=stored.exam.operator)
    elif not failure and (again := stored.doubtful_passes):
        numbers = ", ".join(str(tx + 1) for tx in again)
        if ask(f"Doubtful passes: {numbers}. Measure them again?", default=True):
            return partial(
                scanner.start_resume, stored, repeat=again, operator=stored.exam.operator
            )
    return None


def _explain(stored: Scan, failure: BaseException) -> str:
    signalled = not isinstance(failure, rotascan.ScanError)
    cause = (failure.__cause__ or "Stopped on request.") if signalled else failure
    kept = f"{stored.acquired.sum()} of {stored.acquired.size} sweeps are kept in {stored.path}"
    if isinstance(failure, rotascan.MovedError):
        return f"{cause} {kept}; `rotascan scan --replaces` scans that breast again."
    return f"{cause} {kept}{'' if stored.complete else '; `rotascan resume` continues it'}."
