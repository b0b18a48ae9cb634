import json
import shutil
import socket
import subprocess
import sys
import threading

import pytest

import rotascan
from rotascan import InputError
from rotascan.archive import restore_backup
from rotascan.clinic import cancel_send, clinic_settings
from tests.stored_scans import identity, traces

SIGNED = {"reason": "A slip", "operator": "Test Operator"}


def states(sends):
    return [send.state for send in sends]


def test_nothing_is_queued_or_contacted_unless_configured(rig_up, exam, tiny, data_folder):
    scan = rig_up()[1].scan(exam, tiny)
    assert rotascan.deliver() == []
    assert not (data_folder / "outbox").exists()
    for call in (rotascan.worklist, lambda: rotascan.queue_send(scan)):
        with pytest.raises(InputError, match="is configured"):
            call()


def test_a_simulated_scan_is_not_sent_by_default(pacs, rig_up, exam, tiny):
    scan = rig_up()[1].scan(exam, tiny)
    with pytest.raises(InputError, match="SIMULATED"):
        rotascan.queue_send(scan, allow_flagged=True)
    assert rotascan.outbox() == rotascan.deliver() == pacs.images == []


def test_a_scan_is_queued_from_its_start_and_goes_once_complete(
    pacs, configure, rig_up, exam, tiny, steer
):
    configure(pacs={"port": pacs.port, "accept_simulated": True})
    _, scanner = rig_up()
    job = steer(5, "abort", lambda: scanner.start_scan(exam, tiny))
    with pytest.raises(rotascan.AbortedError):
        job.wait()
    assert states(rotascan.deliver()) == states(rotascan.outbox()) == ["held"]
    assert pacs.images == []
    scanner.resume(job.path)
    assert states(rotascan.deliver()) == ["sent"]
    assert (len(pacs.images), rotascan.outbox()) == (1, [])
    assert rotascan.audit_entries()[-1].action == "send"


def test_a_broken_outbox_does_not_stop_a_scan(configure, rig_up, exam, tiny, data_folder, caplog):
    configure(pacs={"port": 1, "accept_simulated": True})
    (data_folder / "outbox").write_text("in the way")
    assert rig_up()[1].scan(exam, tiny).complete
    assert "not queued" in caplog.text


def test_an_outage_costs_one_try_and_loses_nothing(
    pacs, configure, closed_port, stored, exam, data_folder
):
    configure(pacs={"port": closed_port})
    for side in ("left", "right"):
        rotascan.queue_send(stored(side=side))
    assert states(rotascan.deliver()) == ["waiting"] * 2
    assert [send.attempts for send in rotascan.outbox()] == [1, 0]
    assert all("Cannot connect" in send.message for send in rotascan.outbox())
    assert traces(identity(exam.patient), data_folder / "outbox") == []
    configure(pacs={"port": pacs.port})
    assert states(rotascan.deliver()) == ["sent"] * 2
    assert sorted(image.Laterality for image in pacs.images) == ["L", "R"]


@pytest.mark.parametrize("said", [b"", b"\x02\x00\x00\x00\x10\x00half a message", b"HTTP/1.1 400"])
def test_a_peer_that_hangs_or_babbles_is_given_up_on(configure, stored, said):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        configure(pacs={"port": listener.getsockname()[1], "timeout_s": 0.3})
        given_up = threading.Event()

        def hang():
            with listener.accept()[0] as connection:
                connection.sendall(said)
                given_up.wait()

        rotascan.queue_send(stored())
        (peer := threading.Thread(target=hang, daemon=True)).start()
        (send,) = rotascan.deliver()
        given_up.set()
        peer.join()
    assert send.state == "waiting"
    assert "no answer in 0.3 s" in send.message


def test_a_pacs_that_hangs_on_one_image_does_not_starve_the_next(pacs, configure, stored):
    configure(pacs={"port": pacs.port, "timeout_s": 1})
    given_up = threading.Event()
    pacs.answer = lambda image: (given_up.wait(), 0xA700)[1] if image.Laterality == "L" else 0
    for side in ("left", "right"):
        rotascan.queue_send(stored(side=side))
    assert states(rotascan.deliver()) == ["waiting"] * 2
    given_up.set()
    configure(pacs={"port": pacs.port})
    assert states(rotascan.deliver()) == ["sent", "waiting"]


def test_a_wrong_title_is_named(pacs, configure, stored):
    configure(pacs={"port": pacs.port, "ae_title": "WRONG"})
    rotascan.queue_send(stored())
    assert "AE titles" in rotascan.deliver()[0].message


def test_one_refused_image_holds_up_no_other(pacs, stored):
    pacs.answer = lambda image: 0xA700 if image.Laterality == "L" else 0xB000
    for side in ("left", "right"):
        rotascan.queue_send(stored(side=side))
    assert states(rotascan.deliver()) == ["waiting", "sent"]
    assert "status A700" in rotascan.outbox()[0].message


