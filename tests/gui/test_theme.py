import numpy as np
import pytest
from PyQt6.QtGui import QColor

from rotascan.gui.look.theme import THEMES

READABLE = 4.5  # WCAG 2, level AA


def contrast(*colours):
    values = np.array([QColor(colour).getRgbF()[:3] for colour in colours])
    linear = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    dark, light = sorted(linear @ (0.2126, 0.7152, 0.0722))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_every_ink_is_readable_on_every_surface(theme):
    surfaces = theme.background, theme.sidebar, theme.card, theme.field
    for tone in ("text", "muted", "accent", "good", "warn", "danger"):
        for surface in (*surfaces, theme.soft(tone)):
            assert contrast(getattr(theme, tone), surface) >= READABLE, (tone, surface)
    assert contrast(theme.on_accent, theme.accent) >= READABLE
    assert contrast("white", theme.stop) >= READABLE


def test_the_chosen_theme_is_kept_for_the_next_start(open_console):
    first = open_console()
    first.press("Light theme")
    first.close()
    assert "Dark theme" in open_console().buttons()
