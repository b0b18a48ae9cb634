"""The analyzer's noise: what to expect of it, and how much a trace shows."""

import numpy as np
from rotascan.acquisition.quality.view import Complex, power
from rotascan.protocols.protocol import Sweep

QUIET_DBM_PER_HZ = -143  # a Copper Mountain C1209
NOISY_DBM_PER_HZ = -118  # no analyzer fit for the job is worse


def floor(sweep: Sweep, dbm_per_hz: float) -> float:
    """Noise power on the scale of |S21|^2."""
    return float(10 ** ((dbm_per_hz - sweep.power_dbm) / 10) * sweep.if_bandwidth_hz)


def is_dense(sweep: Sweep) -> bool:
    """Whether echoes a nanosecond apart look smooth from one frequency to the next."""
    return sweep.points >= 32 and (sweep.stop_hz - sweep.start_hz) / (sweep.points - 1) <= 50e6


def _roughness(trace: Complex) -> float:
    """The power that is not smooth once the cables' delay is out: in a dense sweep, the noise."""
    turn = np.exp(1j * np.angle(np.vdot(trace[:-1], trace[1:])))
    for _ in range(4):
        trace = trace[1:] - turn * trace[:-1]
    return float(power(trace)) / 70  # the sum of the squares of 1, 4, 6, 4, 1


def noise_in(sweep: Sweep, traces: Complex) -> float:
    """The noise power in whole traces, erring high if they are too coarse to show it."""
    if not is_dense(sweep):
        return floor(sweep, QUIET_DBM_PER_HZ + 10)
    return min(map(_roughness, traces))
