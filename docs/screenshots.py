"""Makes the console's screenshots in docs/images, by working it on the simulator.

xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.screenshots [visit] [site]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from PyQt6.QtWidgets import QApplication

import rotascan
from rotascan.archive import add_account, set_practice
from tests.gui.robot import PASSWORD, STAFF, Robot

FOLDER = Path(__file__).with_name("images")
CONSOLE = (
    "--simulate --speed 40 --seed 1 --phantom glandular-lesion --right-phantom glandular "
    "--fault patient-twitch@270"
)
LEARN = "-m rotascan --practice learn-antennas --simulate --speed max"


def save(robot, name):
    robot.window.page.setFocus()
    robot.until(lambda: True, every_ms=200)  # for the layout to come to rest
    picture = ImageQt.fromqpixmap(robot.window.grab()).convert("RGB")
    picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)  # a third of the size
    picture.save(FOLDER / f"console-{name}.png", optimize=True)


def visit(robot):
    robot.home()
    robot.press("Run the daily check")
    robot.fill({"Operator": STAFF["engineer"]})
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


def site(robot):
    robot.sign_in(STAFF["administrator"])
    robot.home()
    for answer in ("Take the baseline", *["Run the check"] * 3):
        robot.press("Run the daily check")
        robot.press(answer)
    robot.press("Administration")
    save(robot, "administration")
    robot.sign_in(STAFF["operator"])
    robot.press("Light theme")
    robot.admit()
    robot.start(settle=False)
    robot.press("Lock", settle=False)
    robot.until(lambda: robot.flow.attempt.live.fraction_done > 0.3, limit_s=600)
    save(robot, "locked")
    robot.settle(limit_s=600)
    robot.sign_in(STAFF["operator"])
    robot.flow.next_patient()
    robot.press("End of day")
    save(robot, "day")


def work(steps, *words):
    robot = Robot(*words, size=(1366, 768))
    try:
        steps(robot)
    finally:
        robot.close()


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    application = QApplication([])
    wanted = sys.argv[1:] or ["visit", "site"]
    with tempfile.TemporaryDirectory() as os.environ["ROTASCAN_HOME"]:
        if "visit" in wanted:
            subprocess.run([sys.executable, *LEARN.split()], check=True)
            work(visit, *CONSOLE.split())
        if "site" in wanted:
            set_practice(False)
            for role, name in STAFF.items():
                add_account(name, role, PASSWORD)
            with rotascan.simulate(speed=20, seed=1, protocol="quick") as simulator:
                rig = rotascan.home() / "served.toml"
                rig.write_text(simulator.rig.to_toml())
                work(site, "--rig", rig, "--protocol", "quick", "--theme", "dark")
