"""Follows the stages while they home, and gives up after one full travel."""

from collections.abc import Callable, Sequence

from drivers.clock import Clock
from drivers.errors import InstrumentError
from drivers.zaber.codec import Reply
from drivers.zaber.session import Session
from drivers.zaber.stage import Stage

MARGIN_DEG = 5.0
LIMIT_S = 300.0
POLL_S = 0.1, 0.5  # The shortest pause between two looks, and the longest.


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
    left_deg = {stage: stage.axis.max_deg - stage.axis.min_deg + MARGIN_DEG for stage in stages}
    while True:
        safe_s = min(left_deg[stage] / stage.axis.speed_deg_per_s for stage in stages)
        session.pause(min(max(safe_s, POLL_S[0]), POLL_S[1]), cancelled)
        if cancelled():
            return
        earlier, earlier_at, asked_at = counts, asked_at, clock.now()
        counts = session.ask(*((stage.address, "get pos") for stage in stages))
        if not any(count.busy for count in counts):
            return
        for stage, before, after in zip(stages, earlier, counts, strict=True):
            # The count jumps when the sensor is found.
            reach_deg = stage.axis.speed_deg_per_s * (clock.now() - earlier_at)
            left_deg[stage] -= min(abs(stage.degrees(after) - stage.degrees(before)), reach_deg)
            if after.busy and (left_deg[stage] < 0 or asked_at > started_at + LIMIT_S):
                raise InstrumentError(
                    f"The {stage.name} axis did not find its home sensor within one full travel, "
                    "and was stopped. Unwind its cable by hand before trying again, and check the "
                    "sensor and that the shaft turns."
                )
