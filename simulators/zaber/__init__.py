"""Zaber stages that speak the ASCII protocol: one two-axis controller, or a chain of devices.

The framing is checked against Zaber's own client. What a device does is taken from published
descriptions, and has not been compared with a real one.
"""

from rotascan.simulators.zaber.controller import FAULTS, ZaberController

__all__ = ["FAULTS", "ZaberController"]
