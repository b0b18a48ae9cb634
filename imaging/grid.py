"""The 1 mm Cartesian grid that every image ends on."""

import math
from dataclasses import dataclass

import numpy as np

from rotascan.imaging.measurement import Complex, Mask, Real


@dataclass(frozen=True, eq=False)
class Intensity:
    """An image of a disc around the axis of rotation."""

    values: Real
    """(y, x), both ascending in steps of 1 mm, NaN outside the disc."""
    radius_mm: float

    @property
    def axis_mm(self) -> Real:
        """The pixels' coordinates, which are the same along x and y."""
        return axis_mm(self.radius_mm)

    @property
    def inside(self) -> Mask:
        """Which pixels lie in the disc."""
        return np.isfinite(self.values)

    @property
    def peak_mm(self) -> complex:
        """Where the image is brightest, as x + jy."""
        return complex(pixels_mm(self.radius_mm).flat[np.nanargmax(self.values)])


def axis_mm(radius_mm: float) -> Real:
    """Return the pixel coordinates along one side of the square that holds the disc."""
    half = math.ceil(radius_mm)
    return np.arange(-half, half + 1, dtype=np.float64)


def pixels_mm(radius_mm: float) -> Complex:
    """Return the (y, x) pixel positions as x + jy."""
    axis = axis_mm(radius_mm)
    return np.asarray(axis + 1j * axis[:, None])


def disc_mm(radius_mm: float) -> Complex:
    """Return the positions of the pixels in the disc, in the order that `fill_disc` takes."""
    pixels = pixels_mm(radius_mm)
    return pixels[np.abs(pixels) <= radius_mm]


def fill_disc(values: Real, radius_mm: float) -> Intensity:
    """Make an image from one value for each position of `disc_mm`."""
    inside = np.abs(pixels_mm(radius_mm)) <= radius_mm
    square = np.full(inside.shape, np.nan)
    square[inside] = values
    return Intensity(square, radius_mm)


def from_polar(polar: Real, radius_mm: float, centre_mm: complex = 0) -> Intensity:
    """Resample (radius, angle) values: 1 mm steps from `centre_mm`, and one turn from 0 degrees."""
    from scipy import ndimage

    points = disc_mm(radius_mm) - centre_mm
    turns = np.angle(points) / (2 * np.pi) % 1
    closed = np.concatenate([polar, polar[:, :1]], axis=1)
    where = [np.abs(points), turns * polar.shape[1]]
    return fill_disc(ndimage.map_coordinates(closed, where, order=1, mode="nearest"), radius_mm)
