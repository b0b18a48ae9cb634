import json
import os
import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotascan
from rotascan.drivers.grbl.settings import mismatches
from rotascan.protocols.rig import ContinuousTiming
from rotascan.service import (
    controller_settings,
    default_rig,
    default_rig_path,
    new_rig,
    save_default_rig,
    write_rig,
)
from rotascan.service.rig_files import record_timing

TIMING = ContinuousTiming(
    latency_s=0.004, agreement_db=-55.5, stop_hz=9e9, measured_on=date(2026, 3, 4)
)


def answers(**changes):
    return {"name": "Room 2", "analyzer_address": "127.0.0.1", "port": "COM3", **changes}


def test_init_writes_a_commented_file_once_and_prints_the_settings_it_needs(cli, tmp_path):
    path = tmp_path / "room-2.toml"
    run = cli("rig", "init", path, "--port", "COM7")
    rig, text = rotascan.load_rig(path), path.read_text()
    assert (run.returncode, rig.name, rig.turntable.port) == (0, "room-2", "COM7")
    assert "# The travel that the cable allows" in text
    sent = {name: float(value) for name, value in re.findall(r"(\$\d+)=(\S+)", run.stdout)}
    assert mismatches(rig, sent, "grbl") == mismatches(rig, sent, "grblhal") == []
    assert mismatches(rig, sent | {"$23": 3.0}, "grbl") == []

    again = cli("rig", "init", path, "--json")
    assert "never overwritten" in json.loads(again.stdout)["error"]
    assert (again.returncode, path.read_text()) == (1, text)


def test_a_new_zaber_rig_counts_up_from_home_and_runs_the_published_protocol():
    rig = new_rig(**answers(turntable="Zaber"))
    lines = [setting.line for setting in controller_settings(rig)]
    assert lines[2:] == ["/1 1 set limit.min 0", "/1 1 set limit.max 1548800"]
    assert rotascan.plan("mammowave", rig).sweeps == 800
    assert new_rig(**answers(like=rig)).rx == rotascan.REFERENCE_RIG.rx


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" localhost ", "TCPIP0::localhost::5025::SOCKET"),
        ("127.0.0.1:5026", "TCPIP0::127.0.0.1::5026::SOCKET"),
        ("TCPIP0::localhost::hislip0::INSTR", "TCPIP0::localhost::hislip0::INSTR"),
    ],
)
def test_a_host_becomes_a_visa_address(typed, address):
    assert new_rig(**answers(analyzer_address=typed)).analyzer.address == address


@pytest.mark.parametrize(
    "bad",
    [
        {"analyzer_address": ""},
        {"analyzer_address": "localhost:99999"},
        {"port": " "},
        {"name": " "},
        {"turntable": "marlin"},
    ],
)
def test_a_bad_answer_is_refused(bad):
    with pytest.raises(rotascan.InputError):
        new_rig(**answers(**bad))


def test_a_proof_of_timing_does_not_pass_to_another_analyzer():
    proved = new_rig(**answers()).replace(continuous=TIMING)
    assert new_rig(**answers(port="COM4", like=proved)).continuous == TIMING
    moved = answers(analyzer_address="127.0.0.1:5026", like=proved)
    assert new_rig(**moved).continuous is None


@given(name=st.text(min_size=1, max_size=64))
def test_any_name_comes_back_as_it_was_written(tmp_path_factory, name):
    rig, path = rotascan.REFERENCE_RIG.replace(name=name), tmp_path_factory.mktemp("r") / "r.toml"
    write_rig(rig, path)
    assert rotascan.load_rig(path) == rig


def test_saving_the_default_rig_keeps_comments_and_a_copy(data_folder):
    assert default_rig() is None
    path = save_default_rig(new_rig(**answers()))
    path.write_text(before := path.read_text() + "# New belt in May.\n")
    changed = new_rig(**answers(port="COM9", like=default_rig()))
    save_default_rig(changed)
    assert default_rig() == changed
    assert path.read_text() == before.replace('"COM3"', '"COM9"')
    assert [copy.read_text() for copy in data_folder.glob("rig-*.toml")] == [before]


def test_a_broken_default_rig_is_reported_and_can_be_replaced(data_folder):
    default_rig_path().write_text("name = ")
    with pytest.raises(rotascan.InputError, match="not valid TOML"):
        default_rig()
    save_default_rig(rotascan.REFERENCE_RIG)
    assert default_rig() == rotascan.REFERENCE_RIG
    assert [copy.read_text() for copy in data_folder.glob("rig-*.toml")] == ["name = "]


OLD = "latency_s = 0.1", "agreement_db = -50", "stop_hz = 4e9", "measured_on = 2026-01-01"


@pytest.mark.parametrize("timing", [TIMING, None])
@pytest.mark.parametrize(
    "earlier",
    [
        "",
        "[continuous]\n" + "\n".join(OLD),
        "[ Continuous ]  # ours\n" + "\n".join(OLD).upper().replace("LATENCY_S", "Latency_S"),
        "continuous = {" + ", ".join(OLD) + "}",
        "\n".join(f"continuous.{line}" for line in OLD),
    ],
)
def test_timing_is_recorded_and_withdrawn_with_all_comments_kept(tmp_path, earlier, timing):
    rig, path = rotascan.REFERENCE_RIG, tmp_path / "rig.toml"
    text = rig.to_toml().replace("[analyzer]", f"{earlier}\n\n# Zoë's note\n[analyzer]")
    path.write_text(text + "# the end", encoding="utf-8-sig", newline="\r\n")
    path.chmod(0o664)
    record_timing(path, timing)
    assert rotascan.load_rig(path) == rig.replace(continuous=timing)
    after = path.read_text(encoding="utf-8")
    assert all(comment in after for comment in re.findall("#.*", text + "# the end"))
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o664
