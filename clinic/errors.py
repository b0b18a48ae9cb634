"""How a DICOM peer can fail."""

from rotascan.protocols.errors import RotascanError


class PeerError(RotascanError):
    """The worklist server or the PACS cannot be reached, or will not talk to us."""


class RefusedError(PeerError):
    """The peer answers, but refused this one request."""
