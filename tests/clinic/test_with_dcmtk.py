"""Servers that others wrote give us the patient and take the image."""

import json
import logging
from datetime import date, datetime

import pydicom
import pytest
from typer.testing import CliRunner

import rotascan
from rotascan.acquisition.request import make_request
from rotascan.cli import main
from rotascan.cli.clinic import app
from tests.clinic.conftest import DAY, NAME, UID
from tests.clinic.quadrants import PROTOCOL


def test_from_the_worklist_through_a_scan_to_the_pacs(
    schedule, dcmtk, configure, cli, validate, tmp_path
):
    schedule(day=datetime.now().astimezone().date())
    (received := tmp_path / "received").mkdir()
    configure(
        worklist={"port": dcmtk("wlmscpfs", "--keep-char-set", "-dfp", tmp_path)},
        pacs={"port": dcmtk("storescp", "-od", received), "accept_simulated": True},
    )
    (protocol := tmp_path / "protocol.toml").write_text(PROTOCOL.to_toml())
    done = cli(
        *("scan", "--simulate", "--speed", "max", "--seed", 1, "--protocol", protocol, "--json"),
        *("--worklist", "A-1", "--side", "right", "--cup", 110, "--operator", "Test Operator"),
    )
    assert done.returncode == 0, done.stderr
    assert "PACS: Sent to PEER" in done.stderr
    (path,) = received.iterdir()
    assert validate(path) == []
    image = pydicom.dcmread(path)
    assert NAME.encode() in path.read_bytes()
    assert (image.PatientName, image.PatientID) == (NAME, "TEST-0001")
    assert (image.PatientBirthDate, image.Laterality) == ("19700304", "R")
    assert (image.AccessionNumber, image.StudyInstanceUID) == ("A-1", UID)
    assert image.SeriesDescription.startswith("SIMULATED")

    rotascan.queue_send(json.loads(done.stdout)["path"])
    assert [send.state for send in rotascan.deliver()] == ["sent"]
    assert list(received.iterdir()) == [path]  # the same UID, so the same file


