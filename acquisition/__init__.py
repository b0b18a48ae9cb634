"""Planning, running, checking and storing scans."""

from rotascan.acquisition.events import Listener
from rotascan.acquisition.exam import ORDER_FIELDS, Side
from rotascan.acquisition.identity import id_key, readable_name
from rotascan.acquisition.mapping import MapMaker, has_map
from rotascan.acquisition.plan import Pose
from rotascan.acquisition.quality.findings import Verdict
from rotascan.acquisition.resume import Remedy, remedy
from rotascan.acquisition.scanfile.corrections import Correction
from rotascan.acquisition.scanfile.header import Motion
from rotascan.acquisition.scanfile.writer import MeasuredSweep

__all__ = [
    "ORDER_FIELDS",
    "Correction",
    "Listener",
    "MapMaker",
    "MeasuredSweep",
    "Motion",
    "Pose",
    "Remedy",
    "Side",
    "Verdict",
    "has_map",
    "id_key",
    "readable_name",
    "remedy",
]
