"""Clients that others wrote read the same S21 from the simulated analyzers as our driver does."""

import math
from contextlib import closing

import numpy as np
import pytest

from rotascan.drivers.registry import make_analyzer
from rotascan.protocols.phantom import load_phantom
from rotascan.protocols.protocol import Sweep
from rotascan.simulators.bench import Bench
from rotascan.simulators.clock import attach

SWEEP = Sweep(start_hz=1e9, stop_hz=9e9, points=1601)
TIMEOUT_MS = 60_000


def assert_same_as_ours(bench, frequency_hz, s21):
    with (
        closing(attach(bench.rig.simulation.clock_port)) as clock,
        closing(make_analyzer(bench.rig, clock)) as analyzer,
    ):
        analyzer.connect()
        setup = analyzer.configure(SWEEP)
        analyzer.set_rf(True)
        analyzer.sweep()
        ours = analyzer.fetch()
    np.testing.assert_allclose(frequency_hz, setup.frequency_hz, rtol=1e-12)
    # Two sweeps differ by their noise, which is 2e-5 rms at the top of the band.
    np.testing.assert_allclose(s21, ours, atol=1.5e-4)
    assert np.abs(ours).mean() > 20 * 1.5e-4


@pytest.mark.parametrize(
    ("dialect", "module", "name"),
    [
        ("s2vna", "cmt.cobalt", "Cobalt"),
        ("pna", "keysight.pna", "PNA"),
        ("zna", "rohde_schwarz.zna", "ZNA"),
        ("znb", "rohde_schwarz.zna", "ZNA"),
    ],
)
def test_scikit_rf(peer, dialect, module, name):
    client = getattr(peer(f"skrf.vi.vna.{module}"), name)
    with Bench(load_phantom("lesion"), analyzer=dialect, speed=math.inf) as bench:
        vna = client(bench.rig.analyzer.address)
        with closing(vna._resource):
            vna.timeout = TIMEOUT_MS
            vna.ch1.freq_start, vna.ch1.freq_stop = SWEEP.start_hz, SWEEP.stop_hz
            vna.ch1.npoints, vna.ch1.if_bandwidth = SWEEP.points, SWEEP.if_bandwidth_hz
            network = vna.ch1.get_sdata(2, 1)
            assert int(vna.query("SYST:ERR?").split(",")[0]) == 0
        assert_same_as_ours(bench, network.f, network.s.ravel())


def test_qcodes(peer):
    assert not peer("qcodes").config.telemetry.enabled
    client = peer("qcodes.instrument_drivers.CopperMountain").CopperMountainM5180
    with Bench(load_phantom("lesion"), speed=math.inf) as bench:
        address = bench.rig.analyzer.address
        with closing(client("vna", address, visalib="@py", timeout=TIMEOUT_MS / 1000)) as vna:
            vna.start(SWEEP.start_hz)
            vna.stop(SWEEP.stop_hz)
            vna.number_of_points(SWEEP.points)
            vna.if_bandwidth(SWEEP.if_bandwidth_hz)
            vna.power(SWEEP.power_dbm)
            magnitude_db, phase_rad = vna.s21()
            frequency_hz = np.array(vna.s21.setpoints[0][0])
        assert_same_as_ours(bench, frequency_hz, 10 ** (magnitude_db / 20) * np.exp(1j * phase_rad))
