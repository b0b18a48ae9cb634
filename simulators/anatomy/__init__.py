"""What a phantom is made of at each point: the truth that images are scored against."""

from rotascan.protocols.phantom import Breast, Phantom, TissueMap
from rotascan.simulators.anatomy.breast import breast_section
from rotascan.simulators.anatomy.section import Section, cylinder_section, map_section

__all__ = ["Section", "true_section"]


def true_section(phantom: Phantom | Breast | TissueMap) -> Section:
    """Return a phantom's cross-section: its permittivity everywhere, and its lesion."""
    if isinstance(phantom, Breast):
        return breast_section(phantom)
    return map_section(phantom) if isinstance(phantom, TissueMap) else cylinder_section(phantom)
