"""Works the console through every page and sheet, and saves the pictures that the manual shows.

    python -m docs.screenshots [table] [practice] [site] [study] [--every FOLDER]

With --every, each screen also goes into FOLDER at both sizes and in both themes, and whatever does
not fit on it is named.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

from PIL import Image, ImageQt
from PyQt6.QtWidgets import QAbstractButton, QApplication, QLabel

import rotascan
from docs.hospital import hospital, store_as_prior
from rotascan.acquisition import positioning
from rotascan.acquisition.sweep_store import SweepStore
from rotascan.archive import add_account, set_practice
from rotascan.gui.look import theme
from rotascan.gui.widgets.text import ElidedLabel
from tests.gui.robot import PASSWORD, STAFF, Robot
from tests.studies import STUDY, codes, enrolled

DOCS = Path(__file__).parent
SIZES = (1920, 1080), (1366, 768)
PRACTICE = (
    "--simulate --speed max --seed 1 --phantom glandular-lesion --right-phantom glandular "
    "--theme dark"
)
TABLE = "--simulate --speed max --seed 1 --fault breathing --fault patient-shift@120:3"
LEARN = "-m rotascan --practice learn-antennas --simulate --speed max"


class Photographer(Robot):
    """A robot that takes pictures. Those that a page of the manual names go into docs/images."""

    every = simulator = None

    def save(self, name):
        manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
        if (shown := f"images/console-{name}.png") in manual:
            small = self._picture().quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1)
            small.save(DOCS / shown, optimize=True)
        for _ in theme.THEMES if self.every else ():
            for width, height in SIZES:
                self.window.resize(width, height)
                label = f"{name}-{width}-{theme.current().name}"
                self._picture().save(self.every / f"{label}.png", compress_level=1)
                if misfits := self._misfits():
                    print(f"{label}: {'; '.join(misfits)}")
            self.switch_theme()

    def look_at(self, button, name, leave="Cancel"):
        """Open a sheet, take its picture and close it."""
        self.press(button)
        self.save(name)
        self.press(leave)

    def switch_theme(self):
        theme.apply(theme.LIGHT if theme.current() is theme.DARK else theme.DARK)
        self.window.refresh()

    @contextmanager
    def scanning(self, sweeps):
        """Start the scan and hold it after so many sweeps. Afterwards, wait for its end."""
        stored, accept, attempt = count(1), SweepStore.accept, self.flow.attempt
        held_there, go_on = threading.Event(), threading.Event()

        def held(*arguments):
            accept(*arguments)
            if next(stored) == sweeps:
                held_there.set()
                go_on.wait()

        def imaged():
            whole = attempt.live.acquired.all(axis=1).sum() - len(attempt.live.to_mend)
            return attempt.blinded or len(attempt.live.imaged) == whole

        with patch.object(SweepStore, "accept", held):
            try:
                self.start(settle=False)
                self.until(held_there.is_set, 900, 100)
                self.until(imaged, 900, 100)
                yield
            finally:
                go_on.set()
        self.settle()

    def settle(self, limit_s=900):
        self.until(lambda: self.flow.dispatcher.idle, limit_s, 50)

    def _picture(self):
        self.until(lambda: True, every_ms=100)  # for the layout to come to rest
        return ImageQt.fromqpixmap(self.window.grab()).convert("RGB")

    def _misfits(self):
        window, found = self.window, []
        if window.scroller.widget().size() != window.scroller.size():
            found.append("the page scrolls")
        for words in window.findChildren((QLabel, QAbstractButton)):
            if not (words.isVisible() and words.text()) or isinstance(words, ElidedLabel):
                continue
            wraps = isinstance(words, QLabel) and words.wordWrap()
            height = words.heightForWidth(words.width()) if wraps else words.sizeHint().height()
            if height > words.height() or (not wraps and words.sizeHint().width() > words.width()):
                found.append(f"{words.text()[:40]!r} is cut")
        return found


def table(robot):
    """She is helped into place, and then shifts during her scan."""
    robot.home()
    robot.admit()
    robot.save("position-unmarked")
    simulator, breast = robot.flow.connection.simulator, rotascan.load_phantom("lesion")
    judge = positioning.Stillness.judge
    with (  # the check goes on until the scan starts, and leaves the processor to the pictures
        patch.object(positioning, "LONGEST_S", math.inf),
        patch.object(positioning.Stillness, "judge", lambda *a: (time.sleep(0.2), judge(*a))[1]),
    ):
        simulator.set_scene(rotascan.load_phantom("empty"))
        robot.press("Her left breast", settle=False)
        for name, phantom, words in (
            ("position-empty", None, "The cup is empty"),
            ("position-loose", breast.replace(radius_mm=44, x_mm=-6, y_mm=7), "is not filled"),
            ("position", breast.replace(x_mm=7, y_mm=-5), "toward her head"),
            ("position-ready", breast, "The scan can start"),
        ):
            if phantom:
                simulator.set_scene(phantom)
            robot.until(lambda words=words: words in robot.text(), 900, 100)
            robot.save(name)
        robot.switch_theme()
        with robot.scanning(690):
            robot.save("scan")


def practice(robot):
    """A visit at a site with no accounts, study or PACS, on a rig whose antennas are learnt."""
    robot.home()
    robot.press("Run the daily check")
    robot.fill({"Operator": STAFF["engineer"]})
    robot.press("Take the baseline")
    robot.save("start")
    robot.look_at("Practise a fault", "fault")
    robot.admit()
    robot.start()
    left = robot.flow.review.scan
    robot.press("Accept")
    robot.press("Scan the other breast")
    robot.start()
    robot.save("review")
    robot.press("Light theme")
    robot.look_at("Report", "report", "Close")
    robot.press("Dark theme")
    for tab in ("Details", "Raw data", "Research"):
        robot.press(tab)
        robot.save(tab.lower().replace(" ", "-"))

    store_as_prior(robot.flow.review.scan, left.exam)
    robot.flow.review_scan(left.path)
    robot.settle()
    viewer = robot.window.review.images.viewer
    image = viewer.panels[1].image
    peak_mm = complex(image.peak_x_mm, image.peak_y_mm)
    robot.press("Ruler")
    robot.drag(viewer, *(viewer.placement(1).point(peak_mm + end) for end in (-5, 5)))
    robot.save("prior")
    viewer.view.zoom_by(3, peak_mm, image.radius_mm)
    viewer.view.adjust(window=-0.5, level=0.2)
    robot.save("zoomed")


def site(robot):
    """A day at a hospital: the engineer's morning, two visits, and the administrator's evening."""
    robot.save("first-start")
    for role, name in STAFF.items():
        add_account(name, role, PASSWORD)
    robot.flow.access.read_settings()
    robot.window.refresh()
    for part in (morning, visits, evening):
        part(robot)


def morning(robot):
    robot.sign_in(STAFF["engineer"])
    robot.look_at("Home the arms", "home", "The table is clear: home")
    patient = robot.simulator.rig.simulation.phantom
    robot.simulator.set_scene(rotascan.load_phantom("empty"))  # as the console asks
    robot.look_at("Run the daily check", "baseline", "Take the baseline")
    robot.look_at("Run the daily check", "daily-check", "Run the check")
    for _ in range(2):
        robot.press("Run the daily check")
        robot.press("Run the check")
    robot.simulator.set_scene(patient)
    robot.press("Service")
    robot.press("The table is clear: the arms may move")
    robot.press("Single sweep")
    robot.save("service")
    robot.look_at("Learn the antennas", "antennas")
    robot.look_at("Set up the scanner", "set-up")


def visits(robot):
    robot.sign_in(STAFF["operator"])
    robot.press("Light theme")
    pick(robot, 0)
    robot.fill_form({})
    robot.press("Continue to Position")
    with robot.scanning(30):
        robot.press("Lock", settle=False)
        robot.save("locked")
    robot.sign_in(STAFF["operator"])
    scan = robot.flow.review.scan
    robot.press("Accept")
    robot.look_at("Send to PACS", "send")
    robot.look_at("Export", "export")
    robot.press("Correct")
    robot.choose(robot.sheet.order, robot.sheet.order.itemText(3))
    robot.fill({"Reason": "Picked the wrong row"})
    robot.save("correct")
    robot.press("Correct")
    robot.save("review-task")
    robot.press("Next patient")
    robot.press("PACS: 1 task")
    robot.sheet.table.selectRow(0)
    robot.save("queue")
    robot.press("Close")

    store_as_prior(scan, scan.exam.replace(patient=rotascan.worklist().entries[1].patient))
    pick(robot, 1, "worklist")
    robot.fill_form({}, cup="134 mm")
    robot.save("patient")
    robot.press("As last time")
    robot.press("Continue to Position")
    robot.press("I have read the alert, and she can be scanned")
    robot.save("position-alert")
    with robot.scanning(30):
        robot.save("scan-alert")
        robot.press("STOP", settle=False)
    robot.save("stopped")
    robot.press("Resume")
    robot.press("I have read the alert, and she can be scanned")
    robot.start()
    robot.save("review-alert")
    robot.press("Reject or redo")
    robot.press("Redo")
    robot.save("decide")
    robot.press("Cancel")
    robot.press("Notes")
    robot.press("Adverse event")
    robot.fill({"What happened, or why": "Felt faint on getting up. Well after five minutes."})
    robot.look_at("Record", "notes", "Close")
    robot.look_at("Next patient", "unaccepted", "Leave it for later")
    robot.press("End of day")
    robot.save("day")


def evening(robot):
    robot.sign_in(STAFF["administrator"])
    robot.press("Dark theme")
    robot.press("Earlier scans")
    robot.window.scans.table.selectRow(0)
    robot.save("scans")
    robot.look_at("Back up", "backup")
    robot.look_at("Export a table", "table")
    robot.look_at("Erase a participant", "erase")
    robot.press("Administration")
    robot.save("administration")
    robot.press("Audit trail")
    robot.save("trail")
    robot.press("Accounts")
    robot.save("accounts")
    robot.look_at("New account", "account")
    robot.press("Worklist and PACS")
    robot.save("servers")
    robot.look_at("Change", "change-servers")
    robot.window.close()
    robot.settle()
    robot.save("closing")


def study(robot):
    """A blind study at a hospital, from its file to a withdrawal."""
    robot.sign_in(STAFF["administrator"])
    robot.home()
    robot.press("Light theme")
    robot.press("Administration")
    robot.press("Study")
    robot.save("no-study")
    robot.press("Install a study file")
    Path("study.toml").write_text(STUDY.replace(protocol="quick").to_toml())
    robot.fill({"Study file": "study.toml"})
    robot.press("Read it")
    robot.choose(robot.sheet.site, "LON")
    robot.save("install")
    robot.press("Install")
    robot.press("Back")

    pick(robot, 1)
    robot.fill_form({})
    robot.look_at("Continue to Position", "enrol-alert")
    robot.press("Cancel")
    pick(robot, 0)
    robot.fill_form({})
    robot.press("Continue to Position")
    for tick in robot.sheet.ticks:
        robot.click(tick)
    robot.save("enrol")
    robot.press("Enrol")
    robot.save("participant")
    robot.press("Continue to Position")
    with robot.scanning(90):
        robot.save("scan-blind")
    robot.save("review-blind")
    scan = robot.flow.review.scan
    robot.press("Accept")
    robot.press("Next patient")
    for entry in rotascan.worklist().entries[1:]:
        enrolled(entry.patient)
        store_as_prior(scan, scan.exam.replace(patient=entry.patient, **codes()))
    pick(robot, 1)
    robot.fill_form({}, cup="134 mm")
    robot.save("participant-returning")
    robot.press("Cancel")

    robot.press("Administration")
    robot.press("Study")
    robot.press("Sponsor's package")
    robot.fill({"Folder": "outgoing"})
    robot.look_at("Make it", "package", "Close")
    robot.window.administration.study.table.selectRow(1)
    robot.press("Withdraw")
    robot.choose(robot.sheet.reason, "Own wish")
    robot.press("Erase her data")
    robot.fill({"Type her patient ID to confirm": "T-0002"})
    robot.press("List what is erased")
    robot.save("withdraw")
    robot.press("Keep her data")
    robot.look_at("Withdraw", "withdrawn", "Close")
    robot.save("study")
    robot.press("Back")
    pick(robot, 1)
    robot.fill_form({})
    robot.save("patient-withdrawn")
    robot.look_at("Continue to Position", "outside-study")


def pick(robot, row, name=None):
    robot.press("New patient")
    robot.press("Pick from the worklist")
    robot.sheet.table.selectRow(row)
    if name:
        robot.save(name)
    robot.press("This is her")


def work(tour, *words):
    robot = Photographer(*words, size=SIZES[-1])
    try:
        tour(robot)
    finally:
        robot.close()


def at_hospital(tour):
    set_practice(False)
    with hospital(), rotascan.simulate(speed="max", seed=1, protocol="quick") as simulator:
        Photographer.simulator = simulator
        rig = rotascan.home() / "served.toml"
        rig.write_text(simulator.rig.to_toml())
        work(tour, "--rig", rig, "--protocol", "quick", "--theme", "dark")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tours", nargs="*", default=["table", "practice", "site", "study"])
    parser.add_argument("--every", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    Photographer.every = arguments.every and arguments.every.resolve()
    if arguments.every:
        arguments.every.mkdir(exist_ok=True)
    if "table" in arguments.tours:
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, ROTASCAN_HOME=home):
            work(table, *TABLE.split(), "--theme", "light")
    if "practice" in arguments.tours:
        subprocess.run([sys.executable, *LEARN.split()], check=True)
        work(practice, *PRACTICE.split())
    if "site" in arguments.tours:
        at_hospital(site)
    if "study" in arguments.tours:
        set_practice(False)
        os.environ["ROTASCAN_HOME"] = str(rotascan.home() / "second-hospital")
        add_account(STAFF["administrator"], "administrator", PASSWORD)
        with chdir(rotascan.home().parent):  # so that the pictures show short paths
            at_hospital(study)


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    with (
        tempfile.TemporaryDirectory() as os.environ["ROTASCAN_HOME"],
        patch("rotascan.gui.models.printing.printer_names", lambda: ["Reading room"]),
    ):
        main()
