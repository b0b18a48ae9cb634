"""The permittivity of breast tissues against frequency. docs/phantoms.md gives the sources."""

from typing import NamedTuple, Self

import numpy as np

VACUUM_F_PER_M = 8.8541878128e-12


class Debye(NamedTuple):
    """A material with one Debye relaxation and a static conductivity."""

    high_frequency_permittivity: float
    conductivity_s_per_m: float
    relaxation_step: float = 0.0
    relaxation_s: float = 0.0

    def permittivity(self, frequency_hz: float) -> complex:
        """Return the complex relative permittivity. Loss makes the imaginary part negative."""
        omega = 2 * np.pi * frequency_hz
        relaxation = self.relaxation_step / (1 + 1j * omega * self.relaxation_s)
        loss = self.conductivity_s_per_m / (omega * VACUUM_F_PER_M)
        return self.high_frequency_permittivity + relaxation - 1j * loss

    def scaled(self, permittivity: float, conductivity: float) -> Self:
        """Return the material with its permittivity and its conductivity multiplied by these."""
        return self._replace(
            high_frequency_permittivity=self.high_frequency_permittivity * permittivity,
            relaxation_step=self.relaxation_step * permittivity,
            conductivity_s_per_m=self.conductivity_s_per_m * conductivity,
        )


FAT = Debye(3.14, 0.036, 1.71, 14.65e-12)
GLAND = Debye(13.8, 0.74, 35.5, 13e-12)
SKIN = Debye(15.9, 0.83, 23.8, 13e-12)
TUMOUR = Debye(18.8, 0.80, 46.8, 15e-12)
PLASTIC = Debye(2.7, 0.003)
