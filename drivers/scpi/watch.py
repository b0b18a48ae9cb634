"""Checks after every sweep that nobody has changed the analyzer's settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.scpi.codec import garbled
from rotascan.drivers.scpi.session import Session


@dataclass(frozen=True)
class Reading:
    """One setting: its name in messages, its query, and the answer that it should keep giving."""

    name: str
    query: str
    answer: str


@dataclass(frozen=True)
class WatchedSettings:
    """The settings that must stay the same throughout a scan."""

    by_driver: tuple[Reading, ...]
    """What the driver set, and can set again."""
    by_operator: tuple[Reading, ...]
    """Calibration and processing, which only the operator can put back."""
    in_one_line: bool
    """Whether the analyzer answers all the queries joined, which takes one exchange."""


def start_watch(
    session: Session, by_driver: Sequence[Reading], by_operator: Sequence[Reading]
) -> WatchedSettings:
    """Return the settings to check, having tested whether one line can query them all."""
    query, answer = _joined([*by_driver, *by_operator])
    return WatchedSettings(
        tuple(by_driver), tuple(by_operator), in_one_line=session.try_ask(query) == answer
    )


def check_unchanged(session: Session, watch: WatchedSettings) -> None:
    """Raise an error that names any setting which no longer reads as it did."""
    query, answer = _joined(watch.by_driver + watch.by_operator)
    if watch.in_one_line and session.ask(query) == answer:
        return
    if changes := _changes(session, watch.by_driver):
        raise PassingError(
            f"The analyzer's settings changed during the scan: {changes}.",
            "Leave its controls alone while a scan runs.",
        )
    if changes := _changes(session, watch.by_operator):
        raise InstrumentError(
            f"The analyzer's calibration or processing changed during the scan: {changes}.",
            "Put it back as it was, then resume.",
        )
    if watch.in_one_line:
        raise garbled("its settings read differently from one moment to the next")


def _joined(readings: Sequence[Reading]) -> tuple[str, str]:
    return ";:".join(r.query for r in readings), ";".join(r.answer for r in readings)


def _changes(session: Session, readings: Sequence[Reading]) -> str:
    return "; ".join(
        f"{reading.name} went from {reading.answer[:60]} to {answer[:60]}"
        for reading in readings
        if (answer := session.ask(reading.query)) != reading.answer
    )