def test_the_list_is_the_days_for_our_modality_in_order_and_is_not_logged(
    schedule, dcmtk, configure, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    schedule(time="1400", PatientID="TEST-LATE")
    schedule(time="083015.5")
    schedule(PatientID="TEST-CT", modality="CT")
    schedule(PatientID="TEST-OTHER-DAY", day=date(2024, 5, 7))
    schedule(PatientID="TEST-UNBORN", PatientBirthDate="29990101")
    configure(worklist={"port": dcmtk("wlmscpfs", "--keep-char-set", "-dfp", tmp_path)})
    found = rotascan.worklist(DAY)
    assert [entry.patient.id for entry in found.entries] == ["TEST-0001", "TEST-LATE"]
    first = found.entries[0]
    assert (first.scheduled.hour, first.scheduled.minute, first.description) == (
        8,
        30,
        "Microwave: Both sides",
    )
    assert len(found.problems) == 1
    assert "birth_date" in found.problems[0]
    assert not any(part in caplog.text + repr(found) for part in ("TEST-", "Fictional", "19700304"))


@pytest.mark.parametrize(
    ("charset", "option", "settings", "intact"),
    [
        ("ISO_IR 100", "--keep-char-set", {}, True),
        ("ISO_IR 192", "--return-no-char-set", {}, True),
        ("ISO_IR 100", "--return-no-char-set", {"encoding": "latin-1"}, True),
        ("ISO_IR 100", "--return-no-char-set", {}, False),
    ],
)
def test_a_name_is_intact_or_left_out_never_garbled(
    schedule, dcmtk, configure, tmp_path, charset, option, settings, intact
):
    schedule(charset=charset, PatientName="Fictional^Zoë Müller")
    configure(worklist={"port": dcmtk("wlmscpfs", option, "-dfp", tmp_path), **settings})
    found = rotascan.worklist(DAY)
    assert [entry.patient.name for entry in found.entries] == ["Fictional^Zoë Müller"] * intact
    assert ["Set `encoding`" in problem for problem in found.problems] == [True] * (not intact)


def test_the_commands_list_the_day_and_say_which_peer_is_down(
    schedule, dcmtk, configure, closed_port, tmp_path
):
    schedule()
    configure(worklist={"port": dcmtk("wlmscpfs", "-dfp", tmp_path)}, pacs={"port": closed_port})
    listed = CliRunner().invoke(app, ["worklist", "--date", str(DAY)])
    assert listed.stdout.splitlines()[1].split()[:8] == [
        *("09:30", "A-1", "TEST-0001"),
        *("Fictional,", "Zoë", "/", "试验,", "样本"),
    ]
    checked = CliRunner().invoke(app, ["pacs", "check"])
    worklist, pacs = checked.stdout.splitlines()
    assert (checked.exit_code, worklist[-8:]) == (1, "answers.")
    assert pacs.startswith("PACS: Cannot connect")


@pytest.mark.parametrize("fault", ["--refuse", "--abort-during", "--abort-after"])
def test_an_image_stays_queued_until_it_is_confirmed(stored, dcmtk, configure, tmp_path, fault):
    configure(pacs={"port": dcmtk("storescp", "-od", tmp_path, fault)})
    rotascan.queue_send(stored())
    assert [send.state for send in rotascan.deliver()] == ["waiting"]
    assert rotascan.outbox()[0].attempts == 1


def test_nothing_is_sent_to_a_pacs_whose_certificate_is_not_trusted(
    stored, dcmtk, configure, certify, tmp_path
):
    (received := tmp_path / "received").mkdir()
    (key, certificate), (_, strangers) = certify("pacs"), certify("stranger")
    port = dcmtk("storescp", "-od", received, "+tls", key, certificate, "--ignore-peer-cert")
    for tls, said in {
        strangers: "No trusted TLS connection",
        "missing.pem": "The TLS files",
        certificate: "Sent",
    }.items():
        assert not any(received.iterdir())
        configure(pacs={"port": port, "tls": True, "ca_file": tls})
        rotascan.outbox() or rotascan.queue_send(stored())
        assert rotascan.deliver()[0].message.startswith(said)


def test_the_commands_move_a_visit_to_the_right_order_and_follow_it_up(
    schedule, stored, dcmtk, configure, pacs, tmp_path
):
    def run(*words):
        done = CliRunner().invoke(main.app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0
        return done.output

    today = datetime.now().astimezone().date()
    schedule(day=today, order="Breast, left", PatientID="TEST-0999", MedicalAlerts="Pacemaker")
    worklist = dcmtk("wlmscpfs", "--keep-char-set", "-dfp", tmp_path)
    configure(worklist={"port": worklist}, pacs={"port": pacs.port})
    left, right, who = stored(side="left").path, stored(side="right").path, ("--operator", "Demo")
    assert "PACS: Sent" in run("visit", "accept", left, *who)
    run("visit", "reject", right, *who, "--reason", "Not ordered")
    run("visit", "note", left, *who, "--kind", "deviation", "--text", "A week late")
    linking = "--scope", "visit", "--worklist", "A-1", "--reason", "Wrong patient"
    assert "Outdated images in the PACS: 1" in run("archive", "correct", left, *who, *linking)
    assert [image.AccessionNumber for image in pacs.images] == ["", "A-1"]
    assert "A week late" in run("visit", "show", "--patient-id", "TEST-0999")
    assert pacs.images[0].SOPInstanceUID in run("pacs", "tasks")
    (task,) = json.loads(run("pacs", "tasks", "--json"))["tasks"]
    run("pacs", "close", task["task"], *who, "--note", "Removed")
    assert "No task is open" in run("pacs", "tasks")

    exam = rotascan.open_scan(right).exam
    assert exam.alerts == "Pacemaker"
    with pytest.raises(rotascan.InputError, match="The order is for her left breast"):
        make_request(rotascan.REFERENCE_RIG, exam, PROTOCOL, tmp_path / "new.h5", "stepped", None)
