"""Cut the power during a day's work, and check that nothing reported as done is undone.

python -m benchmarks.power_cuts [IMAGES] [--seed N] [--without FIX]

The day is recorded once; `crash_images.py` says how, and what the disk keeps. Each image is then
put where the files were, and judged with rotascan itself. Needs Linux and strace.
"""

import argparse
import collections
import hashlib
import json
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import h5py

import rotascan
from benchmarks.crash_images import Disk, Event, Image, record
from rotascan import events
from rotascan.acquisition import files
from rotascan.acquisition.scanfile.in_place import InPlaceFile
from rotascan.archive import audit, folders, restore_backup, trail

PROTOCOL = rotascan.Protocol(
    name="small",
    sweep={"start_hz": 1e9, "stop_hz": 2e9, "points": 21},
    tx={"radius_mm": 300, "angles_deg": [0, 90]},
    rx={"radius_mm": 70, "step_deg": 15, "count": 24},
)
ERASED = rotascan.Patient(id="TEST-0001", name="Ada Fictional")
KEPT = rotascan.Patient(id="TEST-0002", name="Bea Invented")
STEPS = (
    "first scan",
    "scan elsewhere",
    "first backup",
    "repeat",
    "correct",
    "later backup",
    "erase",
    "backup with --drop-erased",
    "restore",
)
FIXES = ("mkdir-sync", "move-sync", "remove-sync", "sweep-sync", "torn-entry")
SIGNED = {"operator": "Test Operator"}


def without(fix: str | None) -> Any:
    """Return a context in which one of the safeguards is taken out."""
    sync, whole_lines = files.sync_folder, trail._whole_lines

    def sync_unless_removed(folder: Path) -> None:
        caller = sys._getframe(1)
        if caller.f_code.co_name == "move":  # drafts were always synced, and copies were not
            skip = fix == "move-sync" and caller.f_back.f_code.co_name != "_draft"
        else:
            skip = caller.f_code.co_name == {"mkdir-sync": "make_folder"}.get(fix, fix[:-5])
        if not skip:
            sync(folder)

    if fix == "torn-entry":
        return mock.patch.object(trail, "_whole_lines", lambda lines, _: whole_lines(lines, None))
    if fix == "sweep-sync":
        return mock.patch.object(InPlaceFile, "sync", return_value=None)
    return mock.patch.object(files, "sync_folder", sync_unless_removed) if fix else nullcontext()


def at(data_folder: Path) -> Any:
    return mock.patch.dict(os.environ, ROTASCAN_HOME=str(data_folder))


def upkeep(step: str, root: Path) -> None:
    """Do one of the steps that an operator would simply run again after a power cut."""
    if step == "erase":
        rotascan.erase(ERASED.id, confirm=ERASED.id, **SIGNED)
    elif step == "restore":
        with at(root / "restored"):
            assert restore_backup(root / "backup").ok, "the restore has problems"
    else:
        new, drop = step == "first backup", "drop" in step
        result = rotascan.back_up(root / "backup", new=new, drop_erased=drop)
        assert result.ok, f"the backup has problems: {result.problems}"


def state(scan: rotascan.Scan) -> list[Any]:
    """Return what must be kept of a scan: its side, status, verdict and a hash of its S21."""
    return [scan.exam.side, scan.status, scan.verdict, hashlib.sha256(scan.s21).hexdigest()]


def day(root: Path, seed: int) -> None:
    """Do the day's work, and print each thing as it is announced or reported as done."""

    def say(**facts: Any) -> None:
        os.write(1, json.dumps(facts).encode())

    def announce(event: rotascan.Event) -> None:
        if isinstance(event, events.SweepStored):
            say(sweep=[event.tx, event.rx])

    paths = {}
    with (
        rotascan.simulate(speed="max", seed=seed, protocol=PROTOCOL) as simulator,
        rotascan.connect(simulator.rig) as scanner,
    ):
        for step in STEPS:
            if "scan" in step:
                first = step == "first scan"
                patient, path = (ERASED, None) if first else (KEPT, root / "study" / "a" / "b.h5")
                exam = rotascan.Exam(patient=patient, side="left", cup_mm=110, **SIGNED)
                motion = "continuous" if first else "stepped"
                scan = scanner.scan(exam, PROTOCOL, path, motion=motion, listeners=[announce])
                paths[patient.id] = scan.path
            elif step == "repeat":
                scanner.resume(paths[KEPT.id], repeat=[1], listeners=[announce])
            elif step == "correct":
                rotascan.correct(paths[KEPT.id], side="right", reason="typing", **SIGNED)
            else:
                upkeep(step, root)
            scans = {who: state(rotascan.open_scan(p)) for who, p in paths.items() if p.exists()}
            entries, pseudonym = len(rotascan.audit_entries()), rotascan.pseudonym(KEPT.id)
            say(scans=scans, entries=entries, pseudonym=pseudonym)


