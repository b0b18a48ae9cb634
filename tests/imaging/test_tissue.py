from pathlib import Path

import numpy as np
import pytest

from rotascan.evaluation.phantoms import measure
from rotascan.imaging.cylinder import Cylinder, total_field
from rotascan.imaging.measurement import Measurement
from rotascan.imaging.tissue import calibrate, fit_breast, usable_band
from rotascan.protocols.errors import InputError
from rotascan.protocols.phantom import Phantom, Skin

REFERENCE_FIELDS = Path(__file__).parents[1] / "simulators" / "field" / "reference-fields.csv"
SKINNED = Phantom(
    radius_mm=47.5,
    permittivity=6,
    conductivity_s_per_m=0.3,
    x_mm=1.2,
    y_mm=-0.7,
    skin=Skin(thickness_mm=1.8, permittivity=38, conductivity_s_per_m=2.5),
)


def test_the_cylinder_matches_an_independent_solver():
    table = np.genfromtxt(REFERENCE_FIELDS, delimiter=",", names=True)
    rows = table[np.isnan(table["inclusion_radius_mm"])]
    assert len(rows) > 10
    for row in rows:
        axes = [np.array([row[name]]) for name in ("frequency_hz", "tx_deg", "rx_deg")]
        radius_mm = row["radius_mm"]
        data = Measurement(np.ones((1, 1, 1)), *axes[:2], axes[2][None], 300, 70, 2 * radius_mm)
        cylinder = Cylinder(radius_mm, row["permittivity"], row["conductivity_s_per_m"])
        expected = complex(row["field_re"], row["field_im"])
        assert total_field(data, cylinder, 0).item() == pytest.approx(expected, abs=2e-5)


def test_tissue_skin_and_centre_come_from_the_scan_alone(protocol):
    data = measure(SKINNED, protocol, seed=3)
    breast = fit_breast(data)
    assert breast.cylinder.permittivity == pytest.approx(6, rel=0.02)
    assert breast.cylinder.conductivity_s_per_m == pytest.approx(0.3, rel=0.05)
    assert breast.cylinder.skin_mm == pytest.approx(1.8, rel=0.05)
    assert breast.centre_mm == pytest.approx(1.2 - 0.7j, abs=0.01)
    gain, remainder = calibrate(data, breast)
    left_db = 10 * np.log10(remainder.power() * np.abs(gain) ** 2 / data.power())
    assert left_db.max() < -57  # the noise is at -60


def test_frequencies_that_hold_only_noise_do_not_hide_the_skin(protocol):
    data = measure(SKINNED, protocol, seed=3)
    s21 = data.s21.copy()
    s21[..., :4] = np.random.default_rng(0).normal(size=(10, 80, 8)).view(complex)
    assert fit_breast(data.with_s21(s21)).cylinder.permittivity == pytest.approx(6, rel=0.03)


def test_no_skin_is_invented(healthy):
    summary = fit_breast(healthy).summary()
    assert summary["permittivity"] == pytest.approx(10, rel=0.01)
    assert "skin_mm" not in summary


def test_a_band_too_low_to_image_is_refused(healthy):
    with pytest.raises(InputError, match=r"between 0\.7 and 28 GHz"):
        usable_band(healthy.with_band(healthy.frequency_hz / 100, healthy.s21))
