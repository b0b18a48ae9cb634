"""Position: the operator marks the side that is in the cup, and it must be the side ordered."""

from PyQt6.QtWidgets import QWidget
from rotascan.gui.models.message import Message, clock, passes
from rotascan.gui.models.scanning import Scanning
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.pages.page import OpenSheet, Page
from rotascan.gui.widgets.controls import Button, Tick
from rotascan.gui.widgets.field import TextField
from rotascan.gui.widgets.layout import STRETCH, card, column, row, rule
from rotascan.gui.widgets.notice import Notice
from rotascan.gui.widgets.side_picker import SidePicker
from rotascan.gui.widgets.text import Facts, Label


class PositionPage(Page):
    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__(flow, open_sheet)
        self.title = Label(role="title")
        self.picker = SidePicker(lambda side: self._scanning.mark(side))
        self.facts = Facts()
        self.advice = Facts()
        self.identified = Tick(
            "She is the patient named above", lambda yes: self._scanning.identify(yes)
        )
        self.operator = TextField("Operator", lambda name: self._scanning.sign(name))
        self.retry = Button()
        self.notice = Notice(self.retry)
        self.hint = Label(role="muted")
        self.back = Button("Back", flow.back, "large")
        self.start = Button(role="primary")
        diagram = card(
            Label("Mark the breast that is in the cup", "heading"),
            (self.picker, 1),
            Label("Seen facing the patient, as the images are.", "caption"),
            gap=4,
        )
        details = card(self.facts, rule(), self.advice, STRETCH, self.operator, self.identified)
        self.lay_out_form(
            self.title,
            (row((diagram, 3), (column((details, 1), self.notice), 2)), 1),
            row(self.back, STRETCH, self.hint, self.start),
        )

    @property
    def _scanning(self) -> Scanning:
        assert self.flow.scanning is not None
        return self.flow.scanning

    def focus_target(self) -> QWidget:
        # Neither side starts with the focus, since that would be a default.
        ready = self.start.isEnabled() and not self.operator.edit.hasFocus()
        return self.start if ready else self

    def refresh(self) -> None:
        scanning = self.flow.scanning
        if scanning is None:
            self.operator.show_text("")
            return
        order = scanning.order
        self.title.setText(f"Position her {order.side} breast")
        self.picker.show_side(scanning.marked, scanning.marked == order.side)
        self.facts.show_facts(self._facts(scanning))
        self.advice.show_facts((str(n), text) for n, text in enumerate(_advice(scanning), 1))
        self.back.setEnabled(not self.flow.station.activity)
        self.identified.setChecked(scanning.identified)
        self.operator.show_text(scanning.operator)
        for widget in (self.identified, self.operator):
            widget.setVisible(order.needs_identifying)

        self.notice.show_message(scanning.refusal or _disagreement(scanning))
        self.retry.offer("Try again" if scanning.refusal else "", self.flow.position)
        self.hint.setText(scanning.wanting)
        verb = "Resume scan" if order.resuming else "Start scan"
        self.start.offer(
            f"Repeat {passes(order.repeat)}" if order.repeat else verb,
            self.flow.start_scan if scanning.can_start else None,
        )

    def _facts(self, scanning: Scanning) -> list[tuple[str, str]]:
        order = scanning.order
        facts = [
            ("Cup", f"{order.exam.cup_mm} mm"),
            ("Protocol", f"{order.protocol.name}, {order.motion}"),
        ]
        if stored := order.resuming:
            return [*facts, ("Stored", f"{stored.acquired.sum()} of {stored.acquired.size} sweeps")]
        seconds = self.flow.station.menu.durations_s.get((order.protocol.name, order.motion))
        return [*facts, ("Expected time", f"{clock(seconds)} min" if seconds else "")]


def _advice(scanning: Scanning) -> list[str]:
    order = scanning.order
    if order.resuming:
        return ["She must lie just as she did.", "The scanner checks that before it goes on."]
    return [
        f"Fit the {order.exam.cup_mm} mm cup.",
        f"Help her to lie face down, with her {order.side} breast centred in the cup.",
        "See that she is comfortable. Ask her to lie still and breathe gently.",
    ]


def _disagreement(scanning: Scanning) -> Message | None:
    side, marked = scanning.order.side, scanning.marked
    if marked in (None, side):
        return None
    remedy = "Reposition her" + ("." if scanning.order.resuming else ", or go back and change it.")
    return Message("danger", f"You marked her {marked}", f"This scan is of her {side}. {remedy}")
