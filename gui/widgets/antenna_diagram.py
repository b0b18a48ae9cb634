"""The diagram of the antennas on the Scan page."""

import math

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QPainter, QPolygonF

from rotascan.gui.look import theme
from rotascan.gui.models.live_scan import LiveScan
from rotascan.gui.widgets.canvas import Canvas, disc, pen, write

# Radii in the drawing's own units. They are not to scale: the TX is four times as far out.
_EXTENT, _TX, _RX, _CUP = 152, 118, 76, 50


class AntennaDiagram(Canvas):
    """Both antennas round the breast, seen facing the patient, and the points measured so far."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(160, 140)
        self.setAccessibleName("Antenna positions")
        self._live: LiveScan | None = None

    def show_live(self, live: LiveScan | None) -> None:
        self._live = live
        self.update()

    def draw(self, painter: QPainter) -> None:
        live = self._live
        if live is None:
            return
        scale = min(self.width() / (2 * _EXTENT + 40), self.height() / (2 * _EXTENT))
        painter.translate(self.width() / 2, self.height() / 2)
        painter.scale(scale, scale)
        disc(painter, QPointF(), _TX, None, pen("line", 1.5))
        if live.pose:
            _draw_beam(painter, live.pose.tx_deg)
        disc(painter, QPointF(), _CUP, "field", pen("line", 2))
        write(painter, QPointF(), live.side[0].upper(), 44, "text", bold=True)
        write(painter, QPointF(0, 9 - _EXTENT), "Head", 15, "muted")
        write(painter, QPointF(0, _EXTENT - 9), "Feet", 15, "muted")
        write(painter, QPointF(_EXTENT + 2, 0), "Her\nleft", 15, "muted")
        write(painter, QPointF(-_EXTENT - 2, 0), "Her\nright", 15, "muted")

        for rx_deg, done in zip(live.rx_deg[live.tx], live.rx_done, strict=True):
            disc(painter, _at(rx_deg, _RX), 2.8 if done else 1.4, "accent" if done else "muted")
        doubtful = live.doubtful_passes
        for tx, tx_deg in enumerate(live.tx_deg):
            at = _at(tx_deg, _TX)
            if tx in doubtful:
                disc(painter, at, 8, "warn")
                write(painter, at, "!", 13, "card", bold=True)
            elif live.acquired[tx].all():
                disc(painter, at, 7, "accent")
            else:
                disc(painter, at, 5, "card", pen("muted", 1.5))
        if live.pose:
            for name, angle_deg, radius in zip(("TX", "RX"), live.pose, (_TX, _RX), strict=True):
                disc(painter, _at(angle_deg, radius), 16, "text", pen("card", 2.5))
                write(painter, _at(angle_deg, radius), name, 14, "card", bold=True)


def _draw_beam(painter: QPainter, tx_deg: float) -> None:
    corners = [_at(tx_deg, _TX), _at(tx_deg - 65, _CUP), _at(tx_deg + 65, _CUP)]
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(theme.current().soft("accent", 0.2)))
    painter.drawPolygon(QPolygonF(corners))


def _at(angle_deg: float, radius: float) -> QPointF:
    angle = math.radians(angle_deg)
    return QPointF(radius * math.cos(angle), -radius * math.sin(angle))
