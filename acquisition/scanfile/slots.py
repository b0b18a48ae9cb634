"""Reads and writes the values of laid-out datasets at their places in the file.

HDF5 cannot promise that a file survives a kill while the library is changing it. Here the
library is only asked where each dataset lies. The file's structure is never touched, so the
file is valid at every instant, and any program may read it during a scan.
"""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import h5py
import numpy as np
from numpy.typing import NDArray
from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.files import writing


@dataclass(frozen=True)
class _Slot:
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def locate(self, index: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
        """The offset and shape of the block that the leading indices pick."""
        shape = self.shape[len(index) :]
        blocks = int(np.ravel_multi_index(index, self.shape[: len(index)])) if index else 0
        return self.offset + blocks * math.prod(shape) * self.dtype.itemsize, shape


class _Known(dict[str, _Slot]):
    def __init__(self, path: Path) -> None:
        self._path = path

    def __missing__(self, name: str) -> NoReturn:
        raise ScanFileError(f"{self._path} cannot be added to: another program rewrote /{name}.")


class Slots:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._slots = _Known(path)
        with writing(path):
            with h5py.File(path, locking=False) as file:
                file.visititems(self._note)
            self._file = path.open("r+b", buffering=0)

    def _note(self, name: str, node: Any) -> None:
        plain = isinstance(node, h5py.Dataset) and not node.dtype.hasobject
        if plain and (offset := node.id.get_offset()) is not None:
            self._slots[name] = _Slot(offset, node.shape, node.dtype)

    def rows(self, name: str) -> int:
        return self._slots[name].shape[0] if name in self._slots else 0

    def read(self, name: str, *index: int) -> NDArray[Any]:
        slot = self._slots[name]
        offset, shape = slot.locate(index)
        self._file.seek(offset)
        return np.fromfile(self._file, slot.dtype, math.prod(shape)).reshape(shape)

    def write(self, name: str, value: Any, *index: int) -> None:
        slot = self._slots[name]
        offset, shape = slot.locate(index)
        if isinstance(value, str):
            value = value.encode()[: slot.dtype.itemsize].decode(errors="ignore").encode()
        block = np.empty(shape, slot.dtype)
        block[...] = value
        data = block.tobytes()
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def check_in_place(self) -> None:
        """Fail if the file was deleted or moved, since later writes would be lost with it."""
        if not os.path.samestat(self._path.stat(), os.fstat(self._file.fileno())):
            raise OSError("another file has taken its place")

    def close(self) -> None:
        self._file.close()
