import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotascan
from benchmarks.quality_scans import random_cylinder
from rotascan.acquisition.importers.fresnel import read_fresnel
from rotascan.acquisition.quality.outliers import gross_values, wild_values
from rotascan.simulators.field import Field


def ring(phantom, points, stop_hz=4e9, delay_s=12e-9, noise=5e-6, seed=0):
    hz = np.linspace(1e9, stop_hz, points)
    field = Field(phantom, hz)
    s21 = np.array([field.at(300, 70 * np.exp(2j * np.pi * n / 24)) for n in range(24)])
    scatter = np.random.default_rng(seed).normal(0, noise, (24, 2 * points)).view(complex)
    return 0.1 * s21 * np.exp(-2j * np.pi * hz * delay_s) + scatter


@pytest.fixture(scope="module")
def lesion():
    return ring(rotascan.load_phantom("lesion"), 101)


@given(st.integers(0, 23), st.integers(0, 100), st.floats(1, 1e6), st.floats(0, 6.3))
def test_one_wild_value_is_found_and_no_other(lesion, rx, column, size, phase):
    s21 = lesion.copy()
    s21[rx, column] += size * np.abs(s21[rx]).max() * np.exp(1j * phase)
    assert np.argwhere(wild_values(s21)).tolist() == [[rx, column]]
    assert np.flatnonzero(wild_values(s21[rx])).tolist() == [column]


@pytest.mark.parametrize("first", [0, 1, 100, 199, 200])
def test_sixteen_zero_bytes_are_found_even_in_noise(first):
    trace = np.random.default_rng(0).normal(0, 1e-5, 202)
    trace[first : first + 2] = 0
    assert wild_values(trace.view(complex))[first // 2]


def test_zeros_that_come_of_rounding_are_not_wild():
    trace = np.random.default_rng(0).normal(0, 1e-5, 3202).round(5).view(complex)
    assert (trace == 0).any()
    assert not wild_values(trace).any()


@pytest.mark.parametrize(
    "options",
    [
        {"points": 1},
        {"points": 9, "stop_hz": 9e9},
        {"points": 33, "stop_hz": 9e9},
        {"points": 101, "delay_s": 317e-9},
        {"points": 101, "noise": 1e-3},
        {"points": 101, "noise": 0},
    ],
    ids=str,
)
def test_coarse_steps_long_cables_and_noise_are_not_wild(options):
    s21 = ring(rotascan.load_phantom("lesion"), **options)
    assert not wild_values(s21).any()
    assert not any(wild_values(trace).any() for trace in s21)


@pytest.mark.parametrize("seed", range(4))
def test_no_thinning_of_a_sound_pass_makes_a_value_wild(seed):
    s21 = ring(random_cylinder(np.random.default_rng(seed))[1], 31, stop_hz=9e9)
    for rx_step, column_step in itertools.product((1, 2, 3, 4, 6, 12), (1, 2, 3, 4, 8, 40)):
        assert not wild_values(s21[::rx_step, ::column_step]).any()


def test_a_deep_null_is_not_wild():
    hz = np.linspace(1e9, 4e9, 101)
    assert not wild_values(1 - np.exp(-2j * np.pi * (hz - hz[50]) * 1e-9)).any()


def test_the_resonances_of_a_lossless_cylinder_are_not_wild_in_a_pass():
    glass = rotascan.Phantom(radius_mm=55, permittivity=12, conductivity_s_per_m=0)
    s21 = ring(glass, 101)
    assert any(wild_values(trace).any() for trace in s21)
    assert not wild_values(s21).any()


def test_published_measurements_are_sound_until_one_sample_is_changed(shared):
    for name in ("dielTM_dec8f.txt", "FoamDielExtTM.exp"):
        s21 = read_fresnel(shared / "data/fresnel" / name).total
        assert not wild_values(s21).any()
        s21[3, 20, 4] = 400
        assert np.argwhere(gross_values(s21)).tolist() == [[3, 20, 4]]


def test_the_small_glitches_of_a_real_scanner_are_not_gross(shared):
    lines = (shared / "data/merit/B0_P3_p000.csv").read_text().replace("i", "j").splitlines()
    s21 = np.loadtxt(lines, complex, delimiter=",").T
    assert wild_values(s21).any()
    assert not gross_values(s21).any()
