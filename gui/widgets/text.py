"""Labels. Qt would take a name such as <b>Eve</b> for markup, so every label is made here."""

from collections.abc import Iterable

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import QGridLayout, QLabel, QWidget


class Label(QLabel):
    """A label that shows its text literally. `role` picks its style in console.qss."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        # Absolute, or a right-to-left name would drift away from its caption.
        align = Qt.AlignmentFlag
        self.setAlignment(align.AlignLeft | align.AlignAbsolute | align.AlignVCenter)
        if wrap:
            self.setMinimumWidth(1)  # a long path must not widen the window
        self.setText(text)

    def show_text(self, text: str) -> None:
        """Show the text, or take up no room if there is none."""
        self.setText(text)
        self.setHidden(not text)


class ElidedLabel(Label):
    """A one-line label that ends in an ellipsis when room is short."""

    def minimumSizeHint(self) -> QSize:
        size = super().minimumSizeHint()
        return QSize(min(size.width(), 60), size.height())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, self.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class Facts(QWidget):
    """Captions with their values beside them."""

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(18)
        self._grid.setVerticalSpacing(6)
        self._grid.setColumnStretch(1, 1)
        self._rows: list[tuple[Label, Label]] = []

    def show_facts(self, facts: Iterable[tuple[str, str]]) -> None:
        """Show pairs of a caption and a value, leaving out those with no value."""
        stated = [(caption, value) for caption, value in facts if value]
        while len(self._rows) < len(stated):
            labels = Label(role="muted"), Label(wrap=True)
            self._grid.addWidget(labels[0], len(self._rows), 0, Qt.AlignmentFlag.AlignTop)
            self._grid.addWidget(labels[1], len(self._rows), 1)
            self._rows.append(labels)
        stated += [("", "")] * (len(self._rows) - len(stated))
        for labels, texts in zip(self._rows, stated, strict=True):
            for label, text in zip(labels, texts, strict=True):
                label.show_text(text)
