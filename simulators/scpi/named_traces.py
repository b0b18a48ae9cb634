"""The commands that Keysight and Rohde & Schwarz share. Both address traces by name."""

import itertools
from collections.abc import Callable

from rotascan.simulators.scpi import processing, replies, syntax
from rotascan.simulators.scpi.common import (
    COMMON,
    DISPLAY_FORMATS,
    S_PARAMETERS,
    format_row,
    trace_values,
)
from rotascan.simulators.scpi.dialect import Call, Row
from rotascan.simulators.scpi.rows import action, choice, quantity, reading, switch
from rotascan.simulators.scpi.state import Settings, Trace
from rotascan.simulators.scpi.syntax import SECONDS, ScpiError

MAX_TRACES = 100


def number_of(call: Call) -> int:
    """The number of the trace that the first parameter names."""
    name = syntax.string(call.parameter())
    for number, trace in call.analyzer.settings.traces.items():
        if trace.name == name:
            return number
    raise ScpiError(-224)


def s_parameter(text: str) -> str:
    return syntax.keyword(text.strip("'\""), S_PARAMETERS)


def add_trace(call: Call, name: str, parameter: str) -> int:
    traces = call.analyzer.settings.traces
    if len(traces) >= MAX_TRACES or any(trace.name == name for trace in traces.values()):
        raise ScpiError(-221)
    number = next(number for number in itertools.count(1) if number not in traces)
    call.analyzer.change(traces={**traces, number: Trace(name, parameter, stale=True)})
    return number


def redefine(call: Call, trace: Trace, parameter: str) -> None:
    call.analyzer.change()
    trace.parameter, trace.stale = parameter, True


def complex_data(call: Call) -> bytes:
    return replies.pairs(call.analyzer, trace_values(call))


def formatted_data(call: Call) -> bytes:
    values = processing.formatted(trace_values(call), call.trace)
    if call.trace.display_format in ("POL", "SCOM", "SMIT"):
        return replies.pairs(call.analyzer, values)
    return replies.measured(call.analyzer, values.real)


def sized_format(bare_real: int, names: dict[int, str]) -> Row:
    def bits(call: Call) -> int:
        if syntax.keyword(call.parameter(), ("ASCii", "REAL")) == "ASC":
            return 0
        if len(call.parameters) == 1:
            return bare_real
        return int(syntax.keyword(call.parameter(1), ("32", "64")))

    return format_row(bits, names)


def sweep_time(seconds: Callable[[Settings], float]) -> Row:
    """Setting it slows the sweep down. The makers differ in what its query covers."""
    least = quantity("least_sweep_s", lambda _: (0, 86_400), SECONDS)
    return Row(least.write, reading(lambda analyzer: seconds(analyzer.settings)).query)


def _data(call: Call) -> bytes:
    kind = syntax.keyword(call.only, ("SDATa", "FDATa"))
    return complex_data(call) if kind == "SDAT" else formatted_data(call)


def _catalogue(call: Call) -> str:
    traces = call.analyzer.settings.traces.values()
    text = ",".join(f"{trace.name},{trace.parameter}" for trace in traces)
    return replies.quoted(call.analyzer, text or "NO CATALOG")


def _select(call: Call) -> None:
    call.analyzer.settings.selected = number_of(call)


def _selected(call: Call) -> str:
    trace = call.analyzer.settings.traces.get(call.analyzer.settings.selected)
    return replies.quoted(call.analyzer, trace.name if trace else "")


def _delete(call: Call) -> None:
    gone, settings = number_of(call), call.analyzer.settings
    traces = {number: trace for number, trace in settings.traces.items() if number != gone}
    call.analyzer.change(
        traces=traces, selected=0 if settings.selected == gone else settings.selected
    )


CATALOGUE = Row(query=_catalogue)
SELECTED = Row(_select, _selected)
DELETE_ALL = action(lambda analyzer: analyzer.change(traces={}, selected=0))

PER_TRACE: dict[str, Row] = {
    "FORMat": choice("trace.display_format", DISPLAY_FORMATS),
    "MATH:FUNCtion": choice("trace.math", "NORMal DIVide MULTiply SUBTract ADD"),
    "TRANsform:TIME:STATe": switch("trace.time_domain"),
    "FILTer[:GATE]:TIME:STATe": switch("trace.gating"),
    "SMOothing[:STATe]": switch("trace.smoothing"),
}

NAMED_TRACES: dict[str, Row] = {
    **COMMON,
    "CALCulate#:DATA": Row(query=_data),
    "CALCulate#:PARameter:CATalog": CATALOGUE,
    "CALCulate#:PARameter:SELect": SELECTED,
    "CALCulate#:PARameter:DELete[:NAME]": Row(_delete),
    "CALCulate#:PARameter:DELete:ALL": DELETE_ALL,
    **{f"CALCulate#:{tail}": row for tail, row in PER_TRACE.items()},
    "TRIGger#[:SEQuence]:SOURce": choice("source", "IMMediate EXTernal MANual"),
    "*RST": action(lambda analyzer: analyzer.preset(continuous=True)),
    "SYSTem:ERRor:COUNt": reading(lambda analyzer: len(analyzer.errors)),
}
