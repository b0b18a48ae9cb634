"""A backup is not made where a disk is missing or a path was mistyped."""

import shutil
from pathlib import Path

import pytest

import rotascan
from rotascan.archive import audit, backup_folder
from rotascan.archive.folders import site


def refused(folder, why):
    before = folder.exists() and sorted(folder.iterdir())
    with pytest.raises(rotascan.InputError, match=f"{why}.*--new"):
        rotascan.back_up(folder)
    assert (folder.exists() and sorted(folder.iterdir())) == before


@pytest.fixture
def usb(tmp_path, monkeypatch):
    """A folder that counts as another disk."""
    folder, disk = tmp_path / "usb", backup_folder._disk
    folder.mkdir()
    monkeypatch.setattr(backup_folder, "_disk", lambda p: p.is_relative_to(folder) or disk(p))
    return folder


def test_a_first_backup_needs_no_option(tmp_path):
    (tmp_path / "notes.txt").touch()
    assert "own disk" in rotascan.back_up(tmp_path / "backup").notes[0]
    assert rotascan.back_up(tmp_path / "backup").notes == ()
    (tmp_path / "second").mkdir()
    assert rotascan.back_up(tmp_path / "second").ok


def test_another_disk_takes_any_number_of_backups(usb):
    for day in ("monday", "tuesday"):
        result = rotascan.back_up(usb / day)
        assert (result.ok, result.notes) == (True, ())


def test_a_backup_that_has_gone_is_not_begun_again_unasked(tmp_path):
    rotascan.back_up(tmp_path)
    shutil.rmtree(tmp_path), tmp_path.mkdir()
    refused(tmp_path, "is not there now")
    assert rotascan.back_up(tmp_path, new=True).ok
    assert rotascan.back_up(tmp_path).ok


def test_nor_is_one_that_the_first_release_made(tmp_path):
    audit.record(site(), "backup", None, details={"copied": 0, "unchanged": 0, "problems": 0})
    refused(tmp_path, "earlier backups are not in it")


def test_a_mistyped_path_is_refused(tmp_path, usb):
    refused(tmp_path / "ubs" / "backup", "there is no folder")
    refused(tmp_path / "ubs", "may be mistyped")
    rotascan.back_up(usb)
    refused(tmp_path, "earlier backups are not in it")


def test_a_folder_under_an_empty_one_is_refused(tmp_path):
    refused(tmp_path / "backup", "as if a disk were not mounted")


@pytest.mark.parametrize("known_by", ["fstab", "its place"])
def test_a_mount_point_without_its_disk_is_refused(known_by, tmp_path, monkeypatch):
    folder = tmp_path / "mnt" / "my disk"
    folder.mkdir(parents=True)
    if known_by == "fstab":
        escaped = folder.as_posix().replace(" ", r"\040")
        (tmp_path / "fstab").write_text(f"# disks\n\nLABEL=b {escaped} ext4 nofail 0 2\n")
        monkeypatch.setattr(backup_folder, "_FSTAB", tmp_path / "fstab")
    else:
        monkeypatch.setattr(backup_folder, "_MOUNT_FOLDERS", [folder.parent])
    refused(folder, "no disk is mounted")
    (folder / "backup.json").write_text("{}")  # as an earlier release left it there by mistake
    refused(folder, "no disk is mounted")
    assert rotascan.back_up(folder, new=True).ok
    assert rotascan.back_up(folder).ok


def test_the_trail_does_not_show_the_path(tmp_path):
    rotascan.back_up(tmp_path / "Fictional", new=True)
    assert "fictional" not in Path(site().trail).read_text().lower()
