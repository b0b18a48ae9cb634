"""Follows the stages while they home, and gives up after one full travel."""

from collections.abc import Callable, Sequence

from drivers.clock import Clock
from drivers.errors import InstrumentError
from drivers.zaber.codec import Reply
from drivers.zaber.session import Session
from drivers.zaber.stage import Stage

MARGIN_DEG = 5.0
LIMIT_S = 300.0
POLL_S = 0.1


def follow_search(
    session: Session,
    clock: Clock,
    stages: Sequence[Stage],
    counts: Sequence[Reply],
    cancelled: Callable[[], bool],
) -> None:
    """Return when all stages rest, or on cancellation. `counts` are their positions beforehand.

    An unhomed count is arbitrary, but its changes tell how far the stage has searched.
    """
    asked_at = started_at = clock.now()
    searched_deg = dict.fromkeys(stages, 0.0)
    while True:
        session.pause(POLL_S, cancelled)
        if cancelled():
            return
        earlier, earlier_at, asked_at = counts, asked_at, clock.now()
        counts = session.ask(*((stage.address, "get pos") for stage in stages))
        if not any(count.busy for count in counts):
            return
        for stage, before, after in zip(stages, earlier, counts, strict=True):
            # The count jumps when the sensor is found.
            reach_deg = stage.axis.speed_deg_per_s * (clock.now() - earlier_at)
            searched_deg[stage] += min(abs(stage.degrees(after) - stage.degrees(before)), reach_deg)
            travel_deg = stage.axis.max_deg - stage.axis.min_deg + MARGIN_DEG
            if after.busy and (searched_deg[stage] > travel_deg or asked_at > started_at + LIMIT_S):
                raise InstrumentError(
                    f"The {stage.name} axis did not find its home sensor within one full travel, "
                    "and was stopped. Unwind its cable by hand before trying again, and check the "
                    "sensor and that the shaft turns."
                )
