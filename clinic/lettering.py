"""Write people's text on a page: in any script, as typed, and within its box."""

import unicodedata
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

_BUNDLED = "DejaVu Sans"
_SMALLEST_POINTS = 6.0
_LEADING = 1.25


@dataclass
class Page:
    """A figure to write on, in points from its top left corner."""

    figure: Figure
    unprintable: set[str] = field(default_factory=set)
    """Characters that no installed font has. They were written as [U+XXXX]."""

    def write(
        self,
        text: str,
        x: float,
        y: float,
        width: float,
        height: float,
        points: float,
        **style: Any,
    ) -> float:
        """Write text in a box, and return the height used.

        The text is wrapped, then made smaller, and only then cut short with an ellipsis.
        """
        text, families = self._spelled(text)
        font = FontProperties(family=families, size=points, weight=style.pop("weight", "normal"))
        while True:
            room = max(int(height / (_LEADING * points)), 1)
            lines = _wrapped(text, font, width, room + 1)
            if len(lines) <= room or points <= _SMALLEST_POINTS:
                break
            points = max(0.85 * points, _SMALLEST_POINTS)
            font.set_size(points)
        if len(lines) > room:
            lines[room - 1 :] = [lines[room - 1][:-2] + "…"]
        page_width, page_height = 72 * self.figure.get_size_inches()
        for number, line in enumerate(lines):
            baseline = y + points * (0.95 + _LEADING * number)
            place = x / page_width, 1 - baseline / page_height
            self.figure.text(*place, line, fontproperties=font, parse_math=False, **style)
        return _LEADING * points * len(lines)

    def _spelled(self, text: str) -> tuple[str, list[str]]:
        """Return the text with [U+XXXX] for what cannot be drawn, and the fonts for the rest."""
        families, spelled = [_BUNDLED], []
        for character in unicodedata.normalize("NFC", " ".join(text.split())):
            known = (name for name in families if _has(name, character))
            if family := next(known, None) or _family_with(character):
                families += [family] * (family not in families)
                spelled.append(character)
            else:
                self.unprintable.add(character)
                spelled.append(f"[U+{ord(character):04X}]")
        return "".join(spelled), families


def _wrapped(text: str, font: FontProperties, width: float, most: int) -> list[str]:
    def too_wide(line: str) -> bool:
        return bool(text_to_path.get_text_width_height_descent(line, font, False)[0] > width)

    lines: list[str] = []
    while text and len(lines) < most:
        end = len(text)
        if too_wide(text):
            end = max(bisect_left(range(len(text)), True, key=lambda n: too_wide(text[: n + 1])), 1)
            if (space := text.rfind(" ", 0, end + 1)) > 0:
                end = space
            while end > 1 and unicodedata.category(text[end]).startswith("M"):
                end -= 1  # an accent or a vowel sign stays with its letter
        lines.append(text[:end])
        text = text[end:].lstrip()
    return lines


@cache
def _family_with(character: str) -> str | None:
    if unicodedata.category(character) in ("Cc", "Co", "Cs", "Cn"):
        return None  # fonts put what they like there
    _add_new_fonts()
    # "Last Resort" has a labelled box for every character.
    names = {font.name for font in fontManager.ttflist if not font.name.startswith("Last Resort")}
    plain_first = sorted(names, key=lambda name: ("Sans" not in name, len(name), name))
    return next((name for name in plain_first if _has(name, character)), None)


@cache
def _add_new_fonts() -> None:
    """Add the fonts installed since matplotlib made its list, which it never brings up to date."""
    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # damaged, or only bitmaps
            fontManager.addfont(path)


def _has(family: str, character: str) -> bool:
    return ord(character) in _characters(family)


@cache
def _characters(family: str) -> frozenset[int]:
    """Return the code points in a font family's regular face, or none if it has no such face."""
    for font in fontManager.ttflist:
        if (font.name, font.style, font.weight) == (family, "normal", 400):
            with suppress(OSError, RuntimeError):  # the list outlives fonts that were removed
                return frozenset(FT2Font(font.fname, face_index=font.index).get_charmap())
    return frozenset()
