"""The checks on one scan's data, as the sequencer calls them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from acquisition.quality.findings import Finding
from protocols.protocol import Protocol

Complex = NDArray[np.complex128]
ReadPass = Callable[[int], Complex | None]


class Checker:
    def __init__(
        self, protocol: Protocol, *, cup_mm: float | None, expect_tissue: bool, native: bool
    ) -> None:
        self._native = native
        self._previous: Complex | None = None

    def restart(self) -> None:
        self._previous = None

    def check_sweep(self, tx: int, rx: int, s21: Complex) -> Finding | None:
        if self._native and self._previous is not None and np.array_equal(s21, self._previous):
            return Finding("repeated-trace", "The analyzer sent the same trace twice.", (tx,))
        self._previous = s21
        return None

    def check_pass(self, tx: int, read_pass: ReadPass) -> list[Finding]:
        return []

    def reference_points(self, candidates: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        return list(candidates[: len(candidates) // 4 + 1 : max(1, len(candidates) // 12)])[:4]

    def check_revisit(
        self, points: Sequence[tuple[int, int]], stored: Complex, fresh: Complex
    ) -> list[Finding]:
        if self._native and np.linalg.norm(fresh - stored) > 0.1 * np.linalg.norm(stored):
            return [Finding("shift", "The breast has moved since it was measured.")]
        return []
