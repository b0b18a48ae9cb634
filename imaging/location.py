"""A point in the words of a breast report: clock position, quadrant and distance."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """A place in the breast, as a report would give it."""

    distance_mm: float
    """From the axis of rotation, which is taken to pass through the nipple."""
    clock_hour: int | None
    """Read facing the patient, 12 toward her head. None at the very centre."""
    quadrant: str | None
    """Such as "upper outer", or one word on the line between two. None without a side."""

    def __str__(self) -> str:
        if self.clock_hour is None:
            return "at the centre"
        quadrant = f"{self.quadrant}, " if self.quadrant else ""
        return f"{self.clock_hour} o'clock, {quadrant}{self.distance_mm:.0f} mm from the centre"


def locate(x_mm: float, y_mm: float, side: str | None) -> Location:
    """Describe a point. +x is the patient's left: outer in her left breast, inner in her right."""
    if x_mm == y_mm == 0:
        return Location(0.0, None, "central" if side else None)
    hour = math.floor(math.degrees(math.atan2(x_mm, y_mm)) / 30 + 0.5) % 12 or 12
    words = []
    if y_mm:
        words.append("upper" if y_mm > 0 else "lower")
    if x_mm:
        words.append("outer" if (x_mm > 0) == (side == "left") else "inner")
    return Location(round(math.hypot(x_mm, y_mm), 1), hour, " ".join(words) if side else None)
