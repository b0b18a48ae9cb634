"""Settings for a process that runs all day and must never stall."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BYTES = 2 << 20


def tune_memory() -> None:
    """Call it once the window is built."""
    gc.freeze()  # or each full collection walks every module, and stalls the window
    if platform.libc_ver()[0] == "glibc":
        # Left alone, glibc learns to keep a freed scan's 20 MB arrays, in a pool for each thread.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)
