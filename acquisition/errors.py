"""How planning, storing and running a scan can fail."""

from pathlib import Path

from rotascan.protocols.errors import RotascanError


class BusyError(RotascanError):
    """Another program or job is using the rig or the file."""


class StorageError(RotascanError):
    """A file could not be written."""


class ScanFileError(RotascanError):
    """A file is not a scan file that this version can read."""


class ScanError(RotascanError):
    """A scan ended early. What it had stored is in the file at `path`."""

    def __init__(self, problem: str, remedy: str = "", *, path: Path | None = None) -> None:
        super().__init__(problem, remedy)
        self.path = path


class AbortedError(ScanError):
    """The operator stopped the scan."""


class MovedError(ScanError):
    """The breast is no longer where it was, so only a new scan will do."""
