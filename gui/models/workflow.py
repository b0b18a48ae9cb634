"""The guided path from Start to Review, and the one patient whom it is about."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from PyQt6.QtCore import QTimer
from rotascan.gui.models.clinic import Clinic
from rotascan.gui.models.daily import Daily
from rotascan.gui.models.dispatch import Dispatcher, Latest
from rotascan.gui.models.intake import Intake
from rotascan.gui.models.order import Order
from rotascan.gui.models.records import Records, last_if_interrupted
from rotascan.gui.models.review import Review
from rotascan.gui.models.scanning import Ending, Scanning
from rotascan.gui.models.service import Service
from rotascan.gui.models.station import Station

from rotascan import Exam, Scan

_UPKEEP_MS = 60_000

Step = Literal["start", "patient", "position", "scan", "review"]
Aside = Literal["scans", "earlier", "service"]


class Workflow:
    def __init__(self, dispatcher: Dispatcher, station: Station) -> None:
        self.dispatcher = dispatcher
        self.station = station
        self.intake = Intake(dispatcher)
        self.review = Review(dispatcher)
        self.records = Records(dispatcher)
        self.daily = Daily(dispatcher, station)
        self.service = Service(dispatcher, station)
        self.clinic = Clinic(dispatcher)
        self.step: Step = "start"
        self.aside: Aside | None = None
        self.scanning: Scanning | None = None
        self.last: Path | None = None
        """The newest scan of this visit."""
        self._operator: str | None = None
        self._interrupted: Scan | None = None
        self._looking = Latest(dispatcher)
        station.on_connect = self.daily.refresh
        self._upkeep = QTimer(dispatcher)
        self._upkeep.timeout.connect(self._keep_up)

    def begin(self) -> None:
        self.station.connect()
        self._look_for_interrupted()
        self._keep_up()
        self._upkeep.start(_UPKEEP_MS)

    def close(self) -> None:
        self._upkeep.stop()
        self.station.close()

    @property
    def screen(self) -> Step | Aside:
        return self.aside or self.step

    @property
    def in_visit(self) -> bool:
        return self.step != "start" or self.scanning is not None

    @property
    def engaged(self) -> bool:
        """Whether the rig is at work, so that the screen must stay on it."""
        return self.station.in_motion or self.station.activity == "preparing"

    @property
    def exam(self) -> Exam | None:
        """Whose scan is on screen."""
        if self.screen in ("review", "earlier"):
            return self.review.scan.exam if self.review.scan else None
        editable = self.step == "patient" and not self.intake.locked
        return self.scanning.order.exam if self.scanning and not editable else None

    @property
    def interrupted(self) -> Scan | None:
        scan = self._interrupted
        fits = scan and self.station.scanner and scan.simulated == self.station.simulated
        return scan if fits and not self.in_visit else None

    def new_patient(self) -> None:
        if self.station.ready and not self.in_visit:
            self._go("patient")

    def submit_patient(self) -> None:
        def accepted(exam: Exam) -> None:
            menu, intake = self.station.menu, self.intake
            name, motion = menu.resolve(intake.protocol, intake.motion)
            before = self.scanning.order if self.scanning else None
            replaces = before.replaces if before and before.side == exam.side else None
            if self.screen == "patient":
                self._operator = exam.operator
                self.take_order(Order(exam, menu.protocols[name], motion, replaces=replaces))

        self.intake.submit(accepted)

    def take_order(self, order: Order) -> None:
        """Every scan, new or resumed, comes this way, and so passes through Position."""
        if self.station.activity:
            return
        if self._operator:  # after a resume, not the one who is named in the earlier file
            order = replace(order, exam=order.exam.replace(operator=self._operator))
        else:
            order = replace(order, recalled=True)
        if order.resuming or order.replaces or self.last:
            self.intake.adopt(order.exam)
        self.intake.protocol, self.intake.motion = order.protocol.name, order.motion
        self.scanning = Scanning(self.dispatcher, self.station, order)
        self.position()

    def position(self) -> None:
        """On to Position or, if the rig must first be connected or homed, back to Start."""
        if self.scanning is None or self.station.activity:
            return
        self.scanning = Scanning(self.dispatcher, self.station, self.scanning.order)
        if self.station.ready:
            self.scanning.prepare()
            self._go("position")
        else:
            self.station.connect()
            self._go("start")

    def back(self) -> None:
        """From Position, to wherever the order can be changed or dropped."""
        if self.step == "position" and self.scanning:
            resuming = self.scanning.order.resuming
            if resuming:
                self._review(resuming.path)
            else:
                self._go("patient")

    def start_scan(self) -> None:
        if self.step == "position" and self.scanning and self.scanning.can_start:
            self._operator = self.scanning.operator
            self.scanning.start(self._ended)
            self._go("scan")

    def review_last(self) -> None:
        if self.last and not self.station.in_motion:
            self._review(self.last)

    def next_patient(self) -> None:
        if self.station.in_motion:
            return
        self.intake.clear()
        self.scanning = self.last = self._operator = None
        self._go("start")
        self._look_for_interrupted()

    def dismiss_interrupted(self) -> None:
        self._interrupted = None
        self.dispatcher.notify()

    def open_aside(self, aside: Literal["scans", "service"]) -> None:
        if self.engaged:
            return
        self.aside = aside
        self.review.close()
        self.service.close()
        if aside == "scans":
            self.records.open(self._patient_id())
        else:
            self.records.close()
        self.dispatcher.notify()

    def open_earlier(self, path: Path) -> None:
        if self.aside in ("scans", "earlier"):
            self.aside = "earlier"
            self.review.open(path)

    def close_aside(self) -> None:
        if self.station.in_motion:
            return
        if self.step == "review":
            self.review_last()
        elif self.step == "position":
            self.position()
        else:
            self._go(self.step)
            self._look_for_interrupted()

    def corrected(self, scan: Scan) -> None:
        """What comes next in a visit follows the corrected scan, not what was first typed."""
        self.clinic.deliver()
        resuming = self.scanning.order.resuming if self.scanning else None
        if scan.path in (self.last, resuming and resuming.path):
            self.intake.adopt(scan.exam)
            self.scanning = None
            self._review(scan.path)
        elif self.aside == "earlier":
            self.review.open(scan.path)

    def erased(self) -> None:
        self._look_for_interrupted()
        self.records.search("")
        self.clinic.refresh()

    def _patient_id(self) -> str | None:
        typed: str = self.intake.values.get("id", "")
        return typed.strip() or None

    def _ended(self, ending: Ending) -> None:
        if ending.scan:
            self.last = ending.scan.path
            self.intake.adopt(ending.scan.exam)
            if not ending.error:
                self._review(ending.scan.path)
                self.clinic.deliver()

    def _review(self, path: Path) -> None:
        self.last = path
        self._go("review")
        self.review.open(path)

    def _go(self, step: Step) -> None:
        self.step, self.aside = step, None
        self.review.close()
        self.records.close()
        self.service.close()
        self.dispatcher.notify()

    def _keep_up(self) -> None:
        """A check goes stale, and a PACS comes back, while nobody touches the console."""
        if not self.station.in_motion and self.step != "position":
            self.daily.refresh()
            self.clinic.deliver()

    def _look_for_interrupted(self) -> None:
        def found(scan: Scan | None) -> None:
            self._interrupted = scan

        self._interrupted = None
        failed = self.station.failing("The earlier scans cannot be read")
        self._looking.run(last_if_interrupted, found, failed)
