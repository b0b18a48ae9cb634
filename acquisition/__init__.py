"""Planning, running, checking and storing scans."""

from rotascan.acquisition.events import Listener
from rotascan.acquisition.exam import Side
from rotascan.acquisition.mapping import MapMaker, has_map
from rotascan.acquisition.plan import Pose
from rotascan.acquisition.quality.findings import Verdict
from rotascan.acquisition.resume import Remedy, remedy
from rotascan.acquisition.scanfile.corrections import Correction
from rotascan.acquisition.scanfile.header import Motion
from rotascan.acquisition.scanfile.writer import MeasuredSweep

__all__ = [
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
    "remedy",
]
