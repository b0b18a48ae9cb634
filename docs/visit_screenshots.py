"""Makes the screenshots of the worklist, a correction and the PACS queue in docs/images.

xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.visit_screenshots
"""

import os
import tempfile
from datetime import datetime

import tomli_w
from pydicom import Dataset
from pynetdicom import AE, evt
from pynetdicom.sop_class import ModalityWorklistInformationFind, SecondaryCaptureImageStorage
from PyQt6.QtWidgets import QApplication

import rotascan
from docs.screenshots import save
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.archive import set_practice
from rotascan.archive.folders import new_scan_path
from rotascan.clinic import accept_scan, clinic_settings_path
from rotascan.evaluation.phantoms import measure
from tests.clinic.quadrants import CASES, PROTOCOL, phantom_of
from tests.gui.robot import Robot

ORDERS = [
    ("0900", "T-0001", "Testwell^Ada", "19700314", "Microwave breast, both sides", ""),
    ("0940", "T-0002", "Sample^Bea", "19611102", "Microwave breast, left", "Pacemaker"),
    ("1020", "T-0003", "Madeup^Cleo", "19780625", "Microwave breast, both sides", ""),
]


def answer(event):
    for time, patient_id, name, born, procedure, alert in ORDERS:
        step, entry = Dataset(), Dataset()
        step.ScheduledProcedureStepStartDate = f"{datetime.now().astimezone():%Y%m%d}"
        step.ScheduledProcedureStepStartTime = time
        entry.PatientID, entry.PatientName, entry.PatientBirthDate = patient_id, name, born
        entry.AccessionNumber, entry.RequestedProcedureDescription = f"A-{time}", procedure
        entry.MedicalAlerts, entry.ScheduledProcedureStepSequence = alert, [step]
        yield 0xFF00, entry


def start_hospital():
    """Serve a worklist and a PACS on loopback, and store the first patient's accepted scans."""
    entity = AE("PEER")
    for service in (ModalityWorklistInformationFind, SecondaryCaptureImageStorage):
        entity.add_supported_context(service)
    handlers = [(evt.EVT_C_FIND, answer), (evt.EVT_C_STORE, lambda event: 0)]
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    peer = {"host": "127.0.0.1", "port": server.server_address[1], "ae_title": "PEER"}
    peers = {"worklist": peer, "pacs": peer | {"accept_simulated": True}}
    clinic_settings_path().write_text(tomli_w.dumps(peers))
    first, s21 = rotascan.worklist().entries[0], measure(phantom_of(CASES[0]), PROTOCOL, seed=0).s21
    for side in ("left", "right"):
        exam = rotascan.Exam(
            patient=first.patient, side=side, cup_mm=110, operator="Demo Operator", **first.order
        )
        header = Header(exam=exam, protocol=PROTOCOL, source="simulated")
        write_imported(path := new_scan_path(), header, PROTOCOL.sweep.frequency_hz, s21)
        accept_scan(path, operator="Demo Operator")
    return entity


def work(robot):
    robot.home()
    robot.press("Light theme")
    robot.press("New patient")
    robot.press("Pick from the worklist")
    robot.sheet.table.selectRow(1)
    save(robot, "worklist")
    robot.press("Cancel")
    robot.press("Cancel")
    robot.press("Earlier scans")
    robot.window.scans.table.selectRow(0)
    robot.press("Open")
    robot.press("Correct")
    robot.choose(robot.sheet.order, robot.sheet.order.itemText(3))
    robot.fill({"Reason": "Picked the wrong row", "Operator": "Demo Operator"})
    save(robot, "correct")
    robot.press("Correct")
    robot.press("PACS: 2 tasks")
    robot.sheet.table.selectRow(0)
    save(robot, "queue")


if __name__ == "__main__":
    application = QApplication([])
    with tempfile.TemporaryDirectory() as os.environ["ROTASCAN_HOME"]:
        set_practice(True)
        hospital = start_hospital()
        robot = Robot("--simulate", "--speed", "max", size=(1366, 768))
        try:
            work(robot)
        finally:
            robot.close()
            hospital.shutdown()
