"""What to measure and on what: the models behind the files that people write."""

from rotascan.protocols.phantom import CUPS_MM
from rotascan.protocols.protocol import DEFAULT_PROTOCOL, protocol_names

__all__ = ["CUPS_MM", "DEFAULT_PROTOCOL", "protocol_names"]
