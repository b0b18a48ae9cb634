"""A fault to simulate, and the description of a kind of fault."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """One fault to simulate, written `NAME[@SWEEP][:SIZE]` as in `patient-shift@120:1.5`."""

    name: str
    at_sweep: int | None = None
    """It starts once this many triggered sweeps have ended. None leaves that to its kind."""
    size: float | None = None
    """How much, in the kind's unit. None takes the kind's default."""
    seed: int = 0


@dataclass(frozen=True)
class FaultKind:
    """One entry in the catalogue of faults."""

    name: str
    description: str
    default_size: float | None = None
    unit: str = ""
    from_start: bool = False
    """A set-up mistake or a standing defect, present from power-up unless a sweep is given."""
