"""Read one two-port Touchstone file.

scikit-rf does the parsing, but of a tidied text. It takes some comments for data, expects every
option in a fixed order, and reads any run of numbers as two-port data.
"""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotascan.protocols.errors import InputError
from rotascan.protocols.protocol import Parameter
from rotascan.protocols.text_files import read_text

MAX_CHARACTERS = 50_000_000
_COMMENT = re.compile(r"!(.*)")
_OPTION_LINE = re.compile(r"^[ \t]*#(.*)", re.MULTILINE)
# The choices for each option, with the format's default first.
_OPTIONS = (("ghz", "hz", "khz", "mhz"), ("s", "y", "z", "g", "h"), ("ma", "db", "ri"))
_OHMS = 50  # the reference impedance of every scan
# HFSS overrides the option line with such comments: each port's resistance and reactance.
_PORT_IMPEDANCES = re.compile(r"port impedance\s*" + r"\s+".join(4 * [r"(-?\d[\d.e+-]*)"]), re.I)
_RESISTANCE = re.compile(r"\br\s*([\d.,e+]+)(\s*ohms?)?")
_ONE_PORT, _NOISE, _TWO_PORT = 3, 5, 9  # numbers for each frequency, the frequency included
_OTHERS: dict[Parameter, tuple[int, int]] = {"S11": (0, 0), "S12": (0, 1), "S22": (1, 1)}
_NOTHING = 1e-9  # -180 dB; programs write 0, -200 dB or less for what they did not measure


@dataclass(frozen=True, eq=False)
class S2p:
    """The S-parameters of one file, and its comments."""

    frequency_hz: NDArray[np.float64]
    s21: NDArray[np.complex128]
    others: dict[Parameter, NDArray[np.complex128]]
    """Whichever of S11, S12 and S22 were measured."""
    comments: list[str]


def read_s2p(path: Path) -> S2p:
    """Read a file, or raise an `InputError` that names it and the cause."""
    try:
        return parse_s2p(read_text(path, MAX_CHARACTERS))
    except InputError as error:
        raise InputError(f"{path.name} is unusable: {error}") from None


def parse_s2p(text: str) -> S2p:
    """Parse the text of a file, and return its S-parameters for 50 ohms.

    A row at 0 Hz is left out, since no analyzer measures there.
    """
    # Not skrf.Network, which first tries to unpickle what it is given.
    from skrf.io.touchstone import Touchstone

    tidy = io.StringIO(_tidied(_COMMENT.sub("", text).lower()))
    tidy.name = "sweep.s2p"
    try:
        with np.errstate(all="ignore"):
            file = Touchstone(tidy)
        if file.rank != 2:
            raise ValueError(f"its number of ports is {file.rank}")
        frequency_hz, matrix = file.f[file.f != 0], file.s[file.f != 0]
        s21 = matrix[:, 1, 0]
        commented = np.array(_PORT_IMPEDANCES.findall(text), float).reshape(-1, 4).view(complex)
    except (ValueError, LookupError, TypeError) as error:
        cause = " ".join(str(error).removeprefix("ERROR:").split())[:200]
        raise InputError(f"it is not a two-port Touchstone file ({cause})") from None

    # The format takes a step back in frequency for the start of noise data.
    steps_back = file.noise is not None and file.noise.shape[1] != _NOISE
    if not len(frequency_hz):
        raise InputError("it has no frequencies")
    if steps_back and len(frequency_hz) == 1:
        raise InputError("its frequencies descend")
    if steps_back or not (np.diff(frequency_hz) > 0).all():
        raise InputError("its frequencies do not ascend")
    if not np.isfinite(s21).all():
        raise InputError("its S21 holds values that are not numbers")
    if not s21.any():
        raise InputError("its S21 is zero throughout")
    # scikit-rf scales the Y, G and H of version 1 as if they were all impedances.
    if file.parameter not in ("s", "z") or (file.port_modes != "S").any():
        raise InputError("it does not hold plain S-parameters; save it again with those")
    if (commented != _OHMS).any():
        raise InputError(f"its comments give other port impedances; save it for {_OHMS} ohms")
    if (file.z0 != _OHMS).any():
        matrix = _renormalised(matrix, file.z0[0])
    others = {name: matrix[:, to, source] for name, (to, source) in _OTHERS.items()}
    measured = {name: trace for name, trace in others.items() if _was_measured(trace)}
    comments = [line.strip() for line in _COMMENT.findall(text)]
    return S2p(frequency_hz, matrix[:, 1, 0], measured, comments)


