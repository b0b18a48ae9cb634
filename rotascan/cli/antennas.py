"""`rotascan antennas`: learning the antennas, for tomography."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rotascan import learn_antennas, save_antennas
from rotascan.acquisition.destinations import destination
from rotascan.acquisition.files import check_new
from rotascan.cli import options
from rotascan.cli.output import print_fields, print_json

app = typer.Typer()


@app.command()
def antennas(
    empty: Annotated[Path, Argument(metavar="EMPTY.h5", help="A scan of the empty chamber.")],
    rod: Annotated[Path, Argument(metavar="ROD.h5", help="A scan of a centred metal cylinder.")],
    rod_mm: Annotated[float, Option(metavar="MM", help="The cylinder's diameter.")],
    output: Annotated[
        str, Option("-o", "--output", metavar="ANTENNAS.h5", help="A new file, or a folder.")
    ],
    as_json: options.Json = False,
) -> None:
    """Learn the antennas from two scans, for `rotascan image --antennas`."""
    path = destination(output, "antennas.h5")
    check_new(path)
    learnt = learn_antennas(empty, rod, rod_mm)
    save_antennas(learnt, path)
    if as_json:
        print_json({"file": str(path), **learnt.summary()})
        return
    low_ghz, high_ghz = learnt.frequency_hz[[0, -1]] / 1e9
    print_fields(
        {
            "File": f"{path} (SIMULATED)" if learnt.simulated else path,
            "Band": f"{low_ghz:g} to {high_ghz:g} GHz, {len(learnt.frequency_hz)} frequencies",
            "RX phase centre": f"{learnt.rx_centre_mm:.1f} mm from the axis",
            "Misfit": f"{learnt.misfit_db:.0f} dB",
        }
    )
