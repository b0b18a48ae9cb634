"""Checks S21 and its frequencies, given as arrays, against the geometry of a protocol."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import Protocol

LOWEST_TOP_HZ = 1e5
"""A band that ends below this was given in MHz or GHz."""


def check_arrays(
    protocol: Protocol, frequency_hz: ArrayLike, s21: ArrayLike
) -> tuple[Protocol, NDArray[np.float64], NDArray[np.complex128]]:
    """Return the protocol with the arrays' band, the frequencies and S21, or raise `InputError`."""
    hz = _numbers(frequency_hz, "frequency_hz", "iuf", "real numbers").astype(np.float64).squeeze()
    if hz.ndim != 1 or len(hz) < 2:
        raise InputError(
            f"frequency_hz must list two frequencies or more; its shape is {hz.shape}."
        )
    if not (np.isfinite(hz).all() and hz[0] > 0 and (np.diff(hz) > 0).all()):
        raise InputError("frequency_hz must be above zero, and rise from each value to the next.")
    if hz[-1] < LOWEST_TOP_HZ:
        raise InputError(f"frequency_hz ends at {hz[-1]:g} Hz.", "Give hertz, not MHz or GHz.")
    sweep = protocol.sweep.replace(start_hz=float(hz[0]), stop_hz=float(hz[-1]), points=len(hz))
    protocol = protocol.replace(sweep=sweep)

    values = _numbers(s21, "s21", "c", "complex numbers, since imaging needs the phase")
    if values.shape != protocol.shape:
        raise InputError(
            f"s21 has the shape {values.shape}, where the protocol {protocol.name} and "
            f"frequency_hz call for {protocol.shape}: (tx, rx, frequency)."
        )
    if not (finite := np.isfinite(values)).all():
        tx, rx, at = np.unravel_index(finite.argmin(), values.shape)
        raise InputError(
            f"s21 is not a finite number at TX {tx}, RX {rx}, {hz[at] / 1e9:.4g} GHz.",
            "Give a protocol with only the positions that were measured.",
        )
    return protocol, hz, np.ascontiguousarray(values, np.complex128)


def _numbers(given: ArrayLike, name: str, kinds: str, what: str) -> np.ndarray:
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if array.dtype.kind not in kinds:
        raise InputError(f"{name} must hold {what}.")
    return array
