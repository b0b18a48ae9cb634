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
    def __init__(self, flow: Workflow, open_sheet: OpenSheet) -> None:
        super().__init__()
        self.flow = flow
        self.open_sheet = open_sheet

    def lay_out(self, *items: Item) -> None:
        fill(self, column(*items, gap=12), 24, 14)

    def lay_out_form(self, *items: Item) -> None:
        """For a page that gains nothing from a large screen, and so stays in the middle of it."""
        form = framed(column(*items, gap=12))
        form.setMaximumSize(1240, 720)
        across = row(STRETCH, (form, _DOMINANT_STRETCH), STRETCH, gap=0)
        self.lay_out(column(STRETCH, (across, _DOMINANT_STRETCH), STRETCH, gap=0))

    def refresh(self) -> None:
        """Draw the models. Hidden pages do so too, so that none keeps an earlier patient."""
        raise NotImplementedError

    def focus_target(self) -> QWidget:
        """Where the keyboard starts. Whenever this changes, the focus follows."""
        return self

    def ask(self, title: str, detail: str, answer: str, action: Action) -> None:
        self.open_sheet(Question(self.flow.dispatcher, title, detail, answer, action))
