"""The base class of the widgets that paint themselves, and shorthands for painting."""

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from rotascan.gui.look import theme
from rotascan.gui.look.icons import paint_icon


class Canvas(QWidget):
    """A widget that paints itself, antialiased, in `draw`."""

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            hint = QPainter.RenderHint
            painter.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
            self.draw(painter)


class Icon(Canvas):
    """One of the line icons, in a colour of the theme."""

    def __init__(self, name: str, tone: str = "muted", size: int = 24) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.show_icon(name, tone)

    def show_icon(self, name: str, tone: str) -> None:
        self._name, self._tone = name, tone
        self.update()

    def draw(self, painter: QPainter) -> None:
        paint_icon(painter, self._name, theme.colour(self._tone), QRectF(self.rect()))


def pen(token: str, width: float = 1, alpha: float = 1) -> QPen:
    """Return a round-ended pen in a colour of the theme."""
    line = QPen(theme.colour(token, alpha), width)
    line.setCapStyle(Qt.PenCapStyle.RoundCap)
    line.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    return line


def disc(
    painter: QPainter, at: QPointF, radius: float, token: str | None, edge: QPen | None = None
) -> None:
    """Draw a circle, filled with the theme's colour `token` and outlined with `edge`, if given."""
    painter.setPen(edge or QPen(Qt.PenStyle.NoPen))
    painter.setBrush(theme.colour(token) if token else Qt.BrushStyle.NoBrush)
    painter.drawEllipse(at, radius, radius)


def write(
    painter: QPainter, at: QPointF, text: str, pixels: float, token: str, bold: bool = False
) -> None:
    """Draw text centred on a point."""
    painter.setFont(theme.font(pixels, bold))
    painter.setPen(theme.colour(token))
    box = QRectF(at.x() - 400, at.y() - 100, 800, 200)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
