"""The bench's ports, its faults as people write them, and its life cycle."""

import math
import os
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import serial

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.bench import Bench
from rotascan.simulators.catalogue import all_faults, parse_fault
from rotascan.simulators.clock import SimulatorError
from rotascan.simulators.fault import Fault
from rotascan.simulators.replay import Replay
from rotascan.simulators.scpi.session import Session
from tests.simulators.bench_clients import ARM, HZ, LESION, Scpi

TRANSPORTS = ["socket", "pty"] if sys.platform == "linux" else ["socket"]
BANNER = b"for help]\r\n"


def open_port(bench):
    return serial.serial_for_url(bench.rig.turntable.port, timeout=60)


def one_sweep(scene=LESION, **options):
    with Bench(scene, speed=math.inf, **options) as bench, Scpi(bench) as vna:
        vna.write(ARM)
        return vna.sweep(), bench.truth(*bench.angles_deg, HZ)


def test_only_the_noise_varies_with_the_seed():
    (first, truth), (again, _) = one_sweep(seed=1), one_sweep(seed=1)
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(first, truth, atol=1e-4)
    assert 1e-4 < np.abs(truth).max() < 0.3
    with Bench(LESION, seed=1) as one, Bench(LESION, seed=2) as other:
        np.testing.assert_array_equal(one.truth(0, 90, HZ), other.truth(0, 90, HZ))
    assert not np.array_equal(first, one_sweep(seed=2)[0])


def test_gain_and_delay_can_be_set():
    _, usual = one_sweep()
    _, other = one_sweep(gain_db=-30, cable_delay_s=13e-9)
    np.testing.assert_allclose(other / usual, 0.1 * np.exp(-2j * np.pi * HZ * 1e-9))


def test_a_replay_arrives_bit_for_bit_and_widens_the_band():
    with Bench(LESION) as bench:
        tx_deg, rx_deg = bench.angles_deg
    hz = np.linspace(2e9, 10e9, 5)
    s21 = np.random.default_rng(0).standard_normal((1, 2, 10)).view(complex)
    replay = Replay(hz, np.array([tx_deg + 360.02]), np.array([[rx_deg + 5, rx_deg]]), s21)
    with Bench(replay, speed=math.inf) as bench, Scpi(bench) as vna:
        vna.write(f"{ARM};:SENS:FREQ:STOP 10e9;STAR 2e9;:SENS:SWE:POIN 5")
        np.testing.assert_array_equal(vna.sweep(), s21[0, 1])
        assert bench.rig.analyzer.max_hz == 10e9
        assert not bench.truth(tx_deg, rx_deg + 1, hz).any()


def test_state_outlasts_a_connection_and_is_shared_between_clients():
    with Bench(LESION, speed=math.inf) as bench:
        with Scpi(bench) as first:
            first.write("SENS:SWE:POIN 33;:OUTP OFF")
        assert not bench.rf_on
        with Scpi(bench) as second, Scpi(bench) as third:
            assert second.ask("SENS:SWE:POIN?") == third.ask("SENS:SWE:POIN?") == "33"


def test_a_gone_analyzer_refuses_connections_until_repaired():
    with Bench(LESION, speed=math.inf) as bench:
        with Scpi(bench) as vna:
            bench.inject("analyzer-gone")
            assert vna.read() == ""
        with pytest.raises(ConnectionRefusedError):
            Scpi(bench)
        bench.repair()
        with Scpi(bench) as vna:
            assert "C1209" in vna.ask("*IDN?")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_every_opening_of_the_port_resets_the_board(transport):
    with Bench(LESION, speed=math.inf, transport=transport) as bench:
        for _ in range(3):
            with open_port(bench) as port:
                assert port.read_until(BANNER).endswith(BANNER)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pty")
