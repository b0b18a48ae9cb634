"""Fill a new data folder from a backup, which is only read."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from rotascan.acquisition.errors import StorageError
from rotascan.acquisition.files import check_new, expanded, new_file
from rotascan.acquisition.scanfile.reader import open_scan
from rotascan.archive import audit, copies, folders, settings, trail
from rotascan.archive.correcting import precedence
from rotascan.archive.folders import Site, write_atomically
from rotascan.archive.holdings import Holdings, holdings
from rotascan.archive.index import ProgressCallback
from rotascan.archive.pseudonyms import parse_secret
from rotascan.archive.search import search_scans
from rotascan.protocols.errors import InputError


@dataclass(frozen=True)
class Restoration:
    """The result of `restore_backup`."""

    scans: int
    """The number of scans that were restored."""
    settings: int
    """The number of files of settings, daily checks and the send queue that were restored."""
    problems: tuple[str, ...]
    """One message for each scan that could not be restored."""
    notes: tuple[str, ...]
    """Messages about things that are worth knowing, but are not failures."""

    @property
    def ok(self) -> bool:
        """Whether there were no problems."""
        return not self.problems


def restore_backup(
    folder: str | Path, *, operator: str | None = None, progress: ProgressCallback | None = None
) -> Restoration:
    """Fill a data folder that has no audit trail yet from a backup, and check every scan.

    The scans of participants whom the backup knows to be erased are left out.
    """
    site, backup = folders.site(), Site(expanded(folder).resolve())
    lines, head = audit.snapshot(backup)
    if not backup.trail.exists():
        raise InputError(f"{folder} holds no finished backup.")
    if site.trail.exists():
        raise InputError(
            f"The data folder {site.folder} is in use: it has an audit trail.",
            "Move it away, or point ROTASCAN_HOME at a new folder.",
        )
    try:
        return _restore(site, backup, lines, head, operator, progress)
    except OSError as error:
        raise StorageError(f"Cannot read {error.filename or folder}: {error.strerror}.") from None


def _restore(
    site: Site,
    backup: Site,
    lines: bytes,
    head: bytes,
    operator: str | None,
    progress: ProgressCallback | None,
) -> Restoration:
    present = {record.scan_id for record in search_scans() if record.status != "unreadable"}
    _adopt_secret(site, backup, in_use=bool(present))
    versions, as_of = _versions(backup), copies.as_of(backup)
    held = holdings(audit.read_entries(backup))
    erased = {i for i in held.erased if held.erased_after(i, as_of.get(i, 0))}
    skipped = erased | present
    wanted = [paths for scan_id, paths in versions.items() if scan_id not in skipped]
    counts = {
        "Scans of erased participants, which were not restored": len(versions.keys() & erased),
        "Scans that were here already, and are kept": len(versions.keys() & present),
        f"Unreadable files, which stay in {backup.folder / 'damaged'}": sum(
            copies.scan_id(copy) == copies.UNKNOWN for copy in copies.within(backup, ["damaged"])
        ),
    }
    notes = [f"{what}: {count}." for what, count in counts.items() if count]
    problems: list[str] = []
    for done, paths in enumerate(wanted, 1):
        if problem := _restore_scan(paths, site.scans):
            problems.append(problem)
        if progress:
            progress(done, len(wanted))
    scans = len(wanted) - len(problems)
    problems += _lacking(backup, held, as_of, skipped)

    restored = 0
    for name in settings.files(backup):
        content, target = (backup.folder / name).read_bytes(), site.folder / name
        if name.parts[0] == site.outbox.name and name.stem in erased:
            continue
        if not target.exists():
            write_atomically(target, content)
        if target.read_bytes() == content:
            restored += 1
        else:
            notes.append(f"{target} was here already, and is kept. The backup's differs.")

    # The audit trail comes last, so that a restore that was cut short can be started again.
    with site.lock(site.trail):
        if head:
            write_atomically(site.head, head)
        write_atomically(site.trail, lines)
    if not trail.check(lines, head).ok:
        notes.append("The audit trail was restored, but fails `rotascan audit verify`.")
    audit.record(site, "restore", operator, details={"scans": scans, "problems": len(problems)})
    return Restoration(scans, restored, tuple(problems), tuple(notes))


def _adopt_secret(site: Site, backup: Site, in_use: bool) -> None:
    """Copy the backup's site secret, unless this site has scans and a different secret.

    Merely opening an empty archive makes a secret. No pseudonym depends on it, so it can go.
    """
    secret = backup.secret.read_bytes()
    parse_secret(secret, backup.secret)
    with site.lock(site.secret):
        if in_use and site.secret.exists() and site.secret.read_bytes().strip() != secret.strip():
            raise InputError(
                f"The data folder {site.folder} has scans, and another site secret than the "
                "backup.",
                "Move it away, or point ROTASCAN_HOME at a new folder.",
            )
        write_atomically(site.secret, secret)


def _versions(backup: Site) -> dict[str, list[Path]]:
    """Return the backup's copies by scan ID.

    A scan has several if the archive held it twice, or if the last backup was interrupted.
    """
    versions = defaultdict(list)
    for copy in copies.within(backup, ["scans"]):
        versions[copies.scan_id(copy)].append(copy)
    return versions


def _lacking(
    backup: Site, held: Holdings, as_of: Mapping[str, int], skipped: Set[str | None]
) -> Iterator[str]:
    """Describe the scans of which the backup has no sound copy, or only an outdated one."""
    saved = _versions(backup).keys()
    damaged = {copies.scan_id(copy): copy for copy in copies.within(backup, ["damaged"])}
    for scan_id in sorted({*held.kept, *damaged} - {*skipped, *held.given_up, copies.UNKNOWN}):
        scan = held.describe(scan_id)
        if scan_id in saved:
            if scan_id in as_of and held.changed_after(scan_id, as_of[scan_id]):
                yield f"{scan} was restored as it was before that entry: no later copy was made."
        elif scan_id in damaged:
            yield f"The only copy of a scan is damaged, and was not restored: {damaged[scan_id]}."
        else:
            yield f"{scan} is not in the backup."


def _restore_scan(versions: list[Path], folder: Path) -> str | None:
    """Copy the most authoritative version of a scan. Return what went wrong, or None."""
    for copy in versions:
        try:
            if not copies.matches_digest(copy):
                return f"{copy} has decayed, and was not restored."
        except OSError as error:
            return f"Cannot read {copy}: {error.strerror}."
    copy = max(versions, key=lambda p: precedence(open_scan(p))) if versions[1:] else versions[0]
    target = folder / copy.name
    if not target.exists():
        check_new(target, copy.stat().st_size)
        with new_file(target) as draft:
            shutil.copyfile(copy, draft)
    return (
        None if copies.matches_digest(target) else f"{target} does not read back as it was written."
    )
