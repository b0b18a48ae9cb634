import numpy as np
import pytest
from scipy import special

from benchmarks.imaging_phantoms import lesion_mm, phantom_pair
from rotascan.evaluation.phantoms import measure
from rotascan.imaging.measurement import Measurement
from rotascan.imaging.methods import REGISTRY, reconstruct
from rotascan.protocols.phantom import Inclusion, load_phantom
from rotascan.protocols.protocol import Ring, RxRing, load_protocol

LESION_MM = -25 + 10j


def brightness(result):
    return np.nanmax(result.intensity.values) / REGISTRY[result.method].full_scale


@pytest.mark.parametrize(("seed", "kind"), [(0, "plain"), (2, "plain"), (1, "all three")])
def test_the_default_lands_on_a_random_lesion_with_81_frequencies(seed, kind):
    full = load_protocol("mammowave")
    _, phantom = phantom_pair(seed, kind)
    result = reconstruct(measure(phantom, full.replace(sweep=full.sweep.replace(points=81)), seed))
    assert result.method == "focused"
    assert abs(result.intensity.peak_mm - lesion_mm(phantom)) <= phantom.inclusions[0].radius_mm + 2
    assert brightness(result) > 0.3


@pytest.mark.parametrize(
    "geometry",
    [
        {"tx": load_protocol("mammowave-triplet").tx},
        {"tx": Ring(radius_mm=250, angles_deg=(222, 3, 100.3))},
        {"rx": RxRing(radius_mm=90, start_deg=60, step_deg=10, count=25, relative_to_tx=True)},
    ],
    ids=["triplets", "any TX", "an arc that follows TX"],
)
def test_other_geometries(protocol, geometry):
    data = measure(load_phantom("lesion"), protocol.replace(**geometry), seed=1)
    assert abs(reconstruct(data, "focused", "average").intensity.peak_mm - LESION_MM) < 5


@pytest.mark.parametrize("removal", ["doublet", "average", "model"])
def test_each_artefact_removal_shows_the_lesion_on_the_same_scale(lesion, removal):
    result = reconstruct(lesion, "focused", removal)
    assert result.parameters["artefact_removal"] == removal
    assert abs(result.intensity.peak_mm - LESION_MM) < 5
    assert 0.5 < brightness(result) < 4


def test_the_image_does_not_depend_on_the_cables(lesion):
    random = np.random.default_rng(0)
    gain = 10 ** random.uniform(-3, 1, 16) * np.exp(7j * random.random(16))
    plain, scrambled = (reconstruct(one) for one in (lesion, lesion.with_s21(lesion.s21 * gain)))
    np.testing.assert_allclose(scrambled.intensity.values, plain.intensity.values, atol=1e-3)


def test_a_lesion_at_the_very_centre_is_not_averaged_away(protocol):
    phantom = load_phantom("lesion")
    phantom = phantom.replace(inclusions=(phantom.inclusions[0].replace(x_mm=0, y_mm=0),))
    result = reconstruct(measure(phantom, protocol, seed=1))
    assert abs(result.intensity.peak_mm) < 3
    assert brightness(result) > 0.3


def test_antennas_unlike_the_model_make_no_hot_spot(healthy):
    pattern = 1 - 0.3 * np.cos(np.radians(healthy.rx_deg - healthy.tx_deg[:, None]))
    result = reconstruct(healthy.with_s21(healthy.s21 * pattern[..., None]))
    assert result.parameters["artefact_removal"] == "average"
    assert brightness(result) < 1e-3


def test_a_healthy_breast_off_centre_is_quiet(protocol):
    phantom = load_phantom("healthy").replace(x_mm=2, y_mm=-1)
    assert brightness(reconstruct(measure(phantom, protocol, seed=1))) < 1e-3


def test_an_earlier_scan_cancels_what_was_there_even_through_other_cables(protocol):
    new = load_phantom("lesion").inclusions[0].replace(radius_mm=3, permittivity=20)
    old = Inclusion(x_mm=30, y_mm=-15, radius_mm=6, permittivity=50, conductivity_s_per_m=2)
    before, after = (
        measure(load_phantom("healthy").replace(inclusions=inclusions), protocol, seed)
        for seed, inclusions in enumerate([(old,), (old, new)])
    )
    result = reconstruct(after, reference=before)
    assert (result.method, result.parameters["artefact_removal"]) == ("focused", "reference")
    assert abs(result.intensity.peak_mm - LESION_MM) < 4


def test_a_scan_that_is_no_cylinder_carries_a_warning(healthy):
    noise = np.random.default_rng(0).normal(size=(10, 80, 32)).view(complex)
    result = reconstruct(healthy.with_s21(noise))
    assert "positions are unsure" in result.warnings[0]


def test_data_from_a_volume_solver_with_a_square_lesion(protocol):
    """Richmond's moment method shares no harmonics with us, and its breast has a stepped edge."""
    cell_mm, frequency_hz = 3, np.linspace(1e9, 2.6e9, 9)
    axis = np.arange(-48, 49, cell_mm)
    cells = (axis + 1j * axis[:, None]).ravel()
    cells = cells[abs(cells) < 47.5]
    offset = cells - (18 - 15j)
    in_lesion = np.maximum(abs(offset.real), abs(offset.imag)) < 4
    tx = 300 * np.exp(1j * np.radians(protocol.tx_deg))
    rx = 70 * np.exp(1j * np.radians(protocol.rx_deg[0]))
    a = cell_mm / np.sqrt(np.pi)

    def wave(k, one, other):
        phase = k * abs(one[:, None] - other).clip(1e-9)
        return special.j0(phase) - 1j * special.y0(phase)

    s21 = []
    for hz in frequency_hz:
        k, loss = 2 * np.pi * hz / 299_792_458e3, 1j / (2 * np.pi * hz * 8.854e-12)
        contrast = np.where(in_lesion, 40 - 2 * loss, 5 - 0.2 * loss) - 1
        cell = -0.5j * np.pi * k * a * special.j1(k * a)
        coupling = cell * wave(k, cells, cells)
        np.fill_diagonal(coupling, -0.5j * np.pi * k * a * special.hankel2(1, k * a) - 1)
        inside = np.linalg.solve(np.eye(len(cells)) - coupling * contrast, wave(k, cells, tx))
        s21.append((wave(k, rx, tx) + cell * wave(k, rx, cells) * contrast @ inside).T)
    cube = np.stack(s21, axis=-1) * np.exp(-2j * np.pi * frequency_hz * 17e-9)
    data = Measurement(cube, frequency_hz, protocol.tx_deg, protocol.rx_deg, 300, 70, 95)
    assert abs(reconstruct(data).intensity.peak_mm - (18 - 15j)) < 4
