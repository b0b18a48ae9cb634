"""Interpreter and memory settings that keep the window responsive through a day of scans."""

import ctypes
import gc
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BYTES = 2 << 20
_SWITCH_INTERVAL_S = 0.0005


def configure_process() -> None:
    """Tune thread switching, garbage collection and malloc. Call it once the window is built."""
    # One redraw passes between Qt and Python dozens of times. While a worker thread is busy, each
    # pass waits this long for the GIL, and the default of 5 ms adds up to a visible stall.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    gc.freeze()  # or each full collection walks every module, and stalls the window
    if platform.libc_ver()[0] == "glibc":
        # By default glibc would keep a freed scan's 20 MB arrays, in a pool for each thread.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)
