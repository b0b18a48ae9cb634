"""When simulated time passes, and when it stands still."""

import math
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import pytest

from rotascan.protocols.errors import RotascanError
from rotascan.simulators.bench import Bench
from rotascan.simulators.clock import attach
from tests.simulators.bench_clients import ARM, LESION, Scpi

SLOW = f"{ARM};:SENS:BWID 1"
SLOW_S = 21 * (1.2 + 10e-6)


@contextmanager
def attached(speed=math.inf):
    with (
        Bench(LESION, speed=speed) as bench,
        closing(attach(bench.rig.simulation.clock_port)) as clock,
        Scpi(bench) as vna,
    ):
        yield bench, clock, vna


@pytest.mark.parametrize("speed", [500, math.inf])
def test_a_wait_ends_at_the_very_instant_of_the_reply(speed):
    with attached(speed) as (_, clock, vna):
        vna.write(f"{SLOW};:TRIG:SING;*OPC?")
        start = clock.now()
        assert not clock.wait_for_input("analyzer", 20, vna.poll)
        assert clock.now() - start == pytest.approx(20)
        assert clock.wait_for_input("analyzer", 3600, vna.poll)
        assert clock.now() - start == pytest.approx(SLOW_S)
        assert vna.read() == "1"


def test_a_reply_that_was_already_read_does_not_end_the_next_wait():
    with attached() as (_, clock, vna):
        vna.ask("*IDN?")
        start = clock.now()
        assert not clock.wait_for_input("analyzer", 86_400, vna.poll)
        assert clock.now() - start == pytest.approx(86_400)


def test_time_stands_still_while_the_client_computes():
    with attached(1000) as (bench, clock, _):
        clock.sleep(1)
        before = bench.now
        time.sleep(0.05)
        assert bench.now == before == clock.now()


def test_a_finite_speed_is_never_exceeded():
    with attached(100) as (_, clock, _):
        start = time.perf_counter()
        clock.sleep(30)
        assert time.perf_counter() - start >= 0.19  # it may make up a tenth of a second


def test_a_command_still_on_its_way_is_not_taken_for_silence(monkeypatch):
    monkeypatch.setattr("rotascan.simulators.serving.timekeeper.SILENCE_GRACE_S", 60)
    with attached() as (_, clock, vna):
        late = threading.Timer(0.02, vna.write, ["*IDN?"])
        late.start()
        start = clock.now()
        assert clock.wait_for_input("analyzer", 100, vna.poll)
        assert clock.now() == start
        late.join()


def test_input_from_another_thread_is_served_during_a_wait():
    with attached(2) as (_, clock, vna):
        vna.write(f"{SLOW};:SENS:SWE:POIN 1000;:TRIG:SING")
        other = threading.Timer(0.05, vna.write, ["*IDN?"])
        other.start()
        assert clock.wait_for_input("analyzer", 1000, vna.poll)
        assert clock.now() < 1000
        other.join()


def test_an_idle_client_keeps_no_other_waiting_and_misses_no_deadline():
    with attached() as (bench, clock, vna):
        start = clock.now()
        vna.write(SLOW)
        vna.sweep()
        clock.sleep(1)
        assert bench.now > SLOW_S
        assert clock.now() - start == pytest.approx(1)


def test_time_runs_by_itself_once_a_client_in_another_process_is_killed():
    script = (
        "import sys; from rotascan.simulators.clock import attach;"
        "clock = attach(int(sys.argv[1]));"
        "clock.sleep(3600); print(clock.now(), flush=True); input()"
    )
    with Bench(LESION, speed=math.inf) as bench, Scpi(bench) as vna:
        command = [sys.executable, "-c", script, str(bench.rig.simulation.clock_port)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            assert float(client.stdout.readline()) == bench.now >= 3600
            client.kill()
        vna.write(SLOW)
        vna.sweep()
        assert bench.now >= 3600 + SLOW_S


def test_at_speed_1_the_clock_is_real_and_needs_no_simulator():
    with attached(1) as (_, clock, vna):
        vna.write(f"{ARM};:SENS:BWID 300")
        start = clock.now()
        vna.sweep()
        assert clock.now() - start >= 21 * 1.2 / 300
    start = time.perf_counter()
    clock.sleep(0.01)
    assert time.perf_counter() - start >= 0.01


def test_a_dead_simulator_is_an_error():
    with attached() as (bench, clock, _):
        port = bench.rig.simulation.clock_port
        bench.close()
        with pytest.raises(RotascanError, match="has stopped"):
            clock.sleep(1)
        with pytest.raises(RotascanError, match="not running"):
            attach(port)
