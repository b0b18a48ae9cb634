"""Commands that measure: `scan`, `resume` and `repeat`."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import rotascan
from acquisition.resume import check_file
from rotascan import Exam, InputError, Scan, Scanner
from rotascan.cli import options
from rotascan.cli.clash import AllowClash, check_identity
from rotascan.cli.clinic import FromWorklist, scheduled, send_if_queued
from rotascan.cli.daily import warn_of_daily_check
from rotascan.cli.inspect import patient_line, print_scan
from rotascan.cli.output import FLAGGED, ask, has_terminal, minutes, print_json, say
from rotascan.cli.progress import ScanDisplay
from rotascan.cli.rigs import check_choice, chosen_rig, home
from rotascan.planning import DEFAULT_PROTOCOL, make_order

app = typer.Typer()

Start = Callable[..., rotascan.ScanJob]
Text = str | None


class Subject(StrEnum):
    patient = "patient"
    phantom = "phantom"
    empty = "empty"


@app.command()
def scan(
    simulate: options.Simulate = False,
    rig: options.RigFile = None,
    protocol: options.ProtocolName = None,
    motion: options.MotionChoice = options.Motion.stepped,
    patient_id: Annotated[Text, Option(metavar="ID")] = None,
    side: Annotated[Text, Option(metavar="left|right")] = None,
    cup: options.Cup = None,
    operator: options.Operator = None,
    patient_name: Annotated[Text, Option(metavar="NAME")] = None,
    birth_date: Annotated[Text, Option(metavar="YYYY-MM-DD")] = None,
    worklist: FromWorklist = None,
    study_id: Annotated[Text, Option(metavar="ID")] = None,
    site_id: Annotated[Text, Option(metavar="ID")] = None,
    visit_id: Annotated[Text, Option(metavar="ID")] = None,
    notes: Text = None,
    subject: Annotated[
        Subject | None, Option(case_sensitive=False, help="For a scan with no patient.")
    ] = None,
    replaces: Annotated[
        Path | None, Option(metavar="SCAN.h5", help="Scan this abandoned scan's breast again.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="SCAN.h5", help="Default: the data folder.")
    ] = None,
    allow_homing: options.AllowHoming = False,
    allow_clash: AllowClash = False,
    record: options.Record = None,
    phantom: options.PhantomName = None,
    replay: options.Replay = None,
    speed: options.Speed = None,
    seed: options.Seed = None,
    fault: options.Faults = None,
    as_json: options.Json = False,
) -> None:
    """Scan a breast, a phantom or the empty chamber."""
    check_choice(simulate, rig, phantom=phantom, replay=replay, speed=speed, seed=seed, fault=fault)
    simulation = rotascan.load_rig(rig).simulation if rig else None
    patient = {"id": patient_id, "name": patient_name, "birth_date": birth_date}
    given = _given(
        subject=subject and subject.value,
        patient=_given(**patient) or None,
        side=side,
        cup_mm=cup,
        operator=operator,
        study_id=study_id,
        site_id=site_id,
        visit_id=visit_id,
        notes=notes,
    )
    if worklist:
        if "patient" in given:
            raise InputError("With --worklist, the patient's ID, name and birth date come from it.")
        given |= scheduled(worklist)
    exam = None
    if replay or (simulation and simulation.replay):
        if given:
            say("A replay takes its subject from the replayed file, not from the options.")
    elif replaces:
        exam = rotascan.open_scan(replaces).exam.replace(**given)
    elif (simulate or simulation) and not given.keys() & {"subject", "patient", "side"}:
        exam = _phantom_exam(given, simulation.phantom if simulation else phantom)
    else:
        exam = Exam(**given)
    if exam and exam.patient and "patient" in given and not allow_clash:
        check_identity(exam.patient)

    with chosen_rig(
        rig,
        phantom=phantom,
        cup_mm=(exam and exam.cup_mm) or 110,
        replay=replay,
        speed=speed or 1,
        seed=seed,
        faults=fault or (),
        protocol=protocol or DEFAULT_PROTOCOL,
    ) as chosen:
        order = make_order(chosen, exam, protocol, output, motion.value, replaces)
        with rotascan.connect(chosen, record=record) as scanner:
            scanner.check_analyzer(order.plan.protocol)
            home(scanner, allow_homing)
            _await_position(scanner, order.exam, f"It takes {minutes(order.plan.duration_s)}.")
            start = partial(
                scanner.start_scan,
                order.exam,
                order.plan.protocol,
                order.path,
                motion=motion.value,
                replaces=replaces,
            )
            _run(scanner, start, as_json)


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
    check_choice(simulate, rig, speed=speed)
    stored = rotascan.open_scan(path)
    again = tuple(number - 1 for number in passes or ()) or stored.doubtful_passes
    if not again:
        raise InputError(f"{path} has no doubtful pass. Name one with --pass.")
    _take_up(stored, again, rig, operator, allow_homing, record, as_json, speed=speed or 1)


@app.command()
def resume(
    path: options.ScanFile,
    simulate: options.Simulate = False,
    rig: options.RigFile = None,
    protocol: Annotated[
        Text, Option(metavar="NAME|FILE", help="Refuse unless the scan has this protocol.")
    ] = None,
    operator: options.Operator = None,
    allow_homing: options.AllowHoming = False,
    record: options.Record = None,
    phantom: Annotated[
        Text, Option(metavar="NAME|FILE", help="Simulator: by default, the scan's own.")
    ] = None,
    speed: options.Speed = None,
    seed: options.Seed = None,
    fault: options.Faults = None,
    as_json: options.Json = False,
) -> None:
    """Continue an interrupted scan, measuring only what is missing."""
    check_choice(simulate, rig, phantom=phantom, speed=speed, seed=seed, fault=fault)
    stored = rotascan.open_scan(path)
    if protocol and rotascan.load_protocol(protocol) != stored.protocol:
        raise InputError(f"{path} was begun with another protocol, {stored.protocol.name}.")
    simulation = {"phantom": phantom, "speed": speed or 1, "seed": seed, "faults": fault or ()}
    _take_up(stored, (), rig, operator, allow_homing, record, as_json, **simulation)


def _take_up(
    stored: Scan,
    again: tuple[int, ...],
    rig: Path | None,
    operator: Text,
    allow_homing: bool,
    record: Path | None,
    as_json: bool,
    **simulation: Any,
) -> None:
    check_file(stored, again)
    exam = stored.exam
    question = f"Is this {patient_line(exam)}, {exam.side} breast?"
    if exam.patient and has_terminal() and not ask(question):
        raise InputError("The patient and side were not confirmed, so nothing was measured.")
    with (
        chosen_rig(rig, like=stored, **simulation) as chosen,
        rotascan.connect(chosen, record=record) as scanner,
    ):
        scanner.check_analyzer(stored.protocol, resuming=stored)
        home(scanner, allow_homing)
        _await_position(scanner, exam, "She must lie just as she did.")
        _run(
            scanner, partial(scanner.start_resume, stored, repeat=again, operator=operator), as_json
        )


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _phantom_exam(given: dict[str, Any], phantom: rotascan.Phantom | Text) -> Exam:
    """A simulated scan with no patient is one of the simulator's phantom, in the cup it fills."""
    model = rotascan.load_phantom(phantom or "lesion", given.get("cup_mm", 110))
    cup_mm = min(rotascan.CUPS_MM, key=lambda cup_mm: abs(cup_mm - 2 * model.radius_mm))
    empty = model.permittivity == 1 and not (model.inclusions or model.skin)
    return Exam(subject="empty" if empty else "phantom", **{"cup_mm": cup_mm, **given})


def _await_position(scanner: Scanner, exam: Exam, remark: str) -> None:
    if exam.patient:
        warn_of_daily_check(scanner)
    asking = exam.patient and has_terminal() and not scanner.rig.simulation
    if asking and not ask(f"Position the {exam.side} breast. {remark} Start?"):
        raise InputError("Not started, so nothing was measured.")


def _run(scanner: Scanner, start: Start, as_json: bool) -> None:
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
    elif not failure and (again := stored.doubtful_passes):
        numbers = ", ".join(str(tx + 1) for tx in again)
        if ask(f"Doubtful passes: {numbers}. Measure them again?", default=True):
            return partial(scanner.start_resume, stored, repeat=again)
    return None


def _explain(stored: Scan, failure: BaseException) -> str:
    cause = str(failure) if isinstance(failure, rotascan.ScanError) else "Stopped on request."
    kept = f"{stored.acquired.sum()} of {stored.acquired.size} sweeps are kept in {stored.path}"
    if isinstance(failure, rotascan.MovedError):
        return f"{cause} {kept}; `rotascan scan --replaces` scans that breast again."
    return f"{cause} {kept}{'' if stored.complete else '; `rotascan resume` continues it'}."
