"""Locks the console when nobody has touched it for a while."""

from PyQt6.QtCore import QEvent, QObject, QTimer
from PyQt6.QtWidgets import QWidget

from rotascan.gui.models.access import Access

_INPUT = {
    QEvent.Type.KeyPress,
    QEvent.Type.MouseButtonPress,
    QEvent.Type.MouseMove,
    QEvent.Type.TouchBegin,
    QEvent.Type.Wheel,
}


class IdleLock(QObject):
    """Counts the time since the last key or mouse input to a window."""

    def __init__(self, window: QWidget, access: Access) -> None:
        super().__init__(window)
        self._window = window
        self._access = access
        self._minutes = 0
        self.timer = QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.timeout.connect(lambda: access.lock(idle=True))

    def refresh(self) -> None:
        """Begin to count when someone has signed in, and stop when they have left."""
        if self._access.account is None:
            self.timer.stop()
        elif not self.timer.isActive() or self._minutes != self._access.idle_minutes:
            # All input passes through the native window. A filter on the whole application would
            # run Python code for every event of every widget.
            if native := self._window.windowHandle():
                native.installEventFilter(self)
            self._restart()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() in _INPUT and self._access.account:
            self._restart()
        return False

    def _restart(self) -> None:
        self._minutes = self._access.idle_minutes
        self.timer.start(self._minutes * 60_000)
