"""The dark and light themes. Widgets ask for a colour by its token, a field of `Theme`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template
from typing import Literal

from PyQt6.QtGui import QColor, QFont, QPalette
from PyQt6.QtWidgets import QApplication

Tone = Literal["text", "muted", "accent", "good", "warn", "danger"]

_FOLDER = Path(__file__).parent
_FAMILIES = ["Inter", "Segoe UI", "Helvetica Neue", "Noto Sans"]


@dataclass(frozen=True, kw_only=True)
class Theme:
    """A set of colours, each named for its use."""

    name: str
    background: str
    sidebar: str
    card: str
    field: str
    line: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    good: str
    warn: str
    danger: str
    # These are the same in both themes.
    stop: str = "#d4281c"
    simulation: str = "#f7c548"
    viewer: str = "#070a0d"
    on_viewer: str = "#d3dde6"

    def soft(self, tone: Tone, strength: float = 0.12) -> str:
        """Return a pale tint of a tone, as a background for text in that tone or plain text."""
        # The light theme's warning colour is dark, and its tint would be brown rather than yellow.
        ink = self.simulation if tone == "warn" else getattr(self, tone)
        over, under = QColor(ink).getRgb(), QColor(self.card).getRgb()
        mixed = (round(u + strength * (o - u)) for o, u in zip(over, under, strict=True))
        return QColor(*mixed).name()


DARK = Theme(
    name="dark",
    background="#10161c",
    sidebar="#0a0f13",
    card="#19222b",
    field="#222e39",
    line="#334251",
    text="#ebf1f6",
    muted="#9fb0be",
    faint="#5a6b7a",
    accent="#45cfc6",
    on_accent="#03211f",
    good="#68d391",
    warn="#f6bd55",
    danger="#ff8b82",
)
LIGHT = Theme(
    name="light",
    background="#edf2f6",
    sidebar="#ffffff",
    card="#ffffff",
    field="#f3f6f9",
    line="#cdd8e1",
    text="#13202b",
    muted="#4f6070",
    faint="#96a4b1",
    accent="#076d78",
    on_accent="#ffffff",
    good="#176c3c",
    warn="#865400",
    danger="#b3231a",
)
THEMES = {theme.name: theme for theme in (DARK, LIGHT)}


def current() -> Theme:
    """Return the theme in use."""
    return THEMES.get(_application().property("theme"), DARK)


def colour(token: str, alpha: float = 1.0) -> QColor:
    """Return a token's colour in the current theme."""
    chosen = QColor(getattr(current(), token))
    chosen.setAlphaF(alpha)
    return chosen


def font(pixels: float, bold: bool = False) -> QFont:
    """Return the console's font at a size in pixels."""
    chosen = QFont(_FAMILIES)
    chosen.setPixelSize(max(round(pixels), 1))
    chosen.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return chosen


def apply(theme: Theme) -> None:
    """Restyle the whole application with a theme."""
    application = _application()
    if application.property("theme") == theme.name:
        return
    if application.property("theme") is None:
        QApplication.setStyle("Fusion")
        QApplication.setFont(font(15))
    application.setProperty("theme", theme.name)
    QApplication.setPalette(_palette(theme))
    tints = {f"{tone}_soft": theme.soft(tone) for tone in ("accent", "good", "warn", "danger")}
    sheet = Template((_FOLDER / "console.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(theme) | tints, folder=_FOLDER.as_posix()))


def _palette(theme: Theme) -> QPalette:
    """Return a palette for what the style sheet does not reach, such as Qt's file chooser."""
    palette, role = QPalette(QColor(theme.field), QColor(theme.background)), QPalette.ColorRole
    for roles, token in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), theme.text),
        ((role.Base, role.AlternateBase, role.ToolTipBase), theme.card),
        ((role.Highlight,), theme.accent),
        ((role.HighlightedText,), theme.on_accent),
        ((role.PlaceholderText,), theme.muted),
    ):
        for each in roles:
            palette.setColor(each, QColor(token))
    return palette


def _application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application
