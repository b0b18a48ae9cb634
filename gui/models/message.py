"""Messages for the operator, and the formatting of errors, times and names in them."""

import logging
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from PyQt6.QtCore import QLocale

from rotascan import Patient, RotascanError
from rotascan.acquisition import readable_name

_log = logging.getLogger("rotascan.console")


@dataclass(frozen=True)
class Message:
    """A title and a detail to show in a `Notice`. The tone sets its colour and its icon."""

    tone: Literal["accent", "good", "warn", "danger"]
    title: str
    detail: str = ""


def failure(title: str, error: BaseException) -> Message:
    """Return the message that reports an error under a title."""
    return Message("danger", title, explain(error))


def explain(error: BaseException) -> str:
    """Return an error's text for the operator. An unexpected error is also logged."""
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
    """Return a duration as minutes and seconds, such as "8:21"."""
    minutes, rest = divmod(max(round(seconds), 0), 60)
    return f"{minutes}:{rest:02}"


def format_time(time: datetime) -> str:
    """Return the local date and time, to the minute."""
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 scan" or "2 scans"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def passes(indices: Iterable[int]) -> str:
    """Name passes for the operator, counting from 1: "pass 2", "passes 2, 5" or "4 passes"."""
    numbers = [str(tx + 1) for tx in sorted(indices)]
    if len(numbers) > 3:
        return f"{len(numbers)} passes"
    return f"pass {numbers[0]}" if len(numbers) == 1 else f"passes {', '.join(numbers)}"


def bidi_isolated(text: str) -> str:
    """Mark text so that a right-to-left name cannot reorder the sentence round it."""
    return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"


def describe_patient(patient: Patient) -> str:
    """Return the patient's name, ID and birth date on one line."""
    parts = (
        patient.name and bidi_isolated(patient.display_name),
        f"ID {bidi_isolated(patient.id)}",
        f"born {patient.birth_date}" if patient.birth_date else None,
    )
    return "\N{LEFT-TO-RIGHT MARK}" + ", ".join(filter(None, parts))


def describe_birth(patient: Patient) -> str:
    """Return her birth date in words with her age, such as "14 March 1970, aged 56"."""
    born = patient.birth_date
    if born is None:
        return ""
    # Not strftime, whose months follow the computer's language while the console is in English.
    month = QLocale(QLocale.Language.English).monthName(born.month)
    return f"{born.day} {month} {born.year}, aged {patient.age_years}"


def describe_order(order: Mapping[str, Any]) -> Message | None:
    """Return the message that shows an order in full, its alerts first, or None if it is empty."""
    number, referrer = order.get("accession_number"), readable_name(order.get("referrer"))
    parts = (
        order.get("procedure"),
        number and f"accession {number}",
        referrer and f"from {referrer}",
    )
    text = " · ".join(map(bidi_isolated, filter(None, parts)))
    if alerts := order.get("alerts"):
        return Message("danger", f"Alert: {alerts}", f"Order: {text}" if text else "")
    return Message("accent", "Order", text) if text else None
