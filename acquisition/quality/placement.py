"""Whether a breast fills its cup and lies in the middle, from a few sweeps at one TX position.

An empty cup casts no shadow (`surface.is_empty`). Otherwise the opaque cylinder of `surface` is
fitted to the lit side, for its radius and centre. Those need a closer model of the antennas than a
scale for movement does, so the RX's pattern and the width of the TX's beam are fitted too. S21 is
all that is used: a reflection cannot tell a centred breast from none without a reference.

Numbers that no comment derives were chosen on the simulator, on seeds other than those that
benchmarks/positioning.py reports.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rotascan.acquisition.quality import surface
from rotascan.acquisition.quality.view import View, best_gain, power
from rotascan.imaging.measurement import Complex, Real
from rotascan.protocols.phantom import CUPS_MM

Fill = Literal["empty", "loose", "filled", "wider", "unknown"]

CENTRED_MM = 4.0
"""Twice the usual error of the centre, and half of the offset that imaging can allow for."""
LOOSE_GAP_MM, WIDER_BY_MM = 7.0, 4.0  # in radius; the closest two cups differ by 7.5 mm
LOWEST_TOP_HZ = 3.5e9  # longer waves reach too far into a fatty breast to place its skin
SIDE_DEG = 90  # to be centred, the breast must be seen from this far round on both sides
# The unknowns of `surface`, and then: the part of a wave from behind that the RX cancels, and how
# fast the TX's beam fades towards its edges. The radius comes first, and has several starts.
TYPICAL = (0, 0, math.log(2.5), -0.12, 1.5, 0.4, 0.3)
SPREAD = (5, 5, 5, 0.4, 0.12, 0.6, 0.4, 0.5)
START_RADII_MM = (*(cup_mm / 2 - 2 for cup_mm in CUPS_MM), 36, 26)
RX_LENGTH_MM = 7  # between the two elements that stand for a directive RX
BEAM_PHASE = 10  # k times the distance from the beam's axis, in which the fading is counted
# The model's expected error, as a part of a sweep's signal, at this wavenumber. It is greater for
# longer waves, which echoes from inside the breast reach. A weak sweep counts as this strong.
MISFIT, MISFIT_K, LEAST_POWER = 0.2, 0.1, 0.1
MOST_LEFT = 0.3  # of the weighted power; a fit that leaves more says nothing


@dataclass(frozen=True)
class Placement:
    """How a breast lies in its cup."""

    fill: Fill
    """`loose` if a smaller cup would fit, and `wider` if the breast cannot be in the named cup.
    It is `unknown` if the protocol's band or angles, or the data, do not show the breast's size."""
    diameter_mm: float | None = None
    centre_mm: complex | None = None
    """x + jy from the axis. Seen facing her, +x is her left and +y is toward her head."""

    @property
    def centred(self) -> bool | None:
        """Whether the centre is within `CENTRED_MM` of the axis, or None if it is not known."""
        return None if self.centre_mm is None else abs(self.centre_mm) <= CENTRED_MM

    @property
    def move(self) -> str:
        """The way to the middle in her own directions, such as "5 mm toward her head", or ""."""
        if self.centre_mm is None or self.centred:
            return ""
        x_mm, y_mm = self.centre_mm.real, self.centre_mm.imag
        ways = (x_mm, "right" if x_mm > 0 else "left"), (y_mm, "feet" if y_mm > 0 else "head")
        return " and ".join(
            f"{abs(mm):.0f} mm toward her {way}" for mm, way in ways if abs(mm) >= CENTRED_MM / 2
        )

    @property
    def advice(self) -> str:
        """What to put right before the scan, in sentences, or "" if there is nothing."""
        across = f"The breast is about {self.diameter_mm or 0:.0f} mm across."
        cup = {
            "empty": "Help her to lower the breast into the cup.",
            "loose": f"{across} Lower it further, or fit a smaller cup.",
            "wider": f"{across} Check which cup is fitted.",
        }.get(self.fill)
        return " ".join(filter(None, (cup, self.move and f"Move her {self.move}.")))


def find_placement(view: View, cup_mm: float | None) -> Placement:
    """Return how the breast lies.

    `view` needs RX positions on both sides. Without one behind the cup, an empty cup may be called
    `loose` or `unknown`.
    """
    if surface.is_empty(view):
        return Placement("empty")
    lit = view.rows(np.flatnonzero(np.abs(view.from_tx_deg) < surface.BEHIND_DEG))
    both_sides = (lit.from_tx_deg < -SIDE_DEG).any() and (lit.from_tx_deg > SIDE_DEG).any()
    if not (both_sides and view.is_wide and view.frequency_hz[-1] >= LOWEST_TOP_HZ):
        return Placement("unknown")
    lit = replace(lit, data=lit.data / np.sqrt(power(lit.data, axis=0)))
    left, found = min((_fit(lit, start) for start in START_RADII_MM), key=lambda fit: fit[0])
    if left > MOST_LEFT:
        return Placement("unknown")
    gap_mm = cup_mm / 2 - found.radius_mm if cup_mm else 0
    fill: Fill = "loose" if gap_mm > LOOSE_GAP_MM else "filled"
    fill = "wider" if gap_mm < -WIDER_BY_MM else fill
    return Placement(fill, 2 * found.radius_mm, found.centre_mm)


def _fit(view: View, radius_mm: float) -> tuple[float, surface.Surface]:
    """Return the share of the weighted power that the best surface near a radius leaves, and it."""
    ring_mm = min(abs(view.tx_mm), abs(view.rx_mm[0]))
    both_elements = np.append(view.rx_mm, view.rx_mm * (1 + RX_LENGTH_MM / abs(view.rx_mm)))
    off_beam_mm = (view.rx_mm * abs(view.tx_mm) / view.tx_mm).imag[:, None]

    def weights(part: View) -> Real:
        # The edge of the shadow is weak, but it is what tells the radius from the centre.
        strength = np.sqrt(power(part.data, axis=1) + LEAST_POWER)[:, None]
        return np.asarray(part.k / MISFIT_K / MISFIT / strength)

    def misfits(part: View, values: Real) -> Complex:
        rows = surface.nudged(values)
        trials = [surface.bounded_surface(row[:-2], ring_mm) for row in rows]
        fields = surface.fields_of(trials, replace(part, rx_mm=both_elements))
        front, rear = np.split(fields, 2, axis=1)
        cancelled, fading = rows.T[-2:, :, None, None]
        heard = front - cancelled * rear * np.exp(-1j * part.k * RX_LENGTH_MM)
        heard *= np.exp(-fading * (part.k * off_beam_mm / BEAM_PHASE) ** 2 / 2) * weights(part)
        data = part.data * weights(part)
        return np.asarray(heard * best_gain(heard, data) - data)

    typical = np.array([min(radius_mm, surface.START_RADIUS * ring_mm), *TYPICAL])
    values = surface.fit_unknowns(misfits, view, typical, np.array(SPREAD))
    left = power(misfits(view, values)[0]) / power(view.data * weights(view))
    return float(left), surface.bounded_surface(values[:-2], ring_mm)
