import shutil
import sys

import pytest

import rotascan
from rotascan.archive import backup, restore_backup
from rotascan.archive.folders import site, write_atomically
from rotascan.clinic import clinic_settings, clinic_settings_path
from rotascan.service import default_rig, save_default_rig
from tests.stored_scans import ADA, BEA, damage, identity, store, traces

SIGNED = {"operator": "Test Operator"}


@pytest.fixture
def move(tmp_path, monkeypatch):
    """move() goes on at a new computer, and gives its data folder."""

    def to_new_computer():
        monkeypatch.setenv("ROTASCAN_HOME", str(tmp_path / "new"))
        return tmp_path / "new"

    return to_new_computer


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_restored_site_goes_on_where_the_lost_one_stopped(folder, move, cli, tmp_path):
    rotascan.add_scans([store(), store(BEA, tmp_path / "elsewhere.h5")])
    save_default_rig(rotascan.REFERENCE_RIG)
    clinic_settings_path().write_text('ae_title = "FICTIONAL"')
    check = "daily-check", "--simulate", "--speed", "max"
    assert cli(*check, "--set-baseline").returncode == 0
    pseudonym = rotascan.pseudonym(ADA.id)
    rotascan.back_up(folder)
    before = contents(folder)

    move()
    assert rotascan.pseudonym(ADA.id) != pseudonym  # a look round has made another secret
    result = restore_backup(folder, **SIGNED)

    assert (result.scans, result.problems, result.notes) == (2, (), ())
    assert contents(folder) == before
    assert {record.patient_id for record in rotascan.search_scans()} == {ADA.id, BEA.id}
    assert rotascan.pseudonym(ADA.id) == pseudonym
    assert default_rig() == rotascan.REFERENCE_RIG
    assert clinic_settings().ae_title == "FICTIONAL"
    assert cli(*check).returncode == 0
    assert rotascan.audit_entries()[-1].action == "restore"
    assert rotascan.verify_audit(folder).ok
    again = rotascan.back_up(folder)
    assert (again.ok, again.copied, again.unchanged) == (True, 0, 2)
    assert "before the restore" in " ".join(rotascan.plan_erasure(BEA.id).out_of_reach)


def test_an_erased_participant_does_not_come_back(folder, move):
    store(), store(BEA)
    rotascan.back_up(folder)
    rotascan.erase(ADA.id, confirm=ADA.id, **SIGNED)
    rotascan.back_up(folder)
    new = move()
    result = restore_backup(folder)
    assert (result.scans, len(result.notes)) == (1, 1)
    assert traces(identity(ADA), new) == []


def test_of_two_versions_the_corrected_one_comes_back(folder, move, monkeypatch):
    path = store()
    rotascan.back_up(folder)
    rotascan.correct(path, side="right", reason="typing", **SIGNED)
    monkeypatch.setattr(backup._BackupRun, "move_earlier_versions", lambda _: sys.exit())
    with pytest.raises(SystemExit):
        rotascan.back_up(folder)
    move()
    restore_backup(folder)
    assert [record.side for record in rotascan.search_scans()] == ["right"]


def test_a_decayed_copy_is_named_and_the_rest_come_back(folder, move):
    store(), store(BEA)
    rotascan.back_up(folder)
    damage(decayed := next((folder / "scans").iterdir()))
    move()
    assert restore_backup(folder).problems == (f"{decayed} has decayed, and was not restored.",)
    assert len(rotascan.search_scans()) == 1


def test_a_restore_that_was_cut_short_is_finished_by_the_next(folder, move):
    store(), store(BEA)
    rotascan.back_up(folder)
    move()
    with pytest.raises(SystemExit):
        restore_backup(folder, progress=lambda *_: sys.exit())
    assert (restore_backup(folder).scans, len(rotascan.search_scans())) == (1, 2)


def test_nothing_is_overwritten(folder, move, data_folder):
    write_atomically(data_folder / "clinic.toml", b"# old")
    rotascan.back_up(folder)
    with pytest.raises(rotascan.InputError, match="is in use"):
        restore_backup(folder)
    write_atomically(settings := move() / "clinic.toml", b"# new")
    assert "is kept" in restore_backup(folder).notes[0]
    assert settings.read_bytes() == b"# new"


def test_scans_that_outlived_the_audit_trail_are_neither_doubled_nor_put_back(folder):
    corrected, lost = store(), store(BEA)
    rotascan.back_up(folder)
    rotascan.correct(corrected, side="right", reason="typing", **SIGNED)
    shutil.rmtree(site().records)
    lost.unlink()
    assert restore_backup(folder).scans == 1
    found = sorted((record.patient_id, record.side) for record in rotascan.search_scans())
    assert found == [(ADA.id, "right"), (BEA.id, "left")]


def test_the_secret_of_another_archive_is_not_replaced(folder, move):
    rotascan.back_up(folder)
    move()
    store()
    pseudonym = rotascan.pseudonym(ADA.id)
    with pytest.raises(rotascan.InputError, match="another site secret"):
        restore_backup(folder)
    assert rotascan.pseudonym(ADA.id) == pseudonym


def test_a_scan_that_was_never_copied_sound_is_mentioned(folder, move):
    damage(store())
    rotascan.back_up(folder)
    move()
    assert "only copy" in restore_backup(folder).problems[0]


def test_what_is_no_whole_backup_is_refused(folder, move):
    store()
    rotascan.back_up(folder)
    move()
    (folder / "archive" / "site-secret").write_text("decayed")
    with pytest.raises(rotascan.StorageError, match="missing or damaged"):
        restore_backup(folder)
    shutil.rmtree(folder)
    with pytest.raises(rotascan.InputError, match="no finished backup"):
        restore_backup(folder)
    assert rotascan.search_scans() == []
