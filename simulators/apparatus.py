"""Analyzer, turntable and scene on one time line, with the faults that are to strike them."""

import math

from rotascan.simulators import link, world
from rotascan.simulators.device import Controller
from rotascan.simulators.fault import Fault
from rotascan.simulators.link import Link
from rotascan.simulators.outbox import earliest
from rotascan.simulators.scpi import faults as analyzer_faults
from rotascan.simulators.scpi.analyzer import Analyzer
from rotascan.simulators.scpi.session import Session


class Apparatus:
    """It does no I/O and reads no clock."""

    def __init__(self, analyzer: Analyzer, controller: Controller, report_latency_s: float) -> None:
        self.analyzer, self.controller, self.world = analyzer, controller, analyzer.world
        self.link = Link(controller, report_latency_s)
        self.sessions: list[Session] = []
        self.now = 0.0
        self._planned: list[Fault] = []

    @property
    def serving(self) -> bool:
        """Whether the analyzer takes connections."""
        return not self.analyzer.defects.keys() & {"server-off", "analyzer-gone"}

    def analyzer_event(self) -> float | None:
        replies = (session.outbox.next_event() for session in self.sessions)
        return earliest(self.analyzer.next_event(), *replies)

    def next_event(self) -> float:
        event = earliest(self.analyzer_event(), self.link.next_event(), self.world.next_event())
        return math.inf if event is None else event

    def advance(self, now: float) -> None:
        """Stops at the end of each sweep on the way, where faults strike and commands resume."""
        while True:
            sweep_end = self.analyzer.next_event()
            self.now = max(self.now, now if sweep_end is None else min(now, sweep_end))
            self.link.advance(self.now)
            self.world.advance(self.now)
            self.analyzer.advance(self.now)
            self._strike_due()
            for session in self.sessions:
                session.run()
            if self.now >= now:
                return

    def plan(self, fault: Fault) -> None:
        """The fault's size has been filled in. Without a sweep it strikes now."""
        self._planned.append(fault)
        self._strike_due()

    def repair(self) -> None:
        self._planned.clear()
        analyzer_faults.repair(self.analyzer)
        self.link.repair()
        self.world.repair()
        self.controller.repair(self.now)
        self.link.advance(self.now)

    def _strike_due(self) -> None:
        for fault in [f for f in self._planned if (f.at_sweep or 0) <= self.analyzer.sweeps]:
            self._planned.remove(fault)
            self._strike(fault)

    def _strike(self, fault: Fault) -> None:
        if any(kind.name == fault.name for kind in analyzer_faults.FAULTS):
            analyzer_faults.inject(self.analyzer, fault)
            if fault.name == "dropped-connection" or not self.serving:
                for session in self.sessions:
                    session.dropped = True
        elif any(kind.name == fault.name for kind in link.FAULTS):
            self.link.inject(fault)
        elif any(kind.name == fault.name for kind in world.FAULTS):
            self.world.inject(fault, self.now)
        else:
            self.controller.inject(fault, self.now)
            self.link.advance(self.now)
