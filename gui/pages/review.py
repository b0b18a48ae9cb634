"""Review: the verdict first, then the images, and what to do next."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtWidgets import QStackedWidget, QWidget
from rotascan.gui.models import scan_details
from rotascan.gui.models.message import passes
from rotascan.gui.models.scan_request import ScanRequest, can_add_to
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.pages.images import ImagesTab
from rotascan.gui.pages.page import OpenSheet, Page
from rotascan.gui.pages.raw_data import RawDataTab
from rotascan.gui.sheets.correct import CorrectSheet
from rotascan.gui.sheets.export import ExportSheet
from rotascan.gui.sheets.send import SendSheet
from rotascan.gui.sheets.sheet import Sheet
from rotascan.gui.widgets.controls import Button, ButtonGroup, Offer, OfferRow
from rotascan.gui.widgets.layout import STRETCH, card, framed, row, scrolled
from rotascan.gui.widgets.log_view import LogView
from rotascan.gui.widgets.notice import Notice
from rotascan.gui.widgets.text import Facts, Label

from rotascan import Scan


class ReviewPage(Page):
    """Shows a scan of this visit, or an earlier one opened from the list."""

    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__(flow, open_sheet)
        self._scan: Scan | None = None
        self.verdict = Notice()
        self.images = ImagesTab(flow.review)
        self.raw = RawDataTab()
        self.facts = Facts()
        self.history = LogView("History")
        details = row(
            (scrolled(card(self.facts, STRETCH)), 1),
            (card(Label("History", "strong"), (self.history, 1)), 1),
        )
        self._stack = QStackedWidget()
        for view in (self.images, self.raw, framed(details)):
            self._stack.addWidget(view)
        names = dict(enumerate(("Images", "Raw data", "Details")))
        self.tabs = ButtonGroup(names, self._stack.setCurrentIndex, "tab")
        self.tabs.show_value(0)
        self.export = self._sheet_button("Report or export", ExportSheet)
        self.send = self._sheet_button("Send to PACS", SendSheet)
        self.correct = self._sheet_button("Correct", CorrectSheet)
        self.offers = OfferRow()
        self.lay_out(
            self.verdict,
            row((self.tabs, 1), self.correct, self.export, self.send, gap=8),
            (self._stack, 1),
            self.offers,
        )

    def focus_target(self) -> QWidget:
        return self.offers.primary if self.flow.review.verdict else self

    def refresh(self) -> None:
        review = self.flow.review
        scan = review.scan
        if scan is not self._scan:
            self._scan = scan
            self.tabs.show_value(0)
            self._stack.setCurrentIndex(0)
            self.facts.show_facts(scan_details.provenance(scan) if scan else ())
            self.history.show_text(scan_details.history(scan, review.corrections) if scan else "")
        self.verdict.show_message(review.verdict)
        self.images.refresh()
        self.raw.show_scan(scan)
        of_patient = scan is not None and scan.exam.patient is not None
        self.export.setVisible(scan is not None)
        self.correct.setVisible(of_patient)
        self.send.setVisible(of_patient and self.flow.clinic.has_pacs)
        self.offers.show_offers(self._offers(scan) if review.verdict else [("Opening…", None)])

    def _offers(self, scan: Scan | None) -> list[Offer]:
        """Return the actions that can come next, the recommended one first."""
        flow = self.flow
        if flow.screen == "earlier":
            back: Offer = "Back to the list", partial(flow.open_tool_screen, "scans")
            return [back, *([] if flow.in_visit or not scan else self._resume_offer(scan))]
        done: Offer = "Next patient", flow.next_patient
        if scan is None:
            return [done]
        request = ScanRequest.other_breast(scan)
        text = f"Scan her {request.side} again" if flow.review.other else "Scan the other breast"
        other: Offer = text, partial(flow.request_scan, request)
        if scan.sound:
            return [done, other] if flow.review.other else [other, done]
        return [*self._resume_offer(scan), self._again(scan), other, done]

    def _resume_offer(self, scan: Scan) -> list[Offer]:
        if not can_add_to(scan):
            return []
        request = ScanRequest.resume(scan)
        text = f"Repeat {passes(request.repeat)}" if request.repeat else "Resume"
        return [(text, partial(self.flow.request_scan, request))]

    def _again(self, scan: Scan) -> Offer:
        return "Scan this breast again", partial(self.flow.request_scan, ScanRequest.again(scan))

    def _sheet_button(self, text: str, sheet: Callable[[Workflow, Scan], Sheet]) -> Button:
        def show() -> None:
            if scan := self.flow.review.scan:
                self.open_sheet(sheet(self.flow, scan))

        return Button(text, show)
