"""Copy the archive to another folder, and check the copy."""

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.files import check_new, expanded, locked, new_file, writing
from rotascan.acquisition.scanfile.verify import verify
from rotascan.archive import audit, copies, folders, places, settings, trail
from rotascan.archive.folders import Site, write_atomically
from rotascan.archive.index import ProgressCallback
from rotascan.archive.pseudonyms import load_pseudonyms
from rotascan.archive.search import ScanRecord, search_scans
from rotascan.protocols.errors import InputError

Outcome = Literal["copied", "unchanged", "damaged", "changing"]


@dataclass(frozen=True)
class Backup:
    """The result of `back_up`."""

    folder: Path
    """The backup's folder."""
    copied: int
    """The number of scans that were copied this time."""
    unchanged: int
    """The number of scans whose copy was up to date."""
    problems: tuple[str, ...]
    """One message for each thing that is damaged or could not be copied."""
    notes: tuple[str, ...]
    """Messages about things that are worth knowing, but are not failures."""

    @property
    def ok(self) -> bool:
        """Whether there were no problems."""
        return not self.problems


def back_up(
    folder: str | Path,
    *,
    operator: str | None = None,
    quick: bool = False,
    drop_erased: bool = False,
    progress: ProgressCallback | None = None,
) -> Backup:
    """Copy new and changed scans, the audit trail, site secret and settings to `folder`.

    Every copy of a scan is read back and checked, or with `quick` only the new ones. No copy of a
    scan is deleted, unless `drop_erased` asks for those of erased participants to go. `progress` is
    called with the number of scans done and their total.
    """
    site, target = folders.site(), Site(expanded(folder).resolve())
    _prepare(site, target)
    with (
        locked(target.folder / ".backup.lock", f"Another backup to {folder} is running."),
        writing(target.folder),
    ):
        run, records = _BackupRun(site, target, quick), search_scans()
        run.delete_partial_copy()
        try:
            for done, record in enumerate(records, 1):
                run.copy(record)
                if progress:
                    progress(done, len(records))
        finally:
            write_atomically(_fingerprints(target), json.dumps(run.fingerprints).encode())
        run.move_earlier_versions()
        run.copy_settings()
        run.look_for_erased({record.scan_id for record in records}, drop_erased)
        run.check_other_copies()
        return run.finish(operator)


def _fingerprints(target: Site) -> Path:
    """Return the file that lists each scan's fingerprint and copy, and marks a backup as one."""
    return target.folder / "backup.json"


def _prepare(site: Site, target: Site) -> None:
    """Make `target` a backup of this site, or refuse it if it is something else."""
    secret = load_pseudonyms(site)
    if target.folder.is_relative_to(site.folder.resolve()):
        raise InputError(
            f"{target.folder} is inside the archive.", "Choose a folder on another disk."
        )
    with writing(target.folder):
        if not _fingerprints(target).exists():
            names = (*copies.FOLDERS, "archive", *settings.NAMES, *map(str, settings.files(target)))
            if taken := [name for name in names if (target.folder / name).exists()]:
                raise InputError(
                    f"{target.folder} is no backup, and already has `{taken[0]}` in it.",
                    "Choose another folder.",
                )
            write_atomically(_fingerprints(target), b"{}")
        target.make_folders()
        if not target.secret.exists():
            write_atomically(target.secret, site.secret.read_bytes())
    if load_pseudonyms(target) != secret:
        raise InputError(f"{target.folder} is the backup of another archive.", "Choose another.")


