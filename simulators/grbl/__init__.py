"""GRBL 1.1h on an Arduino, and its relatives, as the serial port sees them.

The simulation is built like the firmware, because the awkward replies that a driver must survive
all follow from that design. Interrupts (`board`) take each byte as it arrives and raise flags. The
main program (`program`) runs one line at a time, blocks while it does so, and acts on the flags
only at checkpoints (`realtime`).

The main program is a generator, which yields wherever the firmware would spend time.
`GrblController` resumes it when that time has passed or an interrupt has come.

Arcs, probing, stored positions, the spindle and coolant are left out, and get error:20.
"""

from rotascan.simulators.grbl.controller import GrblController
from rotascan.simulators.grbl.faults import FAULTS
from rotascan.simulators.grbl.firmware import FIRMWARES

__all__ = ["FAULTS", "FIRMWARES", "GrblController"]
