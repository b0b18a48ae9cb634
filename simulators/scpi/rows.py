"""The kinds of row that the tables of commands are made of."""

from collections.abc import Callable, Mapping

from rotascan.simulators.scpi import replies, syntax
from rotascan.simulators.scpi.analyzer import Analyzer
from rotascan.simulators.scpi.dialect import Call, Row
from rotascan.simulators.scpi.syntax import ScpiError

Limits = tuple[float, float]


def action(do: Callable[[Analyzer], object]) -> Row:
    def write(call: Call) -> None:
        if call.parameters:
            raise ScpiError(-108)
        do(call.analyzer)

    return Row(write)


def reading(value: Callable[[Analyzer], object]) -> Row:
    return Row(query=lambda call: replies.scalar(call.analyzer, value(call.analyzer)))


def setting(name: str, read: Callable[[Call], object], *, stops: bool = True) -> Row:
    """A field of the settings, or with "trace." before its name, of the trace addressed."""
    on_trace, _, name = name.rpartition(".")

    def owner(call: Call) -> object:
        return call.trace if on_trace else call.analyzer.settings

    def write(call: Call) -> None:
        if stops and not on_trace:
            call.analyzer.change(**{name: read(call)})
        else:
            setattr(owner(call), name, read(call))

    return Row(write, lambda call: replies.scalar(call.analyzer, getattr(owner(call), name)))


def switch(name: str, *, stops: bool = True) -> Row:
    return setting(name, lambda call: syntax.boolean(call.only), stops=stops)


def choice(name: str, choices: str, *, stops: bool = True) -> Row:
    return setting(name, lambda call: syntax.keyword(call.only, choices.split()), stops=stops)


def clamped(call: Call, limits: Limits, units: Mapping[str, float]) -> float:
    """A number out of range is moved to the nearest limit."""
    value = syntax.number(call.only, limits, units)
    inside = min(max(value, limits[0]), limits[1])
    if inside != value and call.analyzer.model.reports_clamping:
        call.analyzer.report(-222)
    return float(inside)


def quantity(
    name: str,
    limits: Callable[[Analyzer], Limits],
    units: Mapping[str, float],
    snap: Callable[[float], float] = float,
) -> Row:
    """A number. Its query takes MIN or MAX to give a limit."""
    row = setting(name, lambda call: snap(clamped(call, limits(call.analyzer), units)))

    def query(call: Call) -> str | bytes:
        assert row.query
        if not call.parameters:
            return row.query(call)
        highest = syntax.keyword(call.only, ("MINimum", "MAXimum")) == "MAX"
        return replies.scalar(call.analyzer, snap(limits(call.analyzer)[highest]))

    return Row(row.write, query)


def count(name: str, most: int) -> Row:
    return quantity(name, lambda _: (1, most), {}, round)


def fixed(*values: str) -> Row:
    """A setting of which only one value is simulated. The first spelling is the reply."""
    return Row(lambda call: syntax.keyword(call.only, values), lambda _: values[0])
