"""The locked console: the way to sign in, and the progress of a scan. It names no patient."""

import math

from PyQt6.QtWidgets import QProgressBar, QWidget

from rotascan.gui.models.message import Message, format_duration
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.pages.page import OpenSheet, Page
from rotascan.gui.widgets.controls import Button, CheckBox
from rotascan.gui.widgets.field import PasswordField, TextField
from rotascan.gui.widgets.layout import STRETCH, card, column, row
from rotascan.gui.widgets.notice import Notice
from rotascan.gui.widgets.text import Label

_FORM_PX = 620


class LockPage(Page):
    """Signs a person in or, at a site's first start, creates its administrator."""

    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__(flow, open_sheet)
        self.activity = Label(role="title")
        self.remaining = Label(role="figure")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setAccessibleName("Progress")
        self.progress = card(row(self.activity, STRETCH, self.remaining), self.bar)
        self.warning = Notice()
        self.title = Label(role="title")
        self.advice = Label(role="muted", wrap=True)
        self.name = TextField("Your name", self._edited)
        self.password = PasswordField("Password", self._edited)
        self.new = PasswordField("New password", self._edited)
        self.again = PasswordField("The same again", self._edited)
        self._passwords = self.password, self.new, self.again
        self.change = CheckBox("Change my password", self._edited)
        self.notice = Notice()
        self.practise = Button(role="large")
        self.enter = Button(role="primary")
        for field in (self.name, *self._passwords):
            field.edit.returnPressed.connect(self._entered)
        flow.dispatcher.advanced.connect(self._show_progress)

        form = card(
            self.title,
            self.advice,
            row(self.name, self.password),
            row(self.new, self.again),
            self.notice,
            row(self.change, self.practise, STRETCH, self.enter),
        )
        form.setFixedWidth(_FORM_PX)
        centred = column(STRETCH, row(STRETCH, form, STRETCH), STRETCH)
        self.lay_out(self.progress, self.warning, (centred, 1))

    def focus_target(self) -> QWidget:
        return self.name

    def refresh(self) -> None:
        flow, access = self.flow, self.flow.access
        if not access.locked:
            for field in (self.name, *self._passwords):
                field.show_text("")
            self.change.setChecked(False)
            return
        first = access.first_start
        self.title.setText("Create the administrator" if first else "Sign in")
        self.advice.show_text(
            "This account makes all the others. Its password needs 8 or more characters."
            if first
            else "A visit is open. Any operator can go on with it." * flow.in_visit
        )
        self.change.setHidden(first)
        self.new.setVisible(self.change.isChecked())
        self.again.setVisible(first or self.change.isChecked())
        self.notice.show_message(access.task.message)
        self.practise.offer(
            "Use the simulator" if flow.connection.source is None else "",
            flow.practise if flow.dispatcher.idle else None,
        )
        complete = all(field.text for field in self._fields()) and not access.task.busy
        self.enter.offer("Create" if first else "Sign in", self._sign_in if complete else None)
        self._show_progress()

    def _show_progress(self) -> None:
        flow, connection = self.flow, self.flow.connection
        if not flow.access.locked:
            return
        attempt = flow.attempt if flow.step == "scan" else None
        scanning = attempt is not None and attempt.ending is None
        self.progress.setVisible(connection.in_motion)
        self.bar.setVisible(scanning)
        self.activity.setText(connection.state.capitalize())
        self.remaining.setText("")
        message = None
        if attempt:
            live = attempt.live
            message = attempt.outcome or live.warning
            self.activity.setText(live.activity)
            self.bar.setValue(math.floor(100 * live.fraction_done))
            if live.progress:
                self.remaining.setText(f"{format_duration(live.progress.remaining_s)} min left")
        elif flow.step == "review":
            message = Message("accent", "The scan has ended", "Sign in to review it.")
        self.warning.show_message(message)

    def _fields(self) -> list[TextField]:
        return [field for field in (self.name, *self._passwords) if not field.isHidden()]

    def _edited(self, _: object) -> None:
        self.again.show_problem("")
        self.flow.dispatcher.notify()

    def _entered(self) -> None:
        """Answer Enter: go to the next empty field, or sign in if there is none."""
        if empty := next((each for each in self._fields() if not each.text), None):
            empty.setFocus()
        else:
            self.enter.click()

    def _sign_in(self) -> None:
        password = self.password.text
        new = self.new.text if self.change.isChecked() else None
        if not self.again.isHidden() and self.again.text != (new or password):
            self.again.show_problem("The two passwords differ.")
            return
        for field in self._passwords:
            field.show_text("")
        self.password.setFocus()
        self.flow.access.sign_in(self.name.text, password, new)
