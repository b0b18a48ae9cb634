"""Faults to practise on, in the simulator."""

from functools import partial

from rotascan.gui.models.simulation import PRACTICE_FAULTS
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.controls import Button
from rotascan.gui.widgets.text import Label


class FaultInjectionSheet(Sheet):
    """A button for each practice fault, and one that repairs them all."""

    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow.dispatcher, "Practise a fault", 520)
        self._connection = flow.connection
        self.confirm.offer("Repair every fault", partial(self._inject, None))
        self.lay_out(
            Label("It strikes at once. A pulled cable stays out until it is repaired.", wrap=True),
            *(
                Button(text, partial(self._inject, fault))
                for fault, text in PRACTICE_FAULTS.items()
            ),
        )

    def _inject(self, fault: str | None) -> None:
        self._connection.inject_fault(fault)
        self.dismiss()
