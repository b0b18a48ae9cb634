"""The imaging methods by name, and the choice of method and artefact removal that suits a scan."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rotascan.imaging import artefacts
from rotascan.imaging.beamforming import das, dmas
from rotascan.imaging.choices import check_choices
from rotascan.imaging.cylinder import direct_wave
from rotascan.imaging.focused import focus
from rotascan.imaging.grid import Intensity
from rotascan.imaging.huygens import huygens
from rotascan.imaging.measurement import Measurement, wavenumber
from rotascan.imaging.tissue import Breast, calibrate, fit_breast, split_gain, usable_band
from rotascan.protocols.errors import InputError

PAPER_CONDUCTIVITY_S_PER_M = 0.01
AIR_PERMITTIVITY_BELOW = 2
POOR_MISFIT = 0.1
ONE_SCATTERER_EXPLAINS = 0.15
"""On simulated scans, a lesion explains 0.17 or more of what the cylinder leaves; errors in the
antennas' model explain 0.04 or less."""
FULL_SCALE = {"focused": 0.25, "huygens": 2e-4, "das": 1e-4, "dmas": 3e-5}
"""The peak of a typical simulated lesion in each method's units. It steers the display only."""


@dataclass(frozen=True)
class Reconstruction:
    intensity: Intensity
    """Independent of the cables' gain, so that one method's images can share a scale."""
    method: str
    parameters: dict[str, Any]
    breast: Breast | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.breast is None or self.breast.misfit < POOR_MISFIT:
            return ()
        share = f"{1 - self.breast.misfit:.0%}"
        return (f"A cylinder of tissue explains only {share} of this scan: positions are unsure.",)


def reconstruct(
    data: Measurement,
    method: str | None = None,
    artefact_removal: str | None = None,
    reference: Measurement | None = None,
    conductivity_s_per_m: float | None = None,
    breast: Breast | None = None,
) -> Reconstruction:
    """`breast` saves fitting again where another method has already imaged the same scan."""
    method, removal = check_choices(
        method, artefact_removal, reference is not None, conductivity_s_per_m
    )
    if reference is not None:
        artefacts.check_reference(data, reference)
    elif removal == "reference":
        raise InputError("Artefact removal by reference needs an empty or reference scan.")
    for name, scan in (("scan", data), ("reference scan", reference)):
        if scan is not None and not scan.power().any():
            raise InputError(f"The {name} holds no signal.")

    if data.cup_mm is not None and method != "huygens":
        breast = breast or fit_breast(usable_band(data))
    method = method or _suited_method(breast, reference)
    if method == "huygens":
        return _huygens(data, removal, reference, conductivity_s_per_m)
    if method != "focused":
        return _beamformed(data, breast, method, removal or "average", reference)
    if breast is None:
        raise InputError("The method focused needs a breast in a cup, and this scan has no cup.")
    return _focused(data, breast, removal, reference)


def _suited_method(breast: Breast | None, reference: Measurement | None) -> str:
    """Focusing assumes a small scatterer in tissue. Objects in air are neither."""
    if breast is None:
        return "huygens"
    in_air = breast.cylinder.permittivity < AIR_PERMITTIVITY_BELOW
    return "huygens" if in_air and reference is not None else "focused"


def _subtract(data: Measurement, removal: str, reference: Measurement | None) -> Measurement:
    if reference is not None:
        return artefacts.subtract_reference(data, reference)
    if removal == "doublet":
        return artefacts.subtract_section_average(data)
    return artefacts.subtract_average(data)


def _huygens(
    data: Measurement, removal: str | None, reference: Measurement | None, loss: float | None
) -> Reconstruction:
    in_cup = data.cup_mm is not None
    if loss is None:
        loss = PAPER_CONDUCTIVITY_S_PER_M if in_cup else 0.0
    removal = removal or ("doublet" if in_cup and artefacts.sections(data.tx_deg) else "average")
    if removal == "doublet":
        echoes = artefacts.doublet_differences(data)
    else:
        echoes = _subtract(data, removal, reference)
    values = huygens(echoes, loss).values

    # The unit is what the centre would show if the whole signal arrived there in phase.
    growth = np.exp(-2 * wavenumber(data.frequency_hz, 1, loss).imag * data.rx_radius_mm)
    unit = (2 * np.pi) ** 2 * (data.power() @ growth) * len(echoes.passes)
    parameters = {"artefact_removal": removal, "conductivity_s_per_m": loss}
    return Reconstruction(Intensity(values / unit, data.radius_mm), "huygens", parameters)


def _focused(
    data: Measurement, breast: Breast, removal: str | None, reference: Measurement | None
) -> Reconstruction:
    _, remainder = calibrate(usable_band(data), breast)
    if reference is not None:
        # Each scan sheds its own cylinder and gain first. Otherwise an empty reference would leave
        # the whole echo of the surface, and the least drift in gain a part of the direct wave.
        reference = usable_band(replace(reference, cup_mm=data.cup_mm))
        _, known = calibrate(reference, fit_breast(reference))
        remainder = artefacts.subtract_reference(remainder, known)

    if removal == "doublet":
        found = focus(remainder, breast, artefacts.subtract_section_average)
    elif removal == "average":
        found = focus(remainder, breast, artefacts.subtract_average)
    else:
        found = focus(remainder, breast)
        # The average also cancels whatever the model gets wrong about the antennas, but a lesion
        # near the centre goes with it. So it is left in only where one scatterer stands out.
        unclear = found.explained < ONE_SCATTERER_EXPLAINS and len(remainder.passes) > 1
        if unclear and removal != "model":
            found = focus(remainder, breast, artefacts.subtract_average)
            removal = removal or "average"
    parameters = {
        "artefact_removal": removal or "model",
        "tissue": breast.summary(),
        "explained_by_peak": round(found.explained, 3),
    }
    return Reconstruction(found.intensity, "focused", parameters, breast)


def _beamformed(
    data: Measurement,
    breast: Breast | None,
    method: str,
    removal: str,
    reference: Measurement | None,
) -> Reconstruction:
    """Time zero and the speed in tissue, which a lab would calibrate, come from the scan."""
    echoes = _subtract(data, removal, reference)
    permittivity = 1.0
    if breast is None:
        empty = reference or data
        gain, _ = split_gain(empty.s21[empty.acquired].T, direct_wave(empty))
    else:
        usable = usable_band(data)
        echoes = echoes.at_frequencies(np.searchsorted(data.frequency_hz, usable.frequency_hz))
        data = usable
        gain, permittivity = calibrate(data, breast)[0], float(breast.cylinder.permittivity)
    flatten = np.divide(1, gain, out=np.zeros_like(gain), where=gain != 0)
    level = np.sqrt(np.mean(data.power() * np.abs(flatten) ** 2))
    beamformer = das if method == "das" else dmas
    intensity = beamformer(echoes.with_s21(echoes.s21 * (flatten / level)), permittivity)
    parameters = {"artefact_removal": removal, "permittivity": round(permittivity, 3)}
    return Reconstruction(intensity, method, parameters, breast)
