import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotascan
from rotascan import REFERENCE_RIG, InputError, load_phantom, load_protocol, load_rig
from rotascan.protocols import protocol_names

KINDS = {
    "protocol": (load_protocol, load_protocol("mammowave")),
    "rig": (load_rig, REFERENCE_RIG),
    "phantom": (load_phantom, load_phantom("lesion")),
}
SAVED = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines and tabs": lambda text: text.replace("\n", " \t\n\n\t").encode(),
    "capitals": lambda text: re.sub(r"(?m)^\[*\w+", lambda m: m[0].upper(), text).encode(),
    "comment": lambda text: f"# Salle n° 2\n{text}".encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", KINDS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, kind, saved):
    load, model = KINDS[kind]
    path = tmp_path / "file.toml"
    path.write_bytes(SAVED[saved](model.to_toml()))
    assert load(path) == model


def test_numbers_may_be_typed_in_quotes(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_text(re.sub(r"= (-?[0-9.]+)\n", r'= "\1"\n', REFERENCE_RIG.to_toml()))
    assert 'sense = "-1"' in path.read_text()
    assert load_rig(path) == REFERENCE_RIG


def test_mammowave_is_the_published_scan():
    protocol = load_protocol("mammowave")
    assert protocol.shape == (10, 80, 1601)
    assert protocol.tx_deg.reshape(5, 2).mean(axis=1).tolist() == [0, 72, 144, 216, 288]
    assert protocol.tx_deg[0] == -4.5
    assert np.array_equal(protocol.rx_deg[3], np.arange(80) * 4.5)
    assert np.allclose(np.diff(protocol.sweep.frequency_hz), 5e6)


@pytest.mark.parametrize("name", protocol_names())
def test_bundled_protocols_fit_the_reference_rig(name):
    assert rotascan.plan(name).protocol.name == name


def test_relative_rx_angles_follow_the_tx(tiny):
    rx = {"radius_mm": 70, "angles_deg": [60, 300], "relative_to_tx": True}
    assert tiny.replace(rx=rx).rx_deg.tolist() == [[55.5, 295.5], [64.5, 304.5], [150, 30]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stop_hz", "stop_hx", "sweep: unknown key 'stop_hx' \\(did you mean 'stop_hz'"),
        ("points = 1601", "", "sweep.points: is missing"),
        ("points = 1601", "points = 1e9", "sweep.points: .*100001"),
        ("points = 1601", "points = 1601\nPoints = 3", "'points' is given twice"),
        ("power_dbm = 0.0", "power_dbm = nan", "sweep.power_dbm"),
        ("power_dbm = 0.0", "power_dbm = true", "power_dbm must be a number"),
        ("step_deg = 4.5", "step_deg = 4,5", "not valid TOML.*line"),
        ("count = 80", "count = 81", "0 and 360 are the same position"),
        ("292.5", "720", "720 is beyond the travel"),
    ],
)
def test_a_mistake_is_refused_by_name(tmp_path, old, new, message):
    path = tmp_path / "mine.toml"
    path.write_text(load_protocol("mammowave").to_toml().replace(old, new))
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load_protocol(path)


def test_unreadable_files_say_why(tmp_path):
    with pytest.raises(InputError, match="Give a TOML file or: mammowave"):
        load_protocol("mamowave")
    with pytest.raises(InputError, match="Cannot read the rig file"):
        load_rig(tmp_path)
    (tmp_path / "wide.toml").write_text(REFERENCE_RIG.to_toml(), encoding="utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_rig(tmp_path / "wide.toml")
    (tmp_path / "huge.toml").write_text("#" * 2_000_000)
    with pytest.raises(InputError, match="limit"):
        load_rig(tmp_path / "huge.toml")


@given(st.sampled_from(list(KINDS)), st.integers(0, 800), st.integers(0, 30), st.text(max_size=12))
def test_a_mangled_file_loads_or_gives_a_typed_error(kind, at, cut, junk):
    model = KINDS[kind][1]
    text = model.to_toml()
    try:
        loaded = model.from_toml(text[:at] + junk + text[at + cut :])
    except InputError:
        return
    assert model.from_toml(loaded.to_toml()) == loaded


def test_a_simulators_rig_file_cannot_be_pointed_at_real_motors():
    with pytest.raises(InputError, match="remove the \\[simulation\\] table"):
        REFERENCE_RIG.replace(simulation={"clock_port": 5000})


def test_bundled_phantoms_take_the_size_of_the_cup():
    assert load_phantom("lesion", 134).radius_mm == 67


def test_inclusions_must_lie_inside_and_apart():
    phantom = load_phantom("lesion")
    (lesion,) = phantom.inclusions
    with pytest.raises(InputError, match="inclusion 1 does not lie inside"):
        phantom.replace(inclusions=[lesion.replace(x_mm=52)])
    with pytest.raises(InputError, match="inclusions 1 and 2 overlap"):
        phantom.replace(inclusions=[lesion, lesion.replace(x_mm=-20)])
