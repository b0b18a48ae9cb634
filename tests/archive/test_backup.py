import os
import shutil
from pathlib import Path

import pytest

import rotascan
from rotascan.archive import backup, settings
from rotascan.archive.folders import Site, site, write_atomically
from tests.stored_scans import ADA, BEA, damage, identity, store, traces

SIGNED = {"reason": "typing", "operator": "Test Operator"}


def shelf(folder, name="scans"):
    return sorted(path.read_bytes() for path in (folder / name).glob("*.h5"))


def test_a_backup_can_take_the_place_of_the_archive(folder, tmp_path, monkeypatch):
    paths = store(), store(BEA, tmp_path / f"{BEA.name}.h5", status="aborted")
    rotascan.add_scans(paths)
    pseudonym = rotascan.pseudonym(ADA.id)
    result = rotascan.back_up(folder)
    assert (result.ok, result.copied, result.notes) == (
        True,
        2,
        (f"{folder} is on the archive's own disk, and would be lost with it.",),
    )
    assert shelf(folder) == sorted(path.read_bytes() for path in paths)
    assert not any("Invented" in path.name for path in folder.rglob("*"))

    monkeypatch.setenv("ROTASCAN_HOME", str(shutil.copytree(folder, tmp_path / "restored")))
    assert {record.patient_id for record in rotascan.search_scans()} == {ADA.id, BEA.id}
    assert rotascan.pseudonym(ADA.id) == pseudonym
    assert rotascan.verify_audit(folder).ok
    assert rotascan.back_up(folder).unchanged == 2


def test_only_what_changed_is_copied_and_nothing_earlier_is_lost(folder):
    corrected, deleted, same = store(), store(), store()
    before = [path.read_bytes() for path in (corrected, deleted, same)]
    rotascan.back_up(folder)
    rotascan.correct(corrected, side="right", **SIGNED)
    deleted.unlink()
    result = rotascan.back_up(folder)
    assert (result.ok, result.copied, result.unchanged) == (True, 1, 1)
    assert shelf(folder) == sorted([corrected.read_bytes(), *before[1:]])
    assert shelf(folder, "earlier") == before[:1]


@pytest.mark.parametrize("harm", [damage, lambda path: os.truncate(path, 999)])
def test_a_damaged_scan_never_replaces_its_good_copy(folder, harm):
    path = store()
    good = path.read_bytes()
    rotascan.back_up(folder)
    harm(path)
    assert f"{path} is damaged" in rotascan.back_up(folder).problems[0]
    assert (shelf(folder), shelf(folder, "damaged")) == ([good], [path.read_bytes()])


def test_a_decayed_copy_is_made_again_or_reported(folder):
    path = store()
    os.utime(path, (1e9, 1e9))
    rotascan.back_up(folder)
    (copy,) = (folder / "scans").iterdir()
    damage(copy)
    assert rotascan.back_up(folder, quick=True).copied == 0
    assert rotascan.back_up(folder).copied == 1
    assert shelf(folder) == [path.read_bytes()]
    damage(copy)
    path.unlink()
    assert "has decayed" in rotascan.back_up(folder).problems[0]


def test_a_copy_that_does_not_arrive_whole_fails_the_backup(folder, monkeypatch):
    path, copy = store(), shutil.copyfile

    def faulty(source, target):
        copy(source, target)
        if source == path:
            target.write_bytes(target.read_bytes().replace(b"Fictional", b"Fictiomal"))

    monkeypatch.setattr(backup.shutil, "copyfile", faulty)
    assert not rotascan.back_up(folder).ok
    assert shelf(folder) == []


@pytest.mark.parametrize(("writes", "copied"), [(1, 1), (9, 0)])
def test_a_scan_that_is_being_written_is_copied_or_fails_the_backup(
    writes, copied, folder, monkeypatch
):
    path, copy, times = store(), shutil.copyfile, list(range(writes))

    def disturbed(source, target):
        copy(source, target)
        if source == path and times:
            os.utime(path, (1, times.pop()))

    monkeypatch.setattr(backup.shutil, "copyfile", disturbed)
    result = rotascan.back_up(folder)
    assert (result.ok, result.copied) == (bool(copied), copied)
    assert all("is being written" in problem for problem in result.problems)


