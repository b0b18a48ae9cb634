"""Homing that gives up after one full travel of an axis.

Left alone, GRBL searches for one and a half travels, and says nothing meanwhile. So the search
is cut off by a reset once an axis could have covered its travel. The step counts then show
whether one axis spent all that time searching, or the next axis has yet to finish.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import HaltedError, InstrumentError
from rotascan.drivers.grbl.codec import Alarm, Banner, Refusal
from rotascan.drivers.grbl.handshake import Controller
from rotascan.drivers.grbl.session import Session
from rotascan.drivers.grbl.settings import axis_index, seek_rate_key
from rotascan.drivers.travel import axes
from rotascan.protocols.rig import Axis, Rig

# The switch lies a little beyond the usable travel.
MARGIN_DEG = 1.0

_Z_FIRST = (
    "Stock GRBL homes a Z axis first, which this rig lacks: rebuild it with HOMING_CYCLE_0 and "
    "HOMING_CYCLE_1 set to the rig's two axes."
)


class HomingRefusedError(InstrumentError):
    """The controller did not take the homing command."""


RunCycle = Callable[[str, float], bool]
"""Given a command and a limit in seconds, says whether it finished or had to be cut off."""


class Search:
    """One search for both home switches. Run again after a halt, it uses only the travel left."""

    def __init__(
        self, session: Session, clock: Clock, rig: Rig, controller: Controller, run_cycle: RunCycle
    ) -> None:
        self._session = session
        self._clock = clock
        self._rig = rig
        self._stock = controller.stock
        self._run_cycle = run_cycle
        self._timing = {name: _Timing(a, controller.settings) for name, a in axes(rig).items()}
        self._locate_s = max(t.locate_s for t in self._timing.values())
        self._searched_deg = dict.fromkeys(self._timing, 0.0)
        self._before: Sequence[float] = ()
        """The step counts before a cycle whose search has yet to be added up."""

    def run(self) -> None:
        """Home both axes, or raise an `InstrumentError` that says which switch was not found."""
        if self._stock:
            self._by_counts()
            return
        # grblHAL and FluidNC count differently while homing, so time each axis's search instead.
        try:
            for name in sorted(self._timing, key=lambda name: self._timing[name].index):
                self._by_time(name)
        except HomingRefusedError:  # grblHAL homes a single axis only with bit 1 of $22 set
            limit_s = sum(t.search_s(0) + 2 * self._locate_s for t in self._timing.values())
            if not self._run_cycle("$H", limit_s):
                raise _not_found("An axis") from None

    def _by_time(self, name: str) -> None:
        axis, started_at = self._timing[name], self._clock.now()
        limit_s = axis.search_s(self._searched_deg[name]) + self._locate_s
        try:
            if not self._run_cycle(f"$H{axes(self._rig)[name].channel}", limit_s):
                raise _not_found(f"The {name} axis")
        except HaltedError:
            self._searched_deg[name] += axis.covered_deg(self._session.reset_at - started_at)
            raise
        self._searched_deg[name] = 0

    def _by_counts(self) -> None:
        if self._before:
            self._add_up_search()
        # Each try allows time to locate more switches. After a halt there is one more try, since
        # what is left of one axis's travel may run out before the other axis has begun.
        for switches_proven in (0, 1, 1, 2) if any(self._searched_deg.values()) else (0, 1, 2):
            if switches_proven < len(self._timing):
                searched_deg = max(self._searched_deg.values())
                search_s = max(t.search_s(searched_deg) for t in self._timing.values())
            else:
                search_s = self._locate_s
            self._before = self._counts()
            if self._run_cycle("$H", switches_proven * self._locate_s + search_s):
                return
            moved = self._add_up_search()
            if moved and not moved & {t.index for t in self._timing.values()}:
                raise InstrumentError("Homing failed, and neither antenna moved.", _Z_FIRST)
            for name, axis in self._timing.items():
                if self._searched_deg[name] >= axis.travel_deg:
                    raise _not_found(f"The {name} axis")
        raise _not_found("An axis")

    def _add_up_search(self) -> set[int]:
        """Add up how far each axis has searched, and return the indices of those that moved."""
        after = self._counts()
        before, self._before = self._before, ()
        moved = {n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b}
        for name, axis in self._timing.items():
            if axis.index in moved:
                self._searched_deg[name] = axis.searched_deg(
                    self._searched_deg[name], after[axis.index]
                )
        return moved

    def _counts(self) -> Sequence[float]:
        return self._session.status()[0].machine_deg or ()


def homing_failed(cause: Alarm | Banner | Refusal) -> InstrumentError:
    """Return the error for a homing cycle that an alarm, a restart or a refusal ended."""
    reason = "the controller restarted" if isinstance(cause, Banner) else str(cause)
    advice = "Check the homing switches and their wiring, and that no cable is wound up."
    hint = f" If nothing moved: {_Z_FIRST}" if cause == Alarm(9) else ""
    failure = HomingRefusedError if isinstance(cause, Refusal) else InstrumentError
    return failure(f"Homing failed: {reason}.", advice + hint)


def _not_found(subject: str) -> InstrumentError:
    return InstrumentError(
        f"{subject} did not find its homing switch within one full travel, and was stopped.",
        "Unwind its cable by hand before trying again. Check the switch and its wiring, that the "
        "shaft turns, and that it turns toward the switch ($3 and $23).",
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
        self._move_s = partial(axis.move_s, speed_deg_per_s=self._speed)
        self._pull_off_deg = pull_off_deg = setting("$27", 2)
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
        """Return the time that a search of the remaining travel takes.

        It allows at least the pull-off, since an axis that was halted just after it backed off its
        switch has yet to come back to it.
        """
        return self._move_s(max(self.travel_deg - searched_deg, self._pull_off_deg))

    def covered_deg(self, seconds: float) -> float:
        """Return the least distance that a search covers in that time."""
        return self._speed * max(seconds - self._speed / self._acceleration, 0)

    def searched_deg(self, earlier_deg: float, count_deg: float) -> float:
        """Return the total distance searched, given the position after a cycle was cut off.

        GRBL counts each pass of a homing cycle from zero, and sets the home position after the
        last.
        """
        if abs(count_deg - self._home_deg) < 0.1:
            return 0
        return earlier_deg + max(self._toward * count_deg, 0)
