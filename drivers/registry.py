"""Finds the drivers that a rig file names: ours, or a lab's own by entry point."""

from collections.abc import Callable, Collection
from importlib import metadata
from typing import Any

from drivers.analyzer import Analyzer
from drivers.clock import Clock
from drivers.grbl.driver import GrblTurntable
from drivers.link import OpenLink
from drivers.scpi.driver import ScpiAnalyzer
from drivers.serial_link import SerialLink
from drivers.turntable import Turntable
from drivers.visa_link import VisaLink
from protocols.errors import InputError
from protocols.rig import Rig

ANALYZERS: dict[str, Callable[[Rig, Clock, OpenLink], Analyzer]] = {"scpi": ScpiAnalyzer}
TURNTABLES: dict[str, Callable[[Rig, Clock, OpenLink], Turntable]] = {"grbl": GrblTurntable}


def make_analyzer(rig: Rig, clock: Clock) -> Analyzer:
    """The rig's analyzer, not yet connected."""
    name = rig.analyzer.driver
    if name in ANALYZERS:
        return ANALYZERS[name](rig, clock, lambda: VisaLink(rig.analyzer, clock))
    analyzer: Analyzer = _plug_in("analyzer", name, ANALYZERS)(rig, clock)
    return analyzer


def make_turntable(rig: Rig, clock: Clock) -> Turntable:
    """The rig's turntable, not yet connected."""
    name = rig.turntable.driver
    if name in TURNTABLES:
        return TURNTABLES[name](rig, clock, lambda: SerialLink(rig.turntable, clock))
    turntable: Turntable = _plug_in("turntable", name, TURNTABLES)(rig, clock)
    return turntable


def _plug_in(kind: str, name: str, built_in: Collection[str]) -> Any:
    installed = {p.name.lower(): p for p in metadata.entry_points(group=f"rotascan.{kind}s")}
    if name not in installed:
        raise InputError(
            f"There is no {kind} driver {name!r}. Set {kind}.driver in the rig file to one of "
            f"{', '.join([*built_in, *installed])}, or install the package that provides it."
        )
    try:
        return installed[name].load()
    except Exception as error:
        raise InputError(
            f"The {kind} driver {name!r} ({installed[name].value}) cannot be loaded: {error}"
        ) from error
