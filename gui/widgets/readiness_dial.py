"""The dial on the Start page."""

from collections.abc import Sequence

from PyQt6.QtCore import QPointF, QRectF, QTimer
from PyQt6.QtGui import QPainter

from rotascan.gui.widgets.canvas import Canvas, disc, pen, write

_RADIUS, _GAP_DEG = 100, 12
_SIXTEENTHS = 16  # Qt's unit of angle


class ReadinessDial(Canvas):
    """An arc for each item of the checklist, lit when it is done and animated while it runs."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: Sequence[str] = ()
        self._phase = 0.0
        self._timer = QTimer(self)
        self._timer.setInterval(50)
        self._timer.timeout.connect(self._turn)

    def show_parts(self, parts: Sequence[str]) -> None:
        """Set each arc's state, by the name of its item's icon in the checklist."""
        self._parts = parts
        if "busy" not in parts:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
        self.update()

    def draw(self, painter: QPainter) -> None:
        scale = min(self.width(), self.height(), 320) / (2.4 * _RADIUS)
        painter.translate(self.width() / 2, self.height() / 2)
        painter.scale(scale, scale)
        ring = QRectF(-_RADIUS, -_RADIUS, 2 * _RADIUS, 2 * _RADIUS)
        for index, part in enumerate(self._parts):
            span_deg = 360 / len(self._parts) - _GAP_DEG
            start = round(_SIXTEENTHS * (90 - _GAP_DEG / 2 - index * (span_deg + _GAP_DEG)))
            span = round(-_SIXTEENTHS * span_deg)
            painter.setPen(pen({"good": "accent", "danger": "danger"}.get(part, "line"), 12))
            painter.drawArc(ring, start, span)
            if part == "busy":
                painter.setPen(pen("accent", 12))
                painter.drawArc(ring, start + round(0.8 * span * self._phase), span // 5)
        disc(painter, QPointF(), 76, "field")
        done = self._parts.count("good")
        write(painter, QPointF(0, -8), f"{done} of {len(self._parts)}", 32, "text", bold=True)
        write(painter, QPointF(0, 24), "done", 14, "muted")

    def _turn(self) -> None:
        self._phase = (self._phase + 0.03) % 1
        self.update()
