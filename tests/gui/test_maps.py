"""The permittivity map in Review, and learning the antennas on the Service page."""

import pydicom

from tests import mapped_scans


def test_the_radar_image_comes_first_and_the_map_waits_for_the_rig(
    simulated, exam, monkeypatch, tmp_path
):
    mapped_scans.stand_in(monkeypatch)
    robot, path = simulated(), mapped_scans.store(exam)
    review, connection = robot.flow.review, robot.flow.connection
    robot.flow.open_tool_screen("scans")
    connection.activity = "scanning"
    robot.flow.open_earlier(path)
    robot.until(lambda: review.map_progress is not None)
    assert review.image.method == "focused"
    assert "Making the map: 0%" in robot.text()

    connection.activity = None
    robot.settle()
    assert review.image.method == "tomography"
    assert "Making the map" not in robot.text()
    robot.press("Research")
    assert "-40 dB" in robot.text()

    monkeypatch.setattr("rotascan.acquisition.child_process._COMMAND", ())  # it is not made twice
    robot.press("Export")
    robot.press("DICOM image")
    robot.fill({"Folder": tmp_path, "Operator": "Demo Operator"})
    robot.press("Save")
    assert pydicom.dcmread(next(tmp_path.glob("*.dcm"))).RescaleType == "REL PERMITTIVITY"


def test_the_antennas_are_learnt_step_by_step(homed):
    robot = homed()
    robot.press("Service")
    assert "The antennas have not been learnt." in robot.text()
    robot.press("Learn the antennas")
    robot.press("Begin")
    for instruction in ("Take the cup out", "80 mm metal rod", "put the cup back"):
        assert instruction in robot.text()
        robot.press("The table is clear: scan")
    robot.press("Close")
    assert "The antennas are learnt" in robot.text()
