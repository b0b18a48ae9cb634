from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotascan.imaging.artefacts import (
    doublet_differences,
    sections,
    subtract_average,
    subtract_reference,
)
from rotascan.imaging.measurement import Measurement
from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import load_protocol


def test_a_doublet_is_subtracted_at_equal_angle_from_the_tx(lesion):
    doublets = doublet_differences(lesion)
    assert doublets.tx_deg.tolist() == [0, 72, 144, 216, 288]
    assert doublets.rx_deg[0, :2].tolist() == [4.5, 9]
    expected = lesion.s21[0::2] - np.roll(lesion.s21[1::2], -2, axis=1)
    np.testing.assert_allclose(doublets.s21, expected, atol=1e-15)


@pytest.mark.parametrize(
    ("tx_deg", "expected"),
    [
        ([4.5, 180, 355.5, 171], [[2, 0], [3, 1]]),
        (load_protocol("mammowave-triplet").tx_deg[:6], [[0, 1, 2], [3, 4, 5]]),
        ([0, 9, 100], [[0, 1]]),
        ([0, 90, 180, 270], []),
        ([30], []),
        (range(0, 360, 10), [[n, n + 1] for n in range(0, 36, 2)]),
    ],
)
def test_sections_are_found_in_any_order(tx_deg, expected):
    assert sorted(group.tolist() for group in sections(np.array(tx_deg))) == sorted(expected)


@given(st.lists(st.integers(-3600, 3599), min_size=2, max_size=6, unique_by=lambda n: n % 3600))
def test_whatever_turns_with_the_tx_cancels_for_any_tx_angles(tenths):
    tx_deg = np.array(tenths) / 10
    rx_deg = np.tile(np.arange(0, 360, 9.0), (len(tx_deg), 1))
    s21 = np.exp(5j * np.cos(np.radians(rx_deg - tx_deg[:, None] - 20)))[..., None]
    s21[0, 3] = np.nan
    left = subtract_average(Measurement(s21, np.array([1e9]), tx_deg, rx_deg, 300, 70, 110))
    assert left.acquired.sum() == rx_deg.size - 1
    assert np.nanmax(np.abs(left.s21)) < 1e-6


def test_what_cannot_be_subtracted_is_named(lesion):
    with pytest.raises(InputError, match="two TX positions or more"):
        subtract_average(lesion.of_passes(np.array([0])))
    with pytest.raises(InputError, match="within 20 degrees"):
        doublet_differences(lesion.of_passes(np.array([0, 2, 4])))
    with pytest.raises(InputError, match="other frequencies"):
        subtract_reference(lesion, lesion.at_frequencies(slice(1, None)))
    with pytest.raises(InputError, match="other RX angles and antenna radii"):
        subtract_reference(lesion, replace(lesion, rx_deg=lesion.rx_deg + 1, tx_radius_mm=200))
