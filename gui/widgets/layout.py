"""Rows, columns and cards, so that a page reads like its layout."""

from PyQt6.QtWidgets import QBoxLayout, QFrame, QLayout, QScrollArea, QSizePolicy, QWidget

STRETCH = None
GAP = 14

Part = QWidget | QLayout
Item = Part | tuple[Part, int] | int | None
"""A part, a part with its share of the spare room, a space in pixels, or `STRETCH`."""


def row(*items: Item, gap: int = GAP) -> QBoxLayout:
    """Lay out the items from left to right."""
    return _box(QBoxLayout.Direction.LeftToRight, items, gap)


def column(*items: Item, gap: int = GAP) -> QBoxLayout:
    """Lay out the items from top to bottom."""
    return _box(QBoxLayout.Direction.TopToBottom, items, gap)


def fill(widget: QWidget, layout: QLayout, across: int = 0, down: int = 0) -> None:
    """Give a widget its layout, with horizontal and vertical margins in pixels."""
    layout.setContentsMargins(across, down, across, down)
    widget.setLayout(layout)


def framed(layout: QLayout, role: str = "", across: int = 0, down: int = 0) -> QFrame:
    """Wrap a layout in a frame. `role` picks its style in console.qss."""
    frame = QFrame()
    frame.setProperty("role", role)
    fill(frame, layout, across, down)
    return frame


def card(*items: Item, gap: int = 10) -> QFrame:
    """Return a column of items on a rounded background."""
    return framed(column(*items, gap=gap), "card", 20, 16)


def divider() -> QFrame:
    """Return a thin horizontal line."""
    return framed(row(), "divider")


def scrolled(content: QWidget) -> QScrollArea:
    """Wrap a widget so that it scrolls, rather than make the window outgrow a small screen."""
    area = QScrollArea()
    ignore_size_hint(area)
    area.setWidgetResizable(True)
    area.setWidget(content)
    area.setFocusPolicy(content.focusPolicy())
    content.setAutoFillBackground(False)
    if viewport := area.viewport():
        viewport.setProperty("role", "scrolled")
    return area


def ignore_size_hint(widget: QWidget) -> None:
    """Let a widget take the room it is given, so that its preferred size causes no scrolling."""
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property on which the style sheet selects."""
    if widget.property(name) != value and (style := widget.style()):
        widget.setProperty(name, value)
        style.unpolish(widget)
        style.polish(widget)
        widget.updateGeometry()
        widget.update()


def _box(direction: QBoxLayout.Direction, items: tuple[Item, ...], gap: int) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setSpacing(gap)
    box.setContentsMargins(0, 0, 0, 0)
    for item in items:
        part, share = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            box.addStretch(1)
        elif isinstance(part, int):
            box.addSpacing(part)
        elif isinstance(part, QLayout):
            box.addLayout(part, share)
        else:
            box.addWidget(part, share)
    return box
