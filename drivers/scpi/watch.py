"""Checks after every sweep that nobody has changed the analyzer's settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.scpi.codec import Reply, garbled, parse_array, parse_word
from rotascan.drivers.scpi.session import Session


@dataclass(frozen=True)
class Reading:
    """One setting: its name in messages, its query, and the answer that it should keep giving."""

    name: str
    query: str
    answer: str

    def read(self, session: Session) -> str:
        """Return the answer that the analyzer gives now."""
        return session.ask(self.query)


@dataclass(frozen=True)
class MeanReading(Reading):
    """A setting that has a complex value at each of so many points. Its answer is their mean."""

    points: int

    def read(self, session: Session) -> str:
        """Return the mean of the values that the analyzer gives now."""
        return mean_of(session.request(self.query), self.points)


def mean_of(reply: Reply, points: int) -> str:
    """Return the mean of complex values, to so few digits that text and binary give the same."""
    return f"{parse_array(reply, 2 * points).view(complex).mean():.6g}"


def confirmed(session: Session, name: str, query: str, wanted: str) -> Reading:
    """Return a setting as it reads back, or raise `InstrumentError` unless it begins as wanted."""
    answer = session.ask(query)
    fields = zip(answer.split(","), wanted.split(","), strict=False)
    if not all(parse_word(got.strip()).startswith(parse_word(want)) for got, want in fields):
        raise InstrumentError(
            f"The analyzer's {name} stays at {answer[:40]!r} and should be {wanted}.",
            "Set it by hand, or restart the analyzer's program.",
        )
    return Reading(name, query, answer)


class WatchedSettings:
    """The settings that must stay the same throughout a scan.

    `by_driver` is what the driver set, and can set again. `by_operator` is calibration and
    processing, which only the operator can put back.
    """

    def __init__(
        self, session: Session, by_driver: list[Reading], by_operator: list[Reading]
    ) -> None:
        self._by_driver, self._by_operator = by_driver, by_operator
        self._means = [reading for reading in by_operator if isinstance(reading, MeanReading)]
        short = [reading for reading in by_driver + by_operator if reading not in self._means]
        self._query = ";:".join(reading.query for reading in short)
        self._answer = ";".join(reading.answer for reading in short)
        # If the analyzer answers all the queries joined, a check takes one exchange.
        self._in_one_line = session.try_ask(self._query) == self._answer

    def check_unchanged(self, session: Session) -> None:
        """Raise an error that names any setting which no longer reads as it did."""
        same = self._in_one_line and session.ask(self._query) == self._answer
        if same and not _changes(session, self._means):
            return
        if changes := _changes(session, self._by_driver):
            raise PassingError(
                f"The analyzer's settings changed during the scan: {changes}.",
                "Leave its controls alone while a scan runs.",
            )
        if changes := _changes(session, self._by_operator):
            raise InstrumentError(
                f"The analyzer's calibration or processing changed during the scan: {changes}.",
                "Put it back as it was, then resume.",
            )
        if self._in_one_line:
            raise garbled("its settings read differently from one moment to the next")


def _changes(session: Session, readings: Sequence[Reading]) -> str:
    return "; ".join(
        f"{reading.name} went from {reading.answer[:60]} to {answer[:60]}"
        for reading in readings
        if (answer := reading.read(session)) != reading.answer
    )