class Stored(NamedTuple):
    who: str
    intact: bool
    state: list[Any]
    acquired: Any
    repeated: set[tuple[int, int]]


class Judge:
    """Checks crash images against the reports that the day's steps ended with."""

    def __init__(self, root: Path, reports: list[dict[str, Any]]) -> None:
        self._root, self._reports = root, reports
        self._sound_backups: set[object] = set()
        self._files: dict[int, Stored] = {}

    def check(self, image: Image, done: int, sweeps: list[list[int]]) -> None:
        """Raise if an image is wrong, after `done` steps and these sweeps of the next."""
        shutil.rmtree(self._root), self._root.mkdir()
        for path, content in image.items():
            path.mkdir() if content is None else path.write_bytes(content)
            os.utime(path, (0, 0))  # the index reads a file that is new again and again
        step = STEPS[done] if done < len(STEPS) else ""
        self._check_erased(done)
        self._check_backup(image, done)
        with at(self._root / "data"):
            self._check_site(done, sweeps)
            if step == "erase" or step == "restore" or "backup" in step:
                try:
                    upkeep(step, self._root)
                except rotascan.InputError as error:  # it had finished, all but the report
                    if "has no scan with" not in str(error) and "is in use" not in str(error):
                        raise
                done += 1
                self._check_erased(done)
        if done == len(STEPS):
            with at(self._root / "restored"):
                self._check_site(done)

    def _check_site(self, done: int, sweeps: Any = (), latest: int | None = None) -> None:
        """Check a data folder that may be as late as the end of step `latest`."""
        if latest is None:
            paths = [record.path for record in rotascan.search_scans()]
        else:
            paths = list(folders.site().scans.glob("*.h5"))
        found = {stored.who: stored for stored in map(self._read, paths)}
        assert all(stored.intact for stored in found.values()), "a scan is damaged"
        if sweeps:
            stored = found.get((KEPT if done else ERASED).id)
            assert stored, "a scan with announced sweeps is gone"
            if STEPS[done] == "repeat" and stored.state != self._reports[done]["scans"][KEPT.id]:
                assert set(map(tuple, sweeps)) <= stored.repeated, "a repeated sweep is lost"
            assert all(stored.acquired[*sweep] for sweep in sweeps), "a sweep is lost"
        if done:
            report, later = self._reports[done - 1], self._reports[done - 1 : (latest or done) + 1]
            for who in report["scans"]:
                allowed = [r["scans"].get(who) for r in later]
                assert who in found or None in allowed, "a finished scan is gone"
                assert who not in found or found[who].state in allowed, "a finished scan changed"
            assert rotascan.pseudonym(KEPT.id) == report["pseudonym"], "the secret has changed"
            assert len(rotascan.audit_entries()) >= report["entries"], "an audit entry is lost"
        for _ in range(2):
            assert trail.check(*audit.snapshot(folders.site())).ok, "the audit trail is broken"
            audit.record(folders.site(), "export", None)

    def _read(self, path: Path) -> Stored:
        """Verify a scan file, unless one with the same bytes has been verified."""
        if (key := hash(path.read_bytes())) not in self._files:
            check = rotascan.verify(path)
            with h5py.File(path) as file:
                extra = file["entry/extra_sweeps"]
                columns = (extra[name][: extra["count"][()]] for name in ("kind", "tx", "rx"))
                rows = zip(*columns, strict=True)
                repeated = {(tx, rx) for kind, tx, rx in rows if kind == b"repeat"}
            scan = check.scan
            who = scan.exam.patient.id
            self._files[key] = Stored(who, check.intact, state(scan), scan.acquired, repeated)
        return self._files[key]

    def _check_backup(self, image: Image, done: int) -> None:
        """Restore the backup, and check that it has all that the last finished one had."""
        folder = self._root / "backup"
        last = max((n for n in range(done) if "backup" in STEPS[n]), default=None)
        key = last, hash(frozenset(item for item in image.items() if folder in item[0].parents))
        if last is None or key in self._sound_backups:
            return
        with at(self._root / "trial"):
            assert restore_backup(folder).ok, "a finished backup does not restore"
            self._check_site(last + 1, latest=done)
        shutil.rmtree(self._root / "trial")
        self._sound_backups.add(key)

    def _check_erased(self, done: int) -> None:
        if done > STEPS.index("erase"):
            dropped = done > STEPS.index("backup with --drop-erased")
            for path in filter(Path.is_file, (self._root / ("" if dropped else "data")).rglob("*")):
                content = path.read_bytes().lower()
                hers = ERASED.id.lower().encode() in content or b"fictional" in content
                assert not hers, "an erased participant is back"


