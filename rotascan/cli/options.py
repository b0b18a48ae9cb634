"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Motion(StrEnum):
    """The choices of `--motion`."""

    stepped = "stepped"
    continuous = "continuous"


ScanFile = Annotated[Path, Argument(metavar="SCAN.h5", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
RigFile = Annotated[Path | None, Option("--rig", metavar="RIG.toml", help="The rig to use.")]
ProtocolName = Annotated[
    str | None,
    Option(
        "--protocol",
        metavar="NAME|FILE",
        help="mammowave (the default), mammowave-triplet, quick, or a TOML file.",
    ),
]
MotionChoice = Annotated[Motion, Option("--motion", case_sensitive=False)]
Cup = Annotated[int | None, Option("--cup", metavar="95|110|134", help="Cup diameter in mm.")]
Operator = Annotated[str | None, Option("--operator", metavar="NAME", help="Who is doing this.")]
AllowHoming = Annotated[
    bool, Option("--allow-homing", help="Nobody is on the table: home without asking.")
]
Record = Annotated[
    Path | None,
    Option("--record", metavar="FILE", help="Record the wire traffic: raw S21, but no identity."),
]

Simulate = Annotated[bool, Option("--simulate", help="Use simulated instruments.")]
PhantomName = Annotated[
    str | None,
    Option(
        "--phantom",
        metavar="NAME|FILE",
        help="Simulator: lesion (the default), healthy, empty, or a TOML file.",
    ),
]
Replay = Annotated[
    Path | None, Option("--replay", metavar="SCAN.h5", help="Simulator: serve this scan's data.")
]
Speed = Annotated[
    str | None, Option("--speed", metavar="N|max", help="Simulator: times real time (default 1).")
]
Seed = Annotated[int | None, Option("--seed", min=0, help="Simulator: makes the noise repeatable.")]
Faults = Annotated[
    list[str] | None,
    Option(
        "--fault",
        metavar="NAME[@SWEEP][:SIZE]",
        help="Simulator: inject a fault. `rotascan faults` lists them.",
    ),
]
