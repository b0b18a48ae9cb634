"""What to measure and on what: the models behind the files that people write.

`Protocol`, `Rig` and `Phantom`, and the functions that load them, are in `rotascan` itself. Here
are the other kinds of phantom and the tables inside them all,
for scripts that build or change one.
"""

from rotascan.protocols.model import Model
from rotascan.protocols.phantom import (
    CUPS_MM,
    Antennas,
    AnyPhantom,
    Breast,
    Lesion,
    Material,
    Rod,
    TissueMap,
)
from rotascan.protocols.protocol import DEFAULT_PROTOCOL, Ring, RxRing, protocol_names
from rotascan.protocols.rig import AnalyzerConfig, Axis, ContinuousTiming, TurntableConfig

__all__ = [
    "CUPS_MM",
    "DEFAULT_PROTOCOL",
    "AnalyzerConfig",
    "Antennas",
    "AnyPhantom",
    "Axis",
    "Breast",
    "ContinuousTiming",
    "Lesion",
    "Material",
    "Model",
    "Ring",
    "Rod",
    "RxRing",
    "TissueMap",
    "TurntableConfig",
    "protocol_names",
]
