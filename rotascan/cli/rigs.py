"""Chooses a command's rig, and asks the operator before homing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rotascan
from rotascan.cli.output import ask, has_terminal, say


def check_choice(simulate: bool, rig: Path | None, **simulator_options: object) -> None:
    """Require one of `--simulate` and `--rig`, and refuse simulator options with `--rig`."""
    if simulate == (rig is not None):
        raise rotascan.InputError("Give either --simulate or --rig RIG.toml.")
    for name, value in simulator_options.items():
        if rig and value is not None:
            raise rotascan.InputError(f"--{name} is an option of --simulate, not of --rig.")


@contextmanager
def chosen_rig(rig_file: Path | None, **simulation: Any) -> Iterator[rotascan.Rig]:
    """Yield the rig in a file or, without one, a simulator that lasts as long as the block."""
    if rig_file:
        yield rotascan.load_rig(rig_file)
    else:
        with rotascan.simulate(**simulation) as simulator:
            yield simulator.rig


def home(scanner: rotascan.Scanner, allow_homing: bool) -> None:
    """Home the rig unless it is homed, once the operator has said that the table is clear."""
    if scanner.homed:
        return
    asking = not (allow_homing or scanner.rig.simulation)
    if asking and not has_terminal():
        raise rotascan.InputError(
            "The rig must be homed, and its arms turn blindly while it is.",
            "Make sure that nobody is on the table, and add --allow-homing.",
        )
    if asking and not ask("The arms will turn blindly to find home. Is the table clear?"):
        raise rotascan.InputError("Not homed, so nothing was measured.")
    say("Homing.")
    scanner.home()
