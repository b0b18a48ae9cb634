"""Encodes numbers, strings and traces as the analyzer sends them."""

import numpy as np
from numpy.typing import NDArray

from rotascan.simulators.outbox import Outbox
from rotascan.simulators.scpi.analyzer import Analyzer
from rotascan.simulators.scpi.processing import Complex

WILD_DECADES = (-0.5, 1.5)
"""A wild value is out by 0.3 to 30 times the rms of the trace's numbers."""


def scalar(analyzer: Analyzer, value: object) -> str:
    """Return one value in the model's format."""
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, int):
        return analyzer.model.integer_format % value
    if isinstance(value, float):
        return _localised(analyzer, analyzer.model.real_format % value)
    return str(value)


def quoted(analyzer: Analyzer, text: str) -> str:
    """Return a string in the model's quotation marks."""
    quote = analyzer.model.quote
    return quote + text.replace(quote, quote * 2) + quote


def frequencies(analyzer: Analyzer) -> bytes:
    """Return the reply that lists the sweep's frequencies."""
    values = analyzer.settings.frequency_hz
    if "coarse-frequencies" in analyzer.faults:
        values = np.round(values, -8)
    return _encode(analyzer, values)


def error_term(analyzer: Analyzer, values: Complex) -> bytes:
    """Return the reply for an error term of a calibration. No fault of measured data harms it."""
    return _encode(analyzer, values.view(np.float64))


def pairs(analyzer: Analyzer, values: Complex) -> bytes:
    """Return the reply for complex data, with real and imaginary parts interleaved."""
    return measured(analyzer, np.ascontiguousarray(values).view(np.float64))


def measured(analyzer: Analyzer, values: NDArray[np.float64]) -> bytes:
    """Return the reply for measured data, damaged if such a fault is due."""
    return damaged(analyzer, _encode(analyzer, spoilt(analyzer, values)))


def send(analyzer: Analyzer, outbox: Outbox, reply: bytes) -> None:
    """Queue a reply: late, stalled or in pieces if such a fault is due."""
    faults = analyzer.faults
    due = analyzer.now + faults.pop("late-reply", 0.0)
    if "stalled-reply" in faults and len(reply) > 100:
        half = len(reply) // 2
        outbox.put(reply[:half], due)
        outbox.put(reply[half:], due + faults.pop("stalled-reply"))
    elif "fragmented-replies" in faults:
        outbox.put_in_pieces(reply, due, analyzer.random)
    else:
        outbox.put(reply, due)


def damaged(analyzer: Analyzer, reply: bytes) -> bytes:
    """Return a trace's bytes, cut short or garbled if such a fault is due."""
    if analyzer.use_fault("truncated-data"):
        return reply[: int(len(reply) * analyzer.random.uniform(0.2, 0.9))]
    if analyzer.use_fault("garbled-data"):
        # The header of a HiSLIP message, as if it had been taken for data.
        junk = b"HS\x06\x00\xff\xff\xff\x00" + analyzer.random.bytes(8).replace(b"\n", b"\0")
        at = int(analyzer.random.integers(10, max(len(reply) - len(junk), 11)))
        return (reply[:at] + junk + reply[at + len(junk) :])[: len(reply)]
    return reply


def spoilt(analyzer: Analyzer, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the values with any damage that is due and leaves the reply well formed."""
    random = analyzer.random
    if analyzer.use_fault("wild-value"):
        error = np.sqrt(np.mean(values**2)) * 10 ** random.uniform(*WILD_DECADES)
        values = values.copy()
        values[random.integers(len(values))] += random.choice([-1, 1]) * error
    if analyzer.use_fault("zeroed-bytes"):
        count = 16 * 8 // (analyzer.settings.bits or 64)
        values = values.copy()
        values[random.integers(max(len(values) - count, 0) + 1) :][:count] = 0
    return values


def _encode(analyzer: Analyzer, values: NDArray[np.float64]) -> bytes:
    settings = analyzer.settings
    if not settings.bits:
        # Seventeen digits, so that a replayed value arrives exactly as it was stored.
        text = ",".join(["%+.16E"] * len(values)) % tuple(values.tolist())
        return _localised(analyzer, text).encode()
    order = ">" if settings.byte_order == "NORM" else "<"
    payload = values.astype(f"{order}f{settings.bits // 8}").tobytes()
    length = str(len(payload)).zfill(analyzer.model.block_digits)
    return f"#{len(length)}{length}".encode() + payload


def _localised(analyzer: Analyzer, text: str) -> str:
    return text.replace(".", ",") if "decimal-comma" in analyzer.faults else text
