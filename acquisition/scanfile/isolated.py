"""Let the HDF5 library read what another program put in a scan file, in a process that may die.

`hdf5.py` reads all that rotascan writes. This module serves the rest, such as an array that was
compressed later, or a user's own dataset of a type that we do not use.
"""

import io
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.scanfile.hdf5_types import DamageError

_TIMEOUT_S = 60

_START = """
import io, json, sys, h5py, numpy
source, *rest = json.load(sys.stdin)
old = h5py.File(source, locking=False)
"""
_READ = """
dataset = old[rest[0]]
values = dataset.asstr()[()].astype(str) if dataset.dtype.hasobject else dataset[()]
numpy.save(saved := io.BytesIO(), values.view(values.dtype.str))
sys.stdout.buffer.write(saved.getbuffer())
"""
_COPY = """
with h5py.File(rest[0], "r+", locking=False) as new:
    for path, attribute in rest[1]:
        if attribute:
            new["/" + path].attrs[attribute] = old["/" + path].attrs[attribute]
        elif isinstance(link := old.get(path, getlink=True), h5py.HardLink):
            old.copy(path, new, path)
        else:
            new[path] = link
"""


def read_dataset(source: Path, name: str) -> NDArray[Any]:
    """Return a dataset of a file."""
    values: NDArray[Any] = np.load(io.BytesIO(_run(_READ, str(source), name)))
    return values.astype(object) if values.dtype.kind == "U" else values


def copy_objects(source: Path, target: Path, objects: Sequence[tuple[str, str]]) -> None:
    """Copy objects between files. Each is a path, with an attribute's name or else ""."""
    _run(_COPY, str(source), str(target), objects)


def _run(script: str, *arguments: object) -> bytes:
    try:
        return subprocess.run(
            [sys.executable, "-P", "-c", _START + script],
            input=json.dumps(arguments).encode(),
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
        ).stdout
    except subprocess.SubprocessError:
        raise DamageError("the HDF5 library cannot read a part of it") from None
