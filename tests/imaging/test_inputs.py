from dataclasses import replace

import numpy as np
import pytest

from rotascan.imaging import Pcnn, reconstruct
from rotascan.imaging.pcnn import segment
from rotascan.protocols.errors import InputError


def test_a_given_permittivity_replaces_the_fitted_one(lesion):
    parameters = reconstruct(lesion, permittivity=7.5).parameters
    assert parameters["permittivity"] == parameters["tissue"]["permittivity"] == 7.5


def test_a_given_delay_is_taken_off(lesion):
    """A point at (20, -10) mm in a medium that reaches the antennas, behind 3 ns of cable."""
    path_mm = 2 * (abs(lesion.tx_xy_mm - (20 - 10j)) + abs(lesion.rx_xy_mm - (20 - 10j)))
    delay_s = path_mm[..., None] / 299_792_458e3 + 3e-9
    scan = replace(lesion, s21=np.exp(-2j * np.pi * lesion.frequency_hz * delay_s), cup_mm=None)
    result = reconstruct(scan, permittivity=4, delay_ns=3)
    assert (result.method, result.intensity.peak_mm) == ("das", 20 - 10j)


def test_a_band_leaves_the_other_frequencies_out(lesion):
    spoilt = lesion.with_s21(np.where(lesion.frequency_hz > 2.1e9, 1, lesion.s21))
    result = reconstruct(spoilt, "huygens", band_ghz=(1, 2))
    expected = reconstruct(lesion.at_frequencies(slice(6)), "huygens")
    np.testing.assert_array_equal(result.intensity.values, expected.intensity.values)
    assert result.parameters["band_ghz"] == [1, 2]


@pytest.mark.parametrize(
    "chain", ["reference+doublet", "Doublet, reference", ["reference", "doublet"]]
)
def test_removals_chain_in_any_spelling(lesion, healthy, chain):
    scan, reference = (one.at_frequencies(slice(3)) for one in (lesion, healthy))
    scan, reference = replace(scan, cup_mm=None), replace(reference, cup_mm=None)
    result = reconstruct(scan, "huygens", chain, reference)
    by_hand = reconstruct(scan.with_s21(scan.s21 - reference.s21), "huygens", "doublet")
    assert result.parameters["artefact_removal"] == "reference+doublet"
    ours, theirs = (one.intensity.values for one in (result, by_hand))
    np.testing.assert_allclose(ours / np.nanmax(ours), theirs / np.nanmax(theirs), atol=1e-5)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"permittivity": 0.5}, "between 1 and 100"),
        ({"delay_ns": float("nan")}, "delay must lie between"),
        ({"method": "focused", "delay_ns": 0}, "belongs to the method das or dmas"),
        ({"method": "tomography", "permittivity": 8}, "not to tomography"),
        ({"band_ghz": (4, 2)}, "the lower one first"),
        ({"band_ghz": (1e9, 2e9)}, "It covers 1 to 4 GHz"),
        ({"artefact_removal": "average+svd"}, "is called 'svd'"),
    ],
)
def test_a_setting_that_makes_no_sense_is_refused(lesion, request_, message):
    with pytest.raises(InputError, match=message):
        reconstruct(lesion, **request_)


def test_the_pcnn_follows_its_settings():
    ramp = np.tile(np.linspace(0.1, 1, 20), (5, 1))
    assert 0 < segment(ramp).sum() < segment(ramp, Pcnn(iterations=1)).sum() == ramp.size
    assert not segment(ramp, Pcnn(beta=0)).any()
    with pytest.raises(InputError, match="1 to 1000 whole iterations"):
        Pcnn(iterations=0)
