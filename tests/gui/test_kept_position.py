"""The console after a crash, on a controller that has kept its position."""

import rotascan
from tests.rotascan.test_resume_without_homing import kill_a_scan


def test_a_killed_scan_is_resumed_with_no_homing(signed_in, tiny, tmp_path, scans):
    with rotascan.simulate(speed="max", seed=1, firmware="grbl-usb") as simulator:
        rig, _ = kill_a_scan(simulator, tiny, tmp_path)
        robot = signed_in("operator", "--rig", rig)
        assert "Home the arms" not in robot.buttons()
        robot.press("Resume it")
        robot.start()
        robot.close()
    assert [scan.sound for scan in scans()] == [True]
