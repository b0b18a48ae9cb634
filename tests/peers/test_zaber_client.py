"""Zaber's own client homes and moves the simulated stages, and reads their flags as faults."""

from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from rotascan.protocols.phantom import load_phantom
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.bench import Bench
from tests.simulators.host import zaber_rig

STEPS_PER_DEG = 40


@pytest.fixture
def zaber(peer):
    return peer("zaber_motion")


@pytest.fixture
def connect(peer):
    """Gives the bench, the connection, and the client's RX and TX axes."""
    connection_type = peer("zaber_motion.ascii").Connection
    with ExitStack() as stack:

        def start(channels=("1 1", "1 2")):
            rig = zaber_rig(REFERENCE_RIG, *channels)
            bench = stack.enter_context(
                Bench(load_phantom("empty"), rig, speed=200, transport="socket")
            )
            port = urlsplit(bench.rig.turntable.port).port
            connection = stack.enter_context(connection_type.open_tcp("127.0.0.1", port))
            addresses = [map(int, channel.split()) for channel in channels]
            axes = [connection.get_device(device).get_axis(axis) for device, axis in addresses]
            return bench, connection, *axes

        yield start


@pytest.mark.parametrize("channels", [("1 1", "1 2"), ("1 1", "2 1")])
def test_finds_homes_and_moves_both_axes(connect, channels):
    bench, connection, rx, tx = connect(channels)
    devices = connection.detect_devices(identify_devices=False)
    assert {device.device_address for device in devices} == {int(c[0]) for c in channels}
    for axis, degrees in ((rx, -49), (tx, -100)):
        assert not axis.is_homed()
        axis.home()
        assert axis.is_homed()
        axis.move_absolute(degrees * STEPS_PER_DEG)
        assert axis.get_position() == axis.settings.get("encoder.pos") == degrees * STEPS_PER_DEG
    assert bench.angles_deg == pytest.approx((90, 45), abs=0.1)


def test_works_with_checksums_and_alerts_on(connect):
    _, connection, rx, _ = connect()
    connection.generic_command("set comm.checksum 1", device=1)
    connection.enable_alerts()
    rx.home()
    rx.move_absolute(-4000)
    assert rx.get_position() == -4000


def test_stops_a_move_short(connect):
    _, _, rx, _ = connect()
    rx.home()
    rx.settings.set("maxspeed", 1)
    rx.move_absolute(-4000, wait_until_idle=False)
    rx.stop()
    assert not rx.is_busy()
    assert rx.get_position() < -4000


def test_is_refused_a_move_before_homing_or_beyond_the_travel(connect, zaber):
    _, _, rx, _ = connect()
    with pytest.raises(zaber.BadDataException):
        rx.move_absolute(-4000)
    rx.home()
    with pytest.raises(zaber.BadDataException):
        rx.move_absolute(1)


@pytest.mark.parametrize(
    ("fault", "exception", "text"),
    [
        ("stall-rx", "MovementFailedException", "FS"),
        ("limit-alarm", "MovementFailedException", "FE"),
        ("limit-warning", "MovementFailedException", "WL"),
        ("knob-turned", "MovementInterruptedException", "Manual control"),
    ],
)
def test_raises_on_our_faults(connect, zaber, fault, exception, text):
    bench, _, rx, _ = connect()
    rx.home()
    bench.inject(fault)
    with pytest.raises(getattr(zaber, exception), match=text):
        rx.move_absolute(-4000)
