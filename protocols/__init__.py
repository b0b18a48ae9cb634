"""What to measure and on what: the models behind the files that people write.

`Protocol`, `Rig` and `Phantom`, and the functions that load them, are in `rotascan` itself. Here
are the tables inside them, for scripts that build or change one.
"""

from rotascan.protocols.model import Model
from rotascan.protocols.phantom import CUPS_MM, Material
from rotascan.protocols.protocol import DEFAULT_PROTOCOL, Ring, RxRing, protocol_names
from rotascan.protocols.rig import AnalyzerConfig, Axis, ContinuousTiming, TurntableConfig

__all__ = [
    "CUPS_MM",
    "DEFAULT_PROTOCOL",
    "AnalyzerConfig",
    "Axis",
    "ContinuousTiming",
    "Material",
    "Model",
    "Ring",
    "RxRing",
    "TurntableConfig",
    "protocol_names",
]
