"""The exact field of a line source beside a phantom, as a series of cylindrical harmonics."""

from rotascan.simulators.field.field import Field

__all__ = ["Field"]
