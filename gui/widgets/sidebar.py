"""The left edge of the window."""

from functools import partial
from typing import get_args

from PyQt6.QtCore import QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QPainter
from PyQt6.QtWidgets import QFrame

from rotascan.gui.look import theme
from rotascan.gui.look.icons import icon, paint_icon
from rotascan.gui.models.workflow import Step, Workflow
from rotascan.gui.widgets.canvas import Canvas, Icon, disc, pen, write
from rotascan.gui.widgets.controls import Action, Button
from rotascan.gui.widgets.layout import STRETCH, column, fill, restyle, row
from rotascan.gui.widgets.text import Label

_STEPS: tuple[Step, ...] = get_args(Step)
_TOOL_SCREENS = ("scans", "day", "service", "administration")
_LEAST_PITCH, _MOST_PITCH = 30, 48


class Sidebar(QFrame):
    """The steps of the visit, the buttons for the tool screens and the theme, Lock and Stop."""

    def __init__(self, flow: Workflow, show_queue: Action, switch_theme: Action) -> None:
        super().__init__()
        self._flow = flow
        self.setProperty("role", "sidebar")
        self.setFixedWidth(204)
        self._steps = _Steps()
        self.buttons = {
            "scans": Button("", partial(flow.open_tool_screen, "scans"), "nav"),
            "send": Button("", show_queue, "nav"),
            "day": Button("", partial(flow.open_tool_screen, "day"), "nav"),
            "service": Button("", partial(flow.open_tool_screen, "service"), "nav"),
            "administration": Button("", partial(flow.open_tool_screen, "administration"), "nav"),
            "theme": Button("", switch_theme, "nav"),
            "lock": Button("", lambda: flow.access.lock(), "nav"),
        }
        for name in _TOOL_SCREENS:
            self.buttons[name].setCheckable(True)
        self.stop = Button("STOP", flow.connection.stop, "stop")
        self.stop.setAccessibleDescription("Stops the arms and the signal. The key is Escape.")
        key = Label("or press Esc", "caption")
        brand = row(6, Icon("brand", "accent", 30), Label("rotascan", "heading"), gap=8)
        buttons = column(*self.buttons.values(), gap=2)
        stop = column(self.stop, row(STRETCH, key, STRETCH), gap=4)
        fill(self, column(brand, 12, (self._steps, 100), STRETCH, buttons, 6, stop, gap=4), 14, 14)
        self._drawn_in = ""

    def refresh(self, sheet_open: bool) -> None:
        flow, buttons = self._flow, self.buttons
        self._steps.show_step(flow.step, flow.tool_screen is None)
        waiting = len(flow.clinic.queue) + len(flow.clinic.tasks)
        texts = {
            "scans": "Earlier scans",
            "send": flow.clinic.summary,
            "day": "End of day",
            "service": "Service",
            "administration": "Administration",
            "theme": "Light theme" if theme.current() is theme.DARK else "Dark theme",
            "lock": "Lock",
        }
        for name, button in buttons.items():
            button.setText(f"  {texts[name]}")
            # A new theme restyles every widget, which is no work to start in mid-scan.
            button.setEnabled(not (sheet_open or flow.rig_busy))
            if self._drawn_in != theme.current().name:
                button.setIcon(icon(name, theme.colour("muted")))
                button.setIconSize(QSize(20, 20))
        self._drawn_in = theme.current().name
        shown = flow.list_screen if flow.screen == "earlier" else flow.screen
        for name in _TOOL_SCREENS:
            buttons[name].setVisible(flow.may_open(name))
            buttons[name].setChecked(name == shown)
        if flow.in_visit:
            buttons["day"].setEnabled(False)
        buttons["send"].setVisible(flow.may_open("send") and (flow.clinic.has_pacs or waiting > 0))
        buttons["lock"].setVisible(flow.access.account is not None)
        buttons["lock"].setEnabled(True)
        restyle(self.stop, "armed", flow.connection.in_motion)


class _Steps(Canvas):
    """The numbered steps of a visit, with a tick on those that are done."""

    def __init__(self) -> None:
        super().__init__()
        # On a short screen the steps close up, and then go, so that Stop stays in view.
        self.setMaximumHeight(_MOST_PITCH * len(_STEPS))
        self._at, self._in_view = 0, True

    def show_step(self, step: Step, in_view: bool) -> None:
        self._at, self._in_view = _STEPS.index(step), in_view
        self.setAccessibleName(f"Step {self._at + 1} of {len(_STEPS)}: {step}")
        self.update()

    def draw(self, painter: QPainter) -> None:
        pitch = self.height() / len(_STEPS)
        if pitch < _LEAST_PITCH:
            return
        for index, step in enumerate(_STEPS):
            at, current = QPointF(25, pitch * (index + 0.5)), index == self._at
            if index and pitch > 38:
                painter.setPen(pen("accent" if index <= self._at else "line", 2))
                painter.drawLine(at - QPointF(0, pitch - 18), at - QPointF(0, 18))
            if index < self._at:
                box = QRectF(at.x() - 14, at.y() - 14, 28, 28)
                paint_icon(painter, "good", theme.colour("accent"), box)
            else:
                filled = current and self._in_view
                edge = pen("accent" if current else "line", 2)
                disc(painter, at, 13, "accent" if filled else None, edge)
                write(painter, at, str(index + 1), 14, "on_accent" if filled else "muted", True)
            painter.setFont(theme.font(17, bold=current))
            painter.setPen(theme.colour("text" if current else "muted"))
            room = QRectF(52, pitch * index, 120, pitch)
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, step.capitalize())
