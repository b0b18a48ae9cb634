"""The simulator behind `--simulate`, and what lies in its cup."""

from collections.abc import Sequence
from dataclasses import dataclass

import rotascan
from rotascan import Protocol, Simulator
from rotascan.gui.models.scan_request import ScanRequest
from rotascan.protocols import AnyPhantom

PRACTICE_FAULTS = {
    "patient-twitch": "The patient twitches",
    "patient-shift": "The patient shifts and stays",
    "analyzer-gone": "The analyzer's cable is pulled",
    "unplugged": "The turntable's cable is pulled",
}
"""The faults that an operator can practise on, by the simulator's name, with their labels."""


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """The simulator's options, as given on the command line."""

    phantom: str = "lesion"
    right_phantom: str | None = None
    speed: str = "1"
    seed: int | None = None
    faults: Sequence[str] = ()

    def start(self, protocol: Protocol) -> Simulator:
        """Start a simulator with these options."""
        return rotascan.simulate(
            self.phantom, speed=self.speed, seed=self.seed, faults=self.faults, protocol=protocol
        )

    def phantom_for(self, request: ScanRequest) -> AnyPhantom:
        """Return the side's phantom, sized to the cup, or the one that a resumed scan began on."""
        rig = request.resuming.header.rig if request.resuming else None
        if rig and rig.simulation and rig.simulation.phantom:
            return rig.simulation.phantom
        name = (self.right_phantom if request.side == "right" else None) or self.phantom
        assert request.exam.cup_mm is not None
        return rotascan.load_phantom(name, request.exam.cup_mm)
