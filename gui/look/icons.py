"""Line icons on a 24-unit grid. Each tone has its own shape, so colour is never the only cue."""

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QIcon, QImage, QPainter, QPixmap
from PyQt6.QtSvg import QSvgRenderer

from rotascan.gui.look.theme import DARK

_RING = "M2.5 12a9.5 9.5 0 1 0 19 0a9.5 9.5 0 1 0-19 0"
_PATHS = {
    "good": f"{_RING}M7.5 12.3l3.2 3.2 5.8-6.6",
    "warn": "M12 3L22 20.5H2ZM12 10v4.6M12 17.5v.1",
    "danger": "M8 2.5h8L21.5 8v8L16 21.5H8L2.5 16V8ZM8.7 8.7l6.6 6.6M15.3 8.7l-6.6 6.6",
    "accent": f"{_RING}M12 11v5.5M12 7.6v.1",
    "muted": _RING,
    "busy": f"{_RING}M12 7v5l3.4 2",
    "brand": "M19.5 6.5A9.3 9.3 0 1 0 21.3 12M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M20.6 8.9v.1",
    "scans": "M3 4h18v5H3ZM5 9v11h14V9M10 13h4",
    "service": "M3 7h10M17 7h4M3 17h4M11 17h10M13 4.5h4v5h-4ZM7 14.5h4v5H7Z",
    "theme": f"{_RING}M12 2.5v19M12 8h8M12 12h9M12 16h8",
    "patient": "M8 7.5a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4 21c0-8.5 16-8.5 16 0",
    "lock": "M5 11h14v10H5ZM8 11V7a4 4 0 0 1 8 0v4M12 15v2",
    "day": "M4 5h16v16H4ZM4 9.5h16M8 3v4M16 3v4M8.5 15l2.5 2.5 4.5-5",
    "administration": "M12 2.5l8 3v6c0 5-3.5 8.5-8 10c-4.5-1.5-8-5-8-10v-6Z",
    "send": "M21 3L3 10.5l7.5 3L13.5 21ZM21 3L10.5 13.5",
}


def paint_icon(painter: QPainter, name: str, colour: QColor, box: QRectF) -> None:
    """Paint the named icon into a box."""
    svg = (
        f'<svg viewBox="0 0 24 24"><path d="{_PATHS[name]}" fill="none" stroke="{colour.name()}" '
        'stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    QSvgRenderer(svg.encode()).render(painter, box)


def icon(name: str, colour: QColor) -> QIcon:
    """Return the named icon for use on a button or a window."""
    pixmap = QPixmap(96, 96)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        paint_icon(painter, name, colour, QRectF(pixmap.rect()))
    return QIcon(pixmap)


def application_icon() -> QImage:
    """Return the brand mark on a tile, which shows on any desktop or task bar."""
    image = QImage(256, 256, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(DARK.card))
        painter.drawRoundedRect(QRectF(8, 8, 240, 240), 52, 52)
        paint_icon(painter, "brand", QColor(DARK.accent), QRectF(32, 32, 192, 192))
    return image
