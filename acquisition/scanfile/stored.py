"""The values in a scan file, each checked against its checksum as it is read."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.errors import ScanFileError
from rotascan.acquisition.scanfile import checksums, isolated
from rotascan.acquisition.scanfile.checksums import PATHS, SEALED, VALUES, text_of, value_checksum
from rotascan.acquisition.scanfile.hdf5 import Hdf5File
from rotascan.acquisition.scanfile.hdf5_types import DamageError

FORMAT_VERSION = 2

# A compressed array may declare any size. It is read if it is within either of these limits.
_UNPACKED_BYTES, _UNPACKED_TIMES_FILE = 2**28, 20


class StoredFile:
    """An open scan file of any format version. Paths have no leading slash.

    A value that fails its checksum raises `DamageError`. If a list is given as `damage`, the
    failure is added to it instead, and the value is returned as it stands.
    """

    def __init__(self, path: Path, tree: Hdf5File, damage: list[str] | None = None) -> None:
        self.path, self.tree, self._damage = path, tree, damage
        self._unpacked: dict[str, NDArray[Any]] = {}
        if "format_version" not in tree[""].attributes:
            raise DamageError("it has no format version")
        self.version = int(tree[""].attribute("format_version").item())
        if self.version > FORMAT_VERSION:
            raise ScanFileError(
                f"{path} is from a later rotascan, or is damaged.", "Upgrade to read it."
            )
        if self.version != (2 if checksums.GROUP in tree else 1):
            raise DamageError("its format version does not fit its content")
        self.listed: dict[str, int] = {}
        """The checksum of each value that rotascan wrote. Format 1 has no such list."""
        if self.version > 1:
            self._seal = self._read_seal()
            paths = self._load(PATHS)
            self.listed = dict(zip(text_of(paths).split("\n"), self._seal[1], strict=True))
            if self.listed.get(PATHS) != value_checksum(paths):
                raise DamageError("its list of checksums is altered")
            if self._seal[0] not in (checksums.YES, checksums.NO):
                self.report(f"/{SEALED} was altered")

    def __contains__(self, path: str) -> bool:
        if self.version == 1:
            return path in self.tree
        return path in self.listed or f"{path}@NX_class" in self.listed

    def members(self, group: str) -> list[str]:
        """Return the names in a group, without those that another program added to format 2."""
        if self.version == 1:
            return list(self.tree[group].links)
        inside = (p.removeprefix(f"{group}/") for p in self.listed if p.startswith(f"{group}/"))
        return list(dict.fromkeys(path.partition("/")[0].partition("@")[0] for path in inside))

    def read(self, path: str) -> NDArray[Any]:
        """Return a dataset, or an attribute if the path is of the form `object@attribute`."""
        value = self._load(path)
        if path in self.listed:
            covered = checksums.in_use(path, value, self.listed, self._load)
            if value_checksum(covered) != self.listed[path] and not self._is_changing(path):
                self.report(f"/{path} was altered")
        elif self.version == 1 and path in checksums.HEADER_PATHS and not self._header_intact:
            self.report("the exam, the source, the protocol or the rig was altered")
        elif self.version == 1 and path in checksums.FIXED_PATHS and not self._fixed_intact:
            self.report("the frequencies, the angles or the reference field are damaged")
        return value

    def text(self, path: str) -> str:
        """Return a dataset or an attribute that holds one string."""
        return text_of(self.read(path))

    def sweeps(self, path: str, rows: slice) -> NDArray[np.complex128]:
        """Return rows of an array of sweeps. The caller checks each against its own checksum."""
        node = self.tree[path]
        if node.dtype.str[1:] != "c16":
            raise DamageError(f"/{path} does not hold sweeps")
        return self._load(path)[rows].copy() if node.chunked else node.read(rows)

    def report(self, problem: str) -> None:
        """Raise for a damaged value, or add it to the list of damage."""
        if self._damage is None:
            raise DamageError(problem)
        if problem not in self._damage:
            self._damage.append(problem)

    def _load(self, path: str) -> NDArray[Any]:
        if "@" in path or not self.tree[path].chunked:
            return checksums.stored_value(self.tree, path)
        if path not in self._unpacked:
            size = math.prod(self.tree[path].shape) * self.tree[path].dtype.itemsize
            if size > max(_UNPACKED_BYTES, _UNPACKED_TIMES_FILE * self.tree.size):
                raise DamageError(f"/{path} is far larger than the file")
            self._unpacked[path] = isolated.read_dataset(self.path, path)
        return self._unpacked[path]

    def _read_seal(self) -> tuple[bytes, list[int]]:
        return self._load(SEALED).item(), self._load(VALUES).tolist()

    def _is_changing(self, path: str) -> bool:
        """Return whether a scan may have overwritten a dataset since its checksum was stored."""
        if f"{path}@{checksums.IN_PLACE}" not in self.listed:
            return False
        return self._seal[0] == checksums.NO or self._read_seal() != self._seal

    @cached_property
    def _header_intact(self) -> bool:
        values = {path: self._load(path) for path in checksums.HEADER_PATHS if path in self}
        return bool(checksums.header_checksum(values) == self._load(checksums.HEADER_CHECKSUM))

    @cached_property
    def _fixed_intact(self) -> bool:
        arrays = (self._load(path) for path in checksums.FIXED_PATHS if path in self)
        return bool(checksums.checksum(*arrays) == self._load(checksums.FIXED_CHECKSUM))
