"""`rotascan learn-antennas`: the guided scans that give a rig's later scans their maps."""

from dataclasses import replace
from typing import Annotated

import typer
from typer import Option

import rotascan
from rotascan import InputError
from rotascan.cli import options
from rotascan.cli.output import ask, has_terminal, print_json
from rotascan.cli.progress import ScanDisplay
from rotascan.cli.rigs import RigChoice, home
from rotascan.protocols import DEFAULT_PROTOCOL
from rotascan.service import ROD_MM, antenna_status

app = typer.Typer()

_LABELS = {"empty": "Empty chamber", "rod": "Metal rod", "check": "Daily check's reference"}


@app.command()
@options.grouped
def learn_antennas(
    choice: RigChoice,
    rod_mm: Annotated[float, Option(metavar="MM", help="The metal rod's diameter.")] = ROD_MM,
    protocol: options.ProtocolName = None,
    status: Annotated[
        bool, Option("--status", help="Measure nothing: say whether the antennas are learnt.")
    ] = False,
    operator: options.Operator = None,
    allow_homing: options.AllowHoming = False,
    as_json: options.Json = False,
) -> None:
    """Scan the empty chamber and a metal rod, and keep the antennas with the rig.

    Exits 0 only if the antennas are learnt and still hold.
    """
    if status:
        chosen = rotascan.load_rig(choice.rig or rotascan.REFERENCE_RIG)
        standing = antenna_status(chosen, simulated=choice.simulate)
    else:
        if choice.simulate:
            choice = replace(choice, phantom=choice.phantom or "chamber")
        with choice.open() as chosen, rotascan.connect(chosen, record=choice.record) as scanner:
            learning = scanner.prepare_antennas(rod_mm, protocol or DEFAULT_PROTOCOL, operator)
            if not (choice.simulate or has_terminal()):
                raise InputError("Someone must put the rod in, so this command needs a terminal.")
            home(scanner, allow_homing)
            while learning.stage:
                if not (choice.simulate or ask(f"{learning.instruction} Start?")):
                    raise InputError("Not finished, so the rig's antennas are as they were.")
                display = ScanDisplay("SIMULATED: " * scanner.simulated + _LABELS[learning.stage])
                display.follow(scanner.start_antenna_scan(learning, [display]))
            standing = scanner.antenna_status()

    if as_json:
        learnt = standing.model.summary() if standing.model else {}
        print_json({"state": standing.state, "message": standing.message, **learnt})
    else:
        simulated = choice.simulate or chosen.simulation
        typer.echo(f"{'SIMULATED rig. ' if simulated else ''}{standing.message}")
    raise typer.Exit(standing.state != "learnt")
