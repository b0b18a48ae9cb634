"""Follows the stages while they home, and gives up after one full travel."""

from collections.abc import Callable, Sequence

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.travel import FAR_END_DEG
from rotascan.drivers.zaber.codec import Reply
from rotascan.drivers.zaber.session import Session, integer
from rotascan.drivers.zaber.stage import Stage

MARGIN_DEG = 5.0
LIMIT_S = 300.0
POLL_S = 0.1, 0.5  # The shortest pause between two polls, and the longest.


class Search:
    """One search for both home sensors. Resumed after a halt, it uses only the travel left.

    The position count of an unhomed stage is arbitrary, but its changes tell how far the stage has
    searched.
    """

    def __init__(self, session: Session, clock: Clock, stages: Sequence[Stage]) -> None:
        self._session = session
        self._clock = clock
        self._left_deg = {stage: _travel_deg(stage) for stage in stages}
        self._counts: Sequence[Reply] = ()
        self._asked_at = clock.now()

    def start(self) -> None:
        """Note the position counts. Call this before the stages are told to home."""
        for stage, moved_deg in self._count().items():
            # A stage can have moved only so far between the last poll and a halt. A larger change
            # means that it found its sensor, which resets the count.
            speed = stage.axis.speed_deg_per_s
            reach_deg = speed * (POLL_S[1] + speed / stage.axis.acceleration_deg_per_s2)
            left_deg = self._left_deg[stage] - moved_deg
            self._left_deg[stage] = left_deg if moved_deg <= reach_deg else _travel_deg(stage)

    def follow(self, cancelled: Callable[[], bool]) -> None:
        """Return when all stages rest, or on cancellation."""
        give_up_at = self._clock.now() + LIMIT_S
        while True:
            safe_s = min(deg / stage.axis.speed_deg_per_s for stage, deg in self._left_deg.items())
            self._session.pause(min(max(safe_s, POLL_S[0]), POLL_S[1]), cancelled)
            if cancelled():
                return
            earlier_at = self._asked_at
            moved_deg = self._count()
            if not any(count.busy for count in self._counts):
                return
            for stage, count in zip(moved_deg, self._counts, strict=True):
                # The count jumps when the sensor is found.
                reach_deg = stage.axis.speed_deg_per_s * (self._clock.now() - earlier_at)
                self._left_deg[stage] -= min(moved_deg[stage], reach_deg)
                if not count.busy:
                    self._left_deg[stage] = _travel_deg(stage)
                elif self._left_deg[stage] < 0 or self._asked_at > give_up_at:
                    raise InstrumentError(
                        f"The {stage.name} axis did not find its home sensor within one full "
                        "travel, and was stopped.",
                        "Unwind its cable by hand before trying again, and check the sensor and "
                        "that the shaft turns.",
                    )

    def _count(self) -> dict[Stage, float]:
        """Return how many degrees each stage has turned since the last poll, if there was one."""
        earlier, self._asked_at = self._counts, self._clock.now()
        self._counts = self._session.ask(*((stage.address, "get pos") for stage in self._left_deg))
        return {
            stage: abs(stage.degrees(after) - stage.degrees(before))
            for stage, before, after in zip(self._left_deg, earlier, self._counts, strict=False)
        }


def turn_back_command(session: Session, stage: Stage) -> str | None:
    """Return the move that must come before homing, if the stage is almost a turn from home.

    A rotary stage passes its sensor in every turn, and homes to the first pass that it meets. From
    beyond a whole turn that is the wrong one, and the cable stays wound up.
    """
    [count] = session.ask((stage.address, stage.position_query))
    preset = session.get(stage.address, "limit.home.preset")
    if preset is None or count.flag in ("WR", "WH"):
        return None
    safe = integer(preset) + stage.microsteps(FAR_END_DEG)
    reachable = safe >= stage.microsteps(stage.axis.min_deg)
    # The move is relative, since an absolute one goes by the step count, which a stall leaves out.
    back = safe - integer(count.data)
    return f"move rel {back}" if reachable and back < 0 else None


def _travel_deg(stage: Stage) -> float:
    return stage.axis.max_deg - stage.axis.min_deg + MARGIN_DEG
