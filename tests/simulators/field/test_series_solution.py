import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import constants, special

from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import Inclusion, Phantom, Skin, load_phantom
from rotascan.simulators.field import Field

BAND_HZ = np.array([1e9, 3.3e9, 6e9, 9e9])
SKIN = Skin(thickness_mm=2, permittivity=36, conductivity_s_per_m=2)


def polar(radius_mm, degrees):
    return radius_mm * np.exp(1j * np.radians(degrees))


def rod(x_mm, y_mm, radius_mm, permittivity=50, conductivity=2):
    return Inclusion(
        x_mm=x_mm,
        y_mm=y_mm,
        radius_mm=radius_mm,
        permittivity=permittivity,
        conductivity_s_per_m=conductivity,
    )


def breast(**changes):
    return load_phantom("healthy").replace(**changes)


def ring(phantom, frequency_hz=BAND_HZ, tx_mm=300, rx_mm=70):
    field = Field(phantom, frequency_hz)
    return np.array([field.at(polar(tx_mm, 20), polar(rx_mm, a)) for a in range(0, 360, 30)])


def assert_same(found, expected, tolerance=1e-5):
    assert np.abs(found - expected).max() < tolerance * np.abs(expected).max()


CLUTTERED = breast(
    skin=SKIN, x_mm=3, y_mm=-2, inclusions=(rod(-25, 10, 5), rod(-14, 12, 5, 20), rod(20, -44, 4))
)


def test_matches_an_independent_solver():
    with Path(__file__).with_name("reference-fields.csv").open() as file:
        rows = [[float(v) if v else None for v in row] for row in list(csv.reader(file))[1:]]
    assert len(rows) == 192
    for (radius, permittivity, conductivity, *inclusion, hz), group in itertools.groupby(
        rows, key=lambda row: row[:9]
    ):
        phantom = Phantom(
            radius_mm=radius,
            permittivity=permittivity,
            conductivity_s_per_m=conductivity,
            inclusions=(rod(*inclusion),) if inclusion[2] else (),
        )
        field = Field(phantom, [hz])
        for *_, tx_deg, rx_deg, real, imaginary in group:
            found = field.at(polar(300, tx_deg), polar(70, rx_deg))[0]
            assert found == pytest.approx(complex(real, imaginary), rel=1e-4)


def test_swapping_the_antennas_changes_nothing():
    field = Field(CLUTTERED, BAND_HZ)
    tx, rx = polar(300, 31), polar(70, 167)
    np.testing.assert_allclose(field.at(tx, rx), field.at(rx, tx), rtol=1e-5)


def test_an_empty_cup_leaves_the_incident_wave():
    expected = special.hankel2(0, 2 * np.pi * BAND_HZ / constants.c * 0.280)
    np.testing.assert_allclose(Field(load_phantom("empty"), BAND_HZ).at(300, 20), expected)


def test_a_skin_equals_a_large_centred_inclusion():
    layered = breast(permittivity=36, conductivity_s_per_m=2, inclusions=(rod(0, 0, 53, 10, 0.4),))
    assert_same(ring(layered), ring(breast(skin=SKIN)))


def test_a_skin_of_the_same_tissue_is_invisible():
    lesion = load_phantom("lesion")
    skin = Skin(thickness_mm=4, permittivity=10, conductivity_s_per_m=0.4)
    assert_same(ring(lesion.replace(skin=skin)), ring(lesion))


def test_a_rod_in_a_phantom_of_air_equals_an_off_centre_phantom():
    in_air = load_phantom("empty").replace(inclusions=(rod(20, -15, 12, 10, 0.4),))
    assert_same(ring(in_air), ring(breast(radius_mm=12, x_mm=20, y_mm=-15)))


