"""What tomography needs to know of the antennas.

The TX is described by the wave that it sends in, as a sum of a_n J_n(kr) exp(jn angle). That holds
for any antenna, and takes in the chamber's echoes. The RX is described as a phase centre with a
pattern of five harmonics.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rotascan.imaging.measurement import SAME_ANGLE_DEG, Complex, Measurement, Real, wavenumber
from rotascan.protocols.errors import InputError

BAND_HZ = (0.7e9, 5.5e9)
"""The band in which antennas are learnt."""
PATTERN_ORDERS = np.arange(-2, 3)
SAME_RADIUS_MM = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class AntennaModel:
    """A rig's two antennas, as learnt from scans of the empty chamber and of a metal rod.

    Cables do not enter: every scan is allowed its own complex gain at each frequency.
    """

    frequency_hz: Real
    tx_deg: Real
    tx_radius_mm: float
    rx_radius_mm: float
    incident: Complex
    """(frequency, tx, harmonic): the incoming wave's a_n, with angles counted from the TX."""
    rx_pattern: Complex
    """(frequency, 5): the RX's pattern, as weights of the harmonics -2 to 2 about its centre."""
    rx_centre_mm: float
    """The distance from the axis to the RX's phase centre."""
    misfit_db: float
    """The share of the two scans' power that this description leaves, at the median frequency."""
    simulated: bool = False
    """Whether either scan was simulated. An image made with such antennas is marked so."""

    def __post_init__(self) -> None:
        count = len(self.frequency_hz)
        if (
            self.incident.shape[:-1] != (count, len(self.tx_deg))
            or self.incident.shape[-1] % 2 == 0
            or self.rx_pattern.shape != (count, len(PATTERN_ORDERS))
            or not self.incident.size
        ):
            raise InputError("The antennas' arrays do not fit together.")

    def summary(self) -> dict[str, Any]:
        """Return what was learnt and how well, without the arrays, ready for JSON."""
        return {
            "band_hz": self.frequency_hz[[0, -1]].tolist(),
            "frequencies": len(self.frequency_hz),
            "tx_radius_mm": self.tx_radius_mm,
            "rx_radius_mm": self.rx_radius_mm,
            "rx_centre_mm": round(self.rx_centre_mm, 1),
            "misfit_db": round(self.misfit_db, 1),
            "simulated": self.simulated,
        }

    def check_suits(self, data: Measurement) -> None:
        """Raise `InputError` unless the scan has its antennas at the radii that these had."""
        mine, its = (self.tx_radius_mm, self.rx_radius_mm), (data.tx_radius_mm, data.rx_radius_mm)
        if not np.allclose(mine, its, rtol=0, atol=SAME_RADIUS_MM):
            raise InputError(
                "The antennas were learnt with TX and RX at {:g} and {:g} mm, and this scan has "
                "them at {:g} and {:g} mm.".format(*mine, *its),
                "Use the antennas of the rig that made the scan.",
            )

    def tx_harmonics(self, frequency_hz: float, tx_deg: Real) -> Complex:
        """Return the (tx, harmonic) incoming wave, with angles in the patient frame.

        The chamber's echoes are known only at the learnt TX angles. Others get the mean wave.
        """
        learnt = self._interpolated(self.incident, frequency_hz)
        same = np.abs((tx_deg[:, None] - self.tx_deg + 180) % 360 - 180) < SAME_ANGLE_DEG
        waves = np.where(
            same.any(axis=1, keepdims=True), learnt[same.argmax(axis=1)], learnt.mean(0)
        )
        return np.asarray(waves * np.exp(-1j * np.outer(np.radians(tx_deg), orders_of(waves))))

    def rx_harmonics(self, frequency_hz: float, n: Real) -> tuple[Complex, Complex]:
        """Return what the RX at angle 0 reads of the standing and of the outgoing harmonics `n`."""
        pattern = self._interpolated(self.rx_pattern, frequency_hz)
        standing, outgoing = multipoles(frequency_hz, self.rx_centre_mm, n)
        return standing @ pattern, outgoing @ pattern

    def empty_chamber(self, frequency_hz: float, data: Measurement) -> Complex:
        """Return the (tx, rx) S21 of the empty chamber at a scan's angles, but for the gain."""
        waves = self.tx_harmonics(frequency_hz, data.tx_deg)
        n = orders_of(waves)
        heard = waves * self.rx_harmonics(frequency_hz, n)[0]
        return np.asarray(np.einsum("trn,tn->tr", turns(data.rx_deg, n), heard))

    def _interpolated(self, values: Complex, frequency_hz: float) -> Complex:
        place = np.interp(frequency_hz, self.frequency_hz, np.arange(len(values)))
        low, share = int(place), place % 1
        return np.asarray((1 - share) * values[low] + share * values[min(low + 1, len(values) - 1)])


def orders_of(harmonics: Complex) -> Real:
    """Return the orders, from -n to n, that the last axis of an array runs over."""
    order = int(harmonics.shape[-1]) // 2
    return np.arange(-order, order + 1, dtype=np.float64)


def turns(angle_deg: Real, n: Real) -> Complex:
    """Return exp(jn angle), with the orders along a new last axis."""
    return np.asarray(np.exp(1j * np.radians(angle_deg)[..., None] * n))


def air_wavenumber(frequency_hz: float) -> float:
    """Return the wavenumber in air, in radians per millimetre."""
    return float(wavenumber(np.asarray(frequency_hz)).real)


def multipoles(frequency_hz: float, centre_mm: float, n: Real) -> tuple[Complex, Complex]:
    """Return the (harmonic, term) response of each term of the RX's pattern, by Graf's theorem."""
    from scipy import special

    size, orders = air_wavenumber(frequency_hz) * centre_mm, n[:, None] + PATTERN_ORDERS
    outgoing = np.asarray(special.hankel2(orders, size), np.complex128)
    return special.jv(orders, size).astype(np.complex128), outgoing
