"""Lines of plain text that can be read and copied."""

from PyQt6.QtWidgets import QPlainTextEdit

from rotascan.gui.widgets.layout import ignore_size_hint


class LogView(QPlainTextEdit):
    """A read-only text box that keeps its selection and scroll position until the text changes."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setReadOnly(True)
        self.setTabChangesFocus(True)
        self.setMinimumHeight(60)
        ignore_size_hint(self)
        self._shown = ""

    def show_text(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            self.setPlainText(text)
