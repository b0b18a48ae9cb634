"""Start: connect, home and check the rig, before a patient lies down."""

from functools import partial

from PyQt6.QtWidgets import QWidget

from rotascan.gui.models.checklist import checklist
from rotascan.gui.models.message import Message, format_time
from rotascan.gui.models.scan_request import ScanRequest
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.pages.page import OpenSheet, Page
from rotascan.gui.sheets.daily import DailySheet
from rotascan.gui.sheets.setup import SetupSheet
from rotascan.gui.widgets.canvas import Icon
from rotascan.gui.widgets.controls import Button, Offer, OfferRow
from rotascan.gui.widgets.layout import STRETCH, card, column, divider, fill, row
from rotascan.gui.widgets.notice import Notice
from rotascan.gui.widgets.readiness_dial import ReadinessDial
from rotascan.gui.widgets.text import Label


class StartPage(Page):
    """The rig's checklist, and any scan that is waiting to be resumed."""

    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__(flow, open_sheet)
        self.title = Label(role="title")
        self.problem = Notice()
        self.resume = Button(role="large")
        self.dismiss = Button(role="large")
        self.waiting = Notice(self.dismiss, self.resume)
        self.items = [_Item() for _ in range(3)]
        self.dial = ReadinessDial()
        self.offers = OfferRow()
        first, second, third = ((item, 1) for item in self.items)
        listed = column(STRETCH, first, divider(), second, divider(), third, STRETCH, gap=8)
        self.lay_out_form(
            self.title,
            self.problem,
            self.waiting,
            (card(row((listed, 3), (self.dial, 2), gap=30)), 1),
            self.offers,
        )

    def focus_target(self) -> QWidget:
        return self.offers.primary if self.offers.primary.isEnabled() else self

    def refresh(self) -> None:
        connection = self.flow.connection
        items = checklist(connection, self.flow.daily)
        for widget, item in zip(self.items, items, strict=True):
            widget.show_item(*item)
        self.dial.show_parts([icon for icon, _, _ in items])
        fit = connection.ready and not self.flow.daily.due
        self.title.setText("The scanner is ready" if fit else "Get the scanner ready")
        self.problem.show_message(connection.problem or self.flow.clinic.problem)
        self._show_waiting()
        self.offers.show_offers(self._offers())

    def _show_waiting(self) -> None:
        flow, scan = self.flow, self.flow.interrupted
        idle = not flow.connection.activity
        if flow.in_visit and not flow.access.may("operator"):
            detail = "An operator can sign in and go on with it."
            self.waiting.show_message(Message("accent", "A visit is open", detail))
            self.resume.offer()
            self.dismiss.offer()
        elif flow.attempt:
            advice = "The rig is ready for her again."
            if not flow.connection.homed:
                advice = "The arms must be homed first. Help her off the table before they are."
            self.waiting.show_message(Message("accent", "Her scan is waiting", advice))
            self.resume.offer()
            self.dismiss.offer("End the visit", flow.next_patient if idle else None)
        elif scan:
            # She is named only on the next screen, since someone else may be in the room by now.
            detail = (
                f"{(scan.exam.side or '').capitalize()} breast, begun "
                f"{format_time(scan.header.start_time)}. "
                f"{scan.acquired.sum()} of {scan.acquired.size} sweeps are stored."
            )
            self.waiting.show_message(Message("warn", "The last scan was interrupted", detail))
            self.resume.offer(
                "Resume it", partial(flow.request_scan, ScanRequest.resume(scan)) if idle else None
            )
            self.dismiss.offer("Not now", flow.dismiss_interrupted)
        else:
            self.waiting.show_message(None)
            self.resume.offer()

    def _offers(self) -> list[Offer]:
        """Return the actions that can come next, the recommended one first."""
        flow, connection = self.flow, self.flow.connection
        guard = flow.access.guard
        set_up: Offer = "Set up the scanner", guard("engineer", self._set_up)
        check: Offer = "Run the daily check", lambda: self.open_sheet(DailySheet(flow))
        if connection.activity:
            return [(f"{connection.state.capitalize()}…", None)]
        if connection.source is None:
            return [set_up]
        if connection.scanner is None:
            fixed = flow.in_visit or connection.simulated
            return [("Connect", connection.connect), *([] if fixed else [set_up])]
        if not connection.homed:
            return [("Home the arms", self._ask_to_home), ("Reconnect", connection.connect)]
        if flow.in_visit:
            return [("Continue to Position", guard("operator", flow.position))]
        if not flow.access.may("operator"):
            return [check]
        patient: Offer = "New patient", self._new_patient
        return [check, patient] if flow.daily.due else [patient, check]

    def _set_up(self) -> None:
        self.open_sheet(SetupSheet(self.flow))

    def _new_patient(self) -> None:
        status = self.flow.daily.status
        if status and status.state == "failed":
            detail = f"{status.message} Her scan will record this."
            self.ask(
                "Scan on a rig that failed?", detail, "Scan all the same", self.flow.new_patient
            )
        else:
            self.flow.new_patient()

    def _ask_to_home(self) -> None:
        self.ask(
            "Is the table clear?",
            "To find their home position the arms turn blindly, through up to a full turn. "
            "Nobody may be on the table, and nothing may be in the arms' way.",
            "The table is clear: home",
            partial(self.flow.connection.home, table_is_clear=True),
        )


class _Item(QWidget):
    """One line of the checklist."""

    def __init__(self) -> None:
        super().__init__()
        self._icon = Icon("muted", size=36)
        self.title = Label(role="heading")
        self.detail = Label(role="muted", wrap=True)
        words = column(STRETCH, self.title, self.detail, STRETCH, gap=0)
        fill(self, row(self._icon, (words, 1), gap=18), 12)

    def show_item(self, icon: str, title: str, detail: str) -> None:
        self._icon.show_icon(icon, "accent" if icon == "busy" else icon)
        self.title.setText(title)
        self.detail.setText(detail)
