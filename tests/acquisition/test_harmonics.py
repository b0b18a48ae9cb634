import numpy as np
import pytest

import rotascan
from rotascan.acquisition import harmonics
from rotascan.simulators.field import Field

FREQUENCY_HZ = np.linspace(1e9, 9e9, 12)
START_DEG = np.arange(73) * 360 / 73


@pytest.fixture(scope="module")
def ring():
    field = Field(rotascan.load_phantom("lesion"), FREQUENCY_HZ)
    return lambda angle_deg: np.array(
        [field.at(300, rx) for rx in 70 * np.exp(1j * np.radians(angle_deg))]
    )


@pytest.mark.parametrize("jitter_deg", [0.02, 0.05])
def test_the_residual_gives_the_true_size_of_the_jitter(ring, jitter_deg):
    errors_deg = np.random.default_rng(1).normal(0, jitter_deg, (8, len(START_DEG)))
    estimates = [
        harmonics.angle_errors_deg(START_DEG, ring(START_DEG + error), FREQUENCY_HZ, 70)
        for error in errors_deg
    ]
    assert np.sqrt(np.mean(np.square(estimates))) == pytest.approx(jitter_deg, rel=0.15)


def test_the_residual_names_a_sweep_that_came_late(ring):
    late_deg = START_DEG + 0.5 * (np.arange(len(START_DEG)) == 20)
    assert harmonics.angle_errors_deg(START_DEG, ring(late_deg), FREQUENCY_HZ, 70).argmax() == 20


@pytest.mark.parametrize("row", [0, 20, 36])
def test_a_slow_sweep_is_told_from_a_late_reply(ring, row):
    lag_deg, order = np.linspace(0, 4.6, len(FREQUENCY_HZ)), harmonics.highest_order(9e9, 70)
    field = harmonics.fit_ring(START_DEG, 0 * lag_deg, ring(START_DEG), order)
    s21 = field.turned(-lag_deg).at(START_DEG)
    assert not harmonics.was_stretched(START_DEG, lag_deg, s21, order, row, 1.1)
    s21[row] = field.turned(-1.1 * lag_deg).at(START_DEG)[row]
    assert harmonics.was_stretched(START_DEG, lag_deg, s21, order, row, 1.1)
