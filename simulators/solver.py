"""Solves phantoms' fields. That can take seconds, so results are cached and made in advance."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.phantom import AnyPhantom
from rotascan.protocols.rig import Rig
from rotascan.simulators.field import ChamberField, Field, make_field

Solved = Field | ChamberField
_Problem = tuple[AnyPhantom, float, float, bytes]


def solve(phantom: AnyPhantom, rig: Rig, frequency_hz: NDArray[np.float64]) -> Solved:
    """Return the phantom's field for this rig and these frequencies, from the cache if possible."""
    return _solve(_problem(phantom, rig, frequency_hz))


def _problem(phantom: AnyPhantom, rig: Rig, frequency_hz: NDArray[np.float64]) -> _Problem:
    return phantom, rig.tx.radius_mm, rig.rx.radius_mm, frequency_hz.tobytes()


@lru_cache(maxsize=4)
def _solve(problem: _Problem) -> Solved:
    phantom, tx_radius_mm, rx_radius_mm, frequencies = problem
    field = make_field(phantom, np.frombuffer(frequencies))
    field.at(tx_radius_mm, -rx_radius_mm)  # the first use does the solving
    return field


class BackgroundSolver:
    """Solves on a thread of its own, so that instruments on real time keep answering."""

    def __init__(self) -> None:
        import scipy.special  # noqa: F401 (loaded now, so that it does not delay the first sweep)

        self._pool = ThreadPoolExecutor(1, "rotascan-solver")
        self._job: tuple[_Problem, Future[Solved]] | None = None

    def request(
        self, phantom: AnyPhantom, rig: Rig, frequency_hz: NDArray[np.float64]
    ) -> Future[Solved]:
        """Start solving unless this is already under way. An earlier request is cancelled."""
        key = _problem(phantom, rig, frequency_hz)
        if self._job is None or self._job[0] != key:
            if self._job:
                self._job[1].cancel()
            self._job = key, self._pool.submit(_solve, key)
        return self._job[1]

    def close(self) -> None:
        """Stop the thread, once any solution under way is finished."""
        self._pool.shutdown(cancel_futures=True)
