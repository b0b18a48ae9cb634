"""The file in which a rig's antennas are kept."""

import struct
from pathlib import Path

import numpy as np

from rotascan.acquisition.destinations import destination
from rotascan.acquisition.files import expanded, new_file
from rotascan.acquisition.scanfile.antennas import arrays_of, read_antennas, write_antennas
from rotascan.acquisition.scanfile.checksums import checksum
from rotascan.acquisition.scanfile.full_disk import new_hdf5
from rotascan.acquisition.scanfile.hdf5 import Hdf5File
from rotascan.imaging.tomography.antennas import AntennaModel
from rotascan.protocols.errors import InputError

FORMAT_VERSION = 1
_GROUP, _VERSION, _CHECKSUM = "antennas", "antennas_format_version", "crc32"


def save_antennas(antennas: AntennaModel, path: str | Path) -> Path:
    """Write the antennas to a new HDF5 file, and return its path. Nothing is overwritten."""
    path = destination(path, "antennas.h5")
    with new_file(path) as draft, new_hdf5(draft) as file:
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


def _checksum(antennas: AntennaModel) -> int:
    return checksum(*arrays_of(antennas).values())
