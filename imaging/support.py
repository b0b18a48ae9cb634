"""Deciding whether a scan supports the place at which its radar image peaks.

Every image has a brightest pixel. It is marked and named only if all of these hold:

1. The antennas went round the subject.
2. In a cup, a cylinder of plausible tissue explains the scan.
3. The peak is bright enough to be a target. If not, the image is merely quiet.
4. In tissue, the method allows for the slower wave; one scatterer explains a good part of the
   echoes, and no other place rivals it; and the image peaks on that scatterer.

Objects in air need only 1 and 3, since nothing bends the waves and there may be several.
docs/imaging-accuracy.md says how often the marks are right.
"""

from dataclasses import dataclass

import numpy as np

from rotascan.imaging.cylinder import direct_wave
from rotascan.imaging.grid import Intensity, pixels_mm
from rotascan.imaging.inputs import Inputs
from rotascan.imaging.measurement import Measurement
from rotascan.imaging.radar import AIR_PERMITTIVITY_BELOW, ONE_SCATTERER_EXPLAINS, is_in_air
from rotascan.imaging.tissue import Breast, split_gain

QUIET_SHARE = 0.1
"""A peak below this share of a typical lesion's is too faint to be marked."""
FEWEST_SWEEPS = 12
WIDEST_GAP_DEG = 180
POOR_MISFIT = 0.1
EMPTY_MISFIT = 1e-3
"""Air that fits better than this is an empty cup, and no failed fit."""
DENSEST_TISSUE = 80
"""The permittivity of water."""
BEYOND_CUP_MM = 2.5
"""More than a cup's wall, and just short of where the fit stops."""
RIVAL_SHARE, RIVAL_BEYOND_MM = 0.7, 15
LONE_RIVAL_SHARE = 0.45
"""Round a lone simulated lesion, `focused` stays below this. It is asked of a scatterer that does
not dominate the echoes."""
DOMINANT_SHARE = 0.3
SAME_PLACE_MM = 8
"""The radius of a large lesion, on whose opposite parts two methods may peak."""


@dataclass(frozen=True)
class Support:
    """How far a scan supports its image's peak."""

    stands_out: bool
    """Whether the peak is strong enough to be a target."""
    doubts: tuple[str, ...] = ()
    """Why the peak may be in the wrong place, as sentences."""


@dataclass(frozen=True)
class Scatterer:
    """The one scatterer in the fitted cylinder that explains a scan best, as `focused` finds it."""

    intensity: Intensity
    brightness: float
    """Against a typical lesion."""
    explained: float
    """Its share of the echoes' power."""

    @property
    def stands_out(self) -> bool:
        """Whether it is bright, or dimmer but dominant. Loss that the fit missed dims a lesion."""
        dominant = self.explained >= DOMINANT_SHARE
        return self.brightness >= (QUIET_SHARE**2 if dominant else QUIET_SHARE)


def judge(
    inputs: Inputs, image: Intensity, brightness: float, scatterer: Scatterer | None, refracts: bool
) -> Support:
    """Weigh a radar image's peak, whose `brightness` is given against a typical lesion's.

    `refracts` says whether the method allowed for the speed of the wave in tissue.
    """
    doubt = _too_few_views(inputs.data)
    if _only_air(inputs):
        return Support(brightness >= QUIET_SHARE, _any(doubt))
    # A scatterer's strength does not depend on where the antennas stood, as an image's level does.
    stands_out = scatterer.stands_out if scatterer else brightness >= QUIET_SHARE
    if inputs.breast and refracts:
        doubt = doubt or _poor_fit(inputs.breast, inputs.data.radius_mm)
    if stands_out and not refracts:
        doubt = doubt or (
            "This method ignores that tissue slows the waves, so it shows a direction at best. "
            "Give the tissue's permittivity."
        )
    if stands_out:
        doubt = doubt or (_unlike(scatterer, image) if scatterer else _rivalled(image))
    return Support(stands_out, _any(doubt))


def _any(doubt: str | None) -> tuple[str, ...]:
    return (doubt,) if doubt else ()


def _only_air(inputs: Inputs) -> bool:
    """Return whether the scan is of objects in air."""
    if inputs.settings.permittivity is not None:
        return inputs.settings.permittivity == 1
    if inputs.data.cup_mm is None:
        return True
    if inputs.reference is None or not is_in_air(inputs.breast, inputs.reference):
        return False
    # Misplaced antennas make a breast fit as air too, but then the reference is no plain wave.
    sweeps = inputs.reference.s21[inputs.reference.acquired].T
    _, left = split_gain(sweeps, direct_wave(inputs.reference))
    return bool(np.linalg.norm(left) ** 2 < POOR_MISFIT * np.linalg.norm(sweeps) ** 2)


def _too_few_views(data: Measurement) -> str | None:
    around = np.sort(np.append(data.tx_deg[data.passes], data.rx_deg[data.acquired]) % 360)
    if (sweeps := data.acquired.sum()) < FEWEST_SWEEPS:
        return f"Too few sweeps to place anything: {sweeps}, where {FEWEST_SWEEPS} are needed."
    if np.diff(around, append=around[0] + 360).max() > WIDEST_GAP_DEG:
        return "The antennas saw the subject from one side only, which cannot place anything."
    return None


def _poor_fit(breast: Breast, cup_radius_mm: float) -> str | None:
    if breast.misfit >= POOR_MISFIT:
        share = f"{1 - breast.misfit:.0%}"
        return f"A cylinder of tissue explains only {share} of this scan: positions are unsure."
    permittivity = breast.cylinder.permittivity
    if permittivity < AIR_PERMITTIVITY_BELOW and breast.misfit < EMPTY_MISFIT:
        return None
    advice = "positions are unsure. Check the antennas' radii and the cup's size."
    if not AIR_PERMITTIVITY_BELOW <= permittivity <= DENSEST_TISSUE:
        return f"The fitted permittivity, {permittivity:.3g}, is no tissue's: {advice}"
    if breast.cylinder.radius_mm > cup_radius_mm + BEYOND_CUP_MM:
        return f"The fitted breast is wider than its cup: {advice}"
    return None


def _unlike(scatterer: Scatterer, image: Intensity) -> str | None:
    if scatterer.explained < ONE_SCATTERER_EXPLAINS:
        return (
            f"The echoes come from many places, as from glands: the strongest explains only "
            f"{scatterer.explained:.0%} of them."
        )
    if (apart_mm := abs(image.peak_mm - scatterer.intensity.peak_mm)) > SAME_PLACE_MM:
        return f"The peak lies {apart_mm:.0f} mm from the place that explains the echoes best."
    dominant = scatterer.explained >= DOMINANT_SHARE
    return _rivalled(scatterer.intensity, RIVAL_SHARE if dominant else LONE_RIVAL_SHARE)


def _rivalled(image: Intensity, limit: float = RIVAL_SHARE) -> str | None:
    far = np.abs(pixels_mm(image.radius_mm) - image.peak_mm) > RIVAL_BEYOND_MM
    share = image.values[far & image.inside].max(initial=0) / np.nanmax(image.values)
    if share > limit:
        return f"No one place stands alone: another is {share:.0%} as strong as the peak."
    return None
