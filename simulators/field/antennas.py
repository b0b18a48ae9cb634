"""The antennas and the chamber's echoes, each as a few line sources.

Places are x + jy in millimetres. Both antennas face the turntable's axis.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.phantom import NO_ECHO_DB, Antennas
from rotascan.simulators.field.bessel import Complex

Real = NDArray[np.float64]

HORN_SOURCES = 7  # less than half a wavelength apart at 9 GHz, in the default aperture
RX_LENGTH_MM = 8.0
# The round wall's echoes turn with the TX. Each seems to come from this multiple of its place.
WALL_IMAGES = (-4.1 + 0.3j, 0.9 + 2.8j)
# One weaker echo comes from something that stays put, such as a leg of the couch.
POST_PLACE, POST_DB = -1.2 - 0.9j, -15  # in units of the TX's radius; against the wall's echoes


class Sources(NamedTuple):
    """Line sources that act together. Both arrays broadcast to (source, frequency)."""

    xy_mm: Complex
    weights: Complex


class Path(NamedTuple):
    """One way from the TX to the axis, whose last stretch is a straight line from `sources`."""

    sources: Sources
    last_mm: Real
    before_mm: Real | float


def horn(antennas: Antennas, tx_mm: Complex) -> Sources:
    """Return the TX: an aperture whose field falls as a cosine towards its edges."""
    count = HORN_SOURCES if antennas.horn_mm else 1
    across = ((np.arange(count) + 0.5) / count - 0.5)[:, None]
    weights = np.cos(np.pi * across) + 0j
    xy_mm = tx_mm * (1 + 1j * across * antennas.horn_mm / abs(tx_mm))
    return Sources(xy_mm, weights / weights.sum())


def receiver(antennas: Antennas, rx_mm: Complex, k: Real) -> Sources:
    """Return the RX: two elements, phased so that a wave from behind partly cancels.

    The weights are scaled to radiate the power of one line source.
    """
    from scipy import special

    rear, length = antennas.rx_directivity, k * RX_LENGTH_MM
    power = 1 + rear**2 - 2 * rear * np.cos(length) * special.j0(length)
    weights = np.array([np.ones_like(k), -rear * np.exp(-1j * length)]) / np.sqrt(power)
    behind_mm = antennas.rx_offset_mm + np.array([[0], [RX_LENGTH_MM]])
    return Sources(rx_mm * (1 + behind_mm / abs(rx_mm)), weights.astype(complex))


def paths(antennas: Antennas, tx_mm: Complex) -> list[Path]:
    """Return the ways by which the TX's wave arrives: directly, and as each echo of the chamber."""

    def echo(xy_mm: Complex, level_db: float, before_mm: Real | float) -> Path:
        # The level is against the direct wave at the axis, so spreading is made up for.
        weight = 10 ** ((antennas.echo_db + level_db) / 20) * np.sqrt(np.abs(xy_mm / tx_mm))
        return Path(Sources(xy_mm[None], weight[None].astype(complex)), np.abs(xy_mm), before_mm)

    direct = Path(horn(antennas, tx_mm), np.abs(tx_mm), 0)
    if antennas.echo_db == NO_ECHO_DB:
        return [direct]
    post_mm = POST_PLACE * np.abs(tx_mm)
    walls = [echo(np.multiply(image, tx_mm), 0, 0) for image in WALL_IMAGES]
    return [direct, *walls, echo(post_mm, POST_DB, np.abs(post_mm - tx_mm))]
