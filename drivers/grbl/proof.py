"""Proof that a controller is still homed from an earlier connection. No I/O.

A board that was not restarted as its port opened still has its step counts. They are believed only
if it is idle, since any alarm locks it until it is homed, and if it shows that it was homed after
it last started. grblHAL says so in its `H:` field. GRBL does not, so after homing the driver moves
its spare axis by a few steps. That mark outlives a soft reset, and a restart sets it back to zero.
FluidNC gives no proof.
"""

from dataclasses import dataclass

from rotascan.drivers.grbl.codec import AXIS_LETTERS, Status
from rotascan.drivers.grbl.handshake import Controller
from rotascan.drivers.grbl.settings import HOMED_AFTER_ANY_RESET, number

MARK_MM = 0.02
"""Small enough to do no harm if the spare axis has a motor after all."""
# With steps, rate, acceleration or travel below this, the mark would be large, slow or refused.
_LEAST_SETTING = 10


@dataclass(frozen=True)
class Mark:
    """The position of GRBL's spare axis that says that the others are homed."""

    index: int
    position: float

    @property
    def letter(self) -> str:
        """Return the spare axis's letter."""
        return AXIS_LETTERS[self.index]

    def share(self, status: Status) -> float:
        """Return how much of the mark a report shows: 0 for none of it, and 1 for all."""
        shown = (status.machine_deg or ())[self.index : self.index + 1]
        return round(sum(shown) / self.position, 2)


def mark_of(controller: Controller) -> Mark | None:
    """Return the controller's mark, or None if it takes none."""
    used = {switch.index for switch in controller.switches.values()}
    index = max({0, 1, 2} - used)
    steps, *others = (number(controller.settings, f"$1{n}{index}") for n in range(4))
    if controller.firmware != "grbl" or min(steps, *others) < _LEAST_SETTING:
        return None
    return Mark(index, round(-max(round(MARK_MM * steps), 1) / steps, 3))


def is_still_homed(controller: Controller) -> bool:
    """Return whether the controller proved, as it was connected, that its position is right."""
    status = controller.status
    if controller.disturbed or status.state != "Idle":
        return False
    if controller.firmware == "grblhal":
        trusting = int(number(controller.settings, "$22")) & HOMED_AFTER_ANY_RESET
        homed = (status.homed_mask >> switch.index & 1 for switch in controller.switches.values())
        return all(homed) and not trusting
    mark = mark_of(controller)
    return mark is not None and mark.share(status) == 1
