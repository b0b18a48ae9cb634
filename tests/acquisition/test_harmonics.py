from pathlib import Path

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
        harmonics.misfit(START_DEG, ring(START_DEG + error), FREQUENCY_HZ, 70).errors_deg
        for error in errors_deg
    ]
    assert np.sqrt(np.mean(np.square(estimates))) == pytest.approx(jitter_deg, rel=0.15)


def test_the_residual_names_a_sweep_that_came_late(ring):
    late_deg = START_DEG + 0.5 * (np.arange(len(START_DEG)) == 20)
    assert harmonics.misfit(START_DEG, ring(late_deg), FREQUENCY_HZ, 70).errors_deg.argmax() == 20


@pytest.mark.parametrize("row", [10, 20, 60])
def test_a_sweep_that_paused_near_its_end_is_told_from_a_late_reply(ring, row):
    s21 = ring(START_DEG)
    assert harmonics.misfit(START_DEG, s21, FREQUENCY_HZ, 70).stray_deg.max() < 0.01
    s21[row, -2:] = ring(START_DEG[[row]] + 0.3)[0, -2:]
    stray_deg = harmonics.misfit(START_DEG, s21, FREQUENCY_HZ, 70).stray_deg
    assert stray_deg[row] == stray_deg.max() == pytest.approx(0.3, rel=0.1)


def test_evenly_spaced_angles_that_defeat_an_svd_are_fitted():
    angle_deg = np.loadtxt(Path(__file__).parents[1] / "data" / "even-angles.txt")
    wave = np.exp(18j * np.radians(angle_deg))[:, None]
    field = harmonics.fit_ring(angle_deg, np.zeros(1), wave, order=18)
    assert field.at(np.array([5.0])) == pytest.approx(np.array([[1j]]))
    assert np.isfinite(harmonics.noise_gain(angle_deg, 18))
