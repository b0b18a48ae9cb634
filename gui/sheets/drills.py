"""Faults to practise on, in the simulator."""

from functools import partial

from rotascan.gui.models.simulation import DRILLS
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.controls import Button
from rotascan.gui.widgets.text import Label


class DrillsSheet(Sheet):
    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow.dispatcher, "Practise a fault", 520)
        self._station = flow.station
        self.confirm.offer("Repair every fault", partial(self._drill, None))
        self.lay_out(
            Label("It strikes at once. A pulled cable stays out until it is repaired.", wrap=True),
            *(Button(text, partial(self._drill, fault)) for fault, text in DRILLS.items()),
        )

    def _drill(self, fault: str | None) -> None:
        self._station.drill(fault)
        self.dismiss()
