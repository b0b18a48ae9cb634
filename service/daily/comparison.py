"""Compares a daily check's data with the baseline's. No I/O."""

from dataclasses import dataclass

import numpy as np

from rotascan.acquisition.quality.view import best_gain, power
from rotascan.imaging.measurement import Complex, Real

# Our estimates: no real rig's day-to-day spread is known to us.
DAILY_LIMIT_DB = -35.0
"""The largest `DailyResult.difference_db` with which a daily check passes."""
LEVEL_LIMIT_DB = 1.0
DELAY_LIMIT_PS = 30.0

_BANDS = 8


@dataclass(frozen=True)
class Comparison:
    """How a check differs from the baseline: in its pattern over the angles, level and delay."""

    difference_db: float
    level_db: float
    delay_ps: float

    @property
    def problem(self) -> str | None:
        """Return the message for the first figure beyond its limit, or None.

        A changed pattern also disturbs the level and the delay, so it is judged first.
        """
        if self.difference_db > DAILY_LIMIT_DB:
            return (
                f"The scan differs from the baseline by {self.difference_db:.0f} dB (limit "
                f"{DAILY_LIMIT_DB:.0f} dB). Check that the cup holds what it held for the "
                "baseline, and that no antenna, arm or cable has been knocked."
            )
        if abs(self.level_db) > LEVEL_LIMIT_DB:
            return (
                f"The signal's level has changed by {self.level_db:+.1f} dB (limit "
                f"{LEVEL_LIMIT_DB:.0f} dB). Check the antenna cables' connectors, and the "
                "analyzer's calibration."
            )
        if abs(self.delay_ps) > DELAY_LIMIT_PS:
            return (
                f"The signal's delay has changed by {self.delay_ps:+.0f} ps (limit "
                f"{DELAY_LIMIT_PS:.0f} ps). Check whether a cable, an adapter or the analyzer's "
                "calibration was changed."
            )
        return None


def compare(baseline: Complex, today: Complex, frequency_hz: Real) -> Comparison:
    """Compare two scans of shape (..., frequency).

    A change in the cables multiplies all sweeps by one gain, whose size and phase slope give the
    level and the delay. A moved arm or antenna shows in what that gain leaves unexplained.
    """
    baseline, today = (cube.reshape(-1, len(frequency_hz)) for cube in (baseline, today))
    gain = best_gain(baseline, today)[0]
    difference = power(today - gain * baseline) / power(today)

    before, now = (np.array_split(power(cube, axis=0), _BANDS) for cube in (baseline, today))
    levels_db = [10 * np.log10(b.sum() / a.sum()) for a, b in zip(before, now, strict=True)]

    phase_per_hz = np.polyfit(frequency_hz, np.unwrap(np.angle(gain)), 1)[0]
    return Comparison(
        difference_db=round(float(10 * np.log10(difference + 1e-20)), 1),
        level_db=round(float(max(levels_db, key=abs)), 2),
        delay_ps=round(float(-phase_per_hz / (2 * np.pi) * 1e12), 1),
    )
