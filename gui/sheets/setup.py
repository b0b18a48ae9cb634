"""Sets up the site's rig: address, serial port, axis directions, and a test of the connection."""

from functools import partial
from pathlib import Path

from rotascan import REFERENCE_RIG, Rig
from rotascan.gui.models import setup
from rotascan.gui.models.message import Message
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.controls import Button, DropDown
from rotascan.gui.widgets.field import Field, TextField
from rotascan.gui.widgets.layout import row
from rotascan.gui.widgets.text import Label
from rotascan.service import SerialPort, save_default_rig

_CONTROLLERS = {"grbl": "GRBL", "zaber": "Zaber"}
# The patient's coordinates are seen from below the table, so from above they are mirrored.
_SENSES: dict[setup.Sense, str] = {-1: "Anticlockwise from above", 1: "Clockwise from above"}


class SetupSheet(Sheet):
    """Edits and saves this computer's default rig, and connects to it."""

    def __init__(self, flow: Workflow) -> None:
        super().__init__(flow.dispatcher, "Set up the scanner", 860)
        self._connection = flow.connection
        self._like: Rig | None = None
        self.name = TextField("Name of this scanner", self.changed, "Room 1")
        self.address = TextField("Analyzer's address", self.changed, "127.0.0.1:5025")
        self.port: DropDown[str] = DropDown({})
        self.port.setEditable(True)
        self.port.editTextChanged.connect(self.changed)
        self.turntable = DropDown(_CONTROLLERS)
        self.tx, self.rx = DropDown(_SENSES), DropDown(_SENSES)
        self.test = Button(role="large")
        self.setFocusProxy(self.name)
        self.lay_out(
            row(
                (self.name, 1), (self.address, 1), (Field("Turntable's serial port", self.port), 1)
            ),
            row(
                (Field("Controller", self.turntable), 1),
                (Field("As it counts up, TX turns", self.tx), 1),
                (Field("As it counts up, RX turns", self.rx), 1),
            ),
            Label(
                "A wrong direction or zero would put a finding in the wrong quadrant. Have an "
                "engineer confirm both with “rotascan doctor” before the first patient.",
                "muted",
                wrap=True,
            ),
            extra=self.test,
        )
        self.task.run(
            partial(setup.current_setup, flow.connection.source),
            self._fill,
            "Cannot list the ports",
        )

    def refresh(self) -> None:
        super().refresh()
        answers = self._answers()
        ready = answers.name and answers.address and answers.port and not self.task.busy
        self.test.offer("Test connection", self._test if ready else None)
        self.confirm.offer("Save and connect", self._save if ready else None)

    def _fill(self, found: tuple[Rig | None, list[SerialPort]]) -> None:
        self._like, ports = found
        self.port.show_choices({port.device: port.device for port in ports})
        self.port.setEditText(self._like.turntable.port if self._like else "")
        rig = self._like or REFERENCE_RIG
        self.tx.show_value(rig.tx.sense)
        self.rx.show_value(rig.rx.sense)
        if self._like:
            self.name.show_text(rig.name)
            self.address.show_text(rig.analyzer.address)
            self.turntable.show_choices({rig.turntable.driver: rig.turntable.driver} | _CONTROLLERS)
            self.turntable.show_value(rig.turntable.driver)

    def _answers(self) -> setup.Answers:
        return setup.Answers(
            name=self.name.text,
            address=self.address.text,
            port=self.port.currentText().strip(),
            turntable=self.turntable.value,
            tx_sense=self.tx.value,
            rx_sense=self.rx.value,
        )

    def _test(self) -> None:
        let_go, answers = self._connection.release(), self._answers()

        def test() -> Message:
            let_go()
            return setup.check_answers(answers, self._like)

        self.task.run(test, lambda message: message, "The test could not be made")

    def _save(self) -> None:
        def saved(path: Path) -> None:
            self.dismiss()
            self._connection.use(path)

        answers, like = self._answers(), self._like
        self.task.run(lambda: save_default_rig(setup.make_rig(answers, like)), saved, "Not saved")
