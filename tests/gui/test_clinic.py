"""The worklist and the PACS queue, through the real window and a DICOM peer on loopback."""

from datetime import datetime

import pytest
import tomli_w
from pydicom import Dataset
from pynetdicom import AE, evt
from pynetdicom.sop_class import ModalityWorklistInformationFind, SecondaryCaptureImageStorage
from rotascan.clinic import clinic_settings_path

from tests.gui.robot import BEA

NAME, STUDY = "Müller^Zoë", "2.25.1234"
OUT_OF_RESOURCES = 0xA700


class Peer:
    def __init__(self):
        self.images, self.status = [], 0
        self.entity = AE("PEER")
        for service in (ModalityWorklistInformationFind, SecondaryCaptureImageStorage):
            self.entity.add_supported_context(service)
        handlers = [(evt.EVT_C_FIND, self._find), (evt.EVT_C_STORE, self._store)]
        server = self.entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
        self.port = server.server_address[1]

    def _find(self, event):
        step, entry = Dataset(), Dataset()
        step.ScheduledProcedureStepStartDate = f"{datetime.now().astimezone():%Y%m%d}"
        step.ScheduledProcedureStepStartTime, step.Modality = "0930", "OT"
        entry.SpecificCharacterSet = "ISO_IR 192"
        entry.PatientID, entry.PatientName, entry.PatientBirthDate = "W-1", NAME, "19700314"
        entry.AccessionNumber, entry.StudyInstanceUID = "A-77", STUDY
        entry.ScheduledProcedureStepSequence = [step]
        yield 0xFF00, entry

    def _store(self, event):
        if not self.status:
            self.images.append(event.dataset)
        return self.status


@pytest.fixture
def peer():
    peer = Peer()
    address = {"host": "127.0.0.1", "port": peer.port, "ae_title": "PEER", "timeout_s": 60}
    settings = {
        "worklist": address,
        "pacs": address | {"accept_simulated": True, "automatic": False},
    }
    clinic_settings_path().write_text(tomli_w.dumps(settings))
    yield peer
    peer.entity.shutdown()


def test_a_worklist_patient_is_scanned_and_her_image_waits_until_the_pacs_takes_it(peer, homed):
    robot = homed()
    robot.press("New patient")
    robot.press("Pick from the worklist")
    robot.sheet.table.selectRow(0)
    robot.press("This is her")
    robot.fill_form({}, side="Right")
    robot.press("Continue to Position")
    robot.start()

    peer.status = OUT_OF_RESOURCES
    robot.press("Send to PACS")
    robot.press("Send")
    robot.press("Close")
    robot.press("Next patient")
    robot.press("PACS: 1 waiting")
    assert "Not sent yet" in robot.text()
    assert "Müller" not in robot.text(hidden_too=True)

    peer.status = 0
    robot.press("Try now")
    assert "Nothing is waiting" in robot.text()
    (image,) = peer.images
    assert (image.PatientName, image.AccessionNumber, image.StudyInstanceUID) == (
        NAME,
        "A-77",
        STUDY,
    )
    assert image.Laterality == "R"


def test_without_settings_neither_is_offered_and_broken_ones_are_reported(homed):
    robot = homed()
    robot.press("New patient")
    assert not {"Pick from the worklist", "PACS queue"} & robot.buttons().keys()

    clinic_settings_path().write_text("[pacs")
    robot.flow.clinic.refresh()
    robot.press("Cancel")
    assert "The worklist and the PACS cannot be used" in robot.text()
    assert "New patient" in robot.buttons()


def test_correcting_the_id_of_a_worklist_patient_leaves_her_order_behind(peer, homed, scans):
    robot = homed()
    robot.press("New patient")
    robot.press("Pick from the worklist")
    robot.sheet.table.selectRow(0)
    robot.press("This is her")
    robot.fill_form({})
    robot.press("Continue to Position")
    robot.start()

    robot.press("Correct")
    robot.fill({"Patient ID": "w-1", "Reason": "Picked the wrong row"})
    assert "accession number" not in robot.text(), "it is still her ID"
    robot.fill(BEA)
    assert "accession number" in robot.text()
    robot.press("Correct")
    robot.press("Scan the other breast")
    robot.start()
    assert [
        (scan.exam.patient.id, scan.exam.accession_number, scan.exam.study_instance_uid)
        for scan in scans()
    ] == [("T-0002", None, None)] * 2
