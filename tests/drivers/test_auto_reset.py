import os
import sys
from types import SimpleNamespace

import pytest

from rotascan.drivers import SerialLink, SystemClock, auto_reset
from rotascan.protocols.rig import TurntableConfig


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
@pytest.mark.parametrize(("driver", "hangs_up"), [("grbl", False), ("zaber", True)])
def test_closing_a_grbl_port_leaves_dtr_on(driver, hangs_up):
    termios = pytest.importorskip("termios")
    master, slave = os.openpty()
    attributes = termios.tcgetattr(slave)
    attributes[2] |= termios.HUPCL
    termios.tcsetattr(slave, termios.TCSANOW, attributes)
    SerialLink(TurntableConfig(port=os.ttyname(slave), driver=driver), SystemClock()).close()
    assert bool(termios.tcgetattr(slave)[2] & termios.HUPCL) == hangs_up
    os.close(slave)
    os.close(master)


@pytest.mark.parametrize(
    ("vid", "pid", "off"),
    [(0x1A86, 0x7523, True), (0x2341, 0x0043, True), (0x2341, 0x8036, False), (None, None, False)],
    ids=["CH340", "Uno", "Leonardo", "not USB"],
)
def test_on_windows_only_a_usb_adapter_is_opened_with_dtr_off(monkeypatch, vid, pid, off):
    listed = [SimpleNamespace(device="COM7", vid=vid, pid=pid)]
    monkeypatch.setattr(auto_reset, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(auto_reset.list_ports, "comports", lambda: listed)
    assert auto_reset.opens_with_dtr_off("com7") == off
    assert not auto_reset.opens_with_dtr_off("COM8")
