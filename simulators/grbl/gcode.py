"""Parses a line of G-code. The checks are in the firmware's order, to give the same error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rotascan.simulators.grbl.codes import Error, Refused
from rotascan.simulators.grbl.settings import AXES, ORIGIN, Vector

NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
MM_PER_INCH = 25.4

_GROUPS = {
    command: group
    for group, commands in {
        "once": "G4 G10 G53 G92 G92.1",
        "motion": "G0 G1 G80",
        "work": "G54 G55 G56 G57 G58 G59",
        "plane": "G17 G18 G19",
        "units": "G20 G21",
        "distance": "G90 G91",
        "feed mode": "G94",
        "cutter": "G40",
        "tool length": "G49",
        "path": "G61",
        "spindle": "M5",
        "coolant": "M9",
    }.items()
    for command in commands.split()
}
_USE_AXES = {"G0", "G1", "G10", "G92"}


@dataclass(frozen=True)
class Modal:
    """What the interpreter remembers from line to line, until a reset."""

    motion: str = "G0"
    work: str = "G54"
    plane: str = "G17"
    units: str = "G21"
    distance: str = "G90"
    feed: float = 0.0
    spindle_speed: float = 0.0
    tool: int = 0
    shift: Vector = ORIGIN
    """The G92 offset."""
    position: Vector = ORIGIN
    """The last target, in machine coordinates."""

    @property
    def work_index(self) -> int:
        """The index of the work coordinate system, from 0 for G54."""
        return int(self.work[1:]) - 54


@dataclass(frozen=True)
class Block:
    """What a line asks for. A dwell comes before a move on the same line."""

    modal: Modal
    dwell_s: float | None = None
    work_offset: tuple[int, Vector] | None = None
    moves: bool = False


def interpret(line: str, modal: Modal, offsets: Sequence[Vector], *, jog: bool = False) -> Block:
    """Return what a line asks for, given the modal state. Raise `Refused` if it is invalid."""
    commands, words = _split(line)
    if jog:
        if set(commands.values()) - {"G20", "G21", "G53", "G90", "G91"}:
            raise Refused(Error.INVALID_JOG)
        if "F" not in words:
            raise Refused(Error.NO_FEED)
        commands["motion"] = "G1"
    modal = _with_modes(modal, commands, words, jog)
    scale = MM_PER_INCH if modal.units == "G20" else 1.0
    axes = {index: words.pop(name) * scale for index, name in enumerate(AXES) if name in words}

    block = Block(modal)
    once = commands.get("once")
    if once == "G4":
        if "P" not in words:
            raise Refused(Error.WORD_MISSING)
        block = Block(modal, dwell_s=words.pop("P"))
    elif once in ("G10", "G92") and not axes:
        raise Refused(Error.NO_AXES)
    elif once == "G10":
        block = Block(modal, work_offset=_work_offset(modal, offsets, axes, words))
    elif once == "G92":
        offset = offsets[modal.work_index]
        shift = {i: modal.position[i] - offset[i] - value for i, value in axes.items()}
        block = Block(replace(modal, shift=_merged(modal.shift, shift)))
    elif once == "G92.1":
        block = Block(replace(modal, shift=ORIGIN))
    elif once == "G53" and modal.motion == "G80":
        raise Refused(Error.G53_NEEDS_MOTION)

    if axes and modal.motion == "G80":
        raise Refused(Error.STRAY_AXES)
    moves = bool(axes) and once not in _USE_AXES
    if modal.motion == "G1" and (moves or "motion" in commands) and not modal.feed:
        raise Refused(Error.NO_FEED)
    if words:
        raise Refused(Error.UNUSED_WORDS)
    if not moves:
        return block
    target = _target(modal, offsets[modal.work_index], axes, machine=once == "G53")
    return replace(block, modal=replace(block.modal, position=target), moves=True)


def _split(line: str) -> tuple[dict[str, str], dict[str, float]]:
    """Return the line's commands by modal group, and its values by letter."""
    commands: dict[str, str] = {}
    words: dict[str, float] = {}
    at = 0
    while at < len(line):
        letter = line[at]
        if not "A" <= letter <= "Z":
            raise Refused(Error.EXPECTED_LETTER)
        if not (number := NUMBER.match(line, at + 1)):
            raise Refused(Error.BAD_NUMBER)
        at, value = number.end(), float(number[0])
        if letter in "GM":
            _add_command(commands, letter, value)
        elif letter not in "FIJKLNPRSTXYZ":
            raise Refused(Error.UNSUPPORTED)
        elif letter == "T" and value > 255:
            raise Refused(Error.BAD_TOOL)
        elif letter in words:
            raise Refused(Error.WORD_REPEATED)
        elif letter in "FNPST" and value < 0:
            raise Refused(Error.NEGATIVE_VALUE)
        else:
            words[letter] = value
    return commands, words


def _add_command(commands: dict[str, str], letter: str, value: float) -> None:
    command = f"{letter}{value:g}"
    if command not in _GROUPS:
        known = f"{letter}{int(value)}" in _GROUPS
        raise Refused(Error.NOT_INTEGER if known else Error.UNSUPPORTED)
    if command in _USE_AXES and _USE_AXES & set(commands.values()):
        raise Refused(Error.AXES_CLAIMED_TWICE)
    if _GROUPS[command] in commands:
        raise Refused(Error.SAME_GROUP)
    commands[_GROUPS[command]] = command


def _with_modes(
    modal: Modal, commands: dict[str, str], words: dict[str, float], jog: bool
) -> Modal:
    """Return the modal state after this line, and remove the words used from `words`."""
    if words.pop("N", 0) > 10_000_000:
        raise Refused(Error.BAD_LINE_NUMBER)
    if jog and words.keys() & {"S", "T"}:
        raise Refused(Error.UNUSED_WORDS)
    units = commands.get("units", modal.units)
    scale = MM_PER_INCH if units == "G20" else 1.0
    return Modal(
        motion=commands.get("motion", modal.motion),
        work=commands.get("work", modal.work),
        plane=commands.get("plane", modal.plane),
        units=units,
        distance=commands.get("distance", modal.distance),
        feed=words.pop("F") * scale if "F" in words else modal.feed,
        spindle_speed=words.pop("S", modal.spindle_speed),
        tool=int(words.pop("T", modal.tool)),
        shift=modal.shift,
        position=modal.position,
    )


def _work_offset(
    modal: Modal, offsets: Sequence[Vector], axes: dict[int, float], words: dict[str, float]
) -> tuple[int, Vector]:
    if not words.keys() & {"L", "P"}:
        raise Refused(Error.WORD_MISSING)
    form, system = words.pop("L", 0), int(words.pop("P", 0))
    if system > len(offsets):
        raise Refused(Error.BAD_WORK_SYSTEM)
    if form not in (2, 20):
        raise Refused(Error.UNSUPPORTED)
    if form == 20:
        axes = {i: modal.position[i] - modal.shift[i] - value for i, value in axes.items()}
    index = system - 1 if system else modal.work_index
    return index, _merged(offsets[index], axes)


def _target(modal: Modal, offset: Vector, axes: dict[int, float], machine: bool) -> Vector:
    if machine:
        base = ORIGIN
    elif modal.distance == "G91":
        base = modal.position
    else:
        base = tuple(a + b for a, b in zip(offset, modal.shift, strict=True))
    return _merged(modal.position, {i: base[i] + value for i, value in axes.items()})


def _merged(vector: Vector, changes: dict[int, float]) -> Vector:
    return tuple(changes.get(index, value) for index, value in enumerate(vector))
