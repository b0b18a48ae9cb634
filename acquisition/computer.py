"""Keeps the computer from sleeping, or from ending the program, while the rig is at work."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

if sys.platform == "win32":
    from rotascan.acquisition import windows


@contextmanager
def guarding(abort: Callable[[], None]) -> Iterator[None]:
    """Keep the computer awake during the block, and its screen on, since Stop is there.

    If Windows is about to end the program, call `abort` and hold that off until the block ends.
    Other systems send a signal, which `Job.wait` and the console handle.
    """
    from wakepy import keep  # slow to import

    ended = threading.Event()

    def abort_and_wait() -> None:
        abort()
        ended.wait()

    stack = ExitStack()
    # A computer with no desktop, or a desktop that fails, must not fail the work.
    with suppress(Exception):
        if sys.platform == "win32":
            stack.enter_context(windows.before_the_session_ends(abort_and_wait))
        stack.enter_context(keep.presenting(on_fail="pass"))
    try:
        yield
    finally:
        ended.set()
        with suppress(Exception):
            stack.close()
