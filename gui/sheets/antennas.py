"""Guides an engineer through the three scans from which the rig's antennas are learnt."""

from functools import partial

from PyQt6.QtWidgets import QDoubleSpinBox

from rotascan import Event, Scanner, events
from rotascan.gui.models.message import Message, failure
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.field import Field
from rotascan.gui.widgets.text import Label
from rotascan.service import ROD_MM, AntennaLearning

_PURPOSE = (
    "Permittivity maps need the antennas to be known. They are learnt from three scans: of the "
    "empty chamber, of a metal rod, and a short one that later daily checks are compared with."
)


class AntennasSheet(Sheet):
    """Asks for the rod's diameter, and then says what to put in the chamber before each scan."""

    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow.dispatcher, "Learn the antennas")
        self._flow, self._connection = flow, flow.connection
        self._learning: AntennaLearning | None = None
        self._message: Message | None = None
        self.rod = QDoubleSpinBox()
        self.rod.setAccessibleName("Rod's diameter")
        self.rod.setRange(1, 400)
        self.rod.setDecimals(1)
        self.rod.setSuffix(" mm")
        self.rod.setValue(ROD_MM)
        self.rod.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.instruction = Label(role="strong", wrap=True)
        self.setFocusProxy(self.rod)
        self.lay_out(
            Label(_PURPOSE, wrap=True), Field("Rod's diameter", self.rod), self.instruction
        )

    def may_dismiss(self) -> bool:
        return not self._connection.activity

    def refresh(self) -> None:
        super().refresh()
        learning, ready = self._learning, self._connection.ready
        self.notice.show_message(self._message)
        self.rod.setEnabled(learning is None)
        if learning is None:
            self.confirm.offer("Begin", self._begin if ready else None)
        elif learning.stage:
            self.instruction.setText(f"Scan {learning.scans_done + 1} of 3. {learning.instruction}")
            self.confirm.offer("The table is clear: scan", self._scan if ready else None)
        else:
            self.instruction.setText("")
            self.confirm.offer()
            self.cancel.setText("Close")

    def _begin(self) -> None:
        protocol = next(iter(self._connection.choices.protocols.values()))
        prepare = partial(
            Scanner.prepare_antennas,
            rod_mm=self.rod.value(),
            protocol=protocol,
            operator=self._flow.access.name,
        )
        self._message = None
        self._connection.work(
            "preparing", prepare, partial(setattr, self, "_learning"), self._failed
        )

    def _scan(self) -> None:
        learning = self._learning
        assert learning is not None

        def scanned(_: None) -> None:
            self._message = None
            if learning.stage is None:
                self._message = Message("good", "Learnt", "New scans get a permittivity map.")
                self._connection.add_to_log("The antennas were learnt.")
                self._flow.daily.refresh()

        self._message = Message("accent", "Scanning", "Keep the table clear.")
        self._connection.run_job(
            "moving",
            lambda scanner: scanner.start_antenna_scan(learning, [self._listen]),
            scanned,
            self._failed,
        )

    def _listen(self, event: Event) -> None:
        if isinstance(event, events.SweepStored):
            self._dispatcher.post(partial(self._advance, event.progress))
        elif isinstance(event, events.Warned):
            self._dispatcher.post(partial(self._flow.daily.warn, event.message))

    def _advance(self, progress: events.Progress) -> None:
        title = f"Scanning: {progress.acquired / progress.total:.0%}"
        if self._connection.in_motion and self._message and self._message.title != title:
            self._message = Message("accent", title, "Keep the table clear.")
            self.changed()

    def _failed(self, error: Exception) -> None:
        self._message = failure("The antennas are not learnt yet", error)
