"""Draws the reconstructed images, facing the patient: her right breast is on the left."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from rotascan import Image, display_range
from rotascan.gui.look import theme
from rotascan.gui.models.review import ImagePanel
from rotascan.gui.widgets.canvas import Canvas, disc, pen, write
from rotascan.imaging import COLOUR_MAP

_BAR_WIDTH, _HEAD, _FOOT, _SIDE = 84, 46, 62, 46
_COLOURS = pg.colormap.get(COLOUR_MAP).getLookupTable(nPts=256, alpha=True)


class ImageViewer(Canvas):
    """Image panels side by side, on one colour scale."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(420, 250)
        self.setAccessibleName("Images")
        self.panels: Sequence[ImagePanel] = ()
        self._outline = False

    def show_images(self, panels: Sequence[ImagePanel], outline: bool) -> None:
        self.panels, self._outline = panels, outline
        self.setAccessibleDescription(" ".join(f"{one.title}: {one.caption}." for one in panels))
        self.update()

    def circle(self, index: int) -> tuple[QPointF, float]:
        """Return a panel's centre and radius in pixels. All panels share one scale of length."""
        box = self._box(index).adjusted(_SIDE, _HEAD, -_SIDE, -_FOOT)
        radii = [one.image.radius_mm for one in self.panels if one.image]
        image = self.panels[index].image
        share = image.radius_mm / max(radii) if image else 1
        return box.center(), share * min(box.width(), box.height()) / 2

    def draw(self, painter: QPainter) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("viewer"))
        painter.drawRoundedRect(QRectF(self.rect()), 12, 12)
        images = [one.image for one in self.panels if one.image]
        top = display_range(*images)[1] if images else 1.0
        for index, one in enumerate(self.panels):
            centre, radius = self.circle(index)
            if one.image:
                self._draw_image(painter, one.image, centre, radius, top)
                _draw_marks(painter, one.image, centre, radius)
            else:
                disc(painter, centre, radius, None, pen("on_viewer", 1, 0.25))
            box = self._box(index)
            _draw_words(painter, one, box)
            if index:
                painter.setPen(pen("on_viewer", 1, 0.15))
                painter.drawLine(box.topLeft(), box.bottomLeft())
        if images:
            self._draw_bar(painter, top, _quantity(images[0]))

    def _box(self, index: int) -> QRectF:
        width = (self.width() - _BAR_WIDTH) / len(self.panels)
        return QRectF(index * width, 0, width, self.height())

    def _draw_image(
        self, painter: QPainter, image: Image, centre: QPointF, radius: float, top: float
    ) -> None:
        scale = radius / image.radius_mm
        cup = QPainterPath()
        cup.addEllipse(centre, radius - scale, radius - scale)
        edge = scale * (image.x_mm[-1] + (image.x_mm[1] - image.x_mm[0]) / 2)
        box = QRectF(centre.x() - edge, centre.y() - edge, 2 * edge, 2 * edge)
        painter.save()
        painter.setClipPath(cup)
        painter.drawImage(box, _coloured(image.values[::-1] / top))
        painter.restore()
        disc(painter, centre, radius - scale, None, QPen(QColor("#5b6b79"), 2))
        if self._outline:
            painter.setPen(QPen(QColor("white"), 1.5))
            painter.drawLines(_edges(image.region[::-1], box))
        if not image.quiet:
            peak = centre + scale * QPointF(image.peak_x_mm, -image.peak_y_mm)
            painter.setPen(QPen(QColor("white"), 2))
            for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                painter.drawLine(peak + 14 * way, peak + 22 * way)

    def _draw_bar(self, painter: QPainter, top: float, quantity: str) -> None:
        bar = QRectF(self.width() - _BAR_WIDTH / 2 - 10, 76, 12, self.height() - 140)
        painter.drawImage(bar, _coloured(np.linspace(1, 0, 256)[:, None]))
        middle = bar.center().x()
        write(painter, QPointF(middle, 30), quantity, 12, "on_viewer")
        write(painter, QPointF(middle, bar.top() - 12), f"{top:.2g}", 12, "on_viewer")
        write(painter, QPointF(middle, bar.bottom() + 12), "0", 12, "on_viewer")


def _quantity(image: Image) -> str:
    if image.maps:
        return f"Relative\npermittivity\nat {image.maps.frequency_hz / 1e9:g} GHz"
    return "Relative\nintensity"


def _draw_marks(painter: QPainter, image: Image, centre: QPointF, radius: float) -> None:
    """Label the 12, 3, 6 and 9 o'clock positions round an image."""
    nine, three = ("inner", "outer") if image.side == "left" else ("outer", "inner")
    marks = ["12 head", f"3\n{three}", "6 feet", f"9\n{nine}"]
    offsets = [(0, -radius - 11), (radius + 21, 0), (0, radius + 11), (-radius - 21, 0)]
    for mark, offset in zip(marks, offsets, strict=True):
        text = mark if image.side else mark.split()[0]
        write(painter, centre + QPointF(*offset), text, 13, "on_viewer")


def _draw_words(painter: QPainter, one: ImagePanel, box: QRectF) -> None:
    inside, align = box.adjusted(14, 8, -14, -8), Qt.AlignmentFlag
    painter.setPen(theme.colour("on_viewer"))
    painter.setFont(theme.font(20, bold=True))
    painter.drawText(inside, align.AlignLeft, one.title)
    painter.setFont(theme.font(12))
    painter.drawText(inside.adjusted(0, 27, 0, 0), align.AlignLeft, one.taken)
    painter.setFont(theme.font(14))
    if one.image:
        room = QRectF(box.left() + 6, box.bottom() - _FOOT + 20, box.width() - 12, _FOOT - 22)
    else:
        room = QRectF(box.center().x() - 105, box.top(), 210, box.height())
    painter.drawText(room, align.AlignCenter | Qt.TextFlag.TextWordWrap, one.caption)
    painter.setPen(theme.colour("simulation"))
    painter.setFont(theme.font(13, bold=True))
    painter.drawText(inside.adjusted(0, 5, 0, 0), align.AlignRight, "\n".join(one.stamps))


def _coloured(fractions: NDArray[np.float64]) -> QImage:
    """Return an image of values from 0 to 1, through the colour map."""
    pixels = _COLOURS[(255 * np.clip(np.nan_to_num(fractions), 0, 1)).astype(np.uint8)]
    height, width = fractions.shape
    return QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()


def _edges(region: NDArray[np.bool_], box: QRectF) -> list[QLineF]:
    """Return a region's outline, as the pixel edges between it and the rest."""
    size, padded = box.width() / len(region), np.pad(region, 1)
    upright = [(x, y, x, y + 1) for y, x in np.argwhere(np.diff(padded[1:-1], axis=1))]
    level = [(x, y, x + 1, y) for y, x in np.argwhere(np.diff(padded[:, 1:-1], axis=0))]
    return [
        QLineF(*(float(size * end) for end in ends)).translated(box.topLeft())
        for ends in upright + level
    ]
