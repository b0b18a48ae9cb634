import math
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from rotascan.drivers.playback import play_recording
from rotascan.drivers.recording import WireRecorder
from rotascan.drivers.registry import make_analyzer, make_turntable
from rotascan.protocols.phantom import load_phantom
from rotascan.simulators.bench import Bench
from rotascan.simulators.clock import attach
from tests.drivers.rigs import RIGS


@pytest.fixture
def serve(tmp_path):
    """serve("zaber", faults=[...]) gives a simulated rig and the real drivers, not yet connected.

    Whatever the test then does to them is recorded, and must play back the same.
    """
    recordings = []
    with ExitStack() as stack:

        def start(rig="grbl", speed=math.inf, **options):
            rig = RIGS[rig] if isinstance(rig, str) else rig
            bench = stack.enter_context(Bench(load_phantom("healthy"), rig, speed=speed, **options))
            rig = bench.rig
            clock = stack.enter_context(closing(attach(rig.simulation.clock_port)))
            recordings.append(tmp_path / f"served-{len(recordings)}.jsonl")
            recorder = stack.enter_context(WireRecorder(recordings[-1], rig, clock))
            return SimpleNamespace(
                bench=bench,
                rig=rig,
                clock=clock,
                recording=recordings[-1],
                analyzer=stack.enter_context(closing(make_analyzer(rig, clock, recorder))),
                turntable=stack.enter_context(closing(make_turntable(rig, clock, recorder))),
            )

        yield start
    for recording in recordings:
        list(play_recording(recording))
