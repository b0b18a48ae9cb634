"""Homing that gives up after one full travel of an axis.

Left alone, GRBL searches for one and a half travels, and says nothing meanwhile. So the search
is cut off by a reset once an axis could have covered its travel. The step counts then show
whether one axis spent all that time searching, or the next axis has yet to finish.
"""

from collections.abc import Callable, Sequence

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import HaltedError, InstrumentError
from rotascan.drivers.grbl.codec import Alarm, Banner, Refusal
from rotascan.drivers.grbl.handshake import Controller
from rotascan.drivers.grbl.session import Session

_Z_FIRST = (
    "Stock GRBL homes a Z axis first, which this rig lacks: rebuild it with HOMING_CYCLE_0 and "
    "HOMING_CYCLE_1 set to the rig's two axes."
)


RunCycle = Callable[[str, float], bool]
"""Given a command and a limit in seconds, says whether it finished or had to be cut off."""


class Search:
    """One search for both home switches. Run again after a halt, it uses only the travel left."""

    def __init__(
        self, session: Session, clock: Clock, controller: Controller, run_cycle: RunCycle
    ) -> None:
        self._session = session
        self._clock = clock
        self._stock = controller.firmware == "grbl"
        self._run_cycle = run_cycle
        self._switches = controller.switches
        self._locate_s = max(t.locate_s for t in self._switches.values())
        self._searched_deg = dict.fromkeys(self._switches, 0.0)
        self._before: Sequence[float] = ()
        """The step counts before a cycle whose search has yet to be added up."""

    def run(self) -> None:
        """Home both axes, or raise an `InstrumentError` that says which switch was not found."""
        if self._stock:
            self._by_counts()
            return
        # grblHAL and FluidNC count differently while homing, so time each axis's search instead.
        for name in sorted(self._switches, key=lambda name: self._switches[name].index):
            self._by_time(name)

    def _by_time(self, name: str) -> None:
        axis, started_at = self._switches[name], self._clock.now()
        limit_s = axis.search_s(self._searched_deg[name]) + self._locate_s
        try:
            if not self._run_cycle(f"$H{axis.letter}", limit_s):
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
            if switches_proven < len(self._switches):
                searched_deg = max(self._searched_deg.values())
                search_s = max(t.search_s(searched_deg) for t in self._switches.values())
            else:
                search_s = self._locate_s
            self._before = self._counts()
            if self._run_cycle("$H", switches_proven * self._locate_s + search_s):
                return
            moved = self._add_up_search()
            if moved and not moved & {t.index for t in self._switches.values()}:
                raise InstrumentError("Homing failed, and neither antenna moved.", _Z_FIRST)
            for name, axis in self._switches.items():
                if self._searched_deg[name] >= axis.travel_deg:
                    raise _not_found(f"The {name} axis")
        raise _not_found("An axis")

    def _add_up_search(self) -> set[int]:
        """Add up how far each axis has searched, and return the indices of those that moved."""
        after = self._counts()
        before, self._before = self._before, ()
        moved = {n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b}
        for name, axis in self._switches.items():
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
    if cause == Alarm(8):
        advice = (
            "If the arm is on the switch, the pull-off ($27) is too short to open it. If not, "
            "check the switch and its wiring."
        )
    elif cause == Alarm(9):
        advice += f" If nothing moved: {_Z_FIRST}"
    return InstrumentError(f"Homing failed: {reason}.", advice)


def _not_found(subject: str) -> InstrumentError:
    return InstrumentError(
        f"{subject} did not find its homing switch within one full travel, and was stopped.",
        "Unwind its cable by hand before trying again. Check the switch and its wiring, that the "
        "shaft turns, and that it turns toward the switch ($3 and $23).",
    )
