"""Notices, after every sweep, that somebody has touched the analyzer."""

from collections.abc import Sequence
from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.scpi.codec import garbled
from rotascan.drivers.scpi.session import Session


@dataclass(frozen=True)
class Reading:
    name: str
    query: str
    answer: str


@dataclass(frozen=True)
class Watch:
    ours: tuple[Reading, ...]
    """What the driver set, and can set again."""
    operators: tuple[Reading, ...]
    """Calibration and processing, which only the operator can put back."""
    in_one_line: bool
    """Whether the analyzer answers all the queries joined, which takes one exchange."""


def start_watch(session: Session, ours: Sequence[Reading], operators: Sequence[Reading]) -> Watch:
    query, answer = _joined([*ours, *operators])
    return Watch(tuple(ours), tuple(operators), in_one_line=session.probe(query) == answer)


def check_unchanged(session: Session, watch: Watch) -> None:
    query, answer = _joined(watch.ours + watch.operators)
    if watch.in_one_line and session.ask(query) == answer:
        return
    if changes := _changes(session, watch.ours):
        raise PassingError(
            f"The analyzer's settings changed during the scan: {changes}.",
            "Leave its controls alone while a scan runs.",
        )
    if changes := _changes(session, watch.operators):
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
