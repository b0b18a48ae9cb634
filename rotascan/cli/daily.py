"""The `daily-check` command."""

from typing import Annotated, Any

import typer
from typer import Option

import rotascan
from rotascan import InputError
from rotascan.cli import options
from rotascan.cli.output import ask, has_terminal, print_json, say
from rotascan.cli.progress import ScanDisplay
from rotascan.cli.rigs import RigChoice, home
from rotascan.service import DailyResult, DailyStatus
from rotascan.service.daily.history import Subject

app = typer.Typer()

_RECENT = 7
_COLUMNS = "{:<16}  {:<8}  {:>13}  {:>8}  {:>8}  {}"


@app.command()
@options.grouped
def daily_check(
    choice: RigChoice,
    set_baseline: Annotated[
        bool, Option("--set-baseline", help="The rig is sound: make this scan its baseline.")
    ] = False,
    reason: Annotated[
        str | None, Option(metavar="TEXT", help="Why a new baseline is set. It stays on record.")
    ] = None,
    subject: Annotated[
        Subject | None,
        Option(case_sensitive=False, help="What a new baseline scans. At first: empty."),
    ] = None,
    status: Annotated[
        bool, Option("--status", help="Measure nothing: show the state and the whole trend.")
    ] = False,
    operator: options.Operator = None,
    allow_homing: options.AllowHoming = False,
    as_json: options.Json = False,
) -> None:
    """Compare a short scan with the rig's baseline. Exits 0 only if the check stands passed."""
    if status:
        if set_baseline:
            raise InputError("--status measures nothing, so it cannot set a baseline.")
        chosen = rotascan.load_rig(choice.rig or rotascan.REFERENCE_RIG)
        simulated = choice.simulate or chosen.simulation is not None
        standing = rotascan.daily_status(chosen, simulated=simulated)
    else:
        with choice.open() as chosen, rotascan.connect(chosen, record=choice.record) as scanner:
            _run(
                scanner,
                allow_homing,
                set_baseline=set_baseline,
                subject=subject,
                operator=operator,
                reason=reason,
            )
            simulated, standing = scanner.simulated, scanner.daily_status()
            _warn_of_antennas(scanner)

    history = rotascan.daily_history(chosen, simulated=simulated)
    if as_json:
        print_json(_summary(standing, simulated, history))
    else:
        _print_trend(history if status else history[-_RECENT:])
        typer.echo(f"{'SIMULATED rig. ' if simulated else ''}{standing.message}")
    raise typer.Exit(standing.state != "passed")


def warn_of_daily_check(scanner: rotascan.Scanner) -> None:
    """Warn if the daily check is not passed. Whether to scan is the operator's decision."""
    simulation = scanner.rig.simulation
    standing = scanner.daily_status()
    if standing.state != "passed" and not (simulation and simulation.replay):
        say(
            f"Warning: daily check {standing.state}. {standing.message} See `rotascan daily-check`."
        )
    _warn_of_antennas(scanner)


def _warn_of_antennas(scanner: rotascan.Scanner) -> None:
    if (antennas := scanner.antenna_status()).state == "changed":
        say(f"Warning: {antennas.message} See `rotascan learn-antennas`.")


def _run(scanner: rotascan.Scanner, allow_homing: bool, **choices: Any) -> None:
    check = scanner.prepare_daily_check(**choices)
    home(scanner, allow_homing)
    asking = has_terminal() and not (scanner.rig.simulation or allow_homing)
    if asking and not ask(f"{check.instruction} Start?"):
        raise InputError("Not started, so nothing was measured.")
    display = ScanDisplay("SIMULATED daily check" if scanner.simulated else "Daily check")
    display.follow(scanner.start_daily_check(**choices, listeners=[display]))


def _summary(standing: DailyStatus, simulated: bool, history: list[DailyResult]) -> dict[str, Any]:
    return standing.record.model_dump(mode="json") | {
        "message": standing.message,
        "simulated": simulated,
        "history": [result.model_dump(mode="json", exclude={"rig_digest"}) for result in history],
    }


def _print_trend(history: list[DailyResult]) -> None:
    def figure(value: float | None) -> str:
        return "" if value is None else f"{value:z.1f}"

    if history:
        heads = "When", "Result", "Difference dB", "Level dB", "Delay ps", "Operator"
        typer.echo(_COLUMNS.format(*heads))
    for result in history:
        typer.echo(
            _COLUMNS.format(
                f"{result.checked_at.astimezone():%Y-%m-%d %H:%M}",
                "baseline" if result.is_baseline else "passed" if result.passed else "FAILED",
                *map(figure, (result.difference_db, result.level_db, result.delay_ps)),
                ": ".join(filter(None, (result.operator, result.reason))),
            ).rstrip()
        )
