"""The analyzers that can be simulated."""

from protocols.errors import InputError
from simulators.scpi.copper_mountain import S2VNA
from simulators.scpi.dialect import Dialect
from simulators.scpi.keysight import E5080, PNA
from simulators.scpi.rohde_schwarz import ZNA, ZNB

DIALECTS = {"s2vna": S2VNA, "pna": PNA, "e5080": E5080, "znb": ZNB, "zna": ZNA}


def find_dialect(name: str) -> Dialect:
    if name.lower() not in DIALECTS:
        raise InputError(f"No simulated analyzer {name!r}. Choose from: {', '.join(DIALECTS)}.")
    return DIALECTS[name.lower()]
