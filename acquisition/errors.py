"""How planning, storing and running a scan can fail."""

import traceback
from pathlib import Path

from rotascan.protocols.errors import RotascanError


class BusyError(RotascanError):
    """Raised when another program or job is using the rig or the file."""


class StorageError(RotascanError):
    """Raised when a file cannot be written."""


class ScanFileError(RotascanError):
    """Raised when a file is not a scan file that this version can read."""


class ScanError(RotascanError):
    """Raised when a scan ends early. What it had stored is in the file at `path`."""

    def __init__(self, problem: str, remedy: str = "", *, path: Path | None = None) -> None:
        super().__init__(problem, remedy)
        self.path = path


class AbortedError(ScanError):
    """Raised when the operator stops a scan or another job."""


class MovedError(ScanError):
    """Raised when the breast is no longer where it was, so that only a new scan will do."""


def unexpected(error: Exception) -> RotascanError:
    """Return the error to raise from one that is not ours, such as a maker's library may raise.

    Only our own messages promise to hold no identity, so the other's text is left out.
    """
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return RotascanError(
        f"An unexpected {type(error).__name__} in {Path(frame.filename).name}, "
        f"line {frame.lineno}, ended the work.",
        "Check the instruments and try again. If it comes back, tell your engineer.",
    )
