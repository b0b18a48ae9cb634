"""GRBL 1.1h on an Arduino, and its relatives, as the serial port sees them.

The program keeps the firmware's own shape (a main loop that blocks, and interrupts that raise
flags), because the awkward replies that a driver must survive all follow from that shape.
Arcs, probing, stored positions, the spindle and coolant are left out, and earn error:20.
"""

from rotascan.simulators.grbl.controller import GrblController
from rotascan.simulators.grbl.faults import FAULTS
from rotascan.simulators.grbl.firmware import FIRMWARES

__all__ = ["FAULTS", "FIRMWARES", "GrblController"]
