import threading

import numpy as np
import pytest

from acquisition.scanfile.writer import ScanWriter


@pytest.fixture
def error_db():
    """error_db(scan, simulator): the worst sweep's distance from the simulator's truth."""

    def worst(scan, simulator):
        truth = np.array(
            [
                [simulator.truth(tx_deg, rx_deg, scan.frequency_hz) for rx_deg in ring]
                for tx_deg, ring in zip(scan.tx_deg, scan.rx_deg, strict=True)
            ]
        )
        error = np.linalg.norm(scan.s21 - truth, axis=2)[scan.acquired].max()
        return 20 * np.log10(error / np.linalg.norm(truth, axis=2).mean())

    return worst


@pytest.fixture
def after_sweep(monkeypatch):
    """after_sweep(n, action) runs `action` once, as soon as the nth sweep has been stored."""
    store, actions, stored = ScanWriter.store, {}, []

    def counting(self, *arguments):
        store(self, *arguments)
        stored.append(1)
        actions.pop(len(stored), bool)()

    monkeypatch.setattr(ScanWriter, "store", counting)
    return actions.__setitem__


@pytest.fixture
def steer(after_sweep):
    """steer(n, "pause", start) starts a job and pauses it right after its nth sweep."""

    def run(sweep, command, start, *arguments):
        started = threading.Event()
        after_sweep(sweep, lambda: (started.wait(), getattr(job, command)(*arguments)))
        job = start()
        started.set()
        return job

    return run
