"""Asks that the table be ready for the daily check, and runs it."""

from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.field import TextField
from rotascan.gui.widgets.text import Label


class DailySheet(Sheet):
    """Starts the daily check, or takes a baseline if the rig has none or one is asked for."""

    def __init__(self, flow: Workflow, set_baseline: bool = False) -> None:
        status = flow.daily.status
        baseline = set_baseline or not (status and status.has_baseline)
        super().__init__(flow.dispatcher, "Take a baseline" if baseline else "Daily check")
        self.operator = TextField("Operator (optional)")
        purpose = (
            "Later checks are compared with this scan. Take it only on a rig known to be sound."
            if baseline
            else "A short scan is compared with this rig's baseline."
        )

        def run() -> None:
            self.dismiss()
            flow.daily.run(self.operator.text or None, baseline)

        self.confirm.offer("Take the baseline" if baseline else "Run the check", run)
        self.setFocusProxy(self.operator)
        instruction = Label(status.instruction if status else "", "strong", wrap=True)
        self.lay_out(instruction, Label(purpose, wrap=True), self.operator)
