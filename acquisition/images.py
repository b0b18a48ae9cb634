"""Images from scans, with their measures. They show where an image peaks, never a diagnosis."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rotascan.acquisition.antennas_file import load_antennas
from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.exam import Side
from rotascan.acquisition.quality.outliers import gross_values, wild_values
from rotascan.acquisition.resume import remedy
from rotascan.acquisition.scanfile.reader import Scan, open_scan
from rotascan.acquisition.scanfile.verify import verify
from rotascan.imaging import methods
from rotascan.imaging.image import Image
from rotascan.imaging.inputs import Settings
from rotascan.imaging.measurement import Measurement
from rotascan.imaging.measures import measure
from rotascan.imaging.methods import AnyMethod
from rotascan.imaging.pcnn import PAPER_PCNN, Pcnn
from rotascan.imaging.tomography.antennas import AntennaModel
from rotascan.imaging.tomography.maps import Progress, can_map
from rotascan.protocols.errors import InputError

MAX_VALUES = 32_000_000  # 25 times the MammoWave protocol
MOST_LEFT_OUT = 0.05  # of the sweeps; a larger gap would harm an image more than small glitches
_HUGE = 1e100  # the square of a far larger value would overflow, and hide it


class UnsoundScanError(InputError):
    """The scan is incomplete, flagged or unlike its reference, and imaging it was not allowed."""


def image(
    scan: Scan | str | Path,
    method: AnyMethod | None = None,
    *,
    artefact_removal: str | Sequence[str] | None = None,
    reference: Scan | str | Path | None = None,
    conductivity_s_per_m: float | None = None,
    permittivity: float | None = None,
    delay_ns: float | None = None,
    band_ghz: tuple[float, float] | None = None,
    pcnn: Pcnn = PAPER_PCNN,
    antennas: AntennaModel | str | Path | None = None,
    progress: Progress | None = None,
    allow_flagged: bool = False,
) -> Image:
    """Image a scan. Whatever is left out is chosen to suit it, and the file is only read.

    `method` is one of `METHODS`, the name of an installed method, or your own function of a
    `MethodInput`. `artefact_removal` is one of `ARTEFACT_REMOVALS`, or several, as a list or as
    "reference+average". `reference` is a scan to subtract, in place of any that the file holds: of
    the empty chamber, or of the same breast. `conductivity_s_per_m` is the weighting of `huygens`.
    `permittivity` (of the tissue) and `delay_ns` (of the cables, for `das` and `dmas`) replace the
    fitted values. `band_ghz` is the lowest and highest frequency to use, and `pcnn` sets how
    `Image.region` is outlined.

    An incomplete or flagged scan, or a reference that was measured otherwise, raises
    `UnsoundScanError`, unless `allow_flagged` is set: the image then carries `warnings`. So it does
    if a sweep with a wild value was left out, or if the scan does not support the peak's place.

    `method` may also be `tomography`, which is chosen whenever `antennas` are given, or the scan
    carries its rig's and no radar option is set. It takes some seconds, and calls `progress` with
    the share that is done, from 0 to 1. To cancel it, raise any exception from `progress`.
    """
    if isinstance(scan, list | tuple):
        raise InputError("`image` takes one scan.", "For several, call `image_many`.")
    choices = Choices(
        method,
        artefact_removal=artefact_removal,
        reference=reference,
        conductivity_s_per_m=conductivity_s_per_m,
        permittivity=permittivity,
        delay_ns=delay_ns,
        band_ghz=band_ghz,
        pcnn=pcnn,
        antennas=antennas,
        allow_flagged=allow_flagged,
    )
    return read_task(scan, choices).run(progress)


@dataclass(eq=False)
class Choices:
    """The options of `image`. Making one checks them, finds the method and loads the antennas."""

    method: AnyMethod | None = None
    _: KW_ONLY
    artefact_removal: str | Sequence[str] | None = None
    reference: Scan | str | Path | None = None
    conductivity_s_per_m: float | None = None
    permittivity: float | None = None
    delay_ns: float | None = None
    band_ghz: tuple[float, float] | None = None
    pcnn: Pcnn = PAPER_PCNN
    antennas: AntennaModel | str | Path | None = None
    allow_flagged: bool = False

    def __post_init__(self) -> None:
        self.settings = Settings(
            self.conductivity_s_per_m, self.permittivity, self.delay_ns, self.band_ghz
        )
        has_reference, has_antennas = self.reference is not None, self.antennas is not None
        self.method, self.artefact_removal = methods.check_choices(
            self.method, self.artefact_removal, has_reference, self.settings, has_antennas
        )
        self.antennas = None if self.antennas is None else load_antennas(self.antennas)


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageTask:
    """All that one image is made from. It holds no identity or path, so any computer may run it."""

    data: Measurement
    reference: Measurement | None
    method: AnyMethod | None
    removals: str | Sequence[str] | None
    settings: Settings
    antennas: AntennaModel | None
    pcnn: Pcnn
    side: Side | None
    stamps: tuple[str, ...]
    doubts: tuple[str, ...]
    parameters: dict[str, Any]

    def run(self, progress: Progress | None = None) -> Image:
        """Make the image."""
        doubts = list(self.doubts)
        result = methods.reconstruct(
            screened(self.data, "scan", doubts),
            self.method,
            self.removals,
            self.reference and screened(self.reference, "reference", doubts),
            antennas=self.antennas,
            progress=progress,
            **vars(self.settings),
        )
        return Image(
            intensity=result.intensity,
            measures=measure(result.intensity),
            method=result.method,
            parameters=result.parameters | self.parameters,
            full_scale=result.full_scale,
            side=self.side,
            stamps=self.stamps,
            warnings=(*doubts, *result.warnings),
            support=result.support,
            pcnn=self.pcnn,
        )


def read_task(scan: Scan | str | Path, choices: Choices) -> ImageTask:
    """Read and check a scan and its reference, and return what their image is made from."""
    method, removals, reference = choices.method, choices.artefact_removal, choices.reference
    antennas = None if choices.antennas is None else load_antennas(choices.antennas)
    scan = open_scan(scan)
    doubts = doubts_of(scan, "scan", choices.allow_flagged)
    if not (method or removals or reference) and choices.settings == Settings() and has_map(scan):
        method = "tomography"
    if method == "tomography" and reference is None:
        antennas = antennas or scan.antennas
    data, other, source, stamps = measurement_of(scan), None, None, scan.stamps
    if antennas and antennas.simulated:
        stamps = tuple(dict.fromkeys(("SIMULATED", *stamps)))
    if method == "tomography" and (antennas or data.cup_mm is not None):
        if removals or reference is not None:
            raise InputError("Tomography takes a reference only in air, and without antennas.")
    elif reference is not None:
        reference = open_scan(reference)
        doubts += doubts_of(reference, "reference scan", choices.allow_flagged)
        doubts += _mismatches(scan, reference, choices.allow_flagged)
        other, source = measurement_of(reference), reference.header.scan_id
        stamps = tuple(dict.fromkeys(stamps + reference.stamps))
    elif (not removals or "reference" in removals) and scan.reference is not None:
        other, source = data.with_s21(scan.reference), "stored in the scan"
    return ImageTask(
        data=data,
        reference=other,
        method=method,
        removals=removals,
        settings=choices.settings,
        antennas=antennas,
        pcnn=choices.pcnn,
        side=scan.exam.side,
        stamps=stamps,
        doubts=tuple(doubts),
        parameters={"reference": source} if source else {},
    )


def has_map(scan: Scan) -> bool:
    """Return whether a scan's default image is a permittivity map.

    It is if the scan is of something in a cup, carries its rig's antennas, and has the angles and
    the band that tomography needs.
    """
    if scan.exam.cup_mm is None or scan.exam.subject == "empty" or scan.antennas is None:
        return False
    planned = np.ones_like(scan.acquired)
    return can_map(scan.tx_deg, planned, scan.frequency_hz, scan.antennas)


def measurement_of(scan: Scan) -> Measurement:
    """Return a scan's S21 and geometry."""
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


