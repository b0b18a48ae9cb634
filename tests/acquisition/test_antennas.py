import json

import numpy as np
import pytest

import rotascan
from rotascan.acquisition.images import measurement_of
from rotascan.evaluation.phantoms import measure, write_scan
from rotascan.imaging import fit_antennas
from rotascan.imaging.tissue import split_gain
from rotascan.imaging.tomography.breast import BreastInCup
from rotascan.protocols.phantom import Antennas, Breast, Lesion, Rod, load_phantom

RIG = Antennas(rx_offset_mm=5)
EMPTY = load_phantom("empty").replace(antennas=RIG)


@pytest.fixture(scope="module")
def protocol():
    full = rotascan.load_protocol("mammowave")
    return full.replace(sweep=full.sweep.replace(stop_hz=3e9, points=11))


@pytest.fixture(scope="module")
def folder(protocol, tmp_path_factory):
    folder = tmp_path_factory.mktemp("antennas")
    lesion = Lesion(x_mm=-18, y_mm=12, radius_mm=6)
    breast = Breast(seed=3, density=0.2, cup_mm=95, lesion=lesion, antennas=RIG)
    phantoms = {"empty": EMPTY, "rod": Rod(antennas=RIG), "breast": breast}
    for seed, (name, phantom) in enumerate(phantoms.items()):
        write_scan(folder / f"{name}.h5", phantom, protocol, seed)
    return folder


@pytest.fixture(scope="module")
def learnt(folder):
    return rotascan.learn_antennas(folder / "empty.h5", folder / "rod.h5", rod_mm=80)


def test_learnt_antennas_find_the_lesion_in_a_glandular_breast(cli, folder, tmp_path, monkeypatch):
    scans, antennas = (folder / "empty.h5", folder / "rod.h5"), tmp_path / "antennas.h5"
    result = cli("antennas", *scans, "--rod-mm", "80", "-o", antennas, "--json")
    assert json.loads(result.stdout)["misfit_db"] < -55
    monkeypatch.setattr(BreastInCup, "stages", BreastInCup.stages[:-1])  # the scan ends at 3 GHz
    found = json.loads(
        json.dumps(rotascan.image(folder / "breast.h5", antennas=antennas).summary())
    )
    assert (found["method"], found["quiet"], found["warnings"]) == ("tomography", False, [])
    assert abs(complex(found["peak_x_mm"], found["peak_y_mm"]) - (-18 + 12j)) < 3
    assert found["parameters"]["dense_share"] == pytest.approx(0.21, abs=0.04)
    assert all(43 < np.hypot(*xy) < 48 for xy in found["parameters"]["outline_mm"])


def test_they_predict_a_chamber_with_other_cables_and_angles(learnt, protocol):
    other = protocol.replace(rx=protocol.rx.replace(start_deg=2, step_deg=10, count=30))
    data = measure(EMPTY, other, seed=9)
    measured = data.s21[..., 4].ravel()
    _, left = split_gain(measured, learnt.empty_chamber(data.frequency_hz[4], data).ravel())
    assert np.linalg.norm(left) < 2e-3 * np.linalg.norm(measured)


@pytest.mark.parametrize(
    ("empty", "rod", "rod_mm", "message"),
    [
        ("rod", "empty", 80, "do not fit an empty chamber"),
        ("empty", "empty", 80, "do not fit an empty chamber"),
        ("empty", "rod", 40, "do not fit an empty chamber"),
        ("empty", "rod", 140, "does not fit inside"),
        ("empty", "rod", float("nan"), "does not fit inside"),
    ],
)
def test_the_wrong_scans_or_the_wrong_rod_are_refused(folder, empty, rod, rod_mm, message):
    scans = (measurement_of(rotascan.open_scan(folder / f"{one}.h5")) for one in (empty, rod))
    with pytest.raises(rotascan.InputError, match=message):
        fit_antennas(*(one.at_frequencies(slice(2, None, 8)) for one in scans), rod_mm)


def test_a_file_gives_back_the_same_antennas_or_is_refused(learnt, folder, tmp_path):
    path = rotascan.save_antennas(learnt, tmp_path)
    assert rotascan.load_antennas(path).summary() == learnt.summary()
    whole, refused = path.read_bytes(), 0
    for place in (*np.random.default_rng(0).integers(len(whole), size=30), *range(0, 900, 9)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        try:
            read = rotascan.load_antennas(path)
        except rotascan.InputError:
            refused += 1
        else:
            assert np.array_equal(read.incident, learnt.incident)
    assert refused > 25
    with pytest.raises(rotascan.InputError, match="not a file of antennas"):
        rotascan.load_antennas(folder / "rod.h5")


def test_antennas_serve_only_tomography_and_only_their_own_rig(learnt, folder, protocol, tmp_path):
    with pytest.raises(rotascan.InputError, match="belongs to the method tomography"):
        rotascan.image(folder / "breast.h5", "das", antennas=learnt)
    wider = protocol.replace(rx=protocol.rx.replace(radius_mm=80))
    write_scan(tmp_path / "wider.h5", EMPTY, wider, seed=0)
    with pytest.raises(rotascan.InputError, match="300 and 70 mm, and this scan has them at"):
        rotascan.image(tmp_path / "wider.h5", antennas=learnt)