def test_a_kill_during_a_send_loses_nothing_and_makes_no_duplicate(pacs, stored):
    rotascan.queue_send(stored())
    arrived = threading.Event()
    with subprocess.Popen([sys.executable, "-m", "rotascan", "pacs", "send"]) as sender:
        pacs.answer = lambda image: (sender.kill(), sender.wait(), arrived.set(), 0)[-1]
    assert arrived.wait(60)
    pacs.answer = lambda image: 0
    assert states(rotascan.deliver()) == ["sent"]
    assert len({image.SOPInstanceUID for image in pacs.images}) == 1


def test_only_one_program_delivers_and_a_correction_meanwhile_is_not_lost(pacs, stored):
    scan, rivals = stored(), []
    rotascan.queue_send(scan)

    def meanwhile(image):
        rivals.append(rotascan.deliver())
        rotascan.correct(scan, side="right", **SIGNED)
        return 0

    pacs.answer = meanwhile
    assert (states(rotascan.deliver()), rivals) == (["sent"], [[]])
    pacs.answer = lambda image: 0
    (again,) = rotascan.deliver()
    assert [image.Laterality for image in pacs.images] == ["L", "R"]
    assert f"replaces image {pacs.images[0].SOPInstanceUID}" in again.message


def test_a_correction_is_sent_only_for_a_scan_that_was(pacs, stored):
    sent, kept = stored(), stored()
    rotascan.queue_send(sent)
    rotascan.deliver()
    for scan in (sent, kept):
        rotascan.correct(scan, side="right", **SIGNED)
    assert [send.scan_id for send in rotascan.outbox()] == [sent.header.scan_id]


@pytest.mark.parametrize("doubt", [{"flagged": True}, {"status": "aborted"}])
def test_an_unsound_scan_goes_only_on_request_and_marked(pacs, stored, doubt):
    scan = stored(**doubt)
    with pytest.raises(rotascan.UnsoundScanError):
        rotascan.queue_send(scan)
    rotascan.queue_send(scan, allow_flagged=True)
    rotascan.deliver()
    assert pacs.images[0].SeriesDescription.startswith(("FLAGGED", "INCOMPLETE"))


def test_the_scan_is_found_after_a_move_a_swap_and_damage_to_its_entry(pacs, stored, data_folder):
    scan = stored()
    rotascan.queue_send(scan)
    scan.path.rename(scan.path.with_name("moved.h5"))
    stored(side="right").path.rename(scan.path)
    rotascan.queue_send(other := stored())
    (data_folder / "outbox" / f"{other.header.scan_id}.json").write_text("{")
    assert states(rotascan.deliver()) == ["sent"] * 2
    assert [image.Laterality for image in pacs.images] == ["L", "L"]


def test_a_lost_file_is_held_until_cancelled(pacs, stored):
    scan = stored()
    rotascan.queue_send(scan)
    scan.path.unlink()
    assert states(rotascan.deliver()) == ["held"]
    cancel_send(scan.path)
    assert rotascan.outbox() == []


def test_erasure_empties_her_part_of_the_queue(pacs, stored):
    rotascan.queue_send(stored())
    rotascan.erase("TEST-0001", confirm="TEST-0001", operator="Test Operator")
    assert rotascan.deliver() == pacs.images == []


def test_the_command_line_shows_the_queue_and_fails_while_it_waits(
    configure, closed_port, stored, cli
):
    configure(pacs={"port": closed_port})
    scan = stored()
    done = cli("pacs", "send", scan.path)
    assert done.returncode == 1
    assert "Cannot connect to PEER" in done.stdout
    (send,) = json.loads(cli("pacs", "queue", "--json").stdout)["sends"]
    assert (send["scan_id"], send["state"], send["attempts"]) == (scan.header.scan_id, "waiting", 1)


@pytest.mark.parametrize(
    ("peer", "cause"),
    [({"port": 0}, "pacs.port"), ({"port": 1, "ae_title": "É"}, "ASCII"), ({"prot": 1}, "'port'")],
)
def test_a_slip_in_the_settings_is_named(configure, peer, cause):
    configure(pacs=peer)
    with pytest.raises(InputError, match=cause):
        clinic_settings()


def test_a_restored_site_sends_what_was_waiting(pacs, stored, data_folder, tmp_path, monkeypatch):
    rotascan.queue_send(stored(side="right"))
    rotascan.back_up(tmp_path / "backup", new=True)
    shutil.rmtree(data_folder)
    monkeypatch.setenv("ROTASCAN_HOME", str(tmp_path / "new"))
    restore_backup(tmp_path / "backup")
    (sent,) = rotascan.deliver()
    assert (sent.state, sent.path) == ("sent", rotascan.search_scans()[0].path)
    assert [image.Laterality for image in pacs.images] == ["R"]
