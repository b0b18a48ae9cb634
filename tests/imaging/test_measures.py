import numpy as np
import pytest

from rotascan.imaging.grid import disc_mm, fill_disc, from_polar
from rotascan.imaging.location import locate
from rotascan.imaging.measures import measure, score
from rotascan.imaging.pcnn import segment
from rotascan.protocols.errors import InputError

PIXELS = disc_mm(50)


def spot(place_mm, width_mm):
    return np.exp(-0.5 * np.abs((PIXELS - place_mm) / width_mm) ** 2)


def test_polar_images_keep_their_orientation():
    polar = np.zeros((51, 120))
    polar[20, 30] = 1  # 90 degrees
    image = from_polar(polar, 50, centre_mm=3)
    assert image.peak_mm == 3 + 20j
    assert image.values[50 + 20, 50 + 3] == pytest.approx(1)


def test_statistics_are_over_the_disc_alone():
    values = np.where(PIXELS == 5j, 11.0, 1.0)
    measures = measure(fill_disc(values, 50))
    assert (measures.maximum, measures.minimum, measures.median) == (11, 1, 1)
    assert measures.max_over_mean == pytest.approx(11 / (1 + 10 / len(PIXELS)))
    assert 0.5 < measures.blurred_median < 1


def test_a_blank_image_has_finite_measures():
    image = fill_disc(np.zeros(len(PIXELS)), 50)
    assert np.isfinite(list(vars(measure(image)).values())).all()
    assert not segment(image.values).any()


def test_scr_smr_and_error_follow_their_definitions():
    values = np.ones(len(PIXELS))
    values[PIXELS == 23 + 4j], values[PIXELS == -30] = 100, 10
    image = fill_disc(values, 50)
    found = score(image, 20, radius_mm=3)
    assert (found.error_mm, found.scr_db, found.smr_db) == pytest.approx((5, 10, 20), abs=0.01)
    assert score(image, -30, radius_mm=3).scr_db == pytest.approx(-10)
    with pytest.raises(InputError, match="must lie in the image"):
        score(image, 200, radius_mm=3)


@pytest.mark.parametrize(("place_mm", "width_mm"), [(20 - 10j, 8), (5j, 2.5), (50, 4)])
def test_the_pcnn_outlines_the_top_of_a_spot_even_on_the_rim(place_mm, width_mm):
    image = fill_disc(1e-6 * (spot(place_mm, width_mm) + 0.2 * spot(-30, 6)), 50)
    region = segment(image.values)
    assert region[image.values > 0.9e-6].all()
    assert (image.values[region] > 0.45e-6).all()


@pytest.mark.parametrize(
    ("x_mm", "y_mm", "side", "words"),
    [
        (20, 12, "left", "2 o'clock, upper outer, 23 mm from the centre"),
        (20, 12, "right", "2 o'clock, upper inner, 23 mm from the centre"),
        (-12, -20, "left", "7 o'clock, lower inner, 23 mm from the centre"),
        (-12, -20, "right", "7 o'clock, lower outer, 23 mm from the centre"),
        (-1, 30, "left", "12 o'clock, upper inner, 30 mm from the centre"),
        (30, 0, "left", "3 o'clock, outer, 30 mm from the centre"),
        (-30, 0, None, "9 o'clock, 30 mm from the centre"),
        (0, 0, "right", "at the centre"),
    ],
)
def test_a_location_is_read_facing_the_patient(x_mm, y_mm, side, words):
    assert str(locate(x_mm, y_mm, side)) == words
