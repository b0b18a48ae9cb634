"""The square grid on which a map is solved for."""

from typing import TYPE_CHECKING

import numpy as np

from rotascan.imaging.measurement import Complex, Real

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Pixels:
    """The nodes of a square grid that cover a disc. Between them, a map is bilinear."""

    def __init__(self, radius_mm: float, step_mm: float) -> None:
        from scipy import sparse

        self.radius_mm, self.step_mm = radius_mm, step_mm
        self._half = int(radius_mm / step_mm) + 2
        axis = step_mm * np.arange(-self._half, self._half + 1)
        square = axis + 1j * axis[:, None]
        kept = np.abs(square) <= radius_mm + step_mm * np.sqrt(2)
        self.xy_mm: Complex = square[kept]
        self._index = np.where(kept, np.cumsum(kept).reshape(kept.shape) - 1, -1)

        nodes = np.arange(len(self))
        identity = sparse.eye_array(len(self), format="csr")
        right, above = (np.roll(self._index, -1, axis)[kept] for axis in (1, 0))
        self.differences: list[csr_array] = [
            identity[np.where(one < 0, nodes, one)] - identity for one in (right, above)
        ]
        """Matrices that give each node's difference to the next one along x, and along y."""

    def __len__(self) -> int:
        return len(self.xy_mm)

    def interpolation(self, xy_mm: Complex) -> "csr_array":
        """Return the matrix that takes a map to these points, or to the rim if they lie beyond."""
        from scipy import sparse

        inside = xy_mm.ravel() * (self.radius_mm / np.maximum(abs(xy_mm.ravel()), self.radius_mm))
        x, y = (part[:, None] / self.step_mm + self._half for part in (inside.real, inside.imag))
        column, row = x.astype(int) + np.arange(4) % 2, y.astype(int) + np.arange(4) // 2
        weight = (1 - np.abs(x - column)) * (1 - np.abs(y - row))
        entries = (
            weight.ravel(),
            self._index[row, column].ravel().clip(0),
            4 * np.arange(len(x) + 1),
        )
        return sparse.csr_array(entries, shape=(len(x), len(self)))

    def steepness(self, values: Real) -> Real:
        """Return the size of a map's change from each node to its neighbours."""
        return np.asarray(np.hypot(*(one @ values for one in self.differences)))
