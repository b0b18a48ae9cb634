"""Commands for setting a rig up: `rig init`, `rig settings` and `rig ports`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import rotascan
from rotascan import REFERENCE_RIG, Rig
from rotascan.cli import options
from rotascan.cli.output import print_fields, print_json, say
from rotascan.service import controller_settings, new_rig, serial_ports, write_rig

app = typer.Typer(name="rig", no_args_is_help=True, help="Set a rig up.")

RigPath = Annotated[Path, Argument(metavar="[RIG.toml]")]


@app.command()
def init(
    path: Annotated[
        Path, Argument(metavar="[RIG.toml]", parser=options.file_or_folder("rig.toml"))
    ] = Path("rig.toml"),
    name: Annotated[str | None, Option(help="Default: the file's name.")] = None,
    analyzer: Annotated[
        str, Option(metavar="HOST[:PORT]|VISA", help="The analyzer's address.")
    ] = REFERENCE_RIG.analyzer.address,
    port: Annotated[
        str, Option(help="The turntable's serial port.")
    ] = REFERENCE_RIG.turntable.port,
    turntable: Annotated[str, Option(metavar="grbl|zaber")] = "grbl",
    as_json: options.Json = False,
) -> None:
    """Write a commented rig file, and print the controller settings that it needs."""
    rig = new_rig(
        name=name or path.stem[:64], analyzer_address=analyzer, port=port, turntable=turntable
    )
    write_rig(rig, path)
    say(
        f"Wrote {path}. Its axes' figures are guesses: correct them for your hardware.\n"
        "After any change, `rotascan rig settings` prints the lines below anew."
    )
    _print_settings(rig, path, as_json)


@app.command()
def settings(path: RigPath = Path("rig.toml"), as_json: options.Json = False) -> None:
    """Print the controller settings that a rig file needs."""
    _print_settings(rotascan.load_rig(path), path, as_json)


@app.command()
def ports(as_json: options.Json = False) -> None:
    """List this computer's serial ports, without opening any."""
    found = serial_ports()
    if as_json:
        print_json({"ports": [asdict(port) for port in found]})
    elif found:
        print_fields({port.device: port.description or "n/a" for port in found})
    else:
        say("No serial port was found. Check the turntable's USB cable and power.")


def _print_settings(rig: Rig, path: Path, as_json: bool) -> None:
    needed = controller_settings(rig)
    if as_json:
        print_json({"path": str(path), "settings": [asdict(setting) for setting in needed]})
    elif needed:
        say("Send the left column to the controller, a line at a time, from a serial terminal:")
        print_fields({setting.line: setting.meaning for setting in needed})
        if rig.turntable.driver == "grbl":
            say("Stock GRBL homes Z first: it must be built to home the rig's two axes instead.")
        say(f"Then run: rotascan doctor --rig {path}")
    else:
        say(f"The turntable driver {rig.turntable.driver!r} is not ours: see its own manual.")
