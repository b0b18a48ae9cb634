"""What a driver raises. The class tells the sequencer whether another try makes sense."""

from rotascan.protocols.errors import RotascanError


class InstrumentError(RotascanError):
    """The instrument cannot go on until a person acts."""


class PassingError(InstrumentError):
    """One exchange failed, and its result is void. Another try may well work."""


class PositionLostError(InstrumentError):
    """The turntable no longer knows where it is, and must be homed."""


class HaltedError(RotascanError):
    """The operation was cut short on request."""
