import subprocess
import sys
from contextlib import nullcontext

import pytest

import rotascan
from rotascan.archive.folders import site
from tests.stored_scans import identity, traces

KILLED_SCAN = """
import os, sys, rotascan
from rotascan.acquisition.scanfile.writer import ScanWriter
ScanWriter.mark_checked = lambda *_: os._exit(9)
exam, protocol = rotascan.Exam.from_toml(sys.argv[1]), rotascan.Protocol.from_toml(sys.argv[2])
with rotascan.simulate(speed="max", seed=1) as simulator, rotascan.connect(simulator.rig) as rig:
    rig.scan(exam, protocol, sys.argv[3])
"""


def test_a_killed_scan_its_resume_and_a_repeat_are_on_record(tmp_path, tiny, exam, rig_up):
    path = tmp_path.resolve() / "outside.h5"
    command = [sys.executable, "-X", "utf8", "-c", KILLED_SCAN, exam.to_toml(), tiny.to_toml()]
    assert subprocess.run([*command, path], check=False).returncode == 9
    (offered,) = rotascan.interrupted_scans(exam.patient.id)
    assert (offered.path, offered.acquired) == (path, 24)

    _, scanner = rig_up()
    scanner.resume(path, operator="Second Operator")
    scanner.resume(path, repeat=[1])

    entries = rotascan.audit_entries()
    assert [(entry.action, entry.operator) for entry in entries] == [
        ("scan", exam.operator),
        ("resume", "Second Operator"),
        ("end", "Second Operator"),
        ("repeat", None),
        ("end", None),
    ]
    assert entries[-1].details.items() >= {"status": "complete", "repeated_passes": 1}.items()
    assert {(e.pseudonym, *e.scans) for e in entries} == {
        (rotascan.pseudonym(exam.patient.id), offered.scan_id)
    }
    assert rotascan.verify_audit().ok
    assert rotascan.search_scans()[0].status == "complete"
    assert traces(identity(exam.patient), site().trail) == []


@pytest.mark.parametrize("trouble", ["no folder", "index in the way", "held by another"])
def test_trouble_with_the_archive_does_not_stop_a_scan(
    trouble, tmp_path, tiny, exam, rig_up, caplog, monkeypatch
):
    monkeypatch.setattr("rotascan.archive.scan_audit.PATIENT_WAITING_S", 0.01)
    _, scanner = rig_up()
    if trouble == "no folder":
        site().records.touch()
    elif trouble == "index in the way":
        site().index.mkdir(parents=True)
    with site().lock(site().trail) if trouble == "held by another" else nullcontext():
        assert rotascan.find_clash(exam.patient) is None
        scan = scanner.scan(exam, tiny, tmp_path / "scan.h5")
    assert rotascan.verify(scan).ok
    assert "The scan is safe, but could not be" in caplog.text
    assert not any(text in caplog.text for text in identity(exam.patient))