def test_a_second_opener_does_not_reset_the_board():
    with Bench(LESION, speed=math.inf) as bench, open_port(bench) as port:
        port.read_until(b"unlock]\r\n")
        os.close(os.open(bench.rig.turntable.port, os.O_RDWR | os.O_NOCTTY))
        port.write(b"$I\n")
        assert port.readline().startswith(b"[VER:")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # pyserial's leak
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_unplugged_port_fails_until_it_is_plugged_in_again(transport):
    with Bench(LESION, speed=math.inf, transport=transport) as bench:
        with open_port(bench) as port:
            port.read_until(b"unlock]\r\n")
            bench.inject("unplugged")
            with pytest.raises(serial.SerialException):
                port.read(1)
        with pytest.raises(serial.SerialException):
            open_port(bench)
        bench.repair()
        with open_port(bench) as port:
            assert port.read_until(BANNER).endswith(BANNER)


@pytest.mark.parametrize(
    ("fault", "lost"),
    [("split-replies", 0), ("dropped-bytes", 1), ("merged-lines", 2), ("spare-ok", -4)],
)
def test_a_faulty_line_changes_the_bytes_that_arrive(fault, lost):
    with Bench(LESION, speed=math.inf) as bench, open_port(bench) as port:
        port.read_until(b"unlock]\r\n")
        bench.inject(fault)
        for _ in range(6):
            port.write(b"\n")
            port.read(1)
        port.write(b"$I\n")
        assert 6 + len(port.read_until(b"[VER")) == 6 * 4 - lost + len("[VER")


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
@pytest.mark.parametrize("speed", [1, math.inf])
def test_closing_leaves_no_thread_and_no_descriptor(speed):
    def resources():
        return set(threading.enumerate()), {p.name for p in Path("/proc/self/fd").iterdir()}

    threads, descriptors = resources()
    with Bench(LESION, speed=speed) as bench, Scpi(bench) as vna:
        vna.write(ARM)
        vna.sweep()
        bench.inject("unplugged")
        with pytest.raises(InputError, match="cannot use port"):
            Bench(LESION, vna_port=vna.getpeername()[1])
    assert resources()[0] <= threads
    assert len(resources()[1]) <= len(descriptors)
    assert bench.sweeps == 1


def test_a_failure_inside_the_simulator_surfaces(monkeypatch):
    monkeypatch.setattr(Session, "receive", lambda *_: 1 / 0)
    bench = Bench(LESION)
    with Scpi(bench) as vna:
        assert vna.ask("*IDN?") == ""
    with pytest.raises(SimulatorError, match="division by zero"):
        bench.close()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("drift", Fault("drift")),
        ("patient-shift@120:1.5", Fault("patient-shift", 120, 1.5)),
        (" Patient_Shift @ 0 ", Fault("patient-shift", 0)),
        ("offset-rx:-1e1", Fault("offset-rx", None, -10)),
    ],
)
def test_a_fault_is_read_as_people_type_it(text, fault):
    assert parse_fault(text) == fault


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"faults": ["lose-cable"]}, "Did you mean 'loose-cable'"),
        ({"faults": ["drift:1.2.3"]}, "Write NAME"),
        ({"faults": ["unplugged:3"]}, "takes no size"),
        ({"faults": ["late-reply:-1"]}, "from 0 to 1000 s"),
        ({"analyzer": "hp"}, "Choose from: s2vna"),
        ({"speed": 0}, "above 0"),
        ({"vna_port": 70000}, "cannot use port 70000"),
        ({"scene": LESION.replace(x_mm=20)}, "reaches an antenna"),
    ],
)
def test_what_cannot_be_simulated_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Bench(**{"scene": LESION, **options})


def test_a_fault_of_another_turntable_is_refused():
    rig = REFERENCE_RIG.replace(
        turntable=REFERENCE_RIG.turntable.replace(driver="zaber"),
        tx=REFERENCE_RIG.tx.replace(channel="1 1", steps_per_deg=12800 / 3),
        rx=REFERENCE_RIG.rx.replace(channel="1 2", steps_per_deg=12800 / 3),
    )
    with pytest.raises(InputError, match="does not apply to a zaber"):
        Bench(LESION, rig, faults=["spare-ok"])


def test_no_two_faults_share_a_name():
    names = [kind.name for kind in all_faults()]
    assert len(names) == len(set(names))
