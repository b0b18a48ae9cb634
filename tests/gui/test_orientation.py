"""The console shows a lesion in the same corner as the PDF and the DICOM image must."""

import numpy as np
import pytest
from PyQt6.QtGui import QImage

from tests.clinic.quadrants import CASES, hot_corner
from tests.gui.robot import ADA


def pixels(widget):
    picture = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    data = picture.constBits().asstring(picture.sizeInBytes())
    return np.frombuffer(data, np.uint8).reshape(picture.height(), picture.width(), 4)


@pytest.mark.parametrize("cases", [CASES[:2], CASES[2:]], ids=["upper outer", "lower inner"])
def test_an_off_axis_lesion_shows_in_its_quadrant_on_each_side(signed_in, on_record, cases):
    for case in cases:
        on_record(ADA, case.side, case)
    robot = signed_in()
    robot.press("Earlier scans")
    robot.window.scans.table.selectRow(0)
    robot.press("Open")

    viewer = robot.window.review.images.viewer
    halves = dict(
        zip(("right", "left"), np.array_split(pixels(viewer)[::2, :-60:2], 2, 1), strict=True)
    )
    captions = {one.title.lower(): one.caption for one in viewer.panels}
    for case in cases:
        assert hot_corner(halves[case.side]) == case.corner
        assert case.quadrant in captions[case.side]


def test_one_id_with_another_name_is_never_shown_beside_her(signed_in, on_record):
    on_record(ADA, "left")
    on_record(ADA | {"Name": "Cleo Madeup"}, "right")
    robot = signed_in()
    robot.press("Earlier scans")
    robot.window.scans.table.selectRow(0)
    robot.press("Open")
    assert sum(one.image is not None for one in robot.flow.review.panels) == 1
    assert "her details are typed otherwise" in robot.text()


def test_an_id_in_another_letter_case_is_the_same_patient(signed_in, on_record):
    id_field = next(iter(ADA))
    on_record(ADA | {id_field: "ab-1"}, "left")
    on_record(ADA | {id_field: "AB-1"}, "right")
    robot = signed_in()
    robot.press("Earlier scans")
    robot.window.scans.table.selectRow(0)
    robot.press("Open")
    assert sum(one.image is not None for one in robot.flow.review.panels) == 2
