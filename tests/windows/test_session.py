"""What the computer may do to a scan: sleep, log off, or close its terminal."""

import os

import pytest
import wakepy

import rotascan
from rotascan.acquisition.instruments import Instruments

windows = pytest.mark.skipif(os.name != "nt", reason="needs Windows")

# Each ending is delivered as Windows does it, and then the process is ended without warning.
SCAN_UNTIL_ENDED = """
import ctypes, os, sys, threading
import rotascan, win32con, win32gui, win32process
from rotascan.acquisition.events import SweepStored
rig, path, ending = sys.argv[1:]
scanner, sweeping = rotascan.connect(rig), threading.Event()
def listen(event):
    if isinstance(event, SweepStored):
        sweeping.set()
scanner.start_scan(rotascan.Exam(subject="phantom"), "quick", path, listeners=[listen])
sweeping.wait()
if ending == "close":
    ctypes.windll.kernelbase.CtrlRoutine(win32con.CTRL_CLOSE_EVENT)
else:
    windows = []
    win32gui.EnumWindows(lambda window, _: windows.append(window), None)
    for window in windows:
        if win32process.GetWindowThreadProcessId(window)[1] == os.getpid():
            assert win32gui.SendMessage(window, win32con.WM_QUERYENDSESSION, 0, 0)
            win32gui.SendMessage(window, win32con.WM_ENDSESSION, 1, 0)
os._exit(0)
"""


@windows
@pytest.mark.parametrize("ending", ["close", "log off"])
def test_closing_the_terminal_or_logging_off_stops_the_rig_first(background, tmp_path, ending):
    rig, path = tmp_path / "rig.toml", tmp_path / "scan.h5"
    with rotascan.simulate(speed=10) as simulator:
        rig.write_text(simulator.rig.to_toml())
        assert (
            "Traceback"
            not in background("-c", SCAN_UNTIL_ENDED, rig, path, ending).communicate()[1]
        )
        assert not simulator.rf_on
        assert not simulator.moving
    assert rotascan.open_scan(path).status == "aborted"


def test_the_computer_stays_awake_during_a_job_and_no_longer(rig_up, monkeypatch):
    during = []
    if os.name == "nt":  # the real call, which is harmless there
        monkeypatch.delenv("WAKEPY_FAKE_SUCCESS")
    monkeypatch.setattr(Instruments, "home", lambda self: during.extend(wakepy.global_modes()))
    rig_up()[1].home()
    assert [(mode.name, mode.result.success) for mode in during] == [("keep.presenting", True)]
    assert wakepy.modecount() == 0


def test_a_desktop_that_cannot_be_kept_awake_stops_no_job(rig_up, monkeypatch):
    monkeypatch.setenv("WAKEPY_FORCE_FAILURE", "1")
    _, scanner = rig_up()
    scanner.home()
    assert scanner.homed


@windows
def test_the_data_folder_is_closed_to_other_accounts(tmp_path, monkeypatch):
    import win32security as security

    def others(folder):
        found = security.GetFileSecurity(str(folder), security.DACL_SECURITY_INFORMATION)
        acl = found.GetSecurityDescriptorDacl()
        sids = {security.ConvertSidToStringSid(acl.GetAce(i)[2]) for i in range(acl.GetAceCount())}
        return sids & {"S-1-1-0", "S-1-5-11", "S-1-5-32-545"}  # everyone, signed in, Users

    monkeypatch.setenv("ROTASCAN_HOME", str(tmp_path / "site"))
    assert others(rotascan.home()) == set()
    (rotascan.home() / "mine").write_text("still open to its owner")
