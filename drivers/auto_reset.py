"""Keeps a board from restarting, and so forgetting its position, when its port is opened.

Arduino and ESP32 boards restart when the port's DTR line comes on. So the line must not change: on
Windows it stays off, and elsewhere, where opening always turns it on, it stays on after closing.
"""

import contextlib
import sys

from serial.tools import list_ports

# USB-to-serial chips: FTDI, Prolific, Silicon Labs and WCH, and those of the Arduino Uno and Mega.
_ADAPTER_VENDORS = {0x0403, 0x067B, 0x10C4, 0x1A86}
_ARDUINO_VENDORS, _ARDUINO_ADAPTERS = {0x2341, 0x2A03}, {0x0001, 0x0010, 0x0042, 0x0043}


def opens_with_dtr_off(port: str) -> bool:
    """Return whether to open a port with DTR off.

    A board with USB of its own does not restart, and may send nothing until DTR is on.
    """
    return sys.platform == "win32" and any(
        found.vid in _ADAPTER_VENDORS
        or (found.vid in _ARDUINO_VENDORS and found.pid in _ARDUINO_ADAPTERS)
        for found in list_ports.comports()
        if found.device.upper() == port.upper().removeprefix("\\\\.\\")
    )


def keep_dtr_on(descriptor: int) -> None:
    """Have the system leave DTR on when the port closes, even if this program is killed."""
    if sys.platform != "win32":
        import termios

        with contextlib.suppress(termios.error):  # such as a socket, which has no DTR
            attributes = termios.tcgetattr(descriptor)
            attributes[2] &= ~termios.HUPCL
            termios.tcsetattr(descriptor, termios.TCSANOW, attributes)
