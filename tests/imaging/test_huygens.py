from dataclasses import replace

import numpy as np
import pytest

from benchmarks.imaging_speed import direct_sum
from rotascan.evaluation.phantoms import measure
from rotascan.imaging.artefacts import doublet_differences
from rotascan.imaging.huygens import polar_intensity
from rotascan.imaging.measurement import Measurement
from rotascan.imaging.methods import reconstruct
from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import Inclusion, Phantom, load_phantom
from rotascan.protocols.protocol import Protocol, Ring, RxRing, Sweep
from rotascan.simulators.field import Field

PLASTIC = {"radius_mm": 15, "permittivity": 3, "conductivity_s_per_m": 0}
METAL = {"radius_mm": 10, "permittivity": 1, "conductivity_s_per_m": 50}
AIR = Phantom(radius_mm=65, permittivity=1, conductivity_s_per_m=0)


@pytest.mark.parametrize("loss", [0, 0.01, 0.6])
@pytest.mark.parametrize("turn_deg", [0, 2.25, 0.37], ids=["on", "finer", "off the lattice"])
def test_the_fft_equals_the_direct_sum(lesion, loss, turn_deg):
    data = doublet_differences(lesion.at_frequencies(slice(0, None, 15)))
    data = replace(data, rx_deg=data.rx_deg + turn_deg)
    np.testing.assert_allclose(polar_intensity(data, loss), direct_sum(data, loss), rtol=1e-4)


def test_by_default_it_is_the_papers_method_with_the_right_bearing(lesion):
    result = reconstruct(lesion, "huygens")
    assert result.parameters == {"artefact_removal": "doublet", "conductivity_s_per_m": 0.4}
    assert result.intensity.axis_mm.tolist() == list(range(-55, 56))
    assert abs(np.degrees(np.angle(result.intensity.peak_mm / (-25 + 10j)))) < 25


def in_air(rods, views, frequency_ghz):
    """A scan and its empty reference, in the geometry of the first Fresnel set."""
    frequency_hz = 1e9 * np.array(frequency_ghz, dtype=float)
    tx_deg = np.arange(views) * 360 / views
    rx_deg = tx_deg[:, None] + np.arange(60, 301, 5)
    tx, rx = 720 * np.exp(1j * np.radians(tx_deg)), 760 * np.exp(1j * np.radians(rx_deg))
    for phantom in (AIR.replace(inclusions=rods), AIR):
        field = Field(phantom, frequency_hz)
        s21 = np.array([[field.at(t, r) for r in ring] for t, ring in zip(tx, rx, strict=True)])
        yield Measurement(s21, frequency_hz, tx_deg, rx_deg, 720, 760, cup_mm=None)


@pytest.mark.parametrize(
    ("material", "places_mm", "frequency_ghz"),
    [
        (PLASTIC, [30j], [4, 8, 12, 16]),
        (PLASTIC, [45j, -45j], [2, 4, 6, 8]),
        (METAL, [-20 - 35j], [2, 6, 10, 14, 18]),
    ],
    ids=["a rod", "two rods", "metal"],
)
def test_objects_in_air_are_found_by_default(material, places_mm, frequency_ghz):
    rods = tuple(Inclusion(x_mm=z.real, y_mm=z.imag, **material) for z in places_mm)
    data, empty = in_air(rods, 18, frequency_ghz)
    result = reconstruct(data, reference=empty)
    assert (result.method, result.parameters["artefact_removal"]) == ("huygens", "reference")
    image = result.intensity
    assert min(abs(image.peak_mm - place) for place in places_mm) <= 4
    for place in places_mm:
        at_rod = image.values[round(place.imag) + 100, round(place.real) + 100]
        assert at_rod > 0.8 * np.nanmax(image.values)


def test_a_rod_in_an_otherwise_empty_cup_counts_as_in_air(protocol):
    empty = load_phantom("empty")
    rod = empty.replace(inclusions=(Inclusion(x_mm=0, y_mm=26, **PLASTIC),))
    data, reference = (measure(one, protocol, seed=1) for one in (rod, empty))
    result = reconstruct(data, reference=reference)
    assert result.method == "huygens"
    assert abs(result.intensity.peak_mm - 26j) < 15  # on the rod


def test_a_conductivity_that_would_overflow_is_refused():
    far = Protocol(
        name="far",
        sweep=Sweep(start_hz=1e9, stop_hz=2e9, points=2),
        tx=Ring(radius_mm=1700, angles_deg=(0, 90)),
        rx=RxRing(radius_mm=1670, step_deg=90, count=4),
    )
    with pytest.raises(InputError, match="too high for an RX radius of 1670 mm"):
        reconstruct(measure(AIR, far, seed=0), "huygens", conductivity_s_per_m=0.6)
