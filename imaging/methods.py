"""The registry of imaging methods, and the choice of the method that suits a scan."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from rotascan.imaging import artefacts
from rotascan.imaging.beamforming import das, dmas
from rotascan.imaging.cylinder import direct_wave
from rotascan.imaging.focused import focus
from rotascan.imaging.grid import Intensity
from rotascan.imaging.huygens import huygens
from rotascan.imaging.measurement import Measurement, wavenumber
from rotascan.imaging.tissue import Breast, calibrate, fit_breast, split_gain, usable_band
from rotascan.imaging.tomography.antennas import AntennaModel
from rotascan.imaging.tomography.maps import Maps, Progress, invert
from rotascan.protocols.errors import InputError

PAPER_CONDUCTIVITY_S_PER_M = 0.01
AIR_PERMITTIVITY_BELOW = 2
POOR_MISFIT = 0.1
ONE_SCATTERER_EXPLAINS = 0.15
"""On simulated scans, a lesion explains 0.17 or more of what the cylinder leaves; errors in the
antennas' model explain 0.04 or less."""
MAX_CONDUCTIVITY_S_PER_M = 50
ARTEFACT_REMOVALS = ("doublet", "average", "reference", "model")
"""The names of the ways to remove the direct wave and the echo of the breast's surface."""


@dataclass(frozen=True)
class Inputs:
    """What an imaging method is given, once `reconstruct` has checked it."""

    data: Measurement
    removal: str | None
    """The artefact removal, or None to leave the choice to the method."""
    reference: Measurement | None
    conductivity_s_per_m: float | None
    breast: Breast | None
    """The cylinder fitted to the scan, if there is a cup and the method uses it."""
    antennas: AntennaModel | None = None
    progress: Progress | None = None


@dataclass(frozen=True)
class Reconstruction:
    """An image, with the method and parameters that made it and the breast fitted for it."""

    intensity: Intensity
    """Independent of the cables' gain, so that one method's images can share a scale."""
    method: str
    parameters: dict[str, Any]
    breast: Breast | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons not to rely on the image, as sentences."""
        if isinstance(self.intensity, Maps):
            return self.intensity.warnings
        if self.breast is None or self.breast.misfit < POOR_MISFIT:
            return ()
        share = f"{1 - self.breast.misfit:.0%}"
        return (f"A cylinder of tissue explains only {share} of this scan: positions are unsure.",)


@dataclass(frozen=True)
class Method:
    """One imaging method in `REGISTRY`."""

    function: Callable[[Inputs], tuple[Intensity, dict[str, Any]]]
    """Returns the image, and the parameters to record with it, `artefact_removal` among them."""
    full_scale: float
    """The peak of a typical simulated lesion in this method's units. It steers the display only."""
    default_removal: str | None = None
    """None if the function chooses one to suit the scan."""
    uses_breast: bool = True
    """Whether the function wants `Inputs.breast`. Fitting it takes time."""
    takes_conductivity: bool = False
    removes_by_model: bool = False
    is_radar: bool = True
    """Whether it images the echoes that an artefact removal leaves. If not, it takes antennas."""


def reconstruct(
    data: Measurement,
    method: str | None = None,
    artefact_removal: str | None = None,
    reference: Measurement | None = None,
    conductivity_s_per_m: float | None = None,
    breast: Breast | None = None,
    *,
    antennas: AntennaModel | None = None,
    progress: Progress | None = None,
) -> Reconstruction:
    """Image a measurement. The choices are those of `rotascan.image`.

    Pass the `breast` of an earlier reconstruction of the same scan to save fitting it again.
    """
    method, removal = check_choices(
        method, artefact_removal, reference is not None, conductivity_s_per_m, bool(antennas)
    )
    if reference is not None:
        artefacts.check_reference(data, reference)
    elif removal == "reference":
        raise InputError("Artefact removal by reference needs an empty or reference scan.")
    for name, scan in (("scan", data), ("reference scan", reference)):
        if scan is not None and not scan.power().any():
            raise InputError(f"The {name} holds no signal.")

    if data.cup_mm is not None and (method is None or REGISTRY[method].uses_breast):
        breast = breast or fit_breast(usable_band(data))
    method = method or _suited_method(breast, reference)
    chosen = REGISTRY[method]
    breast = breast if chosen.uses_breast else None
    inputs = Inputs(
        data,
        removal or chosen.default_removal,
        reference,
        conductivity_s_per_m,
        breast,
        antennas,
        progress,
    )
    intensity, parameters = chosen.function(inputs)
    return Reconstruction(intensity, method, parameters, breast)


def check_choices(
    method: str | None,
    removal: str | None,
    has_reference: bool,
    conductivity_s_per_m: float | None,
    has_antennas: bool = False,
) -> tuple[str | None, str | None]:
    """Return the method and the artefact removal in lower case, or None where still open.

    Raises `InputError` for an unknown name, or for choices that contradict each other.
    """
    method = _known(method, REGISTRY, "imaging method")
    removal = _known(removal, ARTEFACT_REMOVALS, "artefact removal")
    if has_reference and removal not in (None, "reference"):
        raise InputError(f"Artefact removal by {removal} takes no reference scan.")
    if conductivity_s_per_m is not None:
        if not 0 <= conductivity_s_per_m <= MAX_CONDUCTIVITY_S_PER_M:
            raise InputError(
                f"The conductivity must lie between 0 and {MAX_CONDUCTIVITY_S_PER_M} S/m."
            )
        method = _method_for("A conductivity", lambda one: one.takes_conductivity, method)
    if removal == "model":
        method = _method_for("Artefact removal by model", lambda one: one.removes_by_model, method)
    if has_antennas:
        method = _method_for("A file of antennas", lambda one: not one.is_radar, method)
    if method and not REGISTRY[method].is_radar and removal not in (None, "reference"):
        raise InputError(f"The method {method} explains the whole scan, and removes no artefact.")
    return method, "reference" if has_reference else removal


