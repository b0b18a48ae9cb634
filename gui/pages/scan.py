"""Scan: how long is left, legible from across the room, and the image as it builds up."""

import math
from functools import partial

import numpy as np
from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from rotascan.archive import BLINDED
from rotascan.gui.models.live_scan import LiveScan
from rotascan.gui.models.message import format_duration, passes
from rotascan.gui.models.review import ImagePanel
from rotascan.gui.models.scan_attempt import Ending, ScanAttempt
from rotascan.gui.models.scan_request import ScanRequest
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.pages.page import OpenSheet, Page
from rotascan.gui.widgets.antenna_diagram import AntennaDiagram
from rotascan.gui.widgets.controls import Button
from rotascan.gui.widgets.image_viewer import ImageViewer
from rotascan.gui.widgets.layout import STRETCH, card, column, framed, restyle, row
from rotascan.gui.widgets.movement_gauge import MovementGauge
from rotascan.gui.widgets.notice import Notice
from rotascan.gui.widgets.plots import Curve
from rotascan.gui.widgets.text import Label

_REDRAW_MS = 100
_TALL_PX = 850


class ScanPage(Page):
    """Shows a scan's progress and, if it ends early, the ways to recover."""

    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__(flow, open_sheet)
        self.remaining = Label(role="giant")
        self.activity = Label(role="title")
        self.sweeps = Label(role="muted")
        self.percent = Label(role="figure")
        self.bar = QProgressBar()
        self.bar.setRange(0, 1000)
        self.bar.setTextVisible(False)
        self.bar.setAccessibleName("Progress")
        self.repeat = Button(role="large")
        self.notice = Notice(self.repeat)
        self.antennas = AntennaDiagram()
        self.trace = Curve("Live S21")
        self.trace.name_axes("Frequency (GHz)", "S21 (dB)")
        self.trace.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.moved = Label(role="muted")
        self.gauge = MovementGauge()
        self.image = ImageViewer()
        self.image.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.image.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hint = Label(role="muted")
        self.leave, self.again = Button(role="large"), Button(role="large")
        self.onward = Button(role="primary")
        self._span: tuple[float, float] | None = None
        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.setInterval(_REDRAW_MS)
        self._redraw.timeout.connect(self.refresh)
        flow.dispatcher.advanced.connect(self._redraw_soon)

        words = row(
            column(STRETCH, self.activity, self.sweeps, gap=0),
            STRETCH,
            column(STRETCH, self.percent),
        )
        time = column(self.remaining, Label("minutes left", "muted"), gap=0)
        progress = row(time, (column((words, 1), self.bar, 8, gap=10), 1), gap=20)
        antennas = card(Label("Antennas", "strong"), (self.antennas, 1), gap=2)
        signal = card(Label("Signal", "strong"), (self.trace, 1), gap=2)
        movement = card(row(Label("Movement", "strong"), STRETCH, self.moved), self.gauge, gap=4)
        self.lay_out(
            framed(progress, "card", 24, 10),
            self.notice,
            (row((antennas, 3), (column(movement, (signal, 1)), 3), (self.image, 4)), 1),
            row(self.leave, (self.hint, 1), self.again, self.onward, gap=10),
        )

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        tall = self.height() > _TALL_PX
        restyle(self.remaining, "tall", tall)
        self.remaining.setFixedHeight(190 if tall else 92)
        # Wider than any time needs, or the bar beside it would jump as the digits change.
        self.remaining.setMinimumWidth(500 if tall else 230)

    def focus_target(self) -> QWidget:
        attempt = self.flow.attempt
        return self.onward if attempt and attempt.ending else self

    def refresh(self) -> None:
        attempt = self.flow.attempt
        self.antennas.show_live(attempt.live if attempt else None)
        self._show_trace(attempt.live if attempt else None)
        self._show_image(None if self.flow.access.locked else attempt)
        self.notice.show_message((attempt.outcome or attempt.live.warning) if attempt else None)
        if attempt is None:
            return
        moved_mm, words = attempt.live.movement
        self.moved.setText(words)
        self.gauge.show_movement(moved_mm, attempt.live.tolerance_mm)
        self._show_progress(attempt.live, attempt.ending)
        if attempt.ending:
            self._offer_recovery(attempt.ending)
        else:
            self._offer_controls(attempt)

    def _redraw_soon(self) -> None:
        if not self._redraw.isActive():
            self._redraw.start()

    def _show_progress(self, live: LiveScan, ending: Ending | None) -> None:
        progress, left = live.progress, "\N{EN DASH}"
        if progress and (ending is None or ending.resumable):
            left = format_duration(progress.remaining_s)
        self.remaining.setText(left)
        self.sweeps.setText(f"{progress.acquired} of {progress.total} sweeps" if progress else "")
        self.activity.setText("Not scanning" if ending else live.activity)
        self.percent.setText(f"{math.floor(100 * live.fraction_done)}%")
        self.bar.setValue(round(1000 * live.fraction_done))

    def _show_trace(self, live: LiveScan | None) -> None:
        if live is None or live.trace_db is None:
            self.trace.clear()
            self._span = None
        else:
            # The scale only ever widens, so that the trace moves and the grid does not.
            low, high = np.percentile(live.trace_db, [1, 100]) // 10 * 10 + (0, 10)
            was = self._span or (low, high)
            self._span = min(low, was[0]), max(high, was[1])
            self.trace.show_curve(live.frequency_hz / 1e9, live.trace_db, self._span)

    def _show_image(self, attempt: ScanAttempt | None) -> None:
        panel = ImagePanel("So far", BLINDED if attempt and attempt.blinded else "")
        if attempt and not attempt.blinded:
            live = attempt.live
            stamps = ("SIMULATED",) if live.image and live.image.simulated else ()
            panel = ImagePanel(panel.title, live.image_caption, live.image, stamps=stamps)
        if [(one.caption, one.image) for one in self.image.panels] != [
            (panel.caption, panel.image)
        ]:
            self.image.show_images([panel], outline=False)

    def _offer_controls(self, attempt: ScanAttempt) -> None:
        live = attempt.live
        again = live.repeatable
        name = "this pass" if len(again) == 1 else passes(again)
        self.repeat.offer(f"Repeat {name}" if again else "", attempt.repeat_doubtful)
        self.leave.offer()
        self.again.offer()
        if live.state in ("pausing", "paused"):
            rest = "are at rest and the signal is off" if live.state == "paused" else "are braking"
            self.hint.setText(f"The arms {rest}. She must stay as she is.")
            self.onward.offer("Continue", attempt.toggle_pause, "primary")
        else:
            self.hint.setText("She must lie still. Escape stops the scan at once.")
            running = live.state == "running"
            self.onward.offer("Pause", attempt.toggle_pause if running else None, "primary")

    def _offer_recovery(self, ending: Ending) -> None:
        flow, scan = self.flow, ending.scan
        self.repeat.offer()
        self.hint.setText("")
        if flow.last:
            self.leave.offer("Go to Review", flow.review_last)
        else:
            self.leave.offer("End the visit", flow.next_patient)
        if scan is None:
            self.again.offer()
            self.onward.offer("Try again", flow.position)
            return
        again = "Scan this breast again", partial(flow.request_scan, ScanRequest.again(scan))
        if ending.resumable:
            self.again.offer(*again)
            resume = "Resume" if flow.connection.homed else "Recover and resume"
            self.onward.offer(resume, partial(flow.request_scan, ScanRequest.resume(scan)))
        else:
            self.again.offer()
            self.onward.offer(*again)
