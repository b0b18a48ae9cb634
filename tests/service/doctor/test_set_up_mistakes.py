"""The doctor names each planted mistake, blames nothing else, and passes a healthy rig."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap

import pytest

import rotascan
from rotascan.acquisition.instruments import Instruments
from rotascan.service import new_rig, write_rig


@pytest.mark.parametrize(
    ("analyzer", "turntable"),
    [("pna", "zaber"), ("znb", "grbl")],  # The command line's test takes the Copper Mountain.
)
def test_a_healthy_rig_passes_every_check(simulator, analyzer, turntable):
    sim = simulator(analyzer=analyzer, turntable=turntable, calibrated=True)
    report = rotascan.diagnose(sim.rig, "quick", targets_deg=[158])
    assert [c.name for c in report.checks if c.outcome != "pass"] == ["continuous motion"]
    assert (report.orientation, report.simulated) == ("confirmed", True)
    assert (sim.rf_on, sim.moving) == (False, False)


@pytest.mark.parametrize("analyzer", ["s2vna", "pna", "e5080", "znb", "zna"])
def test_the_analyzer_is_checked_in_full_though_the_turntable_fails(simulator, analyzer):
    report = rotascan.diagnose(simulator("empty", analyzer=analyzer, faults=["inches"]).rig)
    assert [check.name for check in report.failures] == ["controller settings"]
    assert report["stability"].outcome == "pass"
    assert report["sweep time"].values["sweep_s"] == pytest.approx(0.208, abs=0.01)
    assert report["noise floor"].values["noise_dbm_per_hz"] == pytest.approx(-140, abs=4)


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ("server-off", "analyzer connection", "socket server is enabled"),
        ("analyzer-not-ready", "analyzer connection", "USB cable"),
        ("narrow-band", "analyzer limits", "1 GHz to 9 GHz, is beyond the analyzer"),
        ("time-gating", "analyzer settings", "time gating"),
        ("decimal-comma", "analyzer settings", "decimal comma"),
        ("high-noise", "noise floor", "dBm/Hz"),
        ("no-signal@0", "signal", "No signal"),
        ("overload@0:60", "signal", "overloaded"),
        ("loose-cable@0:3", "stability", "Tighten the RF connectors"),
        ("inches", "controller settings", "$13=0"),
        ("wrong-steps", "controller settings", "$100=40"),
        ("soft-limits-off", "controller settings", "$20=1"),
        ("startup-line", "controller settings", "$N0="),
        ("z-first-homing", "homing", "homes a Z axis first"),
        ("dead-switch", "homing", "RX axis did not find its homing switch"),
        ("stall-rx@20", "RX steps per degree", "hardly changes"),
    ],
)
def test_a_planted_fault_is_named(simulator, failures, fault, check, words):
    sim = simulator("empty", faults=[fault])
    report = rotascan.diagnose(sim.rig)
    found = failures(report)
    assert list(found) == [check]
    assert words in found[check]
    assert (report.passed, report.orientation) == (False, "unchecked")


def test_a_failed_analyzer_leaves_homing_checked_and_no_long_move_made(simulator):
    sim = simulator(faults=["server-off"])
    report = rotascan.diagnose(sim.rig)
    assert report["homing"].outcome == "pass"
    assert report["RX travel"].outcome == "skipped"
    assert sim.extent_deg("rx")[0] > -90


def test_wrong_ports_are_named_for_both_instruments_at_once(simulator, failures, tmp_path):
    rig = simulator().rig
    with socket.socket() as deaf:  # Ours, and not listening.
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        wrong = new_rig(
            name="wrong", analyzer_address=address, port=str(tmp_path / "ttyUSB9"), like=rig
        )
        found = failures(rotascan.check_connection(wrong))
    assert list(found) == ["analyzer connection", "turntable connection"]
    assert "right host and port" in found["analyzer connection"]
    assert "ttyUSB9 does not exist" in found["turntable connection"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pty and POSIX permissions")
def test_no_permission_on_the_serial_device_is_named(simulator):
    rig = simulator().rig
    os.chmod(rig.turntable.port, 0)  # noqa: PTH101
    child = """
        import json, os, sys, tempfile, rotascan
        rig = rotascan.Rig.from_toml(sys.stdin.read())
        if os.geteuid() == 0:
            rotascan.check_connection(rig)  # loads every module while they can still be read
            os.setuid(65534)
        with tempfile.TemporaryDirectory(dir="/tmp") as tempfile.tempdir:
            print(json.dumps(rotascan.check_connection(rig).summary()))
    """
    run = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(child)],
        input=rig.to_toml(),
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    [failed] = [c for c in json.loads(run.stdout)["checks"] if c["outcome"] == "fail"]
    assert failed["name"] == "turntable connection"
    assert "no permission" in failed["detail"]
    assert "dialout" in failed["fix"]


def test_a_protocol_that_the_rig_file_cannot_run_is_named(simulator, failures):
    rig = simulator().rig
    found = failures(rotascan.check_connection(rig.replace(rx=rig.rx.replace(radius_mm=80))))
    assert list(found) == ["rig file"]
    assert "rx.radius_mm = 70" in found["rig file"]


def test_a_rig_in_use_is_reported_and_left_alone(rig_up, failures):
    sim, scanner = rig_up()
    assert "in use" in failures(rotascan.check_connection(sim.rig))["access"]
    scanner.home()
    assert scanner.homed


def test_a_link_that_needs_a_retry_fails(simulator, failures):
    report = rotascan.diagnose(simulator("empty", faults=["dropped-connection", "inches"]).rig)
    assert "connection to the analyzer" in failures(report)["communication"]


def test_the_connection_test_neither_moves_nor_transmits(simulator):
    sim = simulator()
    before = sim.extent_deg("tx"), sim.extent_deg("rx")
    report = rotascan.check_connection(sim.rig)
    assert {check.outcome for check in report.checks} == {"pass"}
    assert (sim.extent_deg("tx"), sim.extent_deg("rx"), sim.sweeps) == (*before, 0)


@pytest.mark.parametrize(
    ("consent", "moves"),
    [
        ({}, False),
        ({"ask": lambda question: False}, False),
        ({"ask": lambda question: "table clear" in question}, True),
        ({"allow_motion": True}, True),
    ],
)
def test_a_real_rig_moves_only_with_consent(simulator, consent, moves):
    # Without its [simulation] table the rig counts as real, and runs on this computer's clock.
    sim = simulator(speed=20, faults=["server-off"])
    before = sim.extent_deg("rx")
    report = rotascan.diagnose(sim.rig.replace(simulation=None), **consent)
    assert report["homing"].outcome == ("pass" if moves else "skipped")
    assert (sim.extent_deg("rx") != before) == moves


@pytest.mark.parametrize("wish", [{"continuous": True}, {"targets_deg": [45]}])
def test_a_check_that_needs_motion_is_refused_without_consent(simulator, wish):
    with pytest.raises(rotascan.InputError, match="--allow-homing"):
        rotascan.diagnose(simulator().rig.replace(simulation=None), **wish)


def test_ctrl_c_in_a_move_stops_the_motors_and_rf(simulator, monkeypatch):
    sim, arrive, moves = simulator("empty"), Instruments.arrive, []

    def interrupting(instruments):
        moves.append(1)
        if len(moves) == 8:
            signal.raise_signal(signal.SIGINT)
        return arrive(instruments)

    monkeypatch.setattr(Instruments, "arrive", interrupting)
    with pytest.raises(KeyboardInterrupt):
        rotascan.diagnose(sim.rig, "quick")
    assert (sim.rf_on, sim.moving) == (False, False)
    assert rotascan.check_connection(sim.rig).passed


def test_the_command_prints_one_json_object_and_records_the_wire(cli, simulator, tmp_path):
    path, wire = tmp_path / "rig.toml", tmp_path / "wire.jsonl"
    write_rig(simulator("empty").rig, path)
    run = cli("doctor", "--rig", path, "--protocol", "quick", "--json", "--record", wire)
    report = json.loads(run.stdout)
    assert (run.returncode, report["passed"], report["orientation"]) == (0, True, "unchecked")
    assert "Orientation is unchecked" in run.stderr
    assert {call.method for call in rotascan.play_recording(wire)} >= {"home", "sweep", "fetch"}


def test_the_command_fails_with_the_fix(cli):
    run = cli("doctor", "--simulate", "--speed", "max", "--phantom", "empty", "--fault", "inches")
    assert run.returncode == 1
    assert "FAIL     controller settings" in run.stdout
    assert "$13=0" in run.stdout
    assert run.stderr.strip() == "Error: the rig failed on controller settings."
