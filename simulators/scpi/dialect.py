"""An analyzer's table of SCPI commands, and how a header is looked up in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from re import Pattern

from rotascan.simulators.scpi.analyzer import Analyzer
from rotascan.simulators.scpi.state import Model, Trace
from rotascan.simulators.scpi.syntax import UNDEFINED_HEADER, ScpiError, header_pattern


@dataclass(frozen=True)
class Call:
    """One command, as its handler sees it."""

    analyzer: Analyzer
    parameters: tuple[str, ...]
    trace_number: int | None
    """None where the header has no place for one, and so means the selected trace."""

    def parameter(self, index: int = 0) -> str:
        """Return a parameter, or raise the SCPI error for a missing one."""
        if index >= len(self.parameters):
            raise ScpiError(-109)
        return self.parameters[index]

    @property
    def only(self) -> str:
        """The single parameter. More or fewer is a SCPI error."""
        if len(self.parameters) > 1:
            raise ScpiError(-108)
        return self.parameter()

    @property
    def trace(self) -> Trace:
        """The trace that the command addresses."""
        settings = self.analyzer.settings
        number = settings.selected if self.trace_number is None else self.trace_number
        if number not in settings.traces:
            raise ScpiError(-221)
        return settings.traces[number]


@dataclass(frozen=True)
class Handler:
    """What one SCPI header does as a command and as a query. None is an undefined header."""

    write: Callable[[Call], object] | None = None
    query: Callable[[Call], str | bytes] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Dialect(Model):
    """An analyzer model together with its table of commands."""

    commands: Mapping[str, Handler]

    @cached_property
    def find(self) -> Callable[[str], tuple[Handler, int | None]]:
        """A cached function that returns a header's handler, and the trace number in it."""
        return lru_cache(maxsize=1024)(self._search)

    def _search(self, header: str) -> tuple[Handler, int | None]:
        for pattern, handler in self._patterns:
            if match := pattern.fullmatch(header):
                place = pattern.groupindex.get("trace")
                for index, suffix in enumerate(match.groups(), 1):
                    if index != place and suffix and int(suffix) != 1:
                        raise ScpiError(-114)
                trace = match[place] if place else None
                return handler, None if trace is None else int(trace or 1)
        raise ScpiError(UNDEFINED_HEADER)

    @cached_property
    def _patterns(self) -> list[tuple[Pattern[str], Handler]]:
        return [(header_pattern(spelling), handler) for spelling, handler in self.commands.items()]
