"""The solver for any section, and the realistic antennas, against solutions that are known."""

import csv
import itertools
from pathlib import Path

import numpy as np
import pytest

import rotascan
from rotascan import InputError
from rotascan.protocols import Antennas, Breast, Lesion, Rod, TissueMap
from rotascan.protocols.phantom import IDEAL_ANTENNAS, Inclusion, Phantom, Skin, load_phantom
from rotascan.simulators.anatomy import tissues, true_section
from rotascan.simulators.field import ChamberField, Field

TX, RING = 300 * np.exp(0.3j), 70 * np.exp(1j * np.radians(np.arange(0, 360, 30)))
SMALL = Breast(seed=1, cup_mm=95, lesion=Lesion())


def ring(field, moved_mm=0):
    return np.array([field.at(TX, rx, moved_mm) for rx in RING])


def error(found, expected):
    return (np.linalg.norm(found - expected, axis=0) / np.linalg.norm(expected, axis=0)).max()


def test_matches_the_exact_series_with_its_reflections():
    skin = Skin(thickness_mm=1.7, permittivity=36, conductivity_s_per_m=2)
    phantom, hz = load_phantom("lesion").replace(skin=skin, x_mm=2), [1e9, 4e9, 9e9]
    found, exact = ChamberField(phantom, hz), Field(phantom, hz)
    assert error(ring(found, 1j), ring(exact, 1j)) < 2e-3
    for antenna, place in (("tx", TX), ("rx", 70j)):
        np.testing.assert_allclose(found.echo(antenna, place), exact.echo(antenna, place), 3e-3)


def test_matches_an_independent_solver():
    with Path(__file__).with_name("reference-fields.csv").open() as file:
        rows = [[float(v or 0) for v in row] for row in list(csv.reader(file))[1:]]
    names = "x_mm", "y_mm", "radius_mm", "permittivity", "conductivity_s_per_m"
    for (*values, hz), group in itertools.groupby(rows, key=lambda row: row[:9]):
        inclusions = [Inclusion(**dict(zip(names, values[3:], strict=True)))] if values[5] else []
        phantom = Phantom(**dict(zip(names[2:], values[:3], strict=True)), inclusions=inclusions)
        field, table = ChamberField(phantom, [hz]), np.array(list(group))
        places = np.exp(1j * np.radians(table[:, 9:11])) * [300, 70]
        found = np.array([field.at(tx, rx)[0] for tx, rx in places])
        assert error(found, table[:, 11] + 1j * table[:, 12]) < 6e-3


def test_an_interpolated_sweep_follows_the_antennas_and_the_breast_as_they_move():
    hz, some = np.linspace(1e9, 1.6e9, 201), [7, 58, 123, 190]
    rx, moved = 70 * np.exp(1j * np.linspace(2, 2.08, 201)), np.linspace(0, 0.5j, 201)
    swept = ChamberField(SMALL, hz).at(TX, rx, moved)
    exact = ChamberField(SMALL, hz[some]).at(TX, rx[some], moved[some])
    np.testing.assert_allclose(swept[some], exact, rtol=2e-3)


def test_the_field_is_zero_on_the_metal_rod():
    field = ChamberField(Rod(antennas=IDEAL_ANTENNAS), [1e9, 5e9])
    assert np.abs([field.at(TX, rx * 40.000001 / 70) for rx in RING]).max() < 1e-5


def test_the_rx_hears_less_from_behind():
    field = ChamberField(load_phantom("chamber").replace(antennas=Antennas(echo_db=-200)), [5e9])
    assert abs(field.at(300, 70)) < 0.4 * abs(field.at(300, -70))


def test_a_breast_has_its_density_and_its_twin_differs_only_in_the_lesion():
    axis = np.arange(-50, 50, 0.25)
    places, section = axis + 1j * axis[:, None], true_section(SMALL)
    twin = true_section(SMALL.replace(lesion=None))
    differs = places[section.permittivity(places, 3e9) != twin.permittivity(places, 3e9)]
    assert abs(differs.mean() - section.lesion_mm) < 0.5
    assert 0.25 * np.sqrt(len(differs) / np.pi) == pytest.approx(section.lesion_radius_mm, 0.02)
    fat, gland, *_ = twin.shares(places)
    assert np.mean(gland[fat + gland > 0] > 0.45) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("tissue", "cole_cole", "within"),
    [
        (tissues.FAT, (3.140, 1.708, 14.65e-12, 0.061, 0.036), 0.03),
        (tissues.GLAND, (7.821, 41.48, 10.66e-12, 0.047, 0.713), 0.05),
        (tissues.TUMOUR, (6.749, 50.09, 10.50e-12, 0.051, 0.794), 0.17),
    ],
)
def test_tissues_are_near_lazebniks_fits(tissue, cole_cole, within):
    hz, (high, step, tau, alpha, sigma) = np.linspace(1e9, 9e9, 9), cole_cole
    jw = 2j * np.pi * hz
    published = high + step / (1 + (jw * tau) ** (1 - alpha)) + sigma / (jw * 8.854e-12)
    np.testing.assert_allclose(tissue.permittivity(hz), published, rtol=within)


@pytest.mark.parametrize("labels", ["014\n121", "0,1,4\r\n\r\n1; 2; 1\n", [[0, 1, 4], [1, 2, 1]]])
def test_a_map_has_its_first_row_towards_her_head(labels):
    section = true_section(TissueMap(pixel_mm=2, labels=labels))
    assert (section.lesion_mm, section.gland_share) == (2 + 1j, 0.2)
    found = section.permittivity([2 + 1j, -1j, -2 + 1j, 9], 2e9)
    expected = [tissues.TUMOUR.permittivity(2e9), tissues.GLAND.permittivity(2e9), 1, 1]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind = "map"\npixel_mm = 1\nlabels = "1,12"', "row 1 has a label other than 0 to 5"),
        ('kind = "map"\npixel_mm = 1\nlabels = "11\\n1"', "row 2 has 1 labels"),
        ('Kind = "Breast"\n[lesion]\nx_mm = 50\ny_mm = 0\nradius_mm = 3', "8 mm inside the cup"),
        ('kind = "torso"', "kind: should be 'cylinder', 'breast', 'map' or 'rod'"),
    ],
)
def test_a_wrong_phantom_file_is_refused_with_the_cause(tmp_path, text, message):
    (path := tmp_path / "phantom.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_phantom(path)


def test_a_breathing_breast_is_scanned_in_continuous_motion_and_stored_with_its_phantom():
    quick = rotascan.load_protocol("quick")
    protocol = quick.replace(tx=quick.tx.replace(angles_deg=[-4.5, 4.5]))
    options = {"speed": "max", "seed": 1, "breathing_mm": 0.1, "protocol": protocol}
    with rotascan.simulate(SMALL, **options) as sim, rotascan.connect(sim.rig) as scanner:
        exam = rotascan.Exam(subject="phantom", cup_mm=95)
        scan = scanner.scan(exam, protocol, motion="continuous")
        truth = [sim.truth(4.5, rx_deg, scan.frequency_hz) for rx_deg in scan.rx_deg[1]]
    assert (scan.verdict, scan.header.rig.simulation.phantom) == ("passed", SMALL)
    assert error(scan.s21[1], np.array(truth)) < 0.03
