"""Patient: who she is, and which scan she is to have."""

from functools import partial
from typing import Any

from PyQt6.QtWidgets import QWidget
from rotascan.acquisition import Motion
from rotascan.gui.models.message import clock
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.pages.page import OpenSheet, Page
from rotascan.gui.sheets.worklist import WorklistSheet
from rotascan.gui.widgets.controls import Button, Chooser, Segments, Tick
from rotascan.gui.widgets.field import Field, TextField
from rotascan.gui.widgets.layout import STRETCH, card, row, rule
from rotascan.gui.widgets.notice import Notice
from rotascan.gui.widgets.text import Label
from rotascan.protocols import CUPS_MM

_TEXTS = {
    "id": ("Patient ID", ""),
    "birth_date": ("Date of birth", "YYYY-MM-DD"),
    "name": ("Name", ""),
    "operator": ("Operator", ""),
    "study_id": ("Study (optional)", ""),
    "site_id": ("Site (optional)", ""),
    "visit_id": ("Visit (optional)", ""),
    "notes": ("Notes (optional)", ""),
}


class PatientPage(Page):
    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__(flow, open_sheet)
        intake = flow.intake
        self.texts = {key: self._text_field(key) for key in _TEXTS}
        self.consent = Tick("She has given her consent", partial(intake.edit, "consent"))
        self.side = Segments({"left": "Left", "right": "Right"}, partial(intake.edit, "side"))
        self.cup = Segments({mm: f"{mm} mm" for mm in CUPS_MM}, partial(intake.edit, "cup_mm"))
        self.protocol: Chooser[str] = Chooser({}, lambda name: intake.choose(name, "stepped"))
        motions: dict[Motion, str] = {"stepped": "Stepped", "continuous": "Continuous"}
        self.motion = Segments(motions, lambda motion: intake.choose(self.protocol.value, motion))
        self.fields: dict[str, Field] = {
            **self.texts,
            "consent": Field("Consent", self.consent),
            "side": Field("Breast", self.side),
            "cup_mm": Field("Cup", self.cup),
        }
        self.motion_field = Field("Motion", self.motion)
        self.duration = Label(role="figure")
        self.use_record, self.keep_typed = Button(), Button()
        self.notice = Notice(self.use_record, self.keep_typed)
        self.worklist = Button("Pick from the worklist", lambda: open_sheet(WorklistSheet(flow)))
        self.leave = Button(role="large")
        self.hint = Label(role="muted")
        self.onward = Button("Continue to Position", self._submit, "primary")

        field = self.fields
        who = card(
            row((field["id"], 1), (field["birth_date"], 1)),
            field["name"],
            row((field["operator"], 1), (field["consent"], 1)),
            row(field["study_id"], field["site_id"], field["visit_id"]),
            field["notes"],
            STRETCH,
            gap=2,
        )
        what = card(
            field["side"],
            field["cup_mm"],
            Field("Protocol", self.protocol),
            self.motion_field,
            STRETCH,
            rule(),
            row(Label("Expected time", "muted"), STRETCH, self.duration, Label("min", "muted")),
            gap=2,
        )
        self.lay_out_form(
            row(Label("Patient", "title"), STRETCH, self.worklist),
            self.notice,
            (row((who, 3), (what, 2)), 1),
            row(self.leave, STRETCH, self.hint, self.onward),
        )

    def focus_target(self) -> QWidget:
        intake = self.flow.intake
        # A second Enter must not settle a clash, by making her someone else.
        if intake.unsettled and intake.submitted and not intake.clash:
            return self.use_record
        return self.onward if intake.locked else self.texts["id"]

    def refresh(self) -> None:
        flow, intake = self.flow, self.flow.intake
        values: dict[str, Any] = intake.values
        for key, text in self.texts.items():
            text.show_text(values.get(key) or "")
            text.edit.setEnabled(not (intake.locked and key in ("id", "name", "birth_date")))
        self.consent.setChecked(bool(values.get("consent")))
        self.side.show_value(values.get("side"))
        self.cup.show_value(values.get("cup_mm"))
        problems = intake.problems
        for key, field in self.fields.items():
            field.show_problem(problems.get(key, ""))
        self._show_protocol()

        self.notice.show_message(intake.recognition)
        self.use_record.offer("This is her" if intake.unsettled else "", intake.use_record)
        clashing = intake.unsettled and intake.clash
        self.keep_typed.offer("Keep as typed" if clashing else "", intake.keep_typed)
        self.hint.setText("Checking the earlier scans…" if intake.waiting else "")
        self.worklist.setVisible(flow.clinic.has_worklist and not intake.locked)
        if flow.last:
            self.leave.offer("Back to Review", flow.review_last)
        else:
            self.leave.offer("Cancel", flow.next_patient)

    def _submit(self) -> None:
        self.flow.submit_patient()
        problems = self.flow.intake.problems
        if wrong := next((field for key, field in self.fields.items() if key in problems), None):
            wrong.setFocus()

    def _show_protocol(self) -> None:
        menu, intake = self.flow.station.menu, self.flow.intake
        self.protocol.show_choices({name: name for name in menu.protocols})
        name, motion = menu.resolve(intake.protocol, intake.motion)
        if name:
            self.protocol.show_value(name)
            self.motion.show_value(motion)
            self.motion_field.setVisible(len(menu.motions(name)) > 1)
            self.duration.setText(clock(menu.durations_s[name, motion]))

    def _text_field(self, key: str) -> TextField:
        caption, placeholder = _TEXTS[key]
        field = TextField(caption, partial(self.flow.intake.edit, key), placeholder)
        field.edit.editingFinished.connect(partial(self.flow.intake.leave, key))
        field.edit.returnPressed.connect(self._submit)
        return field
