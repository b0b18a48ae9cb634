"""Whose scan is on screen, and of which breast."""

from PyQt6.QtWidgets import QFrame
from rotascan.gui.widgets.canvas import Icon
from rotascan.gui.widgets.layout import STRETCH, fill, row
from rotascan.gui.widgets.text import ElidedLabel, Label

from rotascan import Exam


class PatientBar(QFrame):
    """The strip above the page with the patient's name, ID, birth date and side."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self.setFixedHeight(52)
        self.name, self.id = ElidedLabel(role="heading"), ElidedLabel(role="heading")
        self.born = Label(role="heading")
        self._born = Label("Born", "muted")
        self._id = Label("ID", "muted")
        self.remark = Label(role="muted")
        self.side = Label(role="badge")
        self.side.setFixedHeight(34)
        parts = self.name, 14, self._id, self.id, 14, self._born, self.born
        fill(self, row(Icon("patient"), *parts, STRETCH, self.remark, self.side, gap=8), 24)

    def show_exam(self, exam: Exam | None, remark: str) -> None:
        patient = exam.patient if exam else None
        nameless = "No name given" if patient else f"No patient: {exam.subject}" if exam else ""
        self.name.setText((patient and patient.name) or nameless)
        self.id.show_text(patient.id if patient else "")
        self.born.show_text(str(patient.birth_date or "") if patient else "")
        self._id.setVisible(patient is not None)
        self._born.setVisible(bool(self.born.text()))
        self.side.show_text(f"{exam.side.upper()} BREAST" if exam and exam.side else "")
        self.remark.show_text(remark)
        self.setVisible(exam is not None)