def _renormalised(
    matrix: NDArray[np.complex128], ohms: NDArray[np.complex128]
) -> NDArray[np.complex128]:
    """Return (frequency, 2, 2) S-parameters for 50 ohms, given those for each port's `ohms`."""
    from skrf.network import renormalize_s

    if not (np.isfinite(ohms) & (ohms.real > 0)).all():
        raise InputError("its reference impedance is not a positive number")
    if not (np.isfinite(matrix).all() and all(map(_was_measured, matrix.reshape(-1, 4).T))):
        given = " and ".join(f"{one:g}" for one in dict.fromkeys(ohms.real))
        raise InputError(
            f"its reference impedance is {given} ohms, and converting that to {_OHMS} needs all "
            "four S-parameters"
        )
    return np.asarray(renormalize_s(matrix, np.tile(ohms, (len(matrix), 1)), _OHMS))


def _was_measured(trace: NDArray[np.complex128]) -> bool:
    """Return whether a column is more than a filler. Zeros in a file of decibels read as 1."""
    return bool((np.abs(trace) > _NOTHING).any() and (trace != 1).any())


def _tidied(text: str) -> str:
    """Return lower-case text without comments in the one spelling that scikit-rf reads rightly."""
    if not (options := _OPTION_LINE.search(text)):
        raise InputError("it has no option line, such as # GHz S RI R 50, to give its units")
    above, below = text[: options.start()], _OPTION_LINE.sub("", text[options.end() :])
    # Commas are decimal marks where there is no other, and something else parts the numbers.
    decimal = "." not in below and not re.search(r",\s|,[^\s;]*,", below)
    below = below.replace(",", "." if decimal else " ").replace(";", " ")
    if re.search(r"^[ \t]*\[version\]", above, re.MULTILINE):  # version 2 declares its layout
        return f"{above}{_option_line(options[1])}{below}"
    if re.search(r"^[ \t]*\d\S*([ \t]+[-+.\d]\S*){8}", above, re.MULTILINE):
        raise InputError("it has data above its option line")
    return "\n".join([_option_line(options[1]), *_rows(below), ""])


def _option_line(given: str) -> str:
    """Return the whole option line, of which a file may give any part in any order."""
    ohms = _RESISTANCE.search(given)
    words = _RESISTANCE.sub("", given).split()
    chosen = [next((word for word in words if word in one), one[0]) for one in _OPTIONS]
    if strange := [word for word in words if word not in chosen]:
        raise InputError(f"its option line cannot also hold {strange[0][:20]!r}")
    return f"# {' '.join(chosen)} r {ohms[1].replace(',', '.') if ohms else _OHMS}"


def _rows(data: str) -> list[str]:
    """Return a line for each frequency, and refuse any that lacks the values of two ports."""
    rows: list[list[str]] = []
    for cells in map(str.split, data.splitlines()):
        if len(cells) % 2 or (cells and not rows):  # a frequency, then pairs
            rows.append(cells)
        elif cells:
            rows[-1] += cells
    sizes = [len(row) for row in rows]
    if set(sizes) == {_ONE_PORT}:
        raise InputError("it holds one-port data, which has no S21")
    while sizes and sizes[-1] == _NOISE:
        sizes.pop()
    # Unlike a row that was cut short, noise data starts again at a lower frequency.
    noise = rows[len(sizes) :]
    if set(sizes) - {_TWO_PORT} or (
        noise and not (sizes and _falls(rows[len(sizes) - 1], noise[0]))
    ):
        raise InputError(
            "not every frequency has the eight values of two ports; it may be cut short"
        )
    return [" ".join(row) for row in rows[: len(sizes)]]


def _falls(row: list[str], following: list[str]) -> bool:
    try:
        return float(following[0]) <= float(row[0])
    except ValueError:
        return False
