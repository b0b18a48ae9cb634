"""Pause, continue and abort: the states of a job, which any thread may drive."""

import threading
from collections.abc import Callable
from typing import Literal

State = Literal["running", "pausing", "paused", "aborting", "finished"]
Signal = Literal["pause", "proceed", "abort", "at rest", "finish"]

# A signal that is not listed for a state is ignored there.
TRANSITIONS: dict[State, dict[Signal, State]] = {
    "running": {"pause": "pausing", "abort": "aborting", "finish": "finished"},
    "pausing": {
        "at rest": "paused",
        "proceed": "running",
        "abort": "aborting",
        "finish": "finished",
    },
    "paused": {"proceed": "running", "abort": "aborting", "finish": "finished"},
    "aborting": {"finish": "finished"},
    "finished": {},
}


class Control:
    """Holds a job's state, and makes the changes that `TRANSITIONS` allows.

    `halt` brakes the motors, and `announce` is told of each new state.
    """

    def __init__(self, halt: Callable[[], None], announce: Callable[[State], None]) -> None:
        self._halt = halt
        self._announce = announce
        self._changed = threading.Condition()
        self.state: State = "running"

    def signal(self, signal: Signal) -> None:
        """Move to the state that a signal leads to, braking at once for a pause or an abort."""
        # Halting under the lock means that no halt can reach the controller after "finish".
        with self._changed:
            if state := TRANSITIONS[self.state].get(signal):
                self.state = state
                if state in ("pausing", "aborting"):
                    self._halt()
                self._announce(state)
                self._changed.notify_all()

    def interrupted(self) -> bool:
        """Return whether a pause or an abort has been asked for and not yet carried out."""
        return self.state in ("pausing", "aborting")

    def rest(self) -> bool:
        """Block for as long as the job is paused. Return False if it was aborted."""
        with self._changed:
            while self.state in ("pausing", "paused"):
                self.signal("at rest")
                self._changed.wait()
            return self.state != "aborting"
