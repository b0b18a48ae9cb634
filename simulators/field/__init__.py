"""The field between the antennas, in two dimensions, as a series of cylindrical harmonics.

`Field` is exact, for cylinders between line sources. `ChamberField` takes any phantom and
realistic antennas. SciPy is imported inside the functions that use it, so that `import rotascan`
stays quick.
"""

from numpy.typing import ArrayLike

from rotascan.protocols.phantom import AnyPhantom, Phantom
from rotascan.simulators.field.chamber import ChamberField
from rotascan.simulators.field.field import Field

__all__ = ["ChamberField", "Field", "make_field"]


def make_field(phantom: AnyPhantom, frequency_hz: ArrayLike) -> Field | ChamberField:
    """Return a phantom's field at these frequencies, from the exact series where that applies."""
    if isinstance(phantom, Phantom) and phantom.antennas is None:
        return Field(phantom, frequency_hz)
    return ChamberField(phantom, frequency_hz)
