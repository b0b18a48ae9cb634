"""Sets the analyzer up for a sweep, and checks each setting by reading it back."""

import re
from collections.abc import Iterator, Mapping

from rotascan.drivers.analyzer import UNCHECKED
from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.scpi.codec import (
    parse_number,
    parse_numbering,
    parse_word,
)
from rotascan.drivers.scpi.dialects import Dialect
from rotascan.drivers.scpi.session import Session
from rotascan.drivers.scpi.watch import MeanReading, Reading, confirmed, mean_of
from rotascan.protocols.protocol import Sweep

MAX_CHANNELS = 160  # An E5071C can have that many.
_ERROR_TERM = "mean transmission tracking"
# The calibrations that need no sweep from port 2 for S21. The names in brackets are R&S's.
_ONE_DIRECTION = re.compile(r"NONE|RESP|SOLT1|1 ?P|^(REFL|RSH|FOP|FR?TR|RTR|OPTP)", re.IGNORECASE)


def set_channel(session: Session, dialect: Dialect) -> list[Reading]:
    """Set up an unaveraged sweep that starts only on the driver's trigger.

    Returns the settings as they read back.
    """
    session.command(*dialect.prepare, "SENS1:AVER OFF")
    session.attempt(*dialect.optional)
    wanted = {**dialect.prepared, "averaging": ("SENS1:AVER?", "OFF")}
    return [confirmed(session, name, *setting) for name, setting in wanted.items()]


def limit_power(session: Session, dialect: Dialect) -> list[Reading]:
    """Clear whatever could transmit more than channel 1's power, and return it as it reads back."""
    present = {
        name: (header, value)
        for name, (header, value) in dialect.power_if_present.items()
        if session.try_ask(f"{header}?") is not None
    }
    readings = enforce(session, {**dialect.power, **present})
    if channels := dialect.channels:
        listed = session.ask(channels.catalogue)
        header, held = channels.hold
        numbers = parse_numbering(listed, channels.fields)
        if channels.counted:
            numbers = list(range(1, min(int(parse_number(listed)), MAX_CHANNELS) + 1))
        others = (number for number in numbers if number != 1)
        holds = {f"sweeping of channel {n}": (header.format(n), held) for n in others}
        readings.append(Reading("list of channels", channels.catalogue, listed))
        readings += enforce(session, holds)
    return readings


def limit_reverse_power(session: Session, dialect: Dialect, needed: bool) -> list[Reading] | None:
    """Tie port 2's power to the channel's, and return the settings as they read back.

    If the analyzer refuses and port 2 is not `needed`, returns None: it must then not transmit.
    """
    try:
        return enforce(session, dialect.reverse_power)
    except InstrumentError as error:
        if needed or isinstance(error, PassingError):
            raise
        return None


def enforce(session: Session, settings: Mapping[str, tuple[str, str]]) -> list[Reading]:
    """Set each header to its value, and return the settings as they read back."""
    session.command(*(f"{header} {value}" for header, value in settings.values()))
    return [
        confirmed(session, name, f"{header}?", value) for name, (header, value) in settings.items()
    ]


def check_processing(session: Session, queries: Mapping[str, str]) -> list[Reading]:
    """Refuse any processing that would alter the data, and return the settings read.

    It is not switched off for the operator, who may have meant it to be on.
    """
    readings = list(_try_each(session, queries))
    if active := [r.name for r in readings if parse_word(r.answer)[:4] not in ("OFF", "NORM")]:
        raise InstrumentError(
            f"The analyzer has {' and '.join(active)} switched on, which would alter the "
            "measurement.",
            "Switch that off on the analyzer.",
        )
    return readings


def read_calibration(session: Session, dialect: Dialect) -> list[Reading]:
    """Return whether error correction is on and, if so, what describes the calibration."""
    correction = Reading("correction", "SENS1:CORR:STAT?", session.ask("SENS1:CORR:STAT?"))
    if parse_word(correction.answer) == "OFF":
        return [correction]
    return [correction, *_try_each(session, dialect.calibration)]


def read_error_term(session: Session, dialect: Dialect, points: int) -> list[Reading]:
    """Return the mean of one of the calibration's error terms, if the analyzer gives it."""
    if (query := dialect.error_term) and (reply := session.try_request(query)):
        return [MeanReading(_ERROR_TERM, query, mean_of(reply, points), points)]
    return []


def describe_processing(dialect: Dialect, readings: list[Reading]) -> dict[str, str]:
    """Return what `check_processing` found, as it is recorded with a scan."""
    answered = {reading.name for reading in readings}
    return {
        name.replace(" ", "_"): "off" if name in answered else UNCHECKED
        for name in dialect.processing
    }


def describe_power(dialect: Dialect, readings: list[Reading]) -> dict[str, str]:
    """Return the power settings that the analyzer did not have, as they are recorded."""
    lacking = dialect.power_if_present.keys() - {reading.name for reading in readings}
    return {name.replace(" ", "_"): UNCHECKED for name in sorted(lacking)}


def describe_calibration(dialect: Dialect, readings: list[Reading]) -> dict[str, str]:
    """Return what was read of the calibration, as it is recorded with a scan."""
    answers = {reading.name: reading.answer.strip("'\"") for reading in readings}
    state = parse_word(answers.pop("correction")).lower()
    names = [*dialect.calibration, *([_ERROR_TERM] if dialect.error_term else [])]
    return {"correction": state} | {
        name.replace(" ", "_"): answers.get(name, UNCHECKED) for name in names if state != "off"
    }


def sweeps_both_ways(calibration: Mapping[str, str]) -> bool:
    """Return whether the calibration makes port 2 transmit. One of unknown type is taken to."""
    return calibration["correction"] != "off" and not _ONE_DIRECTION.search(calibration["type"])


def _try_each(session: Session, queries: Mapping[str, str]) -> Iterator[Reading]:
    for name, query in queries.items():
        if (answer := session.try_ask(query)) is not None:
            yield Reading(name, query, answer)


def sweep_times(
    session: Session, dialect: Dialect, sweep: Sweep, calibration: Mapping[str, str]
) -> tuple[float, float]:
    """Return the expected time of the whole sweep, and of its forward part."""
    directions = 2 if sweeps_both_ways(calibration) else 1
    forward_s = sweep.duration_s
    if dialect.sweep_time:
        forward_s = parse_number(session.ask(dialect.sweep_time))
        if dialect.sweep_time_is_total:
            forward_s /= directions
    return directions * forward_s, forward_s
