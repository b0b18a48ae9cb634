"""The file in which a rig's antennas are kept."""

import struct
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from rotascan.acquisition.destinations import destination
from rotascan.acquisition.files import expanded, new_file
from rotascan.acquisition.scanfile.checksums import checksum
from rotascan.acquisition.scanfile.hdf5 import Hdf5File
from rotascan.imaging.tomography.antennas import AntennaModel
from rotascan.protocols.errors import InputError

FORMAT_VERSION = 1
_GROUP, _VERSION, _CHECKSUM = "antennas", "antennas_format_version", "crc32"
_FIELDS = tuple(field.name for field in fields(AntennaModel))


def save_antennas(antennas: AntennaModel, path: str | Path) -> Path:
    """Write the antennas to a new HDF5 file, and return its path. Nothing is overwritten."""
    path = destination(path, "antennas.h5")
    with new_file(path) as draft, h5py.File(draft, "w", locking=False) as file:
        write_antennas(file.create_group(_GROUP), antennas)
        file[_VERSION] = FORMAT_VERSION
        file[_CHECKSUM] = np.uint32(_checksum(antennas))
    return path


def load_antennas(source: AntennaModel | str | Path) -> AntennaModel:
    """Read a file that `save_antennas` wrote. `AntennaModel` are returned as they are."""
    if isinstance(source, AntennaModel):
        return source
    path = expanded(source)
    remedy = "Give a file that `rotascan antennas` made."
    if not path.is_file():
        raise InputError(f"There is no file {path}.", remedy)
    try:
        with path.open("rb", buffering=0) as raw:
            tree = Hdf5File(raw)
            version = tree[_VERSION].read().item()
            if version == FORMAT_VERSION:
                antennas = read_antennas(lambda name: tree[f"{_GROUP}/{name}"].read())
                if _checksum(antennas) == tree[_CHECKSUM].read():
                    return antennas
            elif version > FORMAT_VERSION:
                remedy = "It may be from a later rotascan."
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, ArithmeticError, struct.error):
        pass
    raise InputError(f"{path} is damaged, or is not a file of antennas.", remedy)


def write_antennas(group: h5py.Group, antennas: AntennaModel) -> None:
    """Write each field of the antennas as a dataset of the same name."""
    for name, value in _arrays(antennas).items():
        group[name] = value


def read_antennas(read: Callable[[str], NDArray[Any]]) -> AntennaModel:
    """Return the antennas that `write_antennas` wrote. `read` gives a dataset by its name."""
    arrays = {name: read(name) for name in _FIELDS}
    values: dict[str, Any] = {name: one if one.ndim else one.item() for name, one in arrays.items()}
    values["simulated"] = bool(values["simulated"])
    return AntennaModel(**values)


def _arrays(antennas: AntennaModel) -> dict[str, NDArray[Any]]:
    arrays = {name: np.asarray(getattr(antennas, name)) for name in _FIELDS}
    return {name: one.astype(np.result_type(one, np.float64)) for name, one in arrays.items()}


def _checksum(antennas: AntennaModel) -> int:
    return checksum(*_arrays(antennas).values())
