"""Switches a channel that is set up between sets of S-parameters, and reads their traces."""

from dataclasses import dataclass

from rotascan.drivers.errors import PassingError
from rotascan.drivers.scpi import setup
from rotascan.drivers.scpi.dialects import Dialect
from rotascan.drivers.scpi.session import Session
from rotascan.drivers.scpi.traces import Held, Traces, addressed
from rotascan.drivers.scpi.watch import Reading, WatchedSettings
from rotascan.protocols.protocol import PARAMETERS, S21_ALONE, Parameter


def measurable(
    session: Session, traces: Traces, names: list[str], port_2_may_transmit: bool
) -> tuple[Parameter, ...]:
    """Return the S-parameters that the analyzer can measure, found by adding a trace for a moment.

    `names` is what `keep_one` returned.
    """
    one = {names[0]: "S21"}
    trials: dict[str, tuple[Parameter, ...]] = {"S22": PARAMETERS, "S11": ("S11", "S21")}
    for reflection in trials if port_2_may_transmit else ["S11"]:
        two = {**one, names[1]: reflection}
        refused = session.attempt(*traces.changes(one, two))
        session.attempt(*traces.changes(two, one))
        if not refused:
            return trials[reflection]
    return S21_ALONE


@dataclass(frozen=True)
class _Arrangement:
    held: Held
    watch: WatchedSettings


class Selection:
    """The S-parameters that the channel measures now, and the settings that must hold meanwhile.

    What an analyzer says of its traces and its calibration depends on what the traces measure, so
    each set of parameters has settings of its own to watch. They are read when that set is first
    selected, and compared from then on.
    """

    def __init__(
        self,
        session: Session,
        dialect: Dialect,
        names: list[str],
        by_driver: list[Reading],
        by_operator: list[Reading],
        calibration: list[Reading],
    ) -> None:
        self._dialect, self._names = dialect, names
        self._by_driver, self._by_operator = by_driver, by_operator
        self.parameters = S21_ALONE
        self._known = {S21_ALONE: self._read(session, {names[0]: "S21"}, calibration)}

    @property
    def watch(self) -> WatchedSettings:
        """The settings that must stay as they are."""
        return self._known[self.parameters].watch

    @property
    def data_queries(self) -> dict[Parameter, str]:
        """The query for the data of each selected S-parameter."""
        traces = zip(self.parameters, self._names, strict=False)
        return {parameter: self._addressed(self._dialect.data, t) for parameter, t in traces}

    def change(self, session: Session, parameters: tuple[Parameter, ...]) -> None:
        """Make the channel measure these S-parameters, and check that nothing else has changed."""
        held = dict(zip(self._names, parameters, strict=False))
        if parameters not in self._known:
            self.watch.check_unchanged(session)
        changes = self._dialect.traces.changes(self._known[self.parameters].held, held)
        if refused := session.attempt(*changes):
            raise PassingError(
                f"The analyzer did not switch to measuring {', '.join(parameters)}.",
                f"Leave its controls alone while a scan runs. ({refused[0]})",
            )
        if parameters not in self._known:
            calibration = setup.read_calibration(session, self._dialect.for_trace(self._names[0]))
            self._known[parameters] = self._read(session, held, calibration)
        self.parameters = parameters
        self.watch.check_unchanged(session)

    def _read(self, session: Session, held: Held, calibration: list[Reading]) -> _Arrangement:
        traces = self._dialect.traces.confirm(session, held)
        answered = {reading.name for reading in self._by_operator}
        of_added_traces = {
            f"{name} of {held[trace]}": self._addressed(query, trace)
            for trace in list(held)[1:]
            for name, query in self._dialect.processing.items()
            if name in answered and query.startswith("CALC")
        }
        by_operator = [*self._by_operator, *setup.check_processing(session, of_added_traces)]
        watch = WatchedSettings(session, [*traces, *self._by_driver], [*by_operator, *calibration])
        return _Arrangement(held, watch)

    def _addressed(self, query: str, trace: str) -> str:
        return addressed(self._dialect.traces, query, trace, self._names[0])
