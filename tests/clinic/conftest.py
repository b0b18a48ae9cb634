import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path

import pytest
import tomli_w
from pydicom.dataset import Dataset
from pynetdicom import AE, evt
from pynetdicom.sop_class import SecondaryCaptureImageStorage, Verification

import rotascan
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import ScanWriter, write_imported
from rotascan.archive.folders import new_scan_path
from rotascan.clinic import clinic_settings_path
from rotascan.evaluation.phantoms import measure
from rotascan.imaging.methods import reconstruct
from tests.clinic.quadrants import CASES, PROTOCOL, phantom_of
from tests.stored_scans import edited

DAY = date(2024, 5, 6)
NAME = "Fictional^Zoë=试验^样本"
UID = "2.25.123456789"


@cache
def _s21():
    return measure(phantom_of(CASES[0]), PROTOCOL, seed=0).s21


_IMAGES = {}


@pytest.fixture(autouse=True)
def image_once(monkeypatch):
    """Most of these tests image the same numbers, under different names."""

    def remembered(data, *choices, **settings):
        if (key := (data.s21.tobytes(), choices, *settings.items())) not in _IMAGES:
            _IMAGES[key] = reconstruct(data, *choices, **settings)
        return _IMAGES[key]

    monkeypatch.setattr("rotascan.imaging.methods.reconstruct", remembered)


@pytest.fixture
def stored(exam):
    """stored(**changes to the exam): a measured scan in the archive, made without scanning."""

    def store(source="measured", flagged=False, status="complete", start_time=None, **changes):
        path = new_scan_path()
        header = Header(exam=exam.replace(**changes), protocol=PROTOCOL, source=source)
        header = replace(header, start_time=start_time or header.start_time)
        write_imported(path, header, PROTOCOL.sweep.frequency_hz, _s21())
        if status != "complete":
            with edited(path) as file:
                file["entry/acquisition/acquired"][-1, -1] = 0
        writer = ScanWriter(path)
        if flagged:
            writer.add_finding(rotascan.Finding("movement", "The breast moved in pass 2.", (1,)))
        writer.set_status(status)
        writer.close()
        return rotascan.open_scan(path)

    return store


@pytest.fixture
def configure():
    """configure(pacs={"port": 104}) writes the site's file, with its peers on loopback."""

    def write(**peers):
        usual = {"host": "127.0.0.1", "ae_title": "PEER", "timeout_s": 30}
        text = tomli_w.dumps({name: usual | peer for name, peer in peers.items()})
        clinic_settings_path().write_text(text, encoding="utf-8")

    return write


@pytest.fixture
def dcmtk(program):
    """dcmtk("storescp", options...) gives a port. Its servers cannot be told where to bind."""
    with ExitStack() as stack:

        def start(name, *options):
            program("ip")
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            command = [program("unshare"), "--map-root-user", "--net", sys.executable]
            command += [Path(__file__).with_name("isolated.py"), str(listener.fileno())]
            # In an activated environment, pynetdicom's own storescp comes first on the path.
            server = Path(program("wlmscpfs")).with_name(name)
            command += [server, "--single-process", "--disable-host-lookup", *options]
            stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
            )
            return listener.getsockname()[1]

        yield start


@pytest.fixture
def schedule(tmp_path):
    """Adds an entry to the files that wlmscpfs serves under the title PEER."""
    folder = tmp_path / "PEER"
    folder.mkdir()
    (folder / "lockfile").touch()

    def add(
        day=DAY, time="0930", modality="OT", charset="ISO_IR 192", order="Both sides", **changes
    ):
        step, entry = Dataset(), Dataset()
        step.Modality, step.ScheduledStationAETitle = modality, "ROTASCAN"
        step.ScheduledProcedureStepStartDate = f"{day:%Y%m%d}"
        step.ScheduledProcedureStepStartTime = time
        step.ScheduledProcedureStepID, step.ScheduledProcedureStepDescription = "1", order
        entry.SpecificCharacterSet, entry.ScheduledProcedureStepSequence = charset, [step]
        entry.RequestedProcedureID, entry.RequestedProcedureDescription = "1", "Microwave"
        usual = {"PatientName": NAME, "PatientID": "TEST-0001", "PatientBirthDate": "19700304"}
        entry.update(usual | {"AccessionNumber": "A-1", "StudyInstanceUID": UID} | changes)
        entry.save_as(folder / f"{len(list(folder.iterdir()))}.wl", implicit_vr=True)

    return add


@pytest.fixture
def certify(program, tmp_path):
    """certify("pacs") gives the key and the self-signed certificate of a peer on loopback."""

    def make(name):
        key, certificate = (str(tmp_path / f"{name}.{kind}") for kind in ("key", "pem"))
        command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        command += ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*command, "-keyout", key, "-out", certificate], check=True)
        return key, certificate

    return make


@pytest.fixture
def validate(program):
    """validate(path) gives the errors that dciodvfy finds."""

    def errors(path):
        done = subprocess.run([program("dciodvfy"), path], capture_output=True, check=False)
        lines = (done.stdout + done.stderr).decode(errors="replace").splitlines()
        assert "SCImage" in lines
        return [line for line in lines if "Error" in line]

    return errors


class Pacs:
    """Keeps what it accepts. `answer(dataset)` gives the status."""

    def __init__(self):
        self.images, self.answer = [], lambda dataset: 0
        self.entity = AE("PEER")
        self.entity.require_called_aet = True
        for service in (SecondaryCaptureImageStorage, Verification):
            self.entity.add_supported_context(service)
        handlers = [(evt.EVT_C_STORE, self._store)]
        server = self.entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
        self.port = server.server_address[1]

    def _store(self, event):
        if (status := self.answer(event.dataset)) in (0, 0xB000):
            self.images.append(event.dataset)
        return status


@pytest.fixture
def pacs(configure):
    pacs = Pacs()
    configure(pacs={"port": pacs.port})
    yield pacs
    pacs.entity.shutdown()


@pytest.fixture
def closed_port():
    """Ours for the whole test, and refusing connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
