"""Decide whether a folder may take a backup.

Where a disk is not mounted, or a path is mistyped, a folder on this computer's own disk takes the
place of the one that was meant. A backup there would look sound, protect nothing, and leave the
patients' names and the site secret where nobody guards them.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rotascan.acquisition.files import sync_folder, writing
from rotascan.archive import copies, places, settings
from rotascan.archive.audit import AuditEntry, Detail
from rotascan.archive.folders import Site, write_atomically
from rotascan.archive.pseudonyms import load_pseudonyms
from rotascan.protocols.errors import InputError

_MOUNT_FOLDERS = tuple(map(Path, ("/mnt", "/media", "/run/media", "/Volumes")))
_FSTAB = Path("/etc/fstab")


def prepare(site: Site, target: Site, entries: Sequence[AuditEntry], new: bool) -> list[str]:
    """Make `target` a backup of this site or refuse it, and return notes for the operator.

    `entries` is the site's audit trail. `new` is the operator's word that this folder is meant.
    """
    folder, secret = target.folder, load_pseudonyms(site)
    if any(map(folder.is_relative_to, [site.folder.resolve(), *places.scan_folders(site)])):
        raise InputError(f"{folder} is inside the archive.", "Choose a folder on another disk.")
    notes = []
    with writing(folder):
        if not (begun := copies.fingerprints_file(target).exists()):
            _check_free(target)
        if not new and (doubt := _doubt(site, folder, begun, entries)):
            raise InputError(
                f"Nothing was backed up to {folder}: {doubt}.",
                "Connect the disk, or correct the path. If you do mean this folder, run the "
                "command once with --new (new=True in Python, 'New backup' in the console).",
            )
        if not begun:
            write_atomically(copies.fingerprints_file(target), b"{}")
            sync_folder(folder.parent)  # the user may have made the folder a moment ago
            if _disk(folder) == _disk(site.folder):
                notes.append(f"{folder} is on the archive's own disk, and would be lost with it.")
        target.make_folders()
        if not target.secret.exists():
            write_atomically(target.secret, site.secret.read_bytes())
    if load_pseudonyms(target) != secret:
        raise InputError(f"{folder} is the backup of another archive.", "Choose another.")
    return notes


def audit_details(site: Site, folder: Path) -> dict[str, Detail]:
    """Return what a backup's audit entry says of its folder. A code stands for the path."""
    code = load_pseudonyms(site).code("folder", str(folder)).lower()
    return {"folder": code, "local": _is_local(site, folder)}


def _check_free(target: Site) -> None:
    names = (*copies.FOLDERS, "archive", *settings.NAMES, *map(str, settings.files(target)))
    if taken := [name for name in names if (target.folder / name).exists()]:
        raise InputError(
            f"{target.folder} is no backup, and already has `{taken[0]}` in it.",
            "Choose another folder.",
        )


def _doubt(site: Site, folder: Path, begun: bool, entries: Sequence[AuditEntry]) -> str | None:
    """Return the reason to think that another folder was meant, or None."""
    earlier = [entry.details for entry in entries if entry.action == "backup"]
    now = audit_details(site, folder)
    here = [details for details in earlier if details.get("folder") == now["folder"]]
    if begun and any(details.get("local") == now["local"] for details in here):
        return None
    if mount_point := _unmounted(folder):
        return f"no disk is mounted at {mount_point}"
    if begun:
        return None
    if here:
        return "the backup that was made there before is not there now"
    if not folder.parent.is_dir():
        return f"there is no folder {folder.parent}"
    if not now["local"]:
        return None
    local = "it is on this computer's own disk"
    # An empty folder was made for the purpose, unless it is the mount point of a backup whose
    # entry does not say where it went, as those of rotascan 0.1.0 do not.
    if earlier and not (_is_empty(folder) and all("folder" in details for details in earlier)):
        return f"{local}, and this archive's earlier backups are not in it"
    if not folder.exists() and _is_empty(folder.parent):
        return f"{local}, and {folder.parent} is empty, as if a disk were not mounted there"
    if not folder.exists() and _leads_to_other_disks(folder.parent):
        return f"{local}, and does not exist, so its name may be mistyped"
    return None


def _unmounted(folder: Path) -> Path | None:
    """Return the place at or above a folder where a disk belongs and none is mounted, if any."""
    above = [folder, *folder.parents]
    with suppress(OSError):
        rows = map(str.split, _FSTAB.read_text("utf-8", "replace").splitlines())
        listed = {Path(r[1].replace(r"\040", " ")) for r in rows if r[1:] and r[0][0] != "#"}
        if absent := [place for place in above if place in listed and not os.path.ismount(place)]:
            return absent[0]
    for top in filter(folder.is_relative_to, _MOUNT_FOLDERS):
        if not any(os.path.ismount(place) for place in above if place.is_relative_to(top)):
            return folder
    return None


def _is_local(site: Site, folder: Path) -> bool:
    """Return whether a folder is on the disk of the archive, the user's home or the system."""
    home = Path.home()
    return _disk(folder) in map(_disk, (site.folder, home, Path(home.anchor)))


def _leads_to_other_disks(folder: Path) -> bool:
    """Return whether a folder is the top of a disk, or has another disk mounted or linked in it."""
    own = _disk(folder)
    return folder == folder.parent or any(_disk(path) != own for path in folder.iterdir())


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.iterdir())


def _disk(path: Path) -> int | None:
    """Return the device that holds a path, or would if it were made."""
    for place in (path, *path.parents):
        with suppress(OSError):
            return place.stat().st_dev
    return None
