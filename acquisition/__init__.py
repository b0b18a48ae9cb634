"""Planning, running, checking and storing scans."""

from rotascan.acquisition.events import Listener
from rotascan.acquisition.exam import ORDER_FIELDS, Side
from rotascan.acquisition.identity import id_key, readable_name
from rotascan.acquisition.images import has_map
from rotascan.acquisition.live_image import LiveImage
from rotascan.acquisition.mapping import MapMaker
from rotascan.acquisition.poses import Pose
from rotascan.acquisition.quality.findings import Verdict
from rotascan.acquisition.quality.placement import Placement
from rotascan.acquisition.resume import Remedy, remedy
from rotascan.acquisition.scanfile.corrections import Correction
from rotascan.acquisition.scanfile.header import Motion
from rotascan.acquisition.scanfile.writer import MeasuredSweep

__all__ = [
    "ORDER_FIELDS",
    "Correction",
    "Listener",
    "LiveImage",
    "MapMaker",
    "MeasuredSweep",
    "Motion",
    "Placement",
    "Pose",
    "Remedy",
    "Side",
    "Verdict",
    "has_map",
    "id_key",
    "readable_name",
    "remedy",
]
