"""Builds the common kinds of handler, from which the tables of commands are made."""

from collections.abc import Callable, Mapping

from rotascan.simulators.scpi import replies, syntax
from rotascan.simulators.scpi.analyzer import Analyzer
from rotascan.simulators.scpi.dialect import Call, Handler
from rotascan.simulators.scpi.syntax import ScpiError

Limits = tuple[float, float]


def action(do: Callable[[Analyzer], object]) -> Handler:
    """Return a handler for a command with no parameters and no query."""

    def write(call: Call) -> None:
        if call.parameters:
            raise ScpiError(-108)
        do(call.analyzer)

    return Handler(write)


def reading(value: Callable[[Analyzer], object]) -> Handler:
    """Return a handler for a query with no command."""
    return Handler(query=lambda call: replies.scalar(call.analyzer, value(call.analyzer)))


def setting(name: str, read: Callable[[Call], object], *, stops: bool = True) -> Handler:
    """Return a handler that sets and queries the field `name` of the settings.

    A name that starts with "trace." is a field of the addressed trace. With `stops`, a change to
    the settings cuts a running sweep short.
    """
    on_trace, _, name = name.rpartition(".")

    def owner(call: Call) -> object:
        return call.trace if on_trace else call.analyzer.settings

    def write(call: Call) -> None:
        if stops and not on_trace:
            call.analyzer.change(**{name: read(call)})
        else:
            setattr(owner(call), name, read(call))

    return Handler(write, lambda call: replies.scalar(call.analyzer, getattr(owner(call), name)))


def switch(name: str, *, stops: bool = True) -> Handler:
    """Return a handler for an ON or OFF setting."""
    return setting(name, lambda call: syntax.boolean(call.only), stops=stops)


def choice(name: str, choices: str, *, stops: bool = True) -> Handler:
    """Return a handler for a setting that takes one of the space-separated `choices`."""
    return setting(name, lambda call: syntax.keyword(call.only, choices.split()), stops=stops)


def clamped(call: Call, limits: Limits, units: Mapping[str, float]) -> float:
    """Return the command's number, moved to the nearest limit if it is out of range."""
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
) -> Handler:
    """Return a handler for a numeric setting. Its query takes MIN or MAX to give a limit."""
    handler = setting(name, lambda call: snap(clamped(call, limits(call.analyzer), units)))

    def query(call: Call) -> str | bytes:
        assert handler.query
        if not call.parameters:
            return handler.query(call)
        highest = syntax.keyword(call.only, ("MINimum", "MAXimum")) == "MAX"
        return replies.scalar(call.analyzer, snap(limits(call.analyzer)[highest]))

    return Handler(handler.write, query)


def count(name: str, most: int) -> Handler:
    """Return a handler for a whole number from 1 to `most`."""
    return quantity(name, lambda _: (1, most), {}, round)


def numbered(*handlers: Handler) -> Handler:
    """Return a handler that passes a call on to the one for its port or channel, from 1."""

    def addressed(call: Call) -> Handler:
        number = 1 if call.trace_number is None else call.trace_number
        if not 1 <= number <= len(handlers):
            raise ScpiError(-114)
        return handlers[number - 1]

    def write(call: Call) -> object:
        handle = addressed(call).write
        assert handle
        return handle(call)

    def query(call: Call) -> str | bytes:
        handle = addressed(call).query
        assert handle
        return handle(call)

    return Handler(write, query)


def fixed(*values: str) -> Handler:
    """Return a handler for a setting with only one simulated value, in these spellings.

    The first spelling is the query's reply.
    """
    return Handler(lambda call: syntax.keyword(call.only, values), lambda _: values[0])
