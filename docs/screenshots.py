"""Makes the console's screenshots in docs/images, by working it on the simulator.

xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.screenshots
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from PyQt6.QtWidgets import QApplication

from tests.gui.robot import Robot

FOLDER = Path(__file__).with_name("images")
CONSOLE = (
    "--simulate --speed 40 --seed 1 --phantom glandular-lesion --right-phantom glandular "
    "--fault patient-twitch@270"
)
LEARN = "-m rotascan learn-antennas --simulate --speed max"


def save(robot, name):
    robot.window.page.setFocus()
    robot.until(lambda: True, every_ms=200)  # for the layout to come to rest
    picture = ImageQt.fromqpixmap(robot.window.grab()).convert("RGB")
    picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)  # a third of the size
    picture.save(FOLDER / f"console-{name}.png", optimize=True)


def visit(robot):
    robot.home()
    robot.press("Run the daily check")
    robot.press("Take the baseline")
    save(robot, "start")
    robot.press("Light theme")
    robot.press("New patient")
    robot.fill_form()
    save(robot, "patient")
    robot.press("Continue to Position")
    robot.press("Her left breast")
    save(robot, "position")

    robot.press("Dark theme")
    robot.start(settle=False)
    robot.until(lambda: robot.flow.attempt.live.fraction_done > 0.55, limit_s=600)
    save(robot, "scan")
    robot.press("Repeat this pass", settle=False)
    robot.settle(limit_s=600)
    robot.press("Scan the other breast")
    robot.start(settle=False)
    robot.settle(limit_s=600)
    save(robot, "review")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    application = QApplication([])
    with tempfile.TemporaryDirectory() as os.environ["ROTASCAN_HOME"]:
        subprocess.run([sys.executable, *LEARN.split()], check=True)
        robot = Robot(*CONSOLE.split(), size=(1366, 768))
        try:
            visit(robot)
        finally:
            robot.close()
