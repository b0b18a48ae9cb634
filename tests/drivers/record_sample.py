"""Records the sample anew, after a deliberate change to what a driver sends.

Delete the old file, then: python -m tests.drivers.record_sample
"""

import contextlib
from pathlib import Path

import rotascan
from rotascan.service.connection import hold

SAMPLE = Path(__file__).with_name("recordings") / "refused-trigger-then-limit-alarm.jsonl"


def record():
    with (
        rotascan.simulate("healthy", speed="max", seed=1, transport="socket") as simulator,
        hold(simulator.rig, SAMPLE) as instruments,
    ):
        analyzer, turntable = instruments.analyzer, instruments.turntable
        turntable.connect()
        turntable.home()
        for fault in ("refused-trigger", "limit-alarm"):
            analyzer.connect()
            analyzer.configure(rotascan.Sweep(start_hz=1e9, stop_hz=3e9, points=5))
            analyzer.set_rf(True)
            simulator.inject(fault)
            with contextlib.suppress(rotascan.InstrumentError):
                analyzer.sweep()
                analyzer.fetch()
                turntable.start_move(-10, -8.5)
                turntable.wait()


if __name__ == "__main__":
    record()
