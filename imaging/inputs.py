"""What an imaging method is given: the scan, and the user's settings once they are checked."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rotascan.imaging.measurement import Measurement
from rotascan.imaging.tissue import Breast
from rotascan.imaging.tomography.antennas import AntennaModel
from rotascan.imaging.tomography.maps import Progress
from rotascan.protocols.errors import InputError

ARTEFACT_REMOVALS = ("doublet", "average", "reference", "model")
"""The names of the ways to remove the direct wave and the echo of the breast's surface."""
MAX_CONDUCTIVITY_S_PER_M = 50
MAX_PERMITTIVITY = 100
MAX_DELAY_NS = 1000
_BAND_SLACK_GHZ = 1e-6


@dataclass(frozen=True)
class Settings:
    """The numbers that a user may give. None leaves one to the method, or to a fit."""

    conductivity_s_per_m: float | None = None
    permittivity: float | None = None
    """Relative, of what fills the cup, or with no cup of everything between the antennas."""
    delay_ns: float | None = None
    """What the cables and antennas add to every travel time."""
    band_ghz: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, value, low, high, unit in (
            ("conductivity", self.conductivity_s_per_m, 0, MAX_CONDUCTIVITY_S_PER_M, " S/m"),
            ("permittivity", self.permittivity, 1, MAX_PERMITTIVITY, ""),
            ("delay", self.delay_ns, -MAX_DELAY_NS, MAX_DELAY_NS, " ns"),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"The {name} must lie between {low} and {high}{unit}.")
        band = self.band_ghz
        if band is not None and not (np.shape(band) == (2,) and 0 <= band[0] < band[1] < np.inf):
            raise InputError("The band must be two frequencies in GHz, the lower one first.")

    def given(self) -> dict[str, Any]:
        """Return the settings that are not None, ready for JSON."""
        return {
            name: np.asarray(value, float).tolist()
            for name, value in asdict(self).items()
            if value is not None
        }

    def in_band(self, data: Measurement) -> Measurement:
        """Return the frequencies of `data` that lie in the band, both ends included."""
        if self.band_ghz is None:
            return data
        (low, high), ghz = self.band_ghz, data.frequency_hz / 1e9
        kept = np.flatnonzero((ghz >= low - _BAND_SLACK_GHZ) & (ghz <= high + _BAND_SLACK_GHZ))
        if not len(kept):
            raise InputError(
                f"The scan has no frequency from {low:g} to {high:g} GHz. "
                f"It covers {ghz.min():g} to {ghz.max():g} GHz."
            )
        return data.at_frequencies(kept)


@dataclass(frozen=True)
class Inputs:
    """What an imaging method is given, once `reconstruct` has checked it."""

    data: Measurement
    removals: tuple[str, ...]
    """The artefact removals that were asked for. If none were, the method chooses."""
    reference: Measurement | None
    settings: Settings
    breast: Breast | None
    """The cylinder fitted to the scan, if there is a cup and the method needs the fit."""
    antennas: AntennaModel | None = None
    progress: Progress | None = None


def removal_chain(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return the removals in a list, or in text such as "reference+average", as they are applied.

    Each is a subtraction, so the order in which they are named makes no difference.
    """
    if not isinstance(names, str):
        names = "+".join(names or ())
    asked = re.findall(r"[^+,\s]+", names)
    for name in asked:
        if name.lower() not in ARTEFACT_REMOVALS:
            raise InputError(
                f"No artefact removal is called {name!r}.",
                f"Choose from: {', '.join(ARTEFACT_REMOVALS)}.",
            )
    return tuple(name for name in ARTEFACT_REMOVALS[::-1] if name in map(str.lower, asked))
