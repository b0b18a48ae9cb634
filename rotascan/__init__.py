"""Acquisition software for a rotating two-antenna microwave breast scanner.

Everything that a script needs is named here. docs/python.md is the guide.
"""

from importlib.metadata import version

from acquisition import events
from acquisition.errors import (
    AbortedError,
    BusyError,
    MovedError,
    ScanError,
    ScanFileError,
    StorageError,
)
from acquisition.events import Event, Listener
from acquisition.exam import Exam, Patient, Side
from acquisition.job import Job
from acquisition.plan import Plan, Pose
from acquisition.quality.findings import Finding, Verdict
from acquisition.scanfile.header import Motion
from acquisition.scanfile.reader import Scan, open_scan
from acquisition.scanfile.verify import Verification, verify
from acquisition.scanfile.writer import Measurement
from drivers.analyzer import Analyzer, AnalyzerInfo, AnalyzerSetup, SweepTiming
from drivers.clock import Clock
from drivers.errors import HaltedError, InstrumentError, PassingError, PositionLostError
from drivers.playback import PlaybackError, play_recording
from drivers.serial_link import SerialLink
from drivers.turntable import Position, Turntable, TurntableInfo
from drivers.visa_link import VisaLink
from protocols.errors import InputError, RotascanError
from protocols.model import FieldError
from protocols.phantom import CUPS_MM, Inclusion, Phantom, Skin, load_phantom
from protocols.protocol import Protocol, Sweep, load_protocol, protocol_names
from protocols.rig import REFERENCE_RIG, Rig, load_rig
from rotascan.folders import home, scans_folder
from rotascan.imports import import_fresnel
from rotascan.planning import DEFAULT_PROTOCOL, plan
from rotascan.scan_jobs import ScanJob
from rotascan.scanner import Scanner, connect
from rotascan.simulation import Simulator, simulate
from rotascan.summary import summarize

__version__ = version("rotascan")

__all__ = [
    "CUPS_MM",
    "DEFAULT_PROTOCOL",
    "REFERENCE_RIG",
    "AbortedError",
    "Analyzer",
    "AnalyzerInfo",
    "AnalyzerSetup",
    "BusyError",
    "Clock",
    "Event",
    "Exam",
    "FieldError",
    "Finding",
    "HaltedError",
    "Inclusion",
    "InputError",
    "InstrumentError",
    "Job",
    "Listener",
    "Measurement",
    "Motion",
    "MovedError",
    "PassingError",
    "Patient",
    "Phantom",
    "Plan",
    "PlaybackError",
    "Pose",
    "Position",
    "PositionLostError",
    "Protocol",
    "Rig",
    "RotascanError",
    "Scan",
    "ScanError",
    "ScanFileError",
    "ScanJob",
    "Scanner",
    "SerialLink",
    "Side",
    "Simulator",
    "Skin",
    "StorageError",
    "Sweep",
    "SweepTiming",
    "Turntable",
    "TurntableInfo",
    "Verdict",
    "Verification",
    "VisaLink",
    "connect",
    "events",
    "home",
    "import_fresnel",
    "load_phantom",
    "load_protocol",
    "load_rig",
    "open_scan",
    "plan",
    "play_recording",
    "protocol_names",
    "scans_folder",
    "simulate",
    "summarize",
    "verify",
]
