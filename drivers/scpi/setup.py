"""Sets the analyzer up for a sweep, and checks each setting by reading it back."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.scpi.codec import (
    Reply,
    parse_array,
    parse_catalogue,
    parse_number,
    parse_word,
)
from rotascan.drivers.scpi.dialects import Dialect, NamedTraces
from rotascan.drivers.scpi.session import Session
from rotascan.drivers.scpi.watch import Reading
from rotascan.protocols.protocol import Sweep

FREQUENCY_TOLERANCE = 1e-6

# The field of `Sweep`: its command, its name in messages, its unit, and the rounding allowed.
STIMULUS = {
    "start_hz": ("SENS1:FREQ:STAR", "start frequency", " Hz", 1.0),
    "stop_hz": ("SENS1:FREQ:STOP", "stop frequency", " Hz", 1.0),
    "points": ("SENS1:SWE:POIN", "number of points", "", 0.0),
    "if_bandwidth_hz": ("SENS1:BWID", "IF bandwidth", " Hz", 1e-3),
    "power_dbm": ("SOUR1:POW", "power", " dBm", 1e-3),
}
_PLAIN_SWEEP = {"sweep type": ("SENS1:SWE:TYPE?", "LIN"), "averaging": ("SENS1:AVER?", "OFF")}
_ONE_DIRECTION = re.compile(r"NONE|RESP|SOLT1|1PATH|1 ?P", re.IGNORECASE)


def command(session: Session, *commands: str) -> None:
    """Send commands that must all be accepted."""
    for text in commands:
        session.write(text)
        if errors := session.errors():
            raise InstrumentError(
                "The analyzer refused a setting.",
                "Check the protocol against its limits, and that it is in its ordinary "
                f"S-parameter mode. ({text} gave {errors[0]})",
            )


def attempt(session: Session, *commands: str) -> None:
    """Send commands that some models refuse, and discard any errors that they cause."""
    session.write(*commands)
    session.errors()


def set_channel(session: Session, dialect: Dialect) -> list[Reading]:
    """Set up one linear, unaveraged S21 trace that sweeps only on the driver's trigger."""
    readings = _keep_one_trace(session, dialect.traces) if dialect.traces else []
    command(session, *dialect.prepare, "SENS1:SWE:TYPE LIN", "SENS1:AVER OFF")
    attempt(session, *dialect.speed_up)
    for name, (query, wanted) in {**dialect.prepared, **_PLAIN_SWEEP}.items():
        answer = session.ask(query)
        if not parse_word(answer).startswith(parse_word(wanted)):
            raise InstrumentError(
                f"The analyzer's {name} stays at {answer[:40]!r} and should be {wanted}.",
                "Set it by hand, or restart the analyzer's program.",
            )
        readings.append(Reading(name, query, answer))
    return readings


def _keep_one_trace(session: Session, traces: NamedTraces) -> list[Reading]:
    catalogue = parse_catalogue(session.ask(traces.catalogue))
    name = next((name for name, parameter in catalogue.items() if parameter == "S21"), None)
    if name is None:
        name = next(new for n in itertools.count(1) if (new := f"rotascan{n}") not in catalogue)
        command(session, traces.define.format(name))
    # Other traces can double the sweep time. They are deleted only once the S21 trace exists,
    # because deleting a channel's last trace deletes the channel and its calibration.
    others = (traces.delete.format(other) for other in catalogue if other != name)
    command(session, *others, traces.select.format(name))
    listed, selected = session.ask(traces.catalogue), session.ask(traces.selected)
    if parse_catalogue(listed) != {name: "S21"} or parse_word(selected) != name.upper():
        raise InstrumentError(
            f"The analyzer's channel 1 should hold one S21 trace, and holds {listed[:100]}.",
            "Delete the other traces by hand.",
        )
    return [
        Reading("list of traces", traces.catalogue, listed),
        Reading("selected trace", traces.selected, selected),
    ]


def set_stimulus(session: Session, sweep: Sweep) -> dict[str, Reading]:
    """Set the band, points, IF bandwidth and power, and return each as it reads back.

    Analyzers clamp and round settings without an error, and setting one end of the band can move
    the other. So all are sent before any is read back.
    """
    for field, (header, *_) in STIMULUS.items():
        session.write(f"{header} {getattr(sweep, field):.15g}")
    errors = session.errors()
    readings = {}
    for field, (header, name, unit, tolerance) in STIMULUS.items():
        readings[field] = Reading(name, f"{header}?", session.ask(f"{header}?"))
        wanted, actual = getattr(sweep, field), parse_number(readings[field].answer)
        if not math.isclose(actual, wanted, rel_tol=1e-9, abs_tol=tolerance):
            raise InstrumentError(
                f"The analyzer cannot use the {name} {wanted:.12g}{unit}: it reads back "
                f"{actual:.12g}{unit}.",
                f"Change sweep.{field} in the protocol.",
            )
    if errors:
        raise InstrumentError(
            "The analyzer objects to the sweep.", f"Check the protocol's [sweep]. ({errors[0]})"
        )
    return readings


def check_processing(session: Session, dialect: Dialect) -> list[Reading]:
    """Refuse any processing that would alter the data, and return the settings read.

    It is not switched off for the operator, who may have meant it to be on.
    """
    readings = list(_try_each(session, dialect.processing))
    if active := [r.name for r in readings if parse_word(r.answer)[:4] not in ("OFF", "NORM")]:
        raise InstrumentError(
            f"The analyzer has {' and '.join(active)} switched on, which would alter the data.",
            "Switch that off on the analyzer.",
        )
    return readings


def read_calibration(session: Session, dialect: Dialect) -> list[Reading]:
    """Return whether error correction is on and, if so, what describes the calibration."""
    correction = Reading("correction", "SENS1:CORR:STAT?", session.ask("SENS1:CORR:STAT?"))
    if parse_word(correction.answer) == "OFF":
        return [correction]
    return [correction, *_try_each(session, dialect.calibration)]


def _try_each(session: Session, queries: Mapping[str, str]) -> Iterator[Reading]:
    for name, query in queries.items():
        if (answer := session.try_ask(query)) is not None:
            yield Reading(name, query, answer)


def sweep_times(
    session: Session, dialect: Dialect, sweep: Sweep, calibration: Mapping[str, str]
) -> tuple[float, float]:
    """Return the expected time of the whole sweep, and of its forward part."""
    one_way = calibration["correction"] == "off" or _ONE_DIRECTION.search(
        calibration.get("type", "")
    )
    directions = 1 if one_way else 2
    forward_s = sweep.duration_s
    if dialect.sweep_time:
        forward_s = parse_number(session.ask(dialect.sweep_time))
        if dialect.sweep_time_is_total:
            forward_s /= directions
    return directions * forward_s, forward_s


def checked_frequencies(reply: Reply, sweep: Sweep) -> NDArray[np.float64]:
    """Return the analyzer's list of frequencies, if it is the grid that was asked for."""
    frequency_hz = parse_array(reply, sweep.points)
    wanted_hz = sweep.frequency_hz
    margin_hz = FREQUENCY_TOLERANCE * wanted_hz
    on_grid = (frequency_hz >= wanted_hz - margin_hz) & (frequency_hz <= wanted_hz + margin_hz)
    if not on_grid.all() or not (np.diff(frequency_hz) > 0).all():
        raise InstrumentError(
            "The analyzer's list of frequencies is not the even, rising grid that was asked for.",
            "Check that it sends numbers at full precision, and that the step is not too fine.",
        )
    return frequency_hz