def screened(data: Measurement, what: str, warnings: list[str]) -> Measurement:
    """Return the data without the sweeps that hold a wild value, and add a warning of any."""
    s21 = np.where(np.abs(data.s21) > _HUGE, _HUGE, data.s21)
    wild = wild_values(s21)
    if (share := wild.any(axis=-1).mean()) > MOST_LEFT_OUT:
        warnings.append(f"Glitches in {share:.0%} of the sweeps of the {what} may move the peak.")
        wild = gross_values(s21)
    if not (spoilt := wild.any(axis=-1, keepdims=True)).any():
        return data
    tx, rx, frequency = np.argwhere(wild)[0]
    warnings.append(
        f"Sweeps of the {what} left out for a wild value: {spoilt.sum()}. The first is TX {tx}, "
        f"RX {rx}, at {data.frequency_hz[frequency] / 1e9:.4g} GHz."
    )
    return data.with_s21(np.where(spoilt, np.nan, data.s21))


def _mismatches(scan: Scan, reference: Scan, allowed: bool) -> list[str]:
    """Return how a reference was measured otherwise than the scan, or raise if not `allowed`.

    A scan of another breast is never allowed. Whatever is in it would show as if in this one.
    """
    exam, other = scan.exam, reference.exam
    advice = "Give a scan of the empty chamber, or an earlier one of the same breast."
    if reference.header.scan_id == scan.header.scan_id:
        raise InputError("The reference is the scan itself.", advice)
    if other.patient and not exam.same_patient(other):
        raise InputError("The reference is not a scan of the same patient.", advice)
    if other.patient and other.side != exam.side:
        raise InputError(f"The reference is of her {other.side} breast.", advice)

    mismatches = []
    if other.subject == "phantom" and exam.patient:
        mismatches.append("The reference is a phantom, whose contents would show as hers.")
    if other.subject != "empty" and len({exam.cup_mm, other.cup_mm} - {None}) > 1:
        mismatches.append(f"The reference had a {other.cup_mm} mm cup, not {exam.cup_mm} mm.")
    # An imported scan does not say whether it was calibrated.
    ours, theirs = (
        one.header.analyzer.calibration.get("correction") if one.header.analyzer else None
        for one in (scan, reference)
    )
    if ours and theirs and ours != theirs:
        mismatches.append(f"Calibration was {ours} for the scan and {theirs} for the reference.")
    if mismatches and not allowed:
        raise UnsoundScanError(
            f"{scan.path} was not imaged. {' '.join(mismatches)}",
            "Choose another reference, or ask for a marked image with --allow-flagged.",
        )
    return mismatches


def doubts_of(scan: Scan, what: str, allowed: bool) -> list[str]:
    """Return the reasons why an image of this scan could mislead, or raise if not `allowed`."""
    if scan.acquired.size * len(scan.frequency_hz) > MAX_VALUES:
        raise InputError(f"{scan.path} holds more than the {MAX_VALUES:,} values imaging can take.")
    checked = verify(scan)
    if not checked.intact:
        raise ScanFileError(f"{scan.path} cannot be imaged: {'; '.join(checked.problems[:3])}.")

    doubts = []
    if not scan.complete:
        stored = f"{scan.acquired.sum()} of {scan.acquired.size} sweeps"
        doubts.append(f"The {what} is {scan.status}: {stored}.")
    if scan.flagged:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in scan.findings))
        doubts.append(f"The {what} is flagged for quality: {kinds or 'see its log'}.")
    if doubts and not allowed:
        advice = "Scan again" if remedy(scan) == "rescan" else "Resume it"
        raise UnsoundScanError(
            f"{scan.path} was not imaged. {' '.join(doubts)}",
            f"{advice}, or ask for a marked image with --allow-flagged.",
        )
    return doubts
