"""From power-up to the main loop, which reads a line, runs it and answers it."""

import re
from contextlib import suppress

from rotascan.simulators.grbl import reports, settings
from rotascan.simulators.grbl.board import Board, Memory, Task
from rotascan.simulators.grbl.codes import Aborted, Error, Refused
from rotascan.simulators.grbl.motion import run_gcode
from rotascan.simulators.grbl.realtime import checkpoint, start_queue
from rotascan.simulators.grbl.system import run_command, run_startup_lines

BOOTLOADER_S = 1.0
PARSE_S = 0.00025
LINE_LENGTH = 79

_IGNORED = re.compile(r"[\x00- /]")


def power_up(board: Board, bootloader_s: float) -> Task:
    """Boot, and then run the main loop for ever, restarting it after each soft reset."""
    yield board.now + bootloader_s
    board.booting = False
    firmware, eeprom = board.firmware, board.eeprom
    yield from board.send(*firmware.boot_log)
    if eeprom.blank:
        yield from board.send(f"error:{Error.EEPROM_UNREADABLE}", *reports.setting_lines(board))
    board.state = "Alarm" if eeprom[settings.HOMING] and firmware.boots_locked else "Idle"
    while True:
        with suppress(Aborted):
            yield from _restart(board)
            yield from _main_loop(board)


def _restart(board: Board) -> Task:
    """Start afresh after a reset, which only the step counts and an alarm state outlive."""
    eeprom = board.eeprom
    board.memory = Memory()
    board.planner.clear(board.now)
    board.override(100, 100)
    board.forget_target()
    locked = board.state in ("Alarm", "Sleep")
    board.state = "Alarm" if locked else "Idle"
    board.wait_idle_delay()
    yield board.now
    yield from board.send("", board.firmware.banner)
    if eeprom[settings.HARD_LIMITS] and board.closed_switches() and not board.firmware.hal:
        board.state, locked = "Alarm", True
        yield from board.send("[MSG:Check Limits]")
    if locked:
        yield from board.send("[MSG:'$H'|'$X' to unlock]")
    elif eeprom.blank:
        eeprom.blank = False
        yield from board.send(*(f">:error:{Error.EEPROM_UNREADABLE}" for _ in eeprom.startup))
    else:
        yield from run_startup_lines(board)


def _main_loop(board: Board) -> Task:
    memory = board.memory
    line, comment, previous = "", "", ""
    while True:
        while memory.buffer:
            character = chr(memory.buffer.popleft())
            if character in "\r\n":
                if not (board.firmware.crlf_is_one_line and previous + character == "\r\n"):
                    yield from checkpoint(board)
                    yield from _answer(board, line)
                line = comment = ""
            elif comment:
                comment = "" if comment + character == "()" else comment
            elif character in "(;":
                comment = character
            elif not _IGNORED.match(character) and len(line) <= LINE_LENGTH:
                line += character.upper()
            previous = character
        # Motion starts only once the buffer is empty, so Idle can follow a move's `ok`.
        if board.planner.lines and board.state == "Idle" and board.faults.start_delay_s:
            yield from _delay_start(board)
        start_queue(board)
        yield from checkpoint(board)
        if not memory.buffer and not (board.planner.lines and board.state == "Idle"):
            yield None


def _delay_start(board: Board) -> Task:
    """Go on reporting Idle for a while, as a board does that still has lines to read."""
    until = board.now + board.faults.start_delay_s
    while board.now < until and board.state == "Idle":
        yield board.now + 0.005
        yield from checkpoint(board)


def _answer(board: Board, line: str) -> Task:
    yield board.now + PARSE_S
    try:
        yield from _run(board, line)
    except Refused as refusal:
        if board.firmware.logs_errors:
            yield from board.send(f"[MSG:ERR: {refusal.error.name.replace('_', ' ').capitalize()}]")
        if board.firmware.errors_stick:
            board.memory.last_error = refusal.error
        yield from board.send(f"error:{refusal.error}")
    except Aborted:
        if not board.firmware.hal:
            # GRBL answers `ok` to a command that a reset cut short, as if it had finished.
            yield from board.send("ok")
        raise
    else:
        board.memory.last_error = 0
        yield from board.send("ok")


def _run(board: Board, line: str) -> Task:
    if len(line) > LINE_LENGTH:
        raise Refused(Error.LINE_TOO_LONG)
    if line.startswith("$"):
        yield from run_command(board, line[1:])
    elif line:
        if board.state in ("Alarm", "Jog"):
            raise Refused(Error.LOCKED)
        if board.memory.last_error:
            raise Refused(Error(board.memory.last_error))
        yield from run_gcode(board, line)
