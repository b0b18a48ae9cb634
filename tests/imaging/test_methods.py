from dataclasses import replace

import numpy as np
import pytest

from rotascan.evaluation.phantoms import measure
from rotascan.imaging.grid import disc_mm, fill_disc
from rotascan.imaging.methods import METHODS, REGISTRY, Method, reconstruct
from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import load_phantom

FULL_SCALE = {name: method.full_scale for name, method in REGISTRY.items()}


@pytest.mark.parametrize("method", ["das", "dmas"])
def test_the_baselines_find_the_lesion(lesion, method):
    assert abs(reconstruct(lesion, method).intensity.peak_mm - (-25 + 10j)) < 7


@pytest.mark.parametrize("method", METHODS)
def test_the_scale_tells_healthy_from_a_lesion_whatever_the_gain(lesion, healthy, method):
    faint, loud = lesion.with_s21(lesion.s21 * 1e-6), healthy.with_s21(healthy.s21 * 1e6)
    peaks = [np.nanmax(reconstruct(one, method).intensity.values) for one in (faint, loud)]
    assert peaks[0] > 0.2 * FULL_SCALE[method]
    assert peaks[1] < 0.01 * FULL_SCALE[method]


@pytest.mark.parametrize("method", METHODS)
def test_missing_sweeps_are_left_out(lesion, method):
    s21 = lesion.s21.copy()
    s21[7:], s21[6, 30:] = np.nan, np.nan
    loss = 0.01 if method == "huygens" else None  # the weighting with the best bearing
    image = reconstruct(lesion.with_s21(s21), method, conductivity_s_per_m=loss).intensity
    assert image.inside.sum() == 9477  # the pixels within 55 mm
    assert abs(np.degrees(np.angle(image.peak_mm / (-25 + 10j)))) < 25


def test_an_empty_cup_is_quiet(protocol):
    result = reconstruct(measure(load_phantom("empty"), protocol, seed=1))
    assert np.nanmax(result.intensity.values) < 1e-3 * FULL_SCALE["focused"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"method": "music"}, "Choose from: focused, huygens, das, dmas"),
        ({"artefact_removal": "svd"}, "Choose from: doublet, average"),
        ({"artefact_removal": "reference"}, "needs an empty or reference scan"),
        ({"method": "das", "artefact_removal": "model"}, "belongs to the method focused"),
        ({"method": "das", "conductivity_s_per_m": 0.2}, "belongs to the method huygens"),
        ({"conductivity_s_per_m": -1}, "between 0 and 50"),
        ({"conductivity_s_per_m": float("nan")}, "between 0 and 50"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(lesion, request_, message):
    with pytest.raises(InputError, match=message):
        reconstruct(lesion, **request_)


def test_a_scan_that_the_method_cannot_serve_is_refused(lesion):
    with pytest.raises(InputError, match="needs a breast in a cup"):
        reconstruct(replace(lesion, cup_mm=None), "FOCUSED")
    with pytest.raises(InputError, match="no signal"):
        reconstruct(lesion.with_s21(lesion.s21 * 0))
    with pytest.raises(InputError, match="no signal"):
        reconstruct(lesion.with_s21(lesion.s21 * np.nan))
    with pytest.raises(InputError, match="reference scan holds no signal"):
        reconstruct(lesion, reference=lesion.with_s21(lesion.s21 * np.nan))


def test_a_name_runs_the_function_registered_under_it_and_no_other(lesion, monkeypatch):
    def ramp(inputs):
        radius_mm = inputs.data.radius_mm
        image = fill_disc(radius_mm + disc_mm(radius_mm).real, radius_mm)
        return image, {"artefact_removal": inputs.removals[0]}

    with pytest.raises(InputError, match="No imaging method is called 'Ramp'"):
        reconstruct(lesion, "Ramp")
    method = Method(ramp, full_scale=1, uses_breast=False)
    monkeypatch.setitem(REGISTRY, "ramp", method)
    result = reconstruct(lesion, "Ramp", "doublet")
    assert (result.method, result.parameters) == ("ramp", {"artefact_removal": "doublet"})
    assert result.intensity.peak_mm == 55
    assert result.breast is None
