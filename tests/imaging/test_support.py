"""A place is marked where the scan supports it. Otherwise the image says why not."""

from dataclasses import replace

import numpy as np
import pytest

from rotascan.evaluation.phantoms import measure, random_breast
from rotascan.imaging.methods import reconstruct
from rotascan.protocols.phantom import IDEAL_ANTENNAS, load_phantom
from rotascan.protocols.protocol import Ring, RxRing

LESION_MM = -25 + 10j


def assert_marked_on_the_lesion(result):
    assert result.support.stands_out
    assert not result.warnings
    assert abs(result.intensity.peak_mm - LESION_MM) <= 7


@pytest.fixture(scope="module")
def empty(protocol):
    return measure(load_phantom("empty"), protocol, seed=1)


@pytest.mark.parametrize("method", ["focused", "das", "dmas"])
def test_a_lesion_in_a_plain_cylinder_is_marked(lesion, method):
    assert_marked_on_the_lesion(reconstruct(lesion, method))


def test_glands_are_not_marked_as_a_lesion(protocol):
    breast = random_breast(10).replace(antennas=IDEAL_ANTENNAS)
    focused = reconstruct(scan := measure(breast, protocol, seed=10))
    assert focused.warnings
    assert reconstruct(scan, "das", breast=focused.breast).warnings


def test_huygens_names_a_place_in_tissue_only_with_its_permittivity(lesion):
    assert "a direction at best" in reconstruct(lesion, "huygens").warnings[0]
    permittivity = load_phantom("lesion").permittivity
    assert_marked_on_the_lesion(reconstruct(lesion, "huygens", permittivity=permittivity))


def test_an_empty_reference_is_followed_by_the_average(lesion, empty):
    result = reconstruct(lesion, "das", reference=empty)
    assert result.parameters["artefact_removal"] == "reference+average"
    assert_marked_on_the_lesion(result)
    alone = reconstruct(lesion, "das", "reference", empty, breast=result.breast)
    assert "from the place that explains the echoes best" in alone.warnings[0]


@pytest.mark.parametrize("radius_mm", [60, 80])
def test_a_phase_centre_10_mm_out_is_not_trusted(protocol, radius_mm):
    wide = protocol.sweep.replace(stop_hz=9e9)
    true = protocol.replace(sweep=wide, rx=protocol.rx.replace(radius_mm=radius_mm))
    scan = replace(measure(load_phantom("lesion"), true, seed=1), rx_radius_mm=70)
    assert reconstruct(scan).warnings


@pytest.mark.parametrize("method", ["focused", "huygens", "das"])
@pytest.mark.parametrize(("sweeps", "reason"), [(1, "Too few sweeps"), (20, "one side only")])
def test_too_few_views_place_nothing(lesion, healthy, method, sweeps, reason):
    s21 = np.full_like(lesion.s21, np.nan)
    s21[0, :sweeps] = lesion.s21[0, :sweeps]
    scan, reference = (one.at_frequencies(slice(4)) for one in (lesion.with_s21(s21), healthy))
    assert reason in reconstruct(scan, method, reference=reference).warnings[0]


def test_two_antennas_that_turn_together_find_the_lesion(protocol):
    pair = protocol.replace(
        sweep=protocol.sweep.replace(points=41, stop_hz=6e9),
        tx=Ring(radius_mm=200, step_deg=10, count=36),
        rx=RxRing(radius_mm=200, angles_deg=(60,), relative_to_tx=True),
    )
    focused = reconstruct(scan := measure(load_phantom("lesion"), pair, seed=1))
    assert_marked_on_the_lesion(focused)
    assert_marked_on_the_lesion(reconstruct(scan, "das", breast=focused.breast))
