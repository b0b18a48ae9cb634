"""A named fault, and when it strikes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """Written `NAME[@SWEEP][:SIZE]`, as in `patient-shift@120:1.5`."""

    name: str
    at_sweep: int | None = None
    """Strike once this many sweeps have been triggered. None leaves it to the kind of fault."""
    size: float | None = None
    """How much, in the kind's unit. None takes the kind's default."""
    seed: int = 0


@dataclass(frozen=True)
class FaultKind:
    """One row in a simulator's table of faults."""

    name: str
    description: str
    default_size: float | None = None
    unit: str = ""
    from_start: bool = False
    """A set-up mistake or a standing defect, present from power-up unless a sweep is given."""
