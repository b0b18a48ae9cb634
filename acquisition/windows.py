"""What takes calls of its own on Windows. Import this module only there."""

# ruff: noqa: E402

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

assert sys.platform == "win32"  # elsewhere, type checkers skip the rest

import pywintypes
import win32api
import win32con
import win32event
import win32file
import win32gui
import win32security
import winerror

from rotascan.acquisition.errors import BusyError

_last_acts: set[Callable[[], None]] = set()


def make_private_folder(folder: Path) -> None:
    """Make a folder that is open only to this account, the administrators and the system.

    What is made in it inherits that. Before Python 3.12.4, `mkdir` may ignore its `mode`.
    """
    process = win32api.GetCurrentProcess()
    with closing(win32security.OpenProcessToken(process, win32con.TOKEN_QUERY)) as token:
        user, _ = win32security.GetTokenInformation(token, win32security.TokenUser)
    trusted = win32security.ConvertSidToStringSid(user), "BA", "SY"
    # P: inherit nothing from the parent. Each entry allows full access, to all that is below too.
    rules = "D:P" + "".join(f"(A;OICI;FA;;;{account})" for account in trusted)
    access = win32security.SECURITY_ATTRIBUTES()
    access.SECURITY_DESCRIPTOR = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        rules, win32security.SDDL_REVISION_1
    )
    try:
        win32file.CreateDirectoryW(str(folder), access)
    except pywintypes.error as error:
        if not folder.is_dir():
            raise OSError(None, error.strerror, str(folder), error.winerror) from None


@contextmanager
def reserved(name: str, busy: str) -> Iterator[None]:
    """Hold a name against every account on this computer, or raise a `BusyError` with `busy`.

    The name is a mutex's, which exists for as long as its maker lives and keeps it open.
    """
    try:
        mutex = win32event.CreateMutex(None, False, rf"Global\{name}")
    except pywintypes.error:  # another account's mutex cannot even be opened
        raise BusyError(busy) from None
    taken = win32api.GetLastError() == winerror.ERROR_ALREADY_EXISTS
    with closing(mutex):
        if taken:
            raise BusyError(busy)
        yield


@contextmanager
def before_the_session_ends(act: Callable[[], None]) -> Iterator[None]:
    """Call `act` if the terminal is closed, or the user logs off or shuts down, during the block.

    Windows ends the process as soon as `act` returns, or after about five seconds.
    """
    _listen()
    _last_acts.add(act)
    try:
        yield
    finally:
        _last_acts.discard(act)


@cache
def _listen() -> None:
    win32api.SetConsoleCtrlHandler(_on_console_event, True)
    # Only a window is told of logging off, once a process has loaded user32.dll as ours has.
    made = threading.Event()
    threading.Thread(target=_keep_hidden_window, args=(made,), name="session", daemon=True).start()
    made.wait()


def _keep_hidden_window(made: threading.Event) -> None:
    try:
        kind = win32gui.WNDCLASS()
        kind.lpszClassName = f"rotascan-{threading.get_ident()}"
        kind.lpfnWndProc = {win32con.WM_ENDSESSION: _on_end_session}
        win32gui.CreateWindow(
            win32gui.RegisterClass(kind), "rotascan", 0, 0, 0, 0, 0, 0, 0, 0, None
        )
    finally:
        made.set()
    win32gui.PumpMessages()


def _on_console_event(event: int) -> bool:
    if event not in (win32con.CTRL_C_EVENT, win32con.CTRL_BREAK_EVENT):  # these become signals
        _act()
    return False  # so that the next handler is called too


def _on_end_session(window: int, message: int, ending: int, reason: int) -> int:
    if ending:
        _act()
    return 0


def _act() -> None:
    for act in list(_last_acts):
        act()
