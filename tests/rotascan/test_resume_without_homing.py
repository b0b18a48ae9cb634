"""A killed scan goes on from a new process, with the breast in place, if the board kept count."""

import os
import subprocess
import sys
import time

import pytest

import rotascan
from rotascan.acquisition.instruments import KEPT_POSITION_S

KILLED = """
import os, signal, sys
import rotascan
from rotascan.acquisition.sweep_store import SweepStore

def accept(self, *arguments, accept=SweepStore.accept):
    accept(self, *arguments)
    if self.writer.acquired.sum() >= 30:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

SweepStore.accept = accept
exam = rotascan.Exam(patient={"id": "TEST-1"}, side="left", cup_mm=110, operator="Test Operator")
with rotascan.connect(sys.argv[1]) as scanner:
    scanner.home()
    scanner.scan(exam, sys.argv[2])
"""


def kill_a_scan(simulator, protocol, folder):
    """Return the rig file, and the scan that was killed as its RX moved to the next point."""
    rig, protocol_file = folder / "rig.toml", folder / "protocol.toml"
    rig.write_text(simulator.rig.to_toml())
    protocol_file.write_text(protocol.to_toml())
    command = [sys.executable, "-c", KILLED, rig, protocol_file]
    killed = subprocess.run(command, capture_output=True, text=True, check=False)
    scans = [rotascan.open_scan(record.path) for record in rotascan.search_scans()]
    assert [scan.acquired.sum() for scan in scans] == [30], killed.stderr
    for shaft in simulator.controller.shafts.values():
        shaft.force_switch(False, simulator.now)  # From here on, any homing would fail.
    return rig, scans[0]


def test_the_command_line_resumes_it(cli, tiny, tmp_path, error_db):
    with rotascan.simulate(speed="max", seed=1, firmware="grbl-usb") as simulator:
        rig, scan = kill_a_scan(simulator, tiny, tmp_path)
        run = cli("resume", scan.path, "--rig", rig)
        assert run.returncode == 0, run.stderr
        assert "Homing" not in run.stderr
        assert error_db(rotascan.open_scan(scan.path), simulator) < -40


def test_a_script_resumes_it(tiny, tmp_path, error_db):
    with rotascan.simulate(speed="max", seed=1, firmware="grblhal") as simulator:
        rig, scan = kill_a_scan(simulator, tiny, tmp_path)
        with rotascan.connect(rig) as scanner:
            assert scanner.homed
            scan = scanner.resume(scan)
        assert scan.sound
        assert error_db(scan, simulator) < -40


def is_homed(simulator):
    with rotascan.connect(simulator.rig) as scanner:
        return scanner.homed


@pytest.mark.parametrize("firmware", ["grbl-usb", "grblhal"])
def test_a_stall_is_remembered_though_the_controller_knows_nothing_of_it(rig_up, exam, firmware):
    simulator, scanner = rig_up(firmware=firmware, faults=["stall-rx"])
    with pytest.raises(rotascan.ScanError):
        scanner.scan(exam, "quick")
    scanner.close()
    assert not is_homed(simulator)


def test_an_arm_that_was_turned_between_the_processes_is_caught_by_the_revisit(rig_up, exam, steer):
    simulator, scanner = rig_up(firmware="grbl-usb")
    job = steer(50, "abort", lambda: scanner.start_scan(exam, "quick"))
    with pytest.raises(rotascan.AbortedError):
        job.wait()
    scanner.close()
    simulator.controller.shafts["rx"].slip(-1, simulator.now)
    with rotascan.connect(simulator.rig) as again, pytest.raises(rotascan.ScanError, match="join"):
        again.resume(job.path)
    assert not is_homed(simulator)


def test_after_a_failed_daily_check_the_next_connection_homes_again(rig_up):
    simulator, scanner = rig_up("empty", firmware="grbl-usb")
    scanner.daily_check(set_baseline=True)
    simulator.controller.shafts["rx"].slip(-2, simulator.now)
    assert not scanner.daily_check().passed
    scanner.close()
    assert not is_homed(simulator)


@pytest.mark.parametrize(("turntable", "firmware"), [("grbl", "grbl-usb"), ("zaber", None)])
def test_hours_later_only_a_controller_that_senses_its_motors_is_believed(
    rig_up, data_folder, turntable, firmware
):
    simulator, scanner = rig_up(turntable=turntable, firmware=firmware)
    scanner.home()
    scanner.close()
    assert is_homed(simulator)
    [used] = data_folder.glob("unhomed/*.used")
    os.utime(used, (time.time() - KEPT_POSITION_S - 60,) * 2)
    assert is_homed(simulator) == (turntable == "zaber")