class _BackupRun:
    """The steps of one backup, and the problems and notes that they collect."""

    def __init__(self, site: Site, target: Site, quick: bool) -> None:
        self._site, self._target, self._quick = site, target, quick
        self._arrival = target.folder / "arriving.h5"
        self._current: set[Path] = set()
        self._outcomes: list[Outcome] = []
        self._problems: list[str] = []
        self._notes: list[str] = []
        try:
            self.fingerprints: dict[str, tuple[int | None, str]] = dict(
                json.loads(_fingerprints(target).read_bytes())
            )
        except (ValueError, TypeError):  # no harm: the list only saves rereading the scans
            self.fingerprints = {}

    def delete_partial_copy(self) -> None:
        """Delete what a killed backup left of a scan, since erasure would not find it by name."""
        for name in (self._arrival.name, f".{self._arrival.name}.draft"):
            self._arrival.with_name(name).unlink(missing_ok=True)

    def copy(self, record: ScanRecord) -> None:
        """Bring the copy of one scan up to date, and note the outcome."""
        try:
            outcome = self._copy(record)
        except OSError as error:
            if error.filename != str(record.path):
                raise
            self._problems.append(f"Cannot read {record.path}: {error.strerror}.")
            return
        self._outcomes.append(outcome)
        if outcome == "damaged":
            self._problems.append(
                f"{record.path} is damaged, or did not arrive whole. Its copy is in `damaged`, "
                "and any earlier copy is kept."
            )
        elif outcome == "changing":
            self._notes.append(f"{record.path} is being written, and waits for the next backup.")

    def _copy(self, record: ScanRecord) -> Outcome:
        source, fingerprint = record.path, places.fingerprint(record.path)
        reliable = places.is_fingerprint_reliable(source)
        key = hashlib.sha256(os.fsencode(source)).hexdigest()  # the path may name the patient
        known_fingerprint, name = self.fingerprints.get(key, (None, ""))
        if fingerprint != known_fingerprint or not copies.NAME.fullmatch(name):
            name = f"{record.scan_id or 'unreadable'}_{copies.digest(source)}.h5"
        copy = self._target.scans / name
        if copy.exists() and not (self._quick or copies.matches_digest(copy)):
            self._notes.append(f"{copy} had decayed. It is now in `damaged`.")
            self._move(copy, "damaged")
        outcome = "unchanged" if copy.exists() else self._transfer(source, fingerprint, name)
        if outcome in ("unchanged", "copied"):
            self._current.add(copy)
            self.fingerprints[key] = fingerprint if reliable else None, name
        return outcome

    def _transfer(self, source: Path, fingerprint: int, name: str) -> Outcome:
        """Copy a scan without locking it, and discard the copy if the scan changed meanwhile."""
        arrival = self._arrival
        check_new(arrival, source.stat().st_size)
        with new_file(arrival) as draft:
            shutil.copyfile(source, draft)
        faithful = copies.digest(arrival) in name
        if places.fingerprint(source) != fingerprint:
            arrival.unlink()
            return "changing"
        intact = faithful and _is_intact(arrival)
        self._move(arrival, "scans" if intact else "damaged", name)
        return "copied" if intact else "damaged"

    def move_earlier_versions(self) -> None:
        """Move older copies to `earlier`, so that `scans` holds one version of each scan."""
        renewed = {copies.scan_id(copy) for copy in self._current}
        for copy in copies.within(self._target, ["scans"]):
            if copy not in self._current and copies.scan_id(copy) in renewed:
                self._move(copy, "earlier")

    def copy_settings(self) -> None:
        """Mirror the site's settings, keeping what that replaces or removes in `earlier`."""
        for name in sorted({*settings.files(self._site), *settings.files(self._target)}):
            source, copy = self._site.folder / name, self._target.folder / name
            try:
                content = source.read_bytes()
            except FileNotFoundError:
                content = None
            except OSError as error:
                self._problems.append(f"Cannot read {source}: {error.strerror}.")
                continue
            if copy.exists():
                if (old := copy.read_bytes()) == content:
                    continue
                # An old queue is of no use, and its paths may name an erased participant.
                if not source.is_relative_to(self._site.outbox):
                    kept = name.with_stem(f"{name.stem}_{copies.digest(copy)}")
                    write_atomically(self._target.folder / "earlier" / "settings" / kept, old)
            if content is None:
                copy.unlink(missing_ok=True)
                continue
            write_atomically(copy, content)
            if not hashlib.sha256(content).hexdigest().startswith(copies.digest(copy)):
                self._problems.append(f"{copy} does not read back as it was written.")

    def look_for_erased(self, present: set[str | None], drop: bool) -> None:
        """Count the copies that still identify an erased participant, and delete them if `drop`."""
        entries = audit.read_entries(self._site)
        erased, redacted = (
            {scan_id for entry in entries if entry.action == action for scan_id in entry.scans}
            for action in ("erase", "redact")
        )
        erased.difference_update(present)
        found = [
            copy
            for copy in copies.within(self._target, copies.FOLDERS)
            if copies.scan_id(copy) in erased
        ]
        redacted.intersection_update(map(copies.scan_id, self._current))
        found += [
            copy
            for copy in copies.within(self._target, copies.FOLDERS[1:])
            if copies.scan_id(copy) in redacted
        ]
        if found and drop:
            for copy in found:
                copy.unlink()
            self._notes.append(f"Copies of erased participants' scans deleted: {len(found)}.")
        elif found:
            self._notes.append(
                f"Copies of erased participants' scans still here: {len(found)}. "
                "--drop-erased deletes them."
            )

    def check_other_copies(self) -> None:
        """Check the copies whose originals have changed, gone or cannot be reached."""
        for copy in [] if self._quick else copies.within(self._target, ["scans", "earlier"]):
            if copy not in self._current and not copies.matches_digest(copy):
                self._problems.append(f"{copy} has decayed, and its original is no longer there.")
        saved = {copies.scan_id(copy) for copy in copies.within(self._target, ["scans"])}
        for path, scan_id in places.elsewhere(self._site).items():
            if scan_id not in saved and not Path(path).exists():
                self._notes.append(f"{path} is not there any more, and has no copy here.")

    def finish(self, operator: str | None) -> Backup:
        """Record the backup in the audit trail, copy the trail, and return the result."""
        copied, unchanged = self._outcomes.count("copied"), self._outcomes.count("unchanged")
        details = {"copied": copied, "unchanged": unchanged, "problems": len(self._problems)}
        audit.record(self._site, "backup", operator, details=details)
        self._copy_trail()
        problems, notes = tuple(self._problems), tuple(self._notes)
        return Backup(self._target.folder, copied, unchanged, problems, notes)

    def _copy_trail(self) -> None:
        target, (lines, head) = self._target, audit.snapshot(self._site)
        if not lines.startswith(audit.snapshot(target)[0]):
            write_atomically(target.folder / "damaged" / target.trail.name, lines)
            self._problems.append(
                "The audit trail no longer begins as its copy here does: one of them was changed. "
                "The copy is kept, and the present trail is in `damaged`."
            )
            return
        write_atomically(target.trail, lines)
        write_atomically(target.head, head)
        if audit.snapshot(target) != (lines, head):
            self._problems.append(f"{target.trail} does not read back as it was written.")
        if not trail.check(lines, head).ok:
            self._notes.append("The audit trail was copied, but fails `rotascan audit verify`.")

    def _move(self, copy: Path, folder_name: str, name: str | None = None) -> None:
        folder = self._target.folder / folder_name
        folder.mkdir(mode=0o700, exist_ok=True)
        copy.replace(folder / (name or copy.name))


def _is_intact(copy: Path) -> bool:
    try:
        return verify(copy).intact
    except ScanFileError:
        return False
