"""Where an axis's home switch is, and how long homing takes to find it. No I/O."""

from functools import partial

from rotascan.drivers.grbl.settings import (
    ZERO_AT_HOME,
    Firmware,
    Settings,
    axis_index,
    item,
    number,
)
from rotascan.protocols.rig import Axis

# The switch lies a little beyond the usable travel.
MARGIN_DEG = 1.0

# FluidNC's name for each of GRBL's homing settings, and its default there.
FLUIDNC_ITEMS = {
    "$24": ("homing/feed_mm_per_min", 50),
    "$25": ("homing/seek_mm_per_min", 200),
    "$26": ("homing/settle_ms", 250),
    "$27": ("motor0/pulloff_mm", 1),
}


class Switch:
    """One axis's home switch, as the controller's settings describe it."""

    def __init__(self, axis: Axis, settings: Settings, firmware: Firmware) -> None:
        def setting(name: str, default: float) -> float:
            if firmware == "fluidnc" and name in FLUIDNC_ITEMS:
                name, default = item(axis, FLUIDNC_ITEMS[name][0]), FLUIDNC_ITEMS[name][1]
            value = number(settings, name, default)
            return value if value > 0 or name == "$26" else default

        self.letter, self.index = axis.channel, axis_index(axis)
        self._acceleration = axis.acceleration_deg_per_s2
        top_speed = setting(f"$11{self.index}", 60 * axis.speed_deg_per_s) / 60
        self._speed = min(setting("$25", 600) / 60, top_speed)
        self._move_s = partial(axis.move_s, speed_deg_per_s=self._speed)
        self._pull_off_deg = pull_off_deg = setting("$27", 2)
        limit_deg = setting(f"$13{self.index}", axis.max_deg - axis.min_deg)
        self.travel_deg = limit_deg + MARGIN_DEG

        positive = not int(number(settings, "$23")) >> self.index & 1
        self.toward = (
            1 if number(settings, item(axis, "homing/positive_direction"), positive) else -1
        )
        """The sign of a move toward the switch."""
        usual_deg = -pull_off_deg if self.toward > 0 else pull_off_deg - limit_deg
        if firmware == "grblhal" and int(number(settings, "$22")) & ZERO_AT_HOME:
            usual_deg = 0
        self.home_deg = number(settings, item(axis, "homing/mpos_mm"), usual_deg)
        self.edge_deg = self.home_deg + self.toward * pull_off_deg
        """The machine position at which the switch closes."""

        creep_speed = setting("$24", 60) / 60
        back_off_speed = creep_speed if firmware == "fluidnc" else self._speed
        # Back off, creep up to the switch, back off again, and debounce after each of four passes.
        self.locate_s = (
            2 * axis.move_s(pull_off_deg, back_off_speed)
            + pull_off_deg / creep_speed
            + 4 * setting("$26", 0) / 1000
            + 0.25
        )

    def distance_deg(self, machine_deg: float) -> float:
        """Return how far a machine position is from the switch."""
        return self.toward * (self.edge_deg - machine_deg)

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
        if abs(count_deg - self.home_deg) < 0.1:
            return 0
        return earlier_deg + max(self.toward * count_deg, 0)
