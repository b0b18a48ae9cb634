"""Builds a rig from the answers in the set-up sheet, so that nobody has to edit TOML."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import rotascan
from rotascan import InputError, Rig
from rotascan.gui.models.message import Message
from rotascan.service import SerialPort, default_rig, new_rig, serial_ports

Sense = Literal[1, -1]


@dataclass(frozen=True, kw_only=True)
class Answers:
    """What was entered in the set-up sheet. A sense is the direction in which an axis counts up."""

    name: str
    address: str
    port: str
    turntable: str
    tx_sense: Sense
    rx_sense: Sense


def current_setup(source: object) -> tuple[Rig | None, list[SerialPort]]:
    """Return the real rig that is set up, if one can be read, and this computer's serial ports."""
    rig = None
    with suppress(InputError):
        rig = rotascan.load_rig(source) if isinstance(source, Path) else default_rig()
    return (None if rig and rig.simulation else rig), serial_ports()


def make_rig(answers: Answers, like: Rig | None) -> Rig:
    """Return a rig from the answers, with its other settings taken from `like` if that is given."""
    rig = new_rig(
        name=answers.name,
        analyzer_address=answers.address,
        port=answers.port,
        turntable=answers.turntable,
        like=like,
    )
    axes = {}
    for name, axis, sense in (("tx", rig.tx, answers.tx_sense), ("rx", rig.rx, answers.rx_sense)):
        if sense != axis.sense:
            # Mirror the zero about the middle of the travel, so that a full turn still fits.
            axes[name] = axis.replace(
                sense=sense, zero_deg=axis.min_deg + axis.max_deg - axis.zero_deg
            )
    return rig.replace(**axes)


def check_answers(answers: Answers, like: Rig | None) -> Message:
    """Test the connection to the rig that the answers describe. Nothing moves."""
    report = rotascan.check_connection(make_rig(answers, like))
    if report.passed:
        return Message("good", "Both instruments answer", "Their settings fit the rig.")
    first = next(check for check in report.checks if check.outcome == "fail")
    return Message("danger", f"Failed: {first.name}", f"{first.detail} {first.fix}")
