"""Corrects a wrong side or a mistyped identity, with a reason."""

from functools import partial

from rotascan.gui.models.message import Message, describe_patient
from rotascan.gui.models.patient_form import ORDER_FIELDS
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.audited import AuditedSheet
from rotascan.gui.widgets.controls import ButtonGroup, CheckBox
from rotascan.gui.widgets.field import Field, TextField
from rotascan.gui.widgets.layout import row
from rotascan.gui.widgets.text import Label

import rotascan
from rotascan import ClashError, Scan

_CAPTIONS = {"patient_id": "Patient ID", "patient_name": "Name", "birth_date": "Date of birth"}
_DROPPED = "The accession number and the study UID came with the old ID, and will be cleared."


class CorrectSheet(AuditedSheet):
    """Asks for the right values and a reason. A clash with the archive must be overruled."""

    def __init__(self, flow: Workflow, scan: Scan) -> None:
        super().__init__(flow, "Correct this scan", 860)
        patient = scan.exam.patient
        assert patient is not None
        self._scan = scan
        stored = patient.id, patient.name or "", str(patient.birth_date or "")
        self._stored = dict(zip(_CAPTIONS, stored, strict=True))
        self.texts = {key: TextField(caption, self._edited) for key, caption in _CAPTIONS.items()}
        for key, field in self.texts.items():
            field.show_text(self._stored[key])
        self.side = ButtonGroup({"left": "Left", "right": "Right"}, self.changed)
        self.side.show_value(scan.exam.side)
        self.reason = TextField("Reason", self.changed)
        self.dropped = Label(role="strong", wrap=True)
        self.overrule = CheckBox("The record is wrong, not this", self.changed)
        self.setFocusProxy(self.texts["patient_id"])
        self.lay_out(
            Label("The old values stay on record, and the measurements are not touched.", "muted"),
            row(*((field, 1) for field in self.texts.values())),
            row((Field("Breast", self.side), 1), (self.reason, 1), (self.operator, 1)),
            self.dropped,
            extra=self.overrule,
        )

    def refresh(self) -> None:
        super().refresh()
        self.dropped.show_text(_DROPPED if self._changes().keys() & ORDER_FIELDS else "")
        error = self.task.error
        self.overrule.setVisible(isinstance(error, ClashError))
        if isinstance(error, ClashError):
            record = f"On record: {describe_patient(error.clash.known)}."
            self.notice.show_message(Message("warn", error.clash.message, record))
        self.offer("Correct", self._correct, self._changes() and self.reason.text)

    def _edited(self, _: str) -> None:
        self.overrule.setChecked(False)
        self.changed()

    def _changes(self) -> dict[str, str | None]:
        typed = {key: field.text for key, field in self.texts.items()}
        changes = {key: text or None for key, text in typed.items() if text != self._stored[key]}
        patient = self._scan.exam.patient
        if patient and not patient.has_id(typed["patient_id"]):
            changes |= {key: None for key in ORDER_FIELDS if getattr(self._scan.exam, key)}
        return changes | (
            {"side": self.side.value} if self.side.value != self._scan.exam.side else {}
        )

    def _correct(self) -> None:
        def corrected(scan: Scan) -> None:
            self.dismiss()
            self.flow.corrected(scan)

        work = partial(
            rotascan.correct,
            self._scan.path,
            reason=self.reason.text,
            operator=self.operator.text,
            allow_clash=self.overrule.isChecked(),
            **self._changes(),
        )
        self.task.run(work, corrected, "Not corrected")
