"""The errors that a driver raises. The class tells the sequencer whether to try again."""

from rotascan.protocols.errors import RotascanError


class InstrumentError(RotascanError):
    """The instrument cannot go on until a person acts."""


class PassingError(InstrumentError):
    """A transient fault: one exchange failed and its result is void, but a retry may work."""


class PositionLostError(InstrumentError):
    """The turntable no longer knows where it is, and must be homed."""


class HaltedError(RotascanError):
    """The operation was cut short on request."""
