"""How a circular boundary reflects and transmits each cylindrical harmonic.

At a boundary of radius a, an outgoing wave is counted in units of H(n, kr) / H(n, ka) and a
standing wave in units of J(n, kr) H(n, ka). Every coefficient then stays of modest size.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.phantom import Material, Phantom
from rotascan.simulators.field.bessel import (
    Complex,
    bessel_times_hankel,
    hankel_ratios,
    log_hankel,
    mirrored,
)

AIR = Material(permittivity=1, conductivity_s_per_m=0)


@dataclass(frozen=True)
class Boundary:
    """Coefficients by (frequency, harmonic), for harmonics -order to order."""

    reflect_outside: Complex
    transmit: Complex
    """The same in both directions."""
    reflect_inside: Complex


def wavenumber_per_mm(material: Material, frequency_hz: NDArray[np.float64]) -> Complex:
    """Return the material's complex wavenumber at each frequency."""
    from scipy import constants

    omega = 2 * np.pi * frequency_hz
    loss = material.conductivity_s_per_m / (omega * constants.epsilon_0)
    return np.asarray(omega / constants.c * np.sqrt(material.permittivity - 1j * loss) / 1000)


def core_radius_mm(phantom: Phantom) -> float:
    """Return the phantom's radius inside its skin."""
    return phantom.radius_mm - (phantom.skin.thickness_mm if phantom.skin else 0)


def interface(k_inside: Complex, k_outside: Complex, radius_mm: float, order: int) -> Boundary:
    """Return the boundary between two materials, with field and radial derivative continuous."""
    inside, outside = k_inside * radius_mm, k_outside * radius_mm
    mismatch = (np.pi / 2j) * (
        inside[:, None] * hankel_ratios(inside, order)
        - outside[:, None] * hankel_ratios(outside, order)
    )
    standing = bessel_times_hankel(inside, order)
    transmit = 1 / (1 - mismatch * standing)
    reflect = standing * transmit - bessel_times_hankel(outside, order)
    return Boundary(mirrored(reflect), mirrored(transmit), mirrored(mismatch * transmit))


def wall(phantom: Phantom, frequency_hz: NDArray[np.float64], order: int) -> Boundary:
    """Return the boundary between the air and the phantom's core, with all echoes in the skin."""
    k_air, k_core = wavenumber_per_mm(AIR, frequency_hz), wavenumber_per_mm(phantom, frequency_hz)
    if phantom.skin is None:
        return interface(k_core, k_air, phantom.radius_mm, order)
    k_skin = wavenumber_per_mm(phantom.skin, frequency_hz)
    core_mm = core_radius_mm(phantom)
    outer = interface(k_skin, k_air, phantom.radius_mm, order)
    inner = interface(k_core, k_skin, core_mm, order)
    across = np.exp(
        log_hankel(k_skin * phantom.radius_mm, order) - log_hankel(k_skin * core_mm, order)
    )
    echoes = 1 / (1 - across**2 * outer.reflect_inside * inner.reflect_outside)
    return Boundary(
        outer.reflect_outside + (outer.transmit * across) ** 2 * inner.reflect_outside * echoes,
        outer.transmit * across * inner.transmit * echoes,
        inner.reflect_inside + (inner.transmit * across) ** 2 * outer.reflect_inside * echoes,
    )
