"""Scan: how long is left, legible from across the room, and the data as it comes."""

import math
from functools import partial

import numpy as np
from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QProgressBar, QWidget
from rotascan.gui.models.live import Live
from rotascan.gui.models.message import clock, passes
from rotascan.gui.models.order import Order
from rotascan.gui.models.scanning import Ending, Scanning
from rotascan.gui.models.workflow import Workflow
from rotascan.gui.pages.page import OpenSheet, Page
from rotascan.gui.widgets.controls import Button
from rotascan.gui.widgets.layout import STRETCH, card, column, panel, restyle, row
from rotascan.gui.widgets.notice import Notice
from rotascan.gui.widgets.plots import Curve, Map
from rotascan.gui.widgets.ring import Ring
from rotascan.gui.widgets.text import Label

_REDRAW_MS = 100
_TALL = 850


class ScanPage(Page):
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
        self.ring = Ring()
        self.trace = Curve("Live S21")
        self.trace.name_axes("Frequency (GHz)", "S21 (dB)")
        self.map = Map("Data so far")
        self.map.name_axes("RX point", "Pass")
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
        views = (("Antennas", self.ring), ("Signal", self.trace), ("Data so far", self.map))
        self.lay_out(
            panel(progress, "card", 24, 10),
            self.notice,
            (row(*((card(Label(name, "strong"), (view, 1), gap=2), 1) for name, view in views)), 1),
            row(self.leave, (self.hint, 1), self.again, self.onward, gap=10),
        )

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        tall = self.height() > _TALL
        restyle(self.remaining, "tall", tall)
        self.remaining.setFixedHeight(190 if tall else 92)
        # Room to spare, or the bar beside it would jump as the digits change.
        self.remaining.setMinimumWidth(500 if tall else 230)

    def focus_target(self) -> QWidget:
        scanning = self.flow.scanning
        return self.onward if scanning and scanning.ending else self

    def refresh(self) -> None:
        scanning = self.flow.scanning
        self.ring.show_live(scanning.live if scanning else None)
        self._show_data(scanning.live if scanning else None)
        self.notice.show_message((scanning.outcome or scanning.live.warning) if scanning else None)
        if scanning is None:
            return
        self._show_progress(scanning.live, ended=scanning.ending is not None)
        if scanning.ending:
            self._offer_recovery(scanning.ending)
        else:
            self._offer_controls(scanning)

    def _redraw_soon(self) -> None:
        if not self._redraw.isActive():
            self._redraw.start()

    def _show_progress(self, live: Live, ended: bool) -> None:
        progress = live.progress
        self.remaining.setText(clock(progress.remaining_s) if progress else "\N{EN DASH}")
        self.sweeps.setText(f"{progress.acquired} of {progress.total} sweeps" if progress else "")
        self.activity.setText("Not scanning" if ended else live.activity)
        self.percent.setText(f"{math.floor(100 * live.share)}%")
        self.bar.setValue(round(1000 * live.share))

    def _show_data(self, live: Live | None) -> None:
        if live is None or live.trace_db is None:
            self.trace.clear()
            self._span = None
        else:
            # The scale only ever widens, so that the trace moves and the grid does not.
            low, high = np.percentile(live.trace_db, [1, 100]) // 10 * 10 + (0, 10)
            was = self._span or (low, high)
            self._span = min(low, was[0]), max(high, was[1])
            self.trace.show_curve(live.frequency_hz / 1e9, live.trace_db, self._span)
        if live is None:
            self.map.clear()
        else:
            doubtful = live.doubtful_passes
            rows = [f"{'(!) ' * (tx in doubtful)}{tx + 1}" for tx in range(len(live.tx_deg))]
            self.map.show_map(live.level_db, rows)

    def _offer_controls(self, scanning: Scanning) -> None:
        live = scanning.live
        again = live.repeatable
        name = "this pass" if len(again) == 1 else passes(again)
        self.repeat.offer(f"Repeat {name}" if again else "", scanning.repeat_doubtful)
        self.leave.offer()
        self.again.offer()
        if live.state in ("pausing", "paused"):
            rest = "are at rest and the signal is off" if live.state == "paused" else "are braking"
            self.hint.setText(f"The arms {rest}. She must stay as she is.")
            self.onward.offer("Continue", scanning.toggle_pause, "primary")
        else:
            self.hint.setText("She must lie still. Escape stops the scan at once.")
            running = live.state == "running"
            self.onward.offer("Pause", scanning.toggle_pause if running else None, "primary")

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
        again = "Scan this breast again", partial(flow.take_order, Order.again(scan))
        if ending.resumable:
            self.again.offer(*again)
            resume = "Resume" if flow.station.homed else "Recover and resume"
            self.onward.offer(resume, partial(flow.take_order, Order.resume(scan)))
        else:
            self.again.offer()
            self.onward.offer(*again)
