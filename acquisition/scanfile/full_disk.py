"""Write an HDF5 file so that a full disk is an `OSError`. The HDF5 library itself may crash."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


@contextmanager
def new_hdf5(path: Path, **options: Any) -> Iterator[h5py.File]:
    """Yield an empty HDF5 file, and once it is closed raise the first error in writing it."""
    with _ErrorKeepingFile(path, "w+") as raw:
        try:
            with h5py.File(raw, "w", **options) as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


class _ErrorKeepingFile(io.FileIO):
    """A file that keeps a failed write's error to itself, and drops all later writes."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = whole = memoryview(data).cast("B")
        with self._keeping_error():
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        with self._keeping_error():
            return super().truncate(size)
        return 0

    @contextmanager
    def _keeping_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
