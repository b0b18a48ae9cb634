"""A torso, seen facing the patient, on which the operator marks the breast that is in the cup."""

from collections.abc import Callable

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QResizeEvent, QTransform

from rotascan.acquisition import Side
from rotascan.gui.look import theme
from rotascan.gui.look.icons import paint_icon
from rotascan.gui.widgets.canvas import Canvas, disc, pen, write
from rotascan.gui.widgets.controls import Button

# The drawing's own units, with x = 0 on her midline. Her left is on the viewer's right.
_WIDTH, _HEIGHT = 560, 400
_X_SIGN: dict[Side, int] = {"right": -1, "left": 1}
_BREAST_X, _BREAST_Y, _BREAST_RADIUS = 51, 246, 43


class SidePicker(Canvas):
    """The diagram, with an invisible button over each half."""

    def __init__(self, picked: Callable[[Side], object]) -> None:
        super().__init__()
        self.setMinimumSize(420, 280)
        self._agrees = True
        self.halves = {side: _Half(self, side, picked) for side in _X_SIGN}

    def show_side(self, side: Side | None, agrees: bool) -> None:
        """Highlight the marked side, in red if it disagrees with the form."""
        self._agrees = agrees
        for each, half in self.halves.items():
            half.setChecked(each == side)
        self.update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        for side, half in self.halves.items():
            half.setGeometry(self._transform().mapRect(_half_box(side)).toRect())

    def draw(self, painter: QPainter) -> None:
        painter.setTransform(self._transform(), combine=True)
        _draw_body(painter)
        for side, half in self.halves.items():
            self._draw_side(painter, side, half)

    def _transform(self) -> QTransform:
        scale = min(self.width() / _WIDTH, self.height() / _HEIGHT)
        top = (self.height() - scale * _HEIGHT) / 2
        return QTransform(scale, 0, 0, scale, self.width() / 2, top)

    def _draw_side(self, painter: QPainter, side: Side, half: Button) -> None:
        way, marked = _X_SIGN[side], half.isChecked()
        tone = "accent" if self._agrees else "danger"
        ink = tone if marked else "text"
        breast, letter = QPointF(way * _BREAST_X, _BREAST_Y), QPointF(way * 222, _BREAST_Y)
        painter.setPen(pen(tone if marked else "line", 2))
        painter.drawLine(breast, letter)
        edge = pen(ink if marked or half.underMouse() else "muted", 2.5)
        disc(painter, breast, _BREAST_RADIUS, tone if marked else "card", edge)
        if marked:
            box = QRectF(breast.x() - 24, breast.y() - 24, 48, 48)
            paint_icon(painter, "good" if self._agrees else "danger", theme.colour("card"), box)
        else:
            disc(painter, breast, 5, None, pen("muted", 2))
        disc(painter, letter, 36, tone if marked else "card", edge)
        write(painter, letter, side[0].upper(), 42, "card" if marked else "text", bold=True)
        write(painter, letter + QPointF(0, 60), f"Her {side}", 21, ink, bold=True)
        if half.hasFocus():
            disc(painter, letter, 42, None, pen("text", 2.5))


class _Half(Button):
    """An invisible button that takes the clicks and keys for one half of the diagram."""

    def __init__(self, picker: SidePicker, side: Side, picked: Callable[[Side], object]) -> None:
        super().__init__(f"Her {side} breast", lambda: picked(side))
        self.setParent(picker)
        self.setCheckable(True)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        pass


def _half_box(side: Side) -> QRectF:
    return QRectF(
        QPointF(_X_SIGN[side] * 4, 150), QPointF(_X_SIGN[side] * 278, _HEIGHT)
    ).normalized()


def _draw_body(painter: QPainter) -> None:
    half = QPainterPath(QPointF(21, 90))
    half.cubicTo(21, 116, 20, 128, 40, 137)
    half.cubicTo(70, 149, 100, 150, 120, 160)
    half.cubicTo(150, 176, 150, 220, 154, 270)
    half.cubicTo(157, 310, 162, 350, 164, 398)
    half.lineTo(128, 398)
    half.cubicTo(122, 350, 114, 300, 108, 240)
    half.cubicTo(106, 300, 86, 340, 92, 398)
    body = QPainterPath(half)
    body.connectPath(QTransform.fromScale(-1, 1).map(half).toReversed())
    painter.setPen(pen("line", 2.5))
    painter.setBrush(QColor(theme.current().soft("muted", 0.14)))
    painter.drawPath(body)
    painter.drawEllipse(QPointF(0, 58), 42, 52)

    # Draw a face, or the torso could be taken for a back, with left and right swapped.
    features = QPainterPath()
    for way in (-1, 1):
        features.moveTo(way * 9, 55)
        features.quadTo(way * 17, 62, way * 25, 55)
    features.moveTo(-11, 84)
    features.quadTo(0, 91, 11, 84)
    painter.strokePath(features, pen("muted", 2.5))
