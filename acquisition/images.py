"""Images from scans, with their measures. They show where an image peaks, never a diagnosis."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.exam import Side
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.acquisition.scanfile.verify import verify
from rotascan.imaging.choices import ARTEFACT_REMOVALS, METHODS, check_choices
from rotascan.imaging.location import Location, locate
from rotascan.imaging.measurement import Measurement
from rotascan.protocols.errors import InputError

if TYPE_CHECKING:  # these load SciPy, which a scan has no use for
    from rotascan.imaging.grid import Intensity
    from rotascan.imaging.measures import Measures, Score

__all__ = [
    "ARTEFACT_REMOVALS",
    "COLOUR_MAP",
    "METHODS",
    "Image",
    "UnsoundScanError",
    "check_choices",
    "display_range",
    "image",
]

COLOUR_MAP = "viridis"
MAX_VALUES = 32_000_000  # 25 times the MammoWave protocol
QUIET_SHARE = 0.1


class UnsoundScanError(InputError):
    """The scan is incomplete or flagged for quality, and imaging it was not explicitly allowed."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Image:
    """An image in the patient frame: seen facing her, +x is her left and +y is toward her head."""

    intensity: "Intensity"
    measures: "Measures"
    method: str
    parameters: dict[str, Any]
    full_scale: float
    """What a typical lesion gives with this method. The colour scale never ends below it."""
    side: Side | None
    simulated: bool
    sound: bool
    """False if the scan or its reference is incomplete or flagged."""
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Image by {self.method}, peak {self.location}>"

    @property
    def values(self) -> NDArray[np.float64]:
        """(y, x), both ascending. NaN outside the cup."""
        return self.intensity.values

    @property
    def x_mm(self) -> NDArray[np.float64]:
        return self.intensity.axis_mm

    @property
    def y_mm(self) -> NDArray[np.float64]:
        return self.intensity.axis_mm

    @property
    def radius_mm(self) -> float:
        return self.intensity.radius_mm

    @property
    def peak_x_mm(self) -> float:
        return self.intensity.peak_mm.real

    @property
    def peak_y_mm(self) -> float:
        return self.intensity.peak_mm.imag

    @property
    def location(self) -> Location:
        """Where the peak is."""
        return locate(self.peak_x_mm, self.peak_y_mm, self.side)

    @property
    def quiet(self) -> bool:
        """Whether the peak is too faint to see on the colour scale. It is then not marked."""
        return self.measures.maximum < QUIET_SHARE * self.full_scale

    @cached_property
    def region(self) -> NDArray[np.bool_]:
        """The paper's PCNN segmentation. It outlines something in any image, healthy or not."""
        from rotascan.imaging.pcnn import segment

        return segment(self.values)

    def score(self, x_mm: float, y_mm: float, radius_mm: float) -> "Score":
        """Localisation error, SCR and SMR for a target of known place and size."""
        from rotascan.imaging.measures import score

        return score(self.intensity, complex(x_mm, y_mm), radius_mm)

    def summary(self) -> dict[str, Any]:
        """Everything but the pixels, ready for JSON. It holds no patient identity."""
        return {
            "method": self.method,
            "parameters": self.parameters,
            "side": self.side,
            "simulated": self.simulated,
            "sound": self.sound,
            "warnings": list(self.warnings),
            "peak_x_mm": self.peak_x_mm,
            "peak_y_mm": self.peak_y_mm,
            "location": asdict(self.location),
            "quiet": self.quiet,
            **asdict(self.measures),
            "region_area_mm2": int(self.region.sum()),
        }


def image(
    scan: Scan | str | Path,
    method: str | None = None,
    *,
    artefact_removal: str | None = None,
    reference: Scan | str | Path | None = None,
    conductivity_s_per_m: float | None = None,
    allow_flagged: bool = False,
) -> Image:
    """Image a scan. Whatever is left out is chosen to suit it, and the file is only read.

    `method` is one of `METHODS`, and `artefact_removal` one of `ARTEFACT_REMOVALS`. `reference` is
    an empty or earlier scan to subtract, in place of any that the file holds.
    `conductivity_s_per_m` is the weighting of `huygens`. An incomplete or flagged scan raises
    `UnsoundScanError`, unless `allow_flagged` is set: the image then carries `warnings`.
    """
    from rotascan.imaging.measures import measure
    from rotascan.imaging.methods import FULL_SCALE, reconstruct

    _, removal = check_choices(
        method, artefact_removal, reference is not None, conductivity_s_per_m
    )
    scan = open_scan(scan)
    doubts = _doubts(scan, "scan", allow_flagged)
    data, other, source, simulated = _measurement(scan), None, None, scan.simulated
    if reference is not None:
        reference = open_scan(reference)
        doubts += _doubts(reference, "reference scan", allow_flagged)
        other, source = _measurement(reference), reference.header.scan_id
        simulated |= reference.simulated
    elif removal in (None, "reference") and scan.reference is not None:
        other, source = data.with_s21(scan.reference), "stored in the scan"

    result = reconstruct(data, method, artefact_removal, other, conductivity_s_per_m)
    return Image(
        intensity=result.intensity,
        measures=measure(result.intensity),
        method=result.method,
        parameters=result.parameters | ({"reference": source} if source else {}),
        full_scale=FULL_SCALE[result.method],
        side=scan.exam.side,
        simulated=simulated,
        sound=not doubts,
        warnings=(*doubts, *result.warnings),
    )


def display_range(*images: Image) -> tuple[float, float]:
    """The colour scale for one image, or for several of one method that are seen together.

    Stretching each image to its own maximum would turn a healthy image's noise into a hot spot.
    """
    return 0.0, max(max(one.measures.maximum, one.full_scale) for one in images)


def _measurement(scan: Scan) -> Measurement:
    protocol = scan.protocol
    return Measurement(
        s21=scan.s21,
        frequency_hz=scan.frequency_hz,
        tx_deg=scan.tx_deg,
        rx_deg=scan.rx_deg,
        tx_radius_mm=protocol.tx.radius_mm,
        rx_radius_mm=protocol.rx.radius_mm,
        cup_mm=scan.exam.cup_mm,
    )


def _doubts(scan: Scan, what: str, allowed: bool) -> list[str]:
    """Why an image of this scan could mislead. A scan that cannot be imaged at all is refused."""
    if scan.acquired.size * len(scan.frequency_hz) > MAX_VALUES:
        raise InputError(f"{scan.path} holds more than the {MAX_VALUES:,} values imaging can take.")
    checked = verify(scan)
    if not checked.intact:
        raise ScanFileError(f"{scan.path} cannot be imaged: {'; '.join(checked.problems[:3])}.")

    doubts = []
    if not scan.complete:
        stored = f"{scan.acquired.sum()} of {scan.acquired.size} sweeps"
        doubts.append(f"The {what} is {scan.status}: {stored}.")
    if scan.verdict == "flagged" or scan.findings:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in scan.findings))
        doubts.append(f"The {what} is flagged for quality: {kinds or 'see its log'}.")
    if doubts and not allowed:
        remedy = "Scan again" if scan.needs_new_scan else "Resume it"
        raise UnsoundScanError(
            f"{scan.path} was not imaged. {' '.join(doubts)} {remedy}, or ask for a marked image "
            "with --allow-flagged."
        )
    return doubts
