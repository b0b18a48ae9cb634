"""Homing that gives up after one full travel of an axis.

Left alone, GRBL searches for one and a half travels, and says nothing meanwhile. So the search
is cut off by a reset once an axis could have covered its travel. The step counts then show
whether one axis spent all that time searching, or the next axis has yet to finish.
"""

import math
from collections.abc import Callable, Mapping

from drivers.errors import InstrumentError
from drivers.grbl.codec import Alarm, Banner, Refusal
from drivers.grbl.session import Session
from drivers.grbl.settings import axis_index, seek_rate_key
from drivers.travel import axes
from protocols.rig import Axis, Rig

# The switch lies a little beyond the usable travel.
MARGIN_DEG = 1.0

_Z_FIRST = (
    "Stock GRBL homes a Z axis first, which this rig lacks: rebuild it with HOMING_CYCLE_0 and "
    "HOMING_CYCLE_1 set to the rig's two axes."
)


class RefusedError(InstrumentError):
    """The controller did not take the homing command."""


def find_switches(
    session: Session,
    rig: Rig,
    settings: Mapping[str, str | float],
    run_cycle: Callable[[str, float], bool],
    *,
    stock: bool,
) -> None:
    """`run_cycle(command, limit_s)` says whether the command finished or had to be cut off."""
    timing = {name: _Timing(axis, settings) for name, axis in axes(rig).items()}
    locate_s = max(t.locate_s for t in timing.values())
    if not stock:
        # What the relatives count during homing is their own affair, but they can home one axis.
        try:
            for name, axis in sorted(timing.items(), key=lambda item: item[1].index):
                if not run_cycle(f"$H{axes(rig)[name].channel}", axis.search_s(0) + locate_s):
                    raise _not_found(f"The {name} axis")
        except RefusedError:  # grblHAL does so only with bit 1 of $22 set
            if not run_cycle("$H", sum(t.search_s(0) + 2 * locate_s for t in timing.values())):
                raise _not_found("An axis") from None
        return

    searched_deg = dict.fromkeys(timing, 0.0)
    for switches_proven in range(len(timing) + 1):
        if switches_proven < len(timing):
            search_s = max(t.search_s(max(searched_deg.values())) for t in timing.values())
        else:
            search_s = locate_s
        before = session.status()[0].machine_deg or ()
        if run_cycle("$H", switches_proven * locate_s + search_s):
            return
        after = session.status()[0].machine_deg or ()
        moved = {n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b}
        if moved and not moved & {t.index for t in timing.values()}:
            raise InstrumentError(f"Homing failed, and neither antenna moved. {_Z_FIRST}")
        for name, axis in timing.items():
            if axis.index in moved:
                searched_deg[name] += axis.searched_deg(after[axis.index])
            if searched_deg[name] >= axis.travel_deg:
                raise _not_found(f"The {name} axis")
    raise _not_found("An axis")


def homing_failed(cause: Alarm | Banner | Refusal) -> InstrumentError:
    reason = "the controller restarted" if isinstance(cause, Banner) else str(cause)
    advice = "Check the homing switches and their wiring, and that no cable is wound up."
    hint = f" If nothing moved: {_Z_FIRST}" if cause == Alarm(9) else ""
    failure = RefusedError if isinstance(cause, Refusal) else InstrumentError
    return failure(f"Homing failed: {reason}. {advice}{hint}")


def _not_found(subject: str) -> InstrumentError:
    return InstrumentError(
        f"{subject} did not find its homing switch within one full travel, and was stopped. "
        "Unwind its cable by hand before trying again. Check the switch and its wiring, that the "
        "shaft turns, and that it turns toward the switch ($3 and $23)."
    )


class _Timing:
    """How one axis homes, from the controller's settings."""

    def __init__(self, axis: Axis, settings: Mapping[str, str | float]) -> None:
        def setting(name: str, default: float) -> float:
            value = settings.get(name)
            return value if isinstance(value, float) and value > 0 else default

        self.index = axis_index(axis)
        self._acceleration = axis.acceleration_deg_per_s2
        top_speed = setting(f"$11{self.index}", 60 * axis.speed_deg_per_s) / 60
        self._speed = min(setting("$25", setting(seek_rate_key(axis), 600)) / 60, top_speed)
        pull_off_deg = setting("$27", 2)
        limit_deg = setting(f"$13{self.index}", axis.max_deg - axis.min_deg)
        self._toward = -1 if int(setting("$23", 0)) >> self.index & 1 else 1
        self._home_deg = -pull_off_deg if self._toward > 0 else pull_off_deg - limit_deg
        self.travel_deg = limit_deg + MARGIN_DEG
        # Back off, creep up to the switch, back off again, and debounce after each of four passes.
        self.locate_s = (
            2 * self._move_s(pull_off_deg)
            + pull_off_deg / (setting("$24", 60) / 60)
            + 4 * setting("$26", 0) / 1000
            + 0.25
        )

    def search_s(self, searched_deg: float) -> float:
        return self._move_s(max(self.travel_deg - searched_deg, 0))

    def searched_deg(self, count_deg: float) -> float:
        """GRBL counts each pass from zero, and sets the home position after the last."""
        return 0 if abs(count_deg - self._home_deg) < 0.1 else max(self._toward * count_deg, 0)

    def _move_s(self, distance_deg: float) -> float:
        if distance_deg < self._speed**2 / self._acceleration:
            return 2 * math.sqrt(distance_deg / self._acceleration)
        return distance_deg / self._speed + self._speed / self._acceleration