def test_neighbouring_inclusions_match_a_moment_method():
    """Richmond's method on small cells shares nothing with the series."""
    rods = (rod(-4, 1, 3, 30, 1), rod(3, -1, 3, 20, 0.5), rod(1, 6, 2, 40, 0))
    hz, cell_mm = 3e9, 0.3
    k = 2 * np.pi * hz / constants.c / 1000
    axis = np.arange(-9, 9, cell_mm)
    grid = (axis[:, None] + 1j * axis).ravel()
    cells, contrast = [], []
    for one in rods:
        inside = grid[np.abs(grid - complex(one.x_mm, one.y_mm)) < one.radius_mm]
        loss = one.conductivity_s_per_m / (2 * np.pi * hz * constants.epsilon_0)
        area = np.pi * one.radius_mm**2 / (len(inside) * cell_mm**2)
        cells += list(inside)
        contrast += [(one.permittivity - 1 - 1j * loss) * area] * len(inside)
    cells, contrast, ka = np.array(cells), np.array(contrast), k * cell_mm / np.sqrt(np.pi)

    def wave(a, b):
        x = k * np.maximum(np.abs(a - b), 1e-9)
        return special.j0(x) - 1j * special.y0(x)

    weight = -0.5j * np.pi * ka * special.j1(ka)
    green = weight * wave(cells[:, None], cells)
    np.fill_diagonal(green, -0.5j * np.pi * ka * special.hankel2(1, ka) - 1)
    tx, rx = polar(300, 20), polar(70, np.arange(0, 360, 30))
    within = np.linalg.solve(np.eye(len(cells)) - green * contrast, wave(cells, tx))
    expected = weight * wave(rx[:, None], cells) @ (contrast * within)

    found = ring(load_phantom("empty").replace(inclusions=rods), [hz])[:, 0] - wave(rx, tx)
    assert_same(found, expected, tolerance=0.01)


def test_a_lossless_phantom_absorbs_nothing():
    phantom = breast(
        conductivity_s_per_m=0,
        skin=SKIN.replace(conductivity_s_per_m=0),
        inclusions=(rod(-25, 10, 5, 50, 0), rod(0, 0, 8, 1, 0), rod(0, 47.9, 5, 30, 0)),
    )
    field, around = Field(phantom, BAND_HZ), polar(1, np.arange(0, 360, 2))
    outer, inner = (np.array([field.at(300, r * a) for a in around]) for r in (80.01, 79.99))
    flow = (inner.conj() * outer).imag
    assert np.all(np.abs(flow.sum(axis=0)) < 1e-4 * np.abs(flow).sum(axis=0))


def test_each_frequency_may_have_its_own_positions():
    frequency_hz = np.linspace(1e9, 9e9, 150)
    tx = polar(np.linspace(299, 301, 150), 10)
    rx = polar(np.linspace(69, 71, 150), np.linspace(100, 105, 150))
    field = Field(CLUTTERED, frequency_hz)
    moving = field.at(tx, rx)
    for i in (0, 77, 149):
        assert moving[i] == pytest.approx(field.at(tx[i], rx[i])[i], rel=1e-6)
        alone = Field(CLUTTERED, frequency_hz[i]).at(tx[i], rx[i])
        assert moving[i] == pytest.approx(alone[0], rel=1e-4)


def test_antennas_may_both_be_close_to_the_surface():
    in_air = load_phantom("empty").replace(inclusions=(rod(2, 0, 40, 10, 0.4),))
    alone = breast(radius_mm=40, x_mm=2)
    assert_same(ring(in_air, tx_mm=58, rx_mm=56), ring(alone, tx_mm=58, rx_mm=56))


def test_an_antenna_inside_the_phantom_is_refused():
    with pytest.raises(InputError, match="reaches an antenna"):
        Field(breast(x_mm=16), BAND_HZ).at(300, 70)


materials = st.tuples(st.sampled_from([1, 2.5, 10, 100]), st.sampled_from([0, 0.01, 1, 50]))


@settings(max_examples=25)
@given(
    radius_mm=st.sampled_from([0.5, 55, 200]),
    core=materials,
    skin=st.none() | materials,
    inside=materials,
    size=st.sampled_from([0.001, 0.1]),
    offset=st.sampled_from([0, 0.5, 0.9999]),
)
def test_extreme_phantoms_stay_finite_and_reciprocal(radius_mm, core, skin, inside, size, offset):
    phantom = Phantom(
        radius_mm=radius_mm,
        permittivity=core[0],
        conductivity_s_per_m=core[1],
        skin=skin
        and Skin(thickness_mm=radius_mm / 50, permittivity=skin[0], conductivity_s_per_m=skin[1]),
        inclusions=(rod(0, offset * (0.98 - size) * radius_mm, size * radius_mm, *inside),),
    )
    field = Field(phantom, [1e5, 1e9, 18e9])
    tx, rx = polar(5 * radius_mm, 70), polar(1.001 * radius_mm, 100)
    assert np.abs(field.at(tx, rx)).max() < 20
    np.testing.assert_allclose(field.at(tx, rx), field.at(rx, tx), atol=1e-5)
