"""Draw the pixels of a DICOM image: grey, centred on the axis, with their labels burned in."""

import math
import textwrap

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import NDArray

from rotascan.acquisition.scanfile.reader import Scan
from rotascan.clinic import wording
from rotascan.imaging import Image, display_range

WHITE = 4095
_LEAST_WIDTH = 560  # in pixels, of the image proper
_MARGIN = 110
_LETTERING = 0.45  # of white, so that it does not outshine the image


def pixels_per_mm(image: Image) -> int:
    """Return the whole factor by which an image's 1 mm grid is enlarged."""
    return math.ceil(_LEAST_WIDTH / len(image.x_mm))


def frame(scan: Scan, image: Image) -> NDArray[np.uint16]:
    """Return the pixels. Rows run toward her feet and columns toward her left (DICOM's L\\F)."""
    zoom, top = pixels_per_mm(image), display_range(image)[1]
    grey = np.clip(np.nan_to_num(image.values[::-1]) / top, 0, 1)
    grey = np.pad(grey.repeat(zoom, axis=0).repeat(zoom, axis=1), _MARGIN)
    lettering = _lettering(scan, image, len(grey), zoom * image.radius_mm, top)
    return np.asarray(np.rint(WHITE * np.maximum(grey, _LETTERING * lettering)), dtype=np.uint16)


def _lettering(
    scan: Scan, image: Image, size: int, radius: float, top: float
) -> NDArray[np.float64]:
    """Return the labels as pixels from 0 to 1. They are drawn because viewers hide attributes."""
    # At this resolution a point is a pixel. The extra half keeps rounding from losing a row.
    figure = Figure(figsize=((size + 0.5) / 72,) * 2, dpi=72, facecolor="black")
    canvas = FigureCanvasAgg(figure)
    ring = (radius + 6) / size
    figure.add_artist(Circle((0.5, 0.5), ring, fill=False, color="0.6", linewidth=1.5))

    def write(x: float, y: float, text: str, points: int, align: str = "center") -> None:
        figure.text(
            x, y, text, color="white", fontsize=points, ha=align, va="center", parse_math=False
        )

    write(0.02, 0.965, wording.subject(scan), 26, "left")
    write(0.98, 0.965, "  ".join(scan.stamps), 22, "right")
    sides = {"left": ("inner", "outer"), "right": ("outer", "inner"), None: ("", "")}[image.side]
    away = ring + 16 / size
    write(0.5, 0.5 + away, "12  head" if image.side else "12", 16)
    write(0.5, 0.5 - away, "6  feet" if image.side else "6", 16)
    write(0.5 - away - 0.02, 0.5, f"9\n{sides[0]}".strip(), 16)
    write(0.5 + away + 0.02, 0.5, f"3\n{sides[1]}".strip(), 16)
    write(0.02, 0.048, image.caption, 15, "left")
    write(0.02, 0.02, wording.NOTICE, 15, "left")
    write(0.98, 0.048, wording.method(image), 15, "right")
    write(0.98, 0.02, f"Black 0, white {top:.3g}", 15, "right")
    doubts = textwrap.shorten(" ".join(image.warnings), 105, placeholder=" …")
    write(0.02, 0.928, doubts, 13, "left")
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba(), dtype=np.float64)[..., 0] / 255  # type: ignore[no-untyped-call]
