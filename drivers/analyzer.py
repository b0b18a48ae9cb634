"""The interface that every driver for a vector network analyzer implements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.protocol import Sweep

UNCHECKED = "unchecked"
"""The recorded value of a setting or a detail of the calibration that the analyzer did not give."""


@dataclass(frozen=True)
class AnalyzerInfo:
    """An analyzer's identity, its band, and the most points that it can take in a sweep."""

    identity: str
    min_hz: float
    max_hz: float
    max_points: int


@dataclass(frozen=True, eq=False)
class AnalyzerSetup:
    """The analyzer's settings as it reads them back.

    All the sweeps in one scan must have been taken with the same set-up.
    """

    frequency_hz: NDArray[np.float64]
    settings: Mapping[str, str | float]
    """Everything read back that shapes the data."""
    calibration: Mapping[str, str]
    sweep_s: float
    """The expected time of a whole sweep, both directions included under two-port correction."""
    forward_s: float
    """The leading part of `sweep_s`, in which the S21 points are taken."""
    transfer: str
    """How traces travel: "ascii" or "binary"."""


@dataclass(frozen=True)
class SweepTiming:
    """The times on the `Clock` at which a sweep was triggered and was known to have ended."""

    triggered_at: float
    finished_at: float


class Analyzer(Protocol):
    """The interface of an analyzer driver. One thread makes every call.

    After a `PassingError` the caller starts over: `connect`, `configure`, `set_rf`.
    """

    def connect(self) -> AnalyzerInfo:
        """Open a fresh connection, dropping any earlier one."""

    def configure(self, sweep: Sweep) -> AnalyzerSetup:
        """Set up and arm an S21 sweep with RF off, keeping the operator's calibration.

        A setting that does not read back as sent, or processing that would alter the data,
        is an `InstrumentError` that names it.
        """

    def set_rf(self, on: bool) -> None:
        """Switch the RF output on or off, and read it back."""

    def sweep(self, cancelled: Callable[[], bool] = bool) -> SweepTiming:
        """Trigger one sweep and return when it has ended, so that the antennas may move.

        Raises `HaltedError` soon after `cancelled()` turns true, and stays usable.
        """

    def fetch(self) -> NDArray[np.complex128]:
        """Return the S21 of the last sweep, after checking the error queue and the settings."""

    def close(self) -> None:
        """Turn RF off, reconnecting if need be, and release the analyzer. Never raises."""
