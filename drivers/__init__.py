"""The analyzer and turntable interfaces, and a driver for each instrument family."""

from rotascan.drivers.analyzer import Analyzer, AnalyzerInfo, AnalyzerSetup, SweepTiming
from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import HaltedError, InstrumentError, PassingError, PositionLostError
from rotascan.drivers.playback import PlaybackError, play_recording
from rotascan.drivers.serial_link import SerialLink
from rotascan.drivers.turntable import Position, Turntable, TurntableInfo
from rotascan.drivers.visa_link import VisaLink

__all__ = [
    "Analyzer",
    "AnalyzerInfo",
    "AnalyzerSetup",
    "Clock",
    "HaltedError",
    "InstrumentError",
    "PassingError",
    "PlaybackError",
    "Position",
    "PositionLostError",
    "SerialLink",
    "SweepTiming",
    "Turntable",
    "TurntableInfo",
    "VisaLink",
    "play_recording",
]
