"""The analyzers that can be simulated."""

from rotascan.protocols.errors import InputError
from rotascan.simulators.scpi.copper_mountain import S2VNA
from rotascan.simulators.scpi.dialect import Dialect
from rotascan.simulators.scpi.keysight import E5080, PNA
from rotascan.simulators.scpi.rohde_schwarz import ZNA, ZNB

DIALECTS = {"s2vna": S2VNA, "pna": PNA, "e5080": E5080, "znb": ZNB, "zna": ZNA}


def find_dialect(name: str) -> Dialect:
    """Return the dialect of this name, in any letter case, or raise `InputError`."""
    if name.lower() not in DIALECTS:
        raise InputError(f"No simulated analyzer {name!r}.", f"Choose from: {', '.join(DIALECTS)}.")
    return DIALECTS[name.lower()]
