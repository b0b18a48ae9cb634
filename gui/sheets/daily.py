"""Asks that the table be ready for the daily check or a baseline, and runs it."""

from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.audited import AuditedSheet
from rotascan.gui.widgets.field import TextField
from rotascan.gui.widgets.text import Label

_CHECK = "A short scan is compared with this rig's baseline."
_BASELINE = (
    "Later checks are compared with this scan. Take it only on a rig known to be sound, and never "
    "just to clear a failure. Your name and the reason stay on record."
)
_NO_BASELINE = "This rig has no baseline to compare a check with. An engineer must take one."


class DailySheet(AuditedSheet):
    """Starts the daily check, or takes a baseline if the rig has none or one is asked for."""

    def __init__(self, flow: Workflow, set_baseline: bool = False) -> None:
        status = flow.daily.status
        first = not (status and status.has_baseline)
        self._baseline = set_baseline or first
        super().__init__(flow, "Take a baseline" if self._baseline else "Daily check", 600)
        self._allowed = flow.access.may("engineer") or not self._baseline
        self.reason = TextField("Reason", self.changed)
        self.reason.edit.setMaxLength(200)
        self.reason.show_text("The rig's first baseline" if first else "")
        instruction = Label(status.instruction if status else "", "strong", wrap=True)
        if not self._allowed:
            self.lay_out(Label(_NO_BASELINE, wrap=True))
        elif self._baseline:
            self.lay_out(instruction, Label(_BASELINE, wrap=True), self.reason, self.operator)
            self.setFocusProxy(self.reason)
        else:
            self.lay_out(instruction, Label(_CHECK, wrap=True), self.operator)
            self.setFocusProxy(self.operator)

    def refresh(self) -> None:
        super().refresh()
        if not self._baseline:
            self.confirm.offer("Run the check", self._run)
        elif self._allowed:
            self.offer("Take the baseline", self._run, self.reason.text)

    def _run(self) -> None:
        self.dismiss()
        self.flow.daily.run(
            self.operator.text or None, self.reason.text if self._baseline else None
        )
