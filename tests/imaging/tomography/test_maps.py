from dataclasses import replace

import numpy as np
import pytest

import rotascan
from rotascan.evaluation.phantoms import measure
from rotascan.imaging.grid import pixels_mm
from rotascan.imaging.tomography import air, breast
from rotascan.imaging.tomography.maps import invert
from rotascan.imaging.tomography.pixels import Pixels
from rotascan.imaging.tomography.reading import read_breast
from rotascan.imaging.tomography.subject import Estimate, Stage
from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import load_phantom


@pytest.fixture
def coarse(monkeypatch):
    """One short stage, for tests of what is said about a map and not of the map."""
    for subject in (breast.BreastInCup, air.ObjectsInAir):
        monkeypatch.setattr(subject, "stages", (Stage(3e9, 3, pixel_mm=10, steps=2, rivals=1),))


def read(gland, *spots):
    """Read a map with a wide gland on one side, and round spots of (place, value)."""
    pixels = Pixels(55, 2)
    tissue = np.where(abs(pixels.xy_mm + 20) < 20, gland, 0.0)
    for place, value in spots:
        tissue[abs(pixels.xy_mm - place) < 5] = value
    estimate = Estimate(pixels, tissue[None], np.zeros(breast.NUMBERS))
    return read_breast(breast.BreastInCup(110), estimate, 3e9)


@pytest.mark.parametrize(
    ("gland", "spot", "marked"),
    [(0.9, 1.15, True), (1.1, 1.15, False), (1.1, 1.3, True), (0.7, 1.0, False), (0, 1.1, False)],
)
def test_a_place_is_weighed_against_her_own_glands(gland, spot, marked):
    reading = read(gland, (24 + 10j, spot))
    assert (reading.place_mm, reading.why_quiet is None, reading.warnings) == (24 + 10j, marked, ())


def test_two_places_that_are_alike_are_both_named():
    reading = read(1.0, (24 + 10j, 1.32), (10 - 30j, 1.3))
    assert reading.place_mm == 24 + 10j
    assert "second place" in reading.warnings[0]


def test_a_scan_that_no_section_explains_marks_nothing(lesion, coarse):
    noise = np.random.default_rng(0).normal(size=(*lesion.s21.shape, 2)).view(complex)[..., 0]
    maps = invert(lesion.with_s21(noise))
    assert "does not fit" in maps.warnings[0]
    assert maps.reading.why_quiet


def test_a_single_sweep_marks_nothing(lesion, coarse):
    s21 = np.full_like(lesion.s21, np.nan)
    s21[3, 7] = lesion.s21[3, 7]
    maps = invert(lesion.with_s21(s21))
    assert "too few" in " ".join(maps.warnings)
    assert maps.reading.why_quiet


def test_an_empty_cup_is_air(protocol, coarse):
    maps = invert(measure(load_phantom("empty"), protocol, seed=1))
    assert (maps.reading.why_quiet, maps.warnings) == ("Nothing differs from air.", ())
    assert np.nanmax(maps.values) < 1.05


def test_a_band_that_is_too_high_is_refused(lesion):
    with pytest.raises(InputError, match="needs a signal from"):
        invert(replace(lesion, frequency_hz=lesion.frequency_hz + 6e9))


def test_raising_from_progress_cancels(lesion):
    shares = []

    def progress(share):
        shares.append(share)
        if len(shares) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        invert(lesion, progress=progress)
    assert 0 == shares[0] < shares[1] < shares[2] < 0.1


def test_a_measured_rod_and_foam_get_their_permittivities(shared, tmp_path):
    scan = rotascan.import_fresnel(shared / "data/fresnel/FoamDielExtTM.exp", tmp_path / "foam.h5")
    image = rotascan.image(scan, "tomography")
    xy_mm = pixels_mm(image.radius_mm)
    assert image.values[abs(xy_mm + 55.5) < 11].mean() == pytest.approx(3, rel=0.15)
    assert image.values[abs(xy_mm) < 33].mean() == pytest.approx(1.45, rel=0.15)
    assert image.score(-55.5, 0, 15).error_mm < 4
    assert (image.quiet, image.warnings) == (False, ())
