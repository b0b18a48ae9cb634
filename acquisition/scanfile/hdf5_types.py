"""Decode HDF5's descriptions of a value's type and shape, for `hdf5.py`."""

import struct
from functools import lru_cache
from typing import Any

import h5py
import numpy as np

_INTEGER, _FLOAT, _TEXT, _COMPOUND, _ENUM, _VARIABLE = 0, 1, 3, 6, 8, 9
_IEEE = {4: (0, 32, 23, 8, 0, 23, 127), 8: (0, 64, 52, 11, 0, 52, 1023)}
"""By size: the bit offset, precision, place and size of exponent and mantissa, and the bias."""
_FLOAT_MESSAGE_BYTES = 20

TEXT_POINTER = np.dtype([("length", "<u4"), ("heap", "<u8"), ("number", "<u4")])
"""What is stored in place of variable-length text, which itself lies in a global heap."""


class DamageError(ValueError):
    """Raised when a file's bytes make no sense. The message never quotes a stored value."""


class UnusualError(DamageError):
    """Raised for a feature of HDF5 that rotascan never writes, though another program may."""


@lru_cache(maxsize=256)
def decode_type(message: bytes) -> np.dtype[Any]:
    """Return the NumPy type of the bytes that a datatype message describes."""
    head, bits, size = struct.unpack_from("<BHxI", message)
    kind, order = head & 15, ">" if bits & 1 else "<"
    if kind == _INTEGER and struct.unpack_from("<HH", message, 8) == (0, 8 * size):
        return np.dtype(f"{order}{'i' if bits & 8 else 'u'}{size}")
    if kind == _FLOAT and struct.unpack_from("<HHBBBBI", message, 8) == _IEEE.get(size):
        return np.dtype(f"{order}f{size}")
    if kind == _TEXT and size:
        text: np.dtype[Any] = h5py.string_dtype("utf-8" if bits & 16 else "ascii", size)
        return text
    if kind == _VARIABLE and bits & 15 == 1:
        return TEXT_POINTER
    if kind == _ENUM and size == 1 and b"FALSE\0" in message:
        return np.dtype(bool)
    if kind == _COMPOUND and bits == 2 and (pair := _complex_type(message, head >> 4, size)):
        return np.dtype(pair)
    raise UnusualError("a value is of an unknown type")


def _complex_type(message: bytes, version: int, size: int) -> str | None:
    """Return the type of h5py's complex numbers, a compound of `r` and `i`, if this is one."""
    name_bytes, before_type = {1: (8, 40), 2: (8, 12)}.get(version, (2, 3))
    real, imaginary = message[8:], message[8 + before_type + _FLOAT_MESSAGE_BYTES :]
    part = slice(before_type, before_type + _FLOAT_MESSAGE_BYTES)
    found = real[:2], real[name_bytes], imaginary[:2], imaginary[name_bytes], imaginary[part]
    if found != (b"r\0", 0, b"i\0", size // 2, real[part]):
        return None
    half = decode_type(real[part])
    return f"{half.str[0]}c{size}" if (half.kind, 2 * half.itemsize) == ("f", size) else None


def decode_shape(message: bytes) -> tuple[int, ...]:
    """Return the shape that a dataspace message describes."""
    version, rank, _, kind = message[:4]
    if version not in (1, 2) or (version, kind) == (2, 2):
        raise UnusualError("a value has no shape")
    return struct.unpack_from(f"<{rank}Q", message, 8 if version == 1 else 4)
