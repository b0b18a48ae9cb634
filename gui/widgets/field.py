"""A captioned control with room beneath it for what is wrong."""

from collections.abc import Callable

from PyQt6.QtWidgets import QLineEdit, QWidget

from rotascan.gui.widgets.layout import STRETCH, column, fill, restyle
from rotascan.gui.widgets.text import Label


class Edit(QLineEdit):
    """A line of text input that calls `edited` as the operator types."""

    def __init__(self, edited: Callable[[str], object], placeholder: str) -> None:
        super().__init__()
        self.setPlaceholderText(placeholder)
        self.textEdited.connect(edited)

    def show_text(self, text: str) -> None:
        """Set the text. Emptying it also clears the undo history."""
        # Undo could bring back the last patient, and setText clears that history. But it also
        # breaks off an input method's half-made character, so it is called only when needed.
        history = self.isUndoAvailable() or self.isRedoAvailable()
        if text != self.text() or (history and not text):
            self.setText(text)


class Field(QWidget):
    """Any control, with a caption above it and a line for its problem below."""

    def __init__(self, caption: str, control: QWidget) -> None:
        super().__init__()
        self._control = control
        control.setAccessibleName(caption)
        self.setFocusProxy(control)
        # The room is kept, so that the form does not jump under the pointer.
        self.problem = Label(role="problem", wrap=True)
        self.problem.setMinimumHeight(18)
        fill(self, column(Label(caption, "caption"), control, self.problem, STRETCH, gap=2))

    def show_problem(self, problem: str) -> None:
        self.problem.setText(problem)
        self._control.setAccessibleDescription(problem)
        restyle(self._control, "invalid", bool(problem))


class TextField(Field):
    """A field for one line of text."""

    def __init__(
        self, caption: str, edited: Callable[[str], object] = id, placeholder: str = ""
    ) -> None:
        self.edit = Edit(edited, placeholder)
        super().__init__(caption, self.edit)

    @property
    def text(self) -> str:
        return self.edit.text().strip()

    def show_text(self, text: str) -> None:
        self.edit.show_text(text)


class PasswordField(TextField):
    """A field that shows dots for what is typed."""

    def __init__(self, caption: str, edited: Callable[[str], object] = id) -> None:
        super().__init__(caption, edited)
        self.edit.setEchoMode(QLineEdit.EchoMode.Password)

    @property
    def text(self) -> str:
        return self.edit.text()  # a space is part of a password
