"""The `$` commands."""

import re
from collections.abc import Sequence

from rotascan.simulators.grbl import configuration, reports, settings
from rotascan.simulators.grbl.board import Board, Request, Task
from rotascan.simulators.grbl.codes import Error, Refused
from rotascan.simulators.grbl.gcode import NUMBER
from rotascan.simulators.grbl.homing import home
from rotascan.simulators.grbl.motion import run_gcode, run_jog
from rotascan.simulators.grbl.realtime import drain
from rotascan.simulators.grbl.settings import AXES, DEFAULTS, ORIGIN


def run_command(board: Board, command: str) -> Task:
    """Run a `$` command, given without its `$`."""
    state = board.state
    if not command:
        yield from board.send(reports.HELP)
    elif command[0] == "J":
        _require(state in ("Idle", "Jog"), Error.NOT_IDLE)
        _require(command.startswith("J="))
        yield from run_jog(board, command[2:])
    elif command[0] in "$GCX" and len(command) > 1:
        raise Refused(Error.INVALID_STATEMENT)
    elif command == "$":
        _require(state not in ("Run", "Hold"), Error.NOT_IDLE)
        yield from board.send(*reports.setting_lines(board))
    elif command == "G":
        yield from board.send(reports.modes(board))
    elif command == "C":
        yield from _toggle_check_mode(board)
    elif command == "X":
        if state == "Alarm":
            board.state = "Idle"
            yield from board.send("[MSG:Caution: Unlocked]")
    else:
        _require(state in ("Idle", "Alarm"), Error.NOT_IDLE)
        yield from _run_at_rest(board, command)


def run_startup_lines(board: Board) -> Task:
    """Run the stored start-up lines, and report the result of each."""
    for line in filter(None, board.eeprom.startup):
        try:
            yield from run_gcode(board, line)
        except Refused as refusal:
            yield from board.send(f">{line}:error:{refusal.error}")
        else:
            yield from board.send(f">{line}:ok")


def _run_at_rest(board: Board, command: str) -> Task:
    eeprom, firmware = board.eeprom, board.firmware
    if command == "#":
        yield from board.send(*reports.offsets(board))
    elif command[0] == "H":
        yield from _home(board, command[1:])
    elif command == "SLP":
        board.memory.requests.add(Request.SLEEP)
    elif command == "I":
        yield from board.send(*(line.format(build=eeprom.build) for line in firmware.identity))
    elif command.startswith("I="):
        eeprom.build = command[2:]
    elif command == "N":
        yield from board.send(*(f"$N{n}={line}" for n, line in enumerate(eeprom.startup)))
    elif match := re.fullmatch(r"N([01])=(.*)", command):
        _require(board.state == "Idle", Error.NOT_IDLE)
        yield from run_gcode(board, match[2])  # checked by running it
        eeprom.startup[int(match[1])] = match[2]
    elif match := re.fullmatch(r"RST=([$#*])", command):
        yield from _restore(board, match[1])
    elif firmware.reports_unasked and (match := re.fullmatch(r"RI=([0-9]+)", command)):
        milliseconds = int(match[1])
        board.report_interval_s = max(milliseconds, 50) / 1000 if milliseconds else 0.0
    elif firmware.configured_by_file and (line := configuration.item_line(board, command)):
        yield from board.send(line)
    elif firmware.configured_by_file and command in ("MD", "ME"):
        pass  # motors off and on, which a balanced arm does not notice
    else:
        _require(command[0] not in "#SIR")
        yield from _store(board, command)


def _home(board: Board, letters: str) -> Task:
    _require(bool(board.eeprom[settings.HOMING]), Error.HOMING_OFF)
    if not letters:
        yield from home(board, _homing_order(board))
        yield from run_startup_lines(board)
    elif board.firmware.hal or board.firmware.configured_by_file:
        single_axes = not board.firmware.hal or int(board.eeprom[settings.HOMING]) & 2
        _require(bool(single_axes), Error.HOMING_OFF)
        _require(letters in AXES)
        yield from home(board, [AXES.index(letters)])
    else:
        # The firmware sets its state before it looks at the letter, and never sets it back.
        board.state = "Home"
        raise Refused(Error.INVALID_STATEMENT)


def _homing_order(board: Board) -> Sequence[int]:
    if board.firmware.hal:
        masks = (int(board.eeprom[cycle]) for cycle in settings.HOMING_CYCLES)
        return [index for mask in masks for index in range(len(AXES)) if mask >> index & 1]
    return [AXES.index("Z"), *board.wired] if board.faults.z_first else board.wired


def _toggle_check_mode(board: Board) -> Task:
    if board.state == "Check":
        board.on_reset()
        yield from board.send("[MSG:Disabled]")
    else:
        _require(board.state == "Idle", Error.NOT_IDLE)
        board.state = "Check"
        yield from board.send("[MSG:Enabled]")


def _restore(board: Board, part: str) -> Task:
    eeprom = board.eeprom
    if part in "$*" and not board.firmware.configured_by_file:
        eeprom.values |= DEFAULTS
    if part in "#*":
        eeprom.work_offsets = [ORIGIN] * len(eeprom.work_offsets)
    if part == "*":
        eeprom.startup, eeprom.build = ["", ""], ""
    yield from board.send("[MSG:Restoring defaults]")
    board.on_reset()


def _store(board: Board, command: str) -> Task:
    name, equals, value = command.partition("=")
    _require(bool(NUMBER.match(name)), Error.BAD_NUMBER)
    _require(bool(equals and NUMBER.fullmatch(name)))
    _require(bool(NUMBER.match(value)), Error.BAD_NUMBER)
    _require(bool(NUMBER.fullmatch(value)))
    number = int(float(name))
    if board.firmware.configured_by_file:
        _require(number == settings.REPORT_MASK, Error.READ_ONLY)
    board.eeprom.store(number, float(value))
    if number == settings.INCHES:
        yield from drain(board)
        board.memory.reports_to_offset = 0


def _require(condition: bool, error: Error = Error.INVALID_STATEMENT) -> None:
    if not condition:
        raise Refused(error)
