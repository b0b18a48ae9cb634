"""The `Analyzer` for every SCPI dialect."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotascan.drivers.analyzer import (
    AnalyzerInfo,
    AnalyzerSetup,
    CalibrationMethod,
    Standard,
    SweepTiming,
    check_power,
)
from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.link import OpenLink
from rotascan.drivers.scpi import calibration, setup, stimulus
from rotascan.drivers.scpi.codec import Block, garbled, parse_number, parse_trace, parse_word
from rotascan.drivers.scpi.dialects import Dialect
from rotascan.drivers.scpi.models import dialect_named, dialect_of
from rotascan.drivers.scpi.selection import Selection, measurable
from rotascan.drivers.scpi.session import REPLY_LIMIT_S, Session
from rotascan.drivers.scpi.watch import Reading, WatchedSettings
from rotascan.drivers.visa_link import is_raw_socket
from rotascan.protocols.errors import RotascanError
from rotascan.protocols.model import Model
from rotascan.protocols.protocol import MAX_POINTS, PARAMETERS, Parameter, Sweep, directions
from rotascan.protocols.rig import Rig

READY_LIMIT_S = 15.0
# The least time that a point can take, in units of 1 / IF bandwidth. Faster is no real sweep.
SHORTEST_POINT = 0.6


@dataclass(frozen=True)
class _Armed:
    sweep: Sweep
    setup: AnalyzerSetup
    selection: Selection
    swept_points: int


class ScpiAnalyzer:
    """The `CalibratingAnalyzer` driver for the SCPI families in `models.DIALECTS`."""

    def __init__(self, rig: Rig, clock: Clock, open_link: OpenLink) -> None:
        rig.analyzer.read_options(Model)
        self._config = rig.analyzer
        self._named = dialect_named(rig.analyzer.dialect) if rig.analyzer.dialect else None
        self._clock = clock
        self._open_link = open_link
        self._session: Session | None = None
        self._dialect: Dialect | None = None
        self._armed: _Armed | None = None
        self._rf_on = False
        self._swept = False
        self._pending_s = 0.0  # How long an abandoned sweep may still keep the analyzer busy.

    def connect(self) -> AnalyzerInfo:
        """Open a new connection, and return the analyzer's identity and limits."""
        self._armed = None
        session, dialect = self._reopen()
        if dialect.ready:
            self._await_hardware(session, dialect.ready)
        # Assuming a limit is safe: a setting beyond the true one will not read back as sent.
        assumed = (self._config.min_hz, self._config.max_hz, MAX_POINTS)
        min_hz, max_hz, max_points = (
            parse_number(answer) if (answer := session.try_ask(query)) else default
            for query, default in zip(dialect.limits, assumed, strict=True)
        )
        return AnalyzerInfo(session.identity, min_hz, max_hz, int(max_points))

    def configure(self, sweep: Sweep) -> AnalyzerSetup:
        """Set up an S21 sweep with RF off, and return the settings as they read back."""
        self._armed, self._swept = None, False
        check_power(sweep, self._config)
        self.set_rf(False)
        with self._exchange() as (session, family):
            power = setup.limit_power(session, family)
            channel = setup.set_channel(session, family)
            traces = family.traces.keep_one(session)
            dialect = family.for_trace(traces[0])
            recorded, frequencies = stimulus.set_stimulus(session, dialect, sweep)
            processing = setup.check_processing(session, dialect.processing)
            correction = setup.read_calibration(session, dialect)
            state = setup.describe_calibration(dialect, correction)
            reverse = setup.limit_reverse_power(session, dialect, setup.sweeps_both_ways(state))
            parameters = measurable(session, dialect.traces, traces, reverse is not None)
            sweep_s, forward_s = setup.sweep_times(session, dialect, sweep, state)
        transfer, frequency_hz = self._choose_transfer(sweep, dialect)
        points = len(stimulus.swept_hz(dialect, sweep))
        with self._exchange() as (session, _):
            by_driver = [*channel, *power, *(reverse or ()), *frequencies]
            if dialect.ready and (ready := session.try_ask(dialect.ready)):
                by_driver.append(Reading("hardware readiness", dialect.ready, ready))
            if transfer == "binary" and (order := session.try_ask("FORM:BORD?")):
                by_driver.append(Reading("byte order", "FORM:BORD?", order))
            corrects = state["correction"] != "off"
            terms = setup.read_error_term(session, dialect, points) if corrects else []
            by_operator = [*processing, *terms]
            selection = Selection(session, family, traces, by_driver, by_operator, correction)
        state = setup.describe_calibration(dialect, [*correction, *terms])
        settings = {"parameter": "S21", **recorded}
        settings |= {"averaging": "off", "power_slope": "off"} | setup.describe_power(
            dialect, power
        )
        settings |= setup.describe_processing(dialect, processing)
        result = AnalyzerSetup(
            frequency_hz, settings, state, sweep_s, forward_s, transfer, parameters
        )
        self._armed = _Armed(sweep, result, selection, points)
        return result

    def select(self, parameters: Sequence[Parameter]) -> None:
        """Make the following sweeps measure these S-parameters."""
        armed, self._swept = self._require_armed(), False
        wanted = tuple(dict.fromkeys(parameters))
        if not wanted or not set(wanted) <= set(armed.setup.parameters):
            raise InstrumentError(
                f"The analyzer measures only {', '.join(armed.setup.parameters)}."
            )
        if wanted != armed.selection.parameters:
            with self._exchange() as (session, _):
                armed.selection.change(session, wanted)

    def set_rf(self, on: bool) -> None:
        """Switch the RF output on or off, and read it back. It stays off if a setting changed."""
        word = "ON" if on else "OFF"
        with self._exchange() as (session, _):
            if on and self._armed:
                self._armed.selection.watch.check_unchanged(session)
            session.write(f"OUTP {word}")
            if parse_word(session.ask("OUTP?")) != word:
                raise PassingError(
                    f"The analyzer did not switch its RF output {word.lower()}.",
                    "Look at its screen.",
                )
        self._rf_on = on

    def sweep(self, cancelled: Callable[[], bool] = bool) -> SweepTiming:
        """Trigger one sweep, and return its times once it has ended."""
        self._swept = False
        armed = self._require_armed()
        sweep_s = armed.setup.duration_s(armed.selection.parameters)
        limit_s = _sweep_limit_s(sweep_s)
        with self._exchange() as (session, dialect):
            self._pending_s = limit_s
            triggered_at = self._clock.now()
            session.write(dialect.trigger)
            reply = session.request("*OPC?", limit_s, cancelled)
            finished_at = self._clock.now()
            self._pending_s = 0.0
            if isinstance(reply, Block) or parse_word(reply) != "ON":
                raise garbled("it did not confirm the end of the sweep")
            # A refused trigger is "complete" at once, and leaves the previous trace in place.
            took_s = finished_at - triggered_at
            points = armed.sweep.points * directions(armed.selection.parameters)
            if took_s < SHORTEST_POINT * points / armed.sweep.if_bandwidth_hz:
                raise _reported(session.errors()) or PassingError(
                    f"The analyzer called a sweep of {sweep_s:.3g} s finished after "
                    f"{took_s:.3g} s, so its data is not trusted.",
                    "Check that nothing else triggers it, and that it is not in demo mode.",
                )
        self._swept = True
        return SweepTiming(triggered_at, finished_at)

    def fetch(self) -> NDArray[np.complex128]:
        """Return the S21 of the last sweep, after checking the error queue and the settings."""
        if "S21" not in self._require_armed().selection.parameters:
            raise InstrumentError("The analyzer is not measuring S21.", "Select it, and sweep.")
        return self.fetch_selected()["S21"]

    def fetch_selected(self) -> dict[Parameter, NDArray[np.complex128]]:
        """Return each selected S-parameter of the last sweep, with the checks of `fetch`."""
        armed = self._require_armed()
        if not self._swept:
            raise PassingError("The analyzer holds no finished sweep to read.", "Sweep again.")
        self._swept = False
        with self._exchange() as (session, _):
            replies = {
                parameter: session.request(query, _transfer_limit_s(armed.sweep))
                for parameter, query in armed.selection.data_queries.items()
            }
            # Checked before parsing, so that a trace of another length is blamed on its cause.
            self._check(session, armed.selection.watch)
            return {
                name: parse_trace(reply, armed.swept_points)[: armed.sweep.points]
                for name, reply in replies.items()
            }

    def begin_calibration(self, kit: int | None) -> str:
        """Start a calibration with this kit of standards, and return the kit's name."""
        with self._exchange() as (session, dialect):
            if not dialect.calibrates:
                raise InstrumentError(
                    f"A {dialect.name} cannot be calibrated from here: only S2VNA can.",
                    "Calibrate it at its own front panel. Scans record that too.",
                )
            return calibration.begin(session, kit)

    def measure_standard(self, standard: Standard, port: int) -> None:
        """Measure the standard that is connected, with this port transmitting."""
        limit_s = _sweep_limit_s(self._require_armed().setup.duration_s(PARAMETERS))
        with self._exchange() as (session, _):
            calibration.measure(session, standard, port, limit_s)

    def apply_calibration(self, method: CalibrationMethod) -> None:
        """Work out the calibration from the standards, and put it in force."""
        limit_s = _transfer_limit_s(self._require_armed().sweep)
        self._armed = None
        with self._exchange() as (session, _):
            calibration.apply(session, method, limit_s)

    def close(self) -> None:
        """Turn RF off, give the front panel back to the operator, and disconnect."""
        # A connection that looks healthy may have died unnoticed, so a second try gets a new one.
        for _ in range(2 if self._dialect else 0):
            try:
                self.set_rf(False)
                with self._exchange() as (session, dialect):
                    session.attempt(*dialect.hand_back)
                break
            except RotascanError:
                self._drop()
        self._drop()
        self._dialect = self._armed = None

    def _check(self, session: Session, watch: WatchedSettings) -> None:
        errors = session.errors()
        watch.check_unchanged(session)
        if reported := _reported(errors):
            raise reported
        if self._rf_on and parse_word(session.ask("OUTP?")) != "ON":
            raise PassingError(
                "The analyzer's RF output went off during the scan.",
                "Leave its controls alone, and look at its screen for an overload warning.",
            )

    def _choose_transfer(self, sweep: Sweep, dialect: Dialect) -> tuple[str, NDArray[np.float64]]:
        """Return the format in which traces will travel, and the sweep's frequencies.

        Binary is chosen if the frequencies come out right in it, which proves the width of the
        numbers and their byte order.
        """
        limit_s = _transfer_limit_s(sweep)
        with self._exchange() as (session, _):
            supported = dialect.binary_on_socket or not is_raw_socket(self._config.address)
            # A list of frequencies is watched among the settings, which travel as text.
            if supported and not (self._config.force_ascii or sweep.frequencies_hz):
                session.attempt("FORM:BORD SWAP", dialect.binary)
                with contextlib.suppress(InstrumentError):
                    if isinstance(reply := session.request(dialect.frequencies, limit_s), Block):
                        return "binary", stimulus.checked_frequencies(reply, dialect, sweep)
        with self._exchange() as (session, _):
            # An earlier client may have left binary on.
            session.attempt("FORM:DATA ASC")
            reply = session.request(dialect.frequencies, limit_s)
            return "ascii", stimulus.checked_frequencies(reply, dialect, sweep)

    def _await_hardware(self, session: Session, query: str) -> None:
        deadline = self._clock.now() + READY_LIMIT_S
        while (answer := session.try_ask(query)) and parse_word(answer) == "OFF":
            if self._clock.now() > deadline:
                raise InstrumentError(
                    "The analyzer's program is running, but its hardware is not ready.",
                    "Check the analyzer's USB cable and power.",
                )
            self._clock.sleep(0.25)

    def _require_armed(self) -> _Armed:
        if self._armed is None:
            raise InstrumentError("The analyzer has not been set up.", "Connect and configure it.")
        return self._armed

    @contextlib.contextmanager
    def _exchange(self) -> Iterator[tuple[Session, Dialect]]:
        """Yield a session whose replies match its queries, reconnecting if the last one failed."""
        if self._dialect is None:
            raise InstrumentError("The analyzer is not connected.")
        if self._session and self._session.in_step:
            session, dialect = self._session, self._dialect
        else:
            session, dialect = self._reopen()
        try:
            yield session, dialect
        except PassingError as error:
            unanswered = not session.in_step and not self._pending_s
            self._drop()
            if unanswered and (reported := self._reason_for_silence()):
                raise PassingError(*error.with_note(f"The analyzer reports: {reported}")) from error
            raise

    def _reason_for_silence(self) -> str:
        """Reconnect, and return what the error queue says about an unanswered query."""
        with contextlib.suppress(InstrumentError):
            return "; ".join(self._open().errors()[:3])
        return ""

    def _open(self) -> Session:
        self._drop()
        raw = is_raw_socket(self._config.address)
        self._session = Session(self._open_link(), self._clock, queues_replies=raw)
        self._session.identity = self._session.ask("*IDN?", REPLY_LIMIT_S + self._pending_s)
        return self._session

    def _reopen(self) -> tuple[Session, Dialect]:
        try:
            session = self._open()
            self._dialect = self._named or dialect_of(session.identity)
            # Aborting a sweep that was left pending queues an error of its own.
            session.attempt(*self._dialect.on_connecting, "ABOR", "*CLS")
        except InstrumentError:
            self._drop()
            raise
        finally:
            self._pending_s = 0.0
        return session, self._dialect

    def _drop(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


def _reported(errors: list[str]) -> PassingError | None:
    if not errors:
        return None
    return PassingError(
        "The analyzer reported an error, so the sweep is not trusted.",
        f"If this keeps happening, look at its screen. ({'; '.join(errors[:3])})",
    )


def _sweep_limit_s(sweep_s: float) -> float:
    return 3 * sweep_s + 10


def _transfer_limit_s(sweep: Sweep) -> float:
    return REPLY_LIMIT_S + sweep.points * 1e-4
