"""What the console tells the operator, and how failures become such words."""

import logging
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rotascan import Patient, RotascanError

_log = logging.getLogger("rotascan.console")


@dataclass(frozen=True)
class Message:
    tone: Literal["accent", "good", "warn", "danger"]
    title: str
    detail: str = ""


def failure(title: str, error: BaseException) -> Message:
    return Message("danger", title, explain(error))


def explain(error: BaseException) -> str:
    if isinstance(error, RotascanError):
        return str(error)
    # Only our own errors promise to hold no identity, so the text of any other is dropped.
    kind = type(error).__name__
    _log.error("%s\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
    return (
        f"The software met a fault of its own ({kind}). Whatever was stored is safe. "
        "Try again, and if it comes back send console.log from the data folder to your engineer."
    )


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(max(round(seconds), 0), 60)
    return f"{minutes}:{rest:02}"


def format_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def passes(indices: Iterable[int]) -> str:
    numbers = [str(tx + 1) for tx in sorted(indices)]
    if len(numbers) > 3:
        return f"{len(numbers)} passes"
    return f"pass {numbers[0]}" if len(numbers) == 1 else f"passes {', '.join(numbers)}"


def bidi_isolated(text: str) -> str:
    """Keeps a right-to-left name from reordering the sentence round it."""
    return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"


def describe_patient(patient: Patient) -> str:
    parts = (
        patient.name and bidi_isolated(patient.name),
        f"ID {bidi_isolated(patient.id)}",
        f"born {patient.birth_date}" if patient.birth_date else None,
    )
    return "\N{LEFT-TO-RIGHT MARK}" + ", ".join(filter(None, parts))