def test_a_changed_audit_trail_does_not_replace_its_copy(folder):
    rotascan.back_up(folder, operator="Test Operator")
    good = site().trail.read_bytes()
    site().trail.write_bytes(good.replace(b"Test", b"Else"))
    assert "audit trail" in rotascan.back_up(folder).problems[0]
    assert (folder / "archive" / "audit.jsonl").read_bytes() == good


def test_an_erased_participant_leaves_a_backup_only_on_request(folder):
    store()
    misfiled = store()
    rotascan.back_up(folder)
    as_bea = {"patient_id": BEA.id, "patient_name": BEA.name, "birth_date": BEA.birth_date}
    rotascan.correct(misfiled, **as_bea, **SIGNED)
    rotascan.erase(ADA.id, confirm=ADA.id, operator="Test Operator")
    assert "still here: 2" in rotascan.back_up(folder).notes[0]
    assert rotascan.back_up(folder, drop_erased=True).ok
    assert traces(identity(ADA), folder) == []
    assert shelf(folder) == [misfiled.read_bytes()]


def test_unfit_folders_are_refused(folder, data_folder, tmp_path, monkeypatch):
    rotascan.back_up(folder)
    with pytest.raises(rotascan.InputError, match="inside the archive"):
        rotascan.back_up(data_folder / "scans" / "copy")
    monkeypatch.setenv("ROTASCAN_HOME", str(tmp_path / "another"))
    with pytest.raises(rotascan.InputError, match="backup of another archive"):
        rotascan.back_up(folder)
    with pytest.raises(rotascan.InputError, match="is no backup"):
        rotascan.back_up(data_folder)


def test_settings_follow_the_site_and_their_earlier_states_are_kept(folder, data_folder):
    store()
    for name in ("rig.toml", "clinic.toml", "outbox/a.json"):
        write_atomically(data_folder / name, b"first")
    rotascan.back_up(folder)
    write_atomically(data_folder / "rig.toml", b"second")
    for name in ("clinic.toml", "outbox/a.json"):
        (data_folder / name).unlink()
    assert rotascan.back_up(folder).ok
    assert settings.files(Site(folder)) == [Path("rig.toml")]
    assert (folder / "rig.toml").read_bytes() == b"second"
    earlier = (folder / "earlier" / "settings").iterdir()
    assert {p.name.split("_")[0]: p.read_bytes() for p in earlier} == {
        "rig": b"first",
        "clinic": b"first",
    }


def test_someone_elses_settings_are_not_taken_for_a_backups(folder):
    write_atomically(folder / "rig-spare.toml", b"not ours")
    with pytest.raises(rotascan.InputError, match="is no backup"):
        rotascan.back_up(folder)


def test_what_a_killed_backup_left_of_an_erased_participant_goes_too(folder):
    path = store()
    rotascan.back_up(folder)
    for name in ("arriving.h5", ".arriving.h5.draft"):
        shutil.copy(path, folder / name)
    rotascan.erase(ADA.id, confirm=ADA.id, operator="Test Operator")
    rotascan.back_up(folder, drop_erased=True)
    assert traces(identity(ADA), folder) == []


def test_an_erasure_in_a_copied_backup_reaches_the_earlier_copies(folder, tmp_path, monkeypatch):
    path = store()
    rotascan.back_up(folder)
    rotascan.correct(path, side="right", **SIGNED)
    rotascan.back_up(folder)
    copied = shutil.copytree(folder, tmp_path / "copied")
    monkeypatch.setenv("ROTASCAN_HOME", str(copied))
    rotascan.erase(ADA.id, confirm=ADA.id, operator="Test Operator")
    assert traces(identity(ADA), copied) == []