def cuts(record: list[Event], chance: random.Random) -> Iterator[int]:
    """Yield places in the record without end, spread evenly over the steps and their files.

    A place is just before a sync or just after a report. An earlier cut leaves less that may or
    may not have landed, and has promised no more, so these cover it.
    """
    steps: list[dict[object, list[int]]] = [collections.defaultdict(list)]
    for place, event in enumerate(record):
        if event[0] == "sync":
            steps[-1][event[1]].append(place)
        elif event[0] == "say" and "scans" in event[1]:
            steps[-1]["report"].append(place + 1)
            steps.append(collections.defaultdict(list))
    while True:
        for step in steps[:-1]:
            everywhere = [place for places in step.values() for place in places]
            yield chance.choice(chance.choice([everywhere, chance.choice(list(step.values()))]))


def images(
    record: list[Event], root: Path, count: int, seed: int
) -> Iterator[tuple[Image, int, list[list[int]]]]:
    """Yield `count` different images, each with the steps done and the sweeps announced since."""
    chance, seen = random.Random(seed), set()
    places = cuts(record, chance)
    while len(seen) < count:
        chosen = collections.Counter(next(places) for _ in range(min(count - len(seen), 200)))
        disk, done, sweeps = Disk(root), 0, []
        for place, event in enumerate([*record, ("end",)]):
            for _ in range(chosen[place]):
                image = disk.image(chance, chance.choice([0, 0.2, 0.5, 0.5, 0.8, 0.95]))
                if (key := (done, len(sweeps), hash(frozenset(image.items())))) not in seen:
                    seen.add(key)
                    yield image, done, sweeps
            disk.apply(event)
            if event[0] == "say":
                sweep = event[1].get("sweep")
                done, sweeps = (done, [*sweeps, sweep]) if sweep else (done + 1, [])


def record_day(folder: Path, seed: int, fix: str | None = None) -> list[Event]:
    """Record the day's work in `folder / "disk"`."""
    (root := folder / "disk").mkdir()
    command = [sys.executable, "-m", __spec__.name, "--day", str(root), "--seed", str(seed)]
    with at(root / "data"), mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        return record(command + ["--without", fix] * bool(fix), root, folder / "strace.log")


def verdicts(
    record: list[Event], folder: Path, count: int, seed: int
) -> Iterator[tuple[str, str | None]]:
    """Yield the step in which each image was made, and what is wrong with it, if anything."""
    reports = [event[1] for event in record if event[0] == "say" and "scans" in event[1]]
    judge = Judge(folder / "disk", reports)
    for image, done, sweeps in images(record, folder / "disk", count, seed):
        step = STEPS[min(done, len(STEPS) - 1)]
        try:
            judge.check(image, done, sweeps)
        except (AssertionError, rotascan.RotascanError) as error:
            yield step, str(error)
        else:
            yield step, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="?", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", choices=FIXES, help="stop at the first image that shows it")
    parser.add_argument("--day", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    with ExitStack() as stack:
        stack.enter_context(without(given.without))
        if given.day:
            return day(given.day, given.seed)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        record = record_day(folder, given.seed, given.without)
        kinds = collections.Counter(event[0] for event in record)
        print("Recorded:", ", ".join(f"{count} {kind}" for kind, count in kinds.items()))
        found: collections.Counter[tuple[str, str | None]] = collections.Counter()
        for step, fault in verdicts(record, folder, given.images, given.seed):
            found[step, fault] += 1
            if fault and given.without:
                break
    for (step, fault), count in found.items():
        print(f"{count:5} {step}: {fault or 'sound'}")
    wrong = sum(count for (_, fault), count in found.items() if fault)
    print(f"{found.total()} images, {wrong} wrong.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
