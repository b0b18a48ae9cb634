"""Whole scans through the public API. On a real rig, leave the cup empty or put a phantom in it."""

import itertools
import threading

import numpy as np
import pytest

import rotascan

EXAM = rotascan.Exam(subject="phantom", cup_mm=110)


@pytest.fixture
def protocol(rig, sweep):
    return rotascan.Protocol(
        name="hardware test",
        sweep=sweep,
        tx={"radius_mm": rig.tx.radius_mm, "angles_deg": [0, 9]},
        rx={"radius_mm": rig.rx.radius_mm, "step_deg": 15, "count": 24},
    )


@pytest.fixture
def scanner(moving_rig):
    with rotascan.connect(moving_rig) as scanner:
        scanner.home()
        yield scanner


def test_two_scans_are_complete_and_agree(scanner, protocol, tmp_path):
    first, second = (scanner.scan(EXAM, protocol, tmp_path / f"{n}.h5") for n in range(2))
    assert first.complete
    assert rotascan.verify(first).intact
    assert first.s21.shape == protocol.shape
    # One RX step out of place changes the data by tens of percent.
    assert np.linalg.norm(second.s21 - first.s21) < 0.03 * np.linalg.norm(first.s21)


def test_an_aborted_scan_resumes(scanner, protocol, tmp_path, monkeypatch):
    jobs, fetches, started = [], itertools.count(1), threading.Event()
    analyzer = scanner._instruments.analyzer
    fetch = analyzer.fetch

    # From the sequencer's own thread: a listener could be too late for a simulator at full speed.
    def fetch_then_abort():
        if next(fetches) == 30 and started.wait():
            jobs[0].abort()
        return fetch()

    monkeypatch.setattr(analyzer, "fetch", fetch_then_abort)
    jobs.append(scanner.start_scan(EXAM, protocol, tmp_path / "scan.h5"))
    started.set()
    with pytest.raises(rotascan.AbortedError):
        jobs[0].wait()
    half = rotascan.open_scan(tmp_path / "scan.h5")
    stored, kept = half.acquired, half.s21[half.acquired]
    assert 0 < stored.sum() < stored.size

    whole = scanner.resume(half.path)
    assert whole.complete
    assert np.array_equal(whole.s21[stored], kept)
