"""Carrying out G-code and jogs."""

import math
from dataclasses import replace

from rotascan.simulators.grbl import settings
from rotascan.simulators.grbl.board import Board, Request, Task
from rotascan.simulators.grbl.codes import Alarm, Error, Refused
from rotascan.simulators.grbl.gcode import interpret
from rotascan.simulators.grbl.planner import BLOCKS
from rotascan.simulators.grbl.realtime import checkpoint, drain, start_queue
from rotascan.simulators.grbl.settings import Vector

PLAN_S = 0.001
DWELL_STEP_S = 0.05


def run_gcode(board: Board, line: str) -> Task:
    """Run one line of G-code. A move is queued, not waited for."""
    memory = board.memory
    before = memory.modal
    block = interpret(line, before, board.eeprom.work_offsets)
    modal = memory.modal = block.modal
    if block.dwell_s is not None and board.state != "Check":
        yield from drain(board)
        for _ in range(math.ceil(round(block.dwell_s / DWELL_STEP_S, 6))):
            yield from checkpoint(board)
            yield board.now + DWELL_STEP_S
    if block.work_offset or (modal.work, modal.shift) != (before.work, before.shift):
        yield from drain(board)
        memory.reports_to_offset = 0
    if block.work_offset:
        index, offset = block.work_offset
        board.eeprom.work_offsets[index] = offset
    if block.moves:
        corrupt, board.faults.corrupt_next_target = board.faults.corrupt_next_target, False
        if corrupt or _beyond_travel(board, modal.position):
            yield from _trip_soft_limit(board)
        yield from _queue(board, modal.position, modal.feed if modal.motion == "G1" else None)


def run_jog(board: Board, line: str) -> Task:
    """Run the part of a jog command after `$J=`."""
    memory = board.memory
    block = interpret(line, memory.modal, board.eeprom.work_offsets, jog=True)
    if _beyond_travel(board, block.modal.position):
        raise Refused(Error.JOG_BEYOND_TRAVEL)
    yield from _queue(board, block.modal.position, block.modal.feed)
    memory.modal = replace(memory.modal, position=block.modal.position)
    if board.state == "Idle" and board.planner.lines:
        board.state = "Jog"
        board.planner.start(board.now)


def _queue(board: Board, target: Vector, feed: float | None) -> Task:
    if board.state == "Check":
        return
    yield board.now + PLAN_S
    # A `?` sent along with the move is served here, and so says Idle at the old position.
    yield from checkpoint(board)
    while len(board.planner.lines) == BLOCKS:
        start_queue(board)
        yield from checkpoint(board)
        if len(board.planner.lines) == BLOCKS:
            yield None
    board.planner.add(target, feed, board.eeprom, board.now)


def _beyond_travel(board: Board, target: Vector) -> bool:
    eeprom, hal = board.eeprom, board.firmware.hal
    # grblHAL guards only the axes that it has homed, and keeps them clear of the switches.
    clear = eeprom[settings.PULL_OFF] if hal and eeprom[settings.HARD_LIMITS] else 0
    return any(
        eeprom.guards(settings.SOFT_LIMITS, index) and not clear - travel <= target[index] <= -clear
        for index, travel in enumerate(eeprom.per_axis(settings.TRAVEL))
        if index in board.homed or not hal
    )


def _trip_soft_limit(board: Board) -> Task:
    memory = board.memory
    memory.beyond_travel = True
    if board.state == "Run":
        memory.requests.add(Request.HOLD)
        yield from checkpoint(board)
    board.on_reset()
    memory.alarm = Alarm.SOFT_LIMIT
    yield board.now
    yield from checkpoint(board)
