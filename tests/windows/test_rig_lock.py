import os
import secrets
import threading

import pytest

import rotascan
from rotascan.drivers.clock import SystemClock
from rotascan.drivers.serial_link import SerialLink
from rotascan.service.connection import hold

HOLD = """
import os, sys, tempfile
os.chdir(sys.argv[2])
os.environ.update(TEMP=sys.argv[2], TMP=sys.argv[2], TMPDIR=sys.argv[2])
import rotascan
from rotascan.service.connection import hold
with hold(rotascan.load_rig(sys.argv[1])):
    print("held", flush=True)
    input()
"""


def rig_on(port):
    """A real rig with an analyzer of its own. Holding it opens neither instrument."""
    rig, address = rotascan.REFERENCE_RIG, f"TCPIP::{secrets.token_hex(4)}.invalid::5025::SOCKET"
    return rig.replace(
        analyzer=rig.analyzer.replace(address=address), turntable=rig.turntable.replace(port=port)
    )


def test_the_lock_holds_whatever_the_folders_and_ends_with_its_program(background, tmp_path):
    port = spelt_otherwise = str(tmp_path / "tty")
    if os.name == "nt":
        port, spelt_otherwise = "COM213", r"\\.\com213"
    (path := tmp_path / "rig.toml").write_text(rig_on(port).to_toml())
    other = background("-c", HOLD, path, tmp_path)
    assert other.stdout.readline() == "held\n"
    for name in (port, spelt_otherwise):
        with pytest.raises(rotascan.BusyError, match="another program"), hold(rig_on(name)):
            pass
    other.communicate("\n")
    with hold(rig_on(port)) as instruments:
        assert instruments.rig.turntable.port == port


def test_connecting_twice_in_one_program_says_so(rig_up):
    simulator, scanner = rig_up()
    for _ in range(2):
        with pytest.raises(rotascan.BusyError, match=r"in use by this program.*close"):
            rotascan.connect(simulator.rig)
    scanner.close()
    rotascan.connect(simulator.rig).close()


def test_two_threads_never_write_to_the_port_at_once(monkeypatch):
    link = SerialLink(rotascan.REFERENCE_RIG.turntable.replace(port="loop://"), SystemClock())
    halt, written = threading.Thread(target=link.send, args=(b"!",)), []

    def write(self, data):
        if data != b"!":
            halt.start()
            halt.join(0.2)
        written.append(data)

    monkeypatch.setattr("serial.urlhandler.protocol_loop.Serial.write", write)
    link.send(b"G1 X10\n")
    halt.join()
    link.close()
    assert written == [b"G1 X10\n", b"!"]
