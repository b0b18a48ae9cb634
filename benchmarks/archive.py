"""How long the archive takes to search, to rebuild its index and to verify its audit trail.

    python -m benchmarks.archive [--scans 20000]

A search is timed whole, with its look at every file for changes. It opens none that is unchanged,
so only the first 200 files are real scans; the rest are empty, with rows made up for the index.
For the look-up with a lost index, the rest become hard links to those 200.
"""

import argparse
import os
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import numpy as np

import rotascan
from rotascan.acquisition.identity import id_key, name_key, words
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.archive import audit, places, scans_folder
from rotascan.archive.folders import site

LIMIT_MS = 200
REAL_FILES = 200
AUDIT_ENTRIES = 1000
LONG_AGO = (1e9, 1e9)


def patient(number):
    name = f"Fictional{number % 997} Inventée{number % 211}"
    born = date(1950, 1, 1) + timedelta(days=number % 10_000)
    return rotascan.Patient(id=f"TEST-{number:06d}", name=name, birth_date=born)


def write_real_files(count):
    protocol = rotascan.load_protocol("mammowave")
    protocol = protocol.replace(sweep=protocol.sweep.replace(points=2))
    s21 = np.ones(protocol.shape, complex)
    for number in range(count):
        exam = rotascan.Exam(patient=patient(number // 2), side="left", cup_mm=110, operator="Test")
        header = Header(exam=exam, protocol=protocol, source="measured", rig=rotascan.REFERENCE_RIG)
        path = scans_folder() / f"scan-{number:06d}.h5"
        write_imported(path, header, protocol.sweep.frequency_hz, s21)
        os.utime(path, LONG_AGO)


def make_up_the_rest(count):
    chance, folder = random.Random(0), scans_folder().resolve()
    with closing(sqlite3.connect(site().index)) as index, index:
        index.row_factory = sqlite3.Row
        row = dict(index.execute("SELECT * FROM scans").fetchone())
        for number in range(REAL_FILES, count):
            path, her = folder / f"scan-{number:06d}.h5", patient(number // 2)
            path.touch()
            path.with_name(f".{path.name}.lock").touch()
            os.utime(path, LONG_AGO)
            start = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=2 * number)
            stopped = chance.random() < 0.01
            row |= {
                "path": os.fsencode(path),
                "stamp": places.fingerprint(path),
                "scan_id": f"{number:036d}",
                "start_time": start.isoformat(),
                "started": start.timestamp(),
                "day": start.date().isoformat(),
                "patient_id": her.id,
                "patient_name": her.name,
                "birth_date": her.birth_date.isoformat(),
                "id_key": id_key(her.id),
                "name_key": name_key(her.name),
                "searchable": " ".join(words(f"{her.id} {her.name}")),
                "side": ("left", "right")[number % 2],
                "status": "aborted" if stopped else "complete",
                "resumable": stopped,
                "quality": "flagged" if chance.random() < 0.05 else "passed",
            }
            index.execute(f"INSERT INTO scans VALUES ({', '.join(':' + n for n in row)})", row)


def timed(work, repeats=7):
    """The result, and the median wall and processor times in ms."""
    times = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - wall, time.process_time() - processor))
    return result, *(1e3 * statistics.median(column) for column in zip(*times, strict=True))


def run(count):
    write_real_files(REAL_FILES)
    _, wall, processor = timed(rotascan.rebuild_index, 1)
    print(f"Rebuilding: {wall / REAL_FILES:.1f} ms a file ({processor / REAL_FILES:.1f} processor)")
    make_up_the_rest(count)

    search, her = rotascan.search_scans, patient(count // 4)
    searches = {
        "patient ID": lambda: search(patient_id=her.id),
        "part of a name": lambda: search("inventee17"),
        "pseudonym": lambda: search(rotascan.pseudonym(her.id)),
        "one month": lambda: search(since=date(2020, 3, 1), until=date(2020, 3, 31)),
        "side and quality": lambda: search(side="left", quality="flagged"),
        "status": lambda: search(status="aborted"),
        "newest 200": lambda: search(limit=200),
        "interrupted scans": rotascan.interrupted_scans,
        "clash of a new ID": lambda: [rotascan.find_clash(her.replace(id="NEW"))],
        "no condition: every scan": search,
    }
    print(f"{f'Search of {count:,} scans':<26}{'found':>7}{'ms':>7}{'processor':>11}")
    slowest = 0
    for name, work in searches.items():
        found, wall, processor = timed(work)
        slowest = max(slowest, 0 if work is search else wall)
        print(f"{name:<26}{len(found):>7}{wall:>7.0f}{processor:>11.0f}")

    _, wall, processor = timed(lambda: audit.record(site(), "scan", "Test", her), AUDIT_ENTRIES)
    print(f"One audit entry: {wall:.1f} ms ({processor:.1f} processor)")
    check, wall, processor = timed(rotascan.verify_audit, 1)
    print(f"Verifying {check.entries:,} entries: {wall:.0f} ms ({processor:.0f} processor)")

    for number in range(REAL_FILES, count):
        path = scans_folder() / f"scan-{number:06d}.h5"
        path.unlink()
        path.hardlink_to(path.with_name(f"scan-{number % REAL_FILES:06d}.h5"))
    site().index.unlink()
    for when in ("with the index lost", "and the next"):
        _, wall, processor = timed(lambda: rotascan.find_clash(patient(9999)), 1)
        print(f"Looking for a clash {when}: {wall:.0f} ms ({processor:.0f} processor)")
    return slowest


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=20_000)
    scans = max(parser.parse_args().scans, REAL_FILES)
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROTASCAN_HOME"] = home
        if (slowest := run(scans)) >= LIMIT_MS:
            sys.exit(f"The slowest search took {slowest:.0f} ms; the limit is {LIMIT_MS}.")
