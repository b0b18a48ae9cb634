"""The exact field of a line source beside a phantom, as a series of cylindrical harmonics.

SciPy is imported inside the functions that use it, so that `import rotascan` stays quick.
"""

from rotascan.simulators.field.field import Field

__all__ = ["Field"]
