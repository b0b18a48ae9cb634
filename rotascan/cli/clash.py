"""Catches a mistyped patient ID on the command line, before anything moves."""

from typing import Annotated

from typer import Option

import rotascan
from rotascan.cli.output import ask, has_terminal, say

AllowClash = Annotated[
    bool, Option("--allow-clash", help="Go on if the ID is known with another name or birth date.")
]


def check_identity(patient: rotascan.Patient, simulated: bool) -> None:
    """Ask, warn or refuse if the archive knows this patient with other details."""
    if not (clash := rotascan.find_clash(patient)):
        return
    if has_terminal():
        known = clash.known
        on_record = ", ".join(str(p) for p in (known.id, known.name, known.birth_date) if p)
        if not ask(f"{clash.message} On record: {on_record}. Scan as typed?"):
            raise rotascan.ClashError(clash, "Nothing was measured.")
    # A simulation has nobody to mistake, and a patient may well enrol again under a new ID.
    elif simulated or clash.fields == ("ID",):
        say(f"Warning: {clash.message}")
    else:
        raise rotascan.ClashError(clash, "Check what was typed, or give --allow-clash.")
