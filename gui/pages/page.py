"""What all pages have in common."""

from collections.abc import Callable

from PyQt6.QtWidgets import QWidget

from rotascan.gui.models.workflow import Workflow
from rotascan.gui.sheets.sheet import Question, Sheet
from rotascan.gui.widgets.controls import Action
from rotascan.gui.widgets.layout import STRETCH, Item, column, fill, framed, row

OpenSheet = Callable[[Sheet], None]
_DOMINANT_STRETCH = 1000


class Page(QWidget):
    """The base class of the screens. A subclass builds its widgets once, and fills in `refresh`."""

    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__()
        self.flow = flow
        self.open_sheet = open_sheet

    def lay_out(self, *items: Item) -> None:
        """Stack the items from top to bottom, filling the page."""
        fill(self, column(*items, gap=12), 24, 14)

    def lay_out_form(self, *items: Item) -> None:
        """Stack the items in an area of limited size, centred on a large screen."""
        form = framed(column(*items, gap=12))
        form.setMaximumSize(1240, 720)
        across = row(STRETCH, (form, _DOMINANT_STRETCH), STRETCH, gap=0)
        self.lay_out(column(STRETCH, (across, _DOMINANT_STRETCH), STRETCH, gap=0))

    def refresh(self) -> None:
        """Draw the models. Hidden pages do so too, so that none keeps an earlier patient."""
        raise NotImplementedError

    def focus_target(self) -> QWidget:
        """Return the widget that should have the keyboard focus. The window follows changes."""
        return self

    def ask(self, title: str, detail: str, answer: str, action: Action) -> None:
        """Ask a question in a sheet, and call `action` if the operator presses `answer`."""
        self.open_sheet(Question(self.flow.dispatcher, title, detail, answer, action))
