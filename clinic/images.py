"""The image that stands for a scan in clinical documents."""

from rotascan.acquisition.images import has_map, image
from rotascan.acquisition.mapping import MapMaker
from rotascan.acquisition.scanfile.reader import Scan
from rotascan.imaging import METHODS, Image


def default_image(scan: Scan, allow_flagged: bool, maps: MapMaker | None) -> Image:
    """Return the scan's default image. If that is a map, any `maps` that is given makes it."""
    if maps and has_map(scan):
        return maps.map_of(scan, allow_flagged)
    return image(scan, allow_flagged=allow_flagged)


def radar_image(scan: Scan, allow_flagged: bool) -> Image:
    """Return the scan's radar image, even if its default is a map."""
    return image(scan, METHODS[0] if has_map(scan) else None, allow_flagged=allow_flagged)
