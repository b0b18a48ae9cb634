"""Follows a scan at the terminal: its start, the offers at its end, and the exit status."""

from collections.abc import Callable
from functools import partial

import typer

import rotascan
from rotascan import Exam, InputError, Scan, Scanner
from rotascan.acquisition import remedy
from rotascan.cli.clinic import send_if_queued
from rotascan.cli.daily import warn_of_daily_check
from rotascan.cli.inspect import print_scan
from rotascan.cli.output import FLAGGED, ask, has_terminal, print_json, say
from rotascan.cli.progress import ScanDisplay

Start = Callable[..., rotascan.ScanJob]


def await_position(scanner: Scanner, exam: Exam, remark: str) -> None:
    """Warn of an overdue daily check, and wait for the operator to position the patient."""
    if exam.patient:
        warn_of_daily_check(scanner)
    asking = exam.patient and has_terminal() and not scanner.rig.simulation
    if asking and not ask(f"Position the {exam.side} breast. {remark} Start?"):
        raise InputError("Not started, so nothing was measured.")


def follow_scan(scanner: Scanner, start: Start, operator: str | None, as_json: bool) -> None:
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
        next_start = _offer(scanner, stored, failure, operator) if has_terminal() else None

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
    if stored.flagged:
        hint = f" `rotascan repeat {stored.path}` measures them again."
        say(f"The scan is flagged for quality.{hint if remedy(stored) == 'repeat' else ''}")
        raise typer.Exit(FLAGGED)


def _offer(
    scanner: Scanner, stored: Scan, failure: BaseException | None, operator: str | None
) -> Start | None:
    """Ask whether to mend the scan while the patient is still on the table, and return how."""
    # Leaving may lose a GRBL rig's position, and homing needs her off the table.
    if isinstance(failure, KeyboardInterrupt | SystemExit) or not scanner.homed:
        return None
    step, again = remedy(stored, failure), stored.doubtful_passes
    resume = partial(scanner.start_resume, stored, operator=operator)
    if step and failure:
        say(str(failure))
    if step == "resume" and ask("Once that is put right, the scan can go on from here. Go on?"):
        return resume
    if step == "repeat":
        numbers = ", ".join(str(tx + 1) for tx in again)
        if ask(f"Doubtful passes: {numbers}. Measure them again?", default=not failure):
            return partial(resume, repeat=again)
    if step == "rescan":
        moved = isinstance(failure, rotascan.MovedError)
        why = "The breast has moved" if moved else f"The scan is {stored.doubt}"
        if ask(f"{why}. Scan it again from the start?"):
            exam = stored.exam.replace(operator=operator or stored.exam.operator)
            return partial(scanner.start_scan, exam, motion=stored.header.motion, replaces=stored)
    return None


def _explain(stored: Scan, failure: BaseException) -> str:
    signalled = not isinstance(failure, rotascan.ScanError)
    cause = (failure.__cause__ or "Stopped on request.") if signalled else failure
    kept = f"{stored.acquired.sum()} of {stored.acquired.size} sweeps are kept in {stored.path}"
    hints = {
        "rescan": "; `rotascan scan --replaces` scans that breast again",
        "resume": "; `rotascan resume` continues it",
    }
    return f"{cause} {kept}{hints.get(remedy(stored, failure) or '', '')}."