def _known(name: str | None, names: Collection[str], what: str) -> str | None:
    if name is not None and name.lower() not in names:
        raise InputError(f"No {what} is called {name!r}.", f"Choose from: {', '.join(names)}.")
    return name and name.lower()


def _method_for(setting: str, takes_it: Callable[[Method], bool], method: str | None) -> str:
    """Return `method` if it takes the setting, or the first that does if none was named."""
    owners = [name for name, one in REGISTRY.items() if takes_it(one)]
    if method not in (None, *owners):
        raise InputError(f"{setting} belongs to the method {' or '.join(owners)}, not to {method}.")
    return method or owners[0]


def _suited_method(breast: Breast | None, reference: Measurement | None) -> str:
    """Choose `focused`, unless the scan is of objects in air: it assumes a scatterer in tissue."""
    if breast is None:
        return "huygens"
    in_air = breast.cylinder.permittivity < AIR_PERMITTIVITY_BELOW
    return "huygens" if in_air and reference is not None else "focused"


def _subtract(inputs: Inputs) -> Measurement:
    if inputs.reference is not None:
        return artefacts.subtract_reference(inputs.data, inputs.reference)
    if inputs.removal == "doublet":
        return artefacts.subtract_section_average(inputs.data)
    return artefacts.subtract_average(inputs.data)


def _huygens(inputs: Inputs) -> tuple[Intensity, dict[str, Any]]:
    data, removal, loss = inputs.data, inputs.removal, inputs.conductivity_s_per_m
    in_cup = data.cup_mm is not None
    if loss is None:
        loss = PAPER_CONDUCTIVITY_S_PER_M if in_cup else 0.0
    removal = removal or ("doublet" if in_cup and artefacts.sections(data.tx_deg) else "average")
    echoes = artefacts.doublet_differences(data) if removal == "doublet" else _subtract(inputs)
    values = huygens(echoes, loss).values

    # The unit is what the centre would show if the whole signal arrived there in phase.
    growth = np.exp(-2 * wavenumber(data.frequency_hz, 1, loss).imag * data.rx_radius_mm)
    unit = (2 * np.pi) ** 2 * (data.power() @ growth) * len(echoes.passes)
    parameters = {"artefact_removal": removal, "conductivity_s_per_m": loss}
    return Intensity(values / unit, data.radius_mm), parameters


def _focused(inputs: Inputs) -> tuple[Intensity, dict[str, Any]]:
    data, removal, reference, breast = inputs.data, inputs.removal, inputs.reference, inputs.breast
    if breast is None:
        raise InputError("The method focused needs a breast in a cup, and this scan has no cup.")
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
    return found.intensity, parameters


def _beamformed(
    beamformer: Callable[[Measurement, float], Intensity], inputs: Inputs
) -> tuple[Intensity, dict[str, Any]]:
    """Run a radar beamformer, with time zero and the speed in tissue estimated from the scan."""
    data, breast = inputs.data, inputs.breast
    echoes = _subtract(inputs)
    permittivity = 1.0
    if breast is None:
        empty = inputs.reference or data
        gain, _ = split_gain(empty.s21[empty.acquired].T, direct_wave(empty))
    else:
        usable = usable_band(data)
        echoes = echoes.at_frequencies(np.searchsorted(data.frequency_hz, usable.frequency_hz))
        data = usable
        gain, permittivity = calibrate(data, breast)[0], float(breast.cylinder.permittivity)
    flatten = np.divide(1, gain, out=np.zeros_like(gain), where=gain != 0)
    level = np.sqrt(np.mean(data.power() * np.abs(flatten) ** 2))
    intensity = beamformer(echoes.with_s21(echoes.s21 * (flatten / level)), permittivity)
    return intensity, {"artefact_removal": inputs.removal, "permittivity": round(permittivity, 3)}


def _tomography(inputs: Inputs) -> tuple[Intensity, dict[str, Any]]:
    # Only objects in air need an empty scan, and only to stand in for the antennas.
    empty = inputs.reference if inputs.data.cup_mm is None and not inputs.antennas else None
    maps = invert(inputs.data, inputs.antennas, empty, inputs.progress)
    return maps, {
        "artefact_removal": "reference" if empty else "none",
        "antennas": "learnt" if inputs.antennas else "line sources",
        **maps.summary(),
    }


REGISTRY = {
    "focused": Method(_focused, full_scale=0.25, removes_by_model=True),
    "huygens": Method(_huygens, full_scale=2e-4, uses_breast=False, takes_conductivity=True),
    "das": Method(partial(_beamformed, das), full_scale=1e-4, default_removal="average"),
    "dmas": Method(partial(_beamformed, dmas), full_scale=3e-5, default_removal="average"),
    "tomography": Method(_tomography, full_scale=70, uses_breast=False, is_radar=False),
}
"""Every imaging method, by its name in lower case. To add one, write its function and list it."""
METHODS = tuple(name for name, method in REGISTRY.items() if method.is_radar)
"""The names of the radar methods, which take about a second. The other method is `tomography`."""
