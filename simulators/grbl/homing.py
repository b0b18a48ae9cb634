"""The homing cycle, during which the program listens to nothing but a reset and the door."""

from collections.abc import Sequence

from rotascan.simulators.grbl import reports, settings
from rotascan.simulators.grbl.board import Board, Request, Task
from rotascan.simulators.grbl.codes import Alarm
from rotascan.simulators.grbl.planner import nearest_step
from rotascan.simulators.grbl.realtime import checkpoint

LOCATE_PULL_OFFS = 5
PREPARE_S = 0.001


def home(board: Board, axes: Sequence[int]) -> Task:
    """Home these axes, one after the other."""
    board.state = "Home"
    if board.firmware.hal:
        yield from board.send(reports.status(board))
    board.homed -= set(axes)
    while board.faults.endless_homing:
        yield from _give_up_if_asked(board)
        yield None
    for index in axes:
        yield from _home_axis(board, index)
        board.homed.add(index)
    if board.firmware.hal:
        yield from board.send("[MSG:]")
    # A `?` sent at any time during the cycle gets its one late answer here.
    yield from checkpoint(board)
    board.forget_target()
    board.state = "Idle"
    board.wait_idle_delay()


def _home_axis(board: Board, index: int) -> Task:
    eeprom = board.eeprom
    toward = -1 if int(eeprom[settings.HOMING_DIRECTION]) >> index & 1 else 1
    travel, pull_off = eeprom[settings.TRAVEL + index], eeprom[settings.PULL_OFF]
    seek, locate = eeprom[settings.SEEK_RATE], eeprom[settings.LOCATE_RATE]
    back_off = locate if board.firmware.configured_by_file else seek
    search = board.firmware.search_travels * travel
    for distance, rate in ((search, seek), (LOCATE_PULL_OFFS * pull_off, locate)):
        yield from _stroke(board, index, toward * distance, rate, to_switch=True)
        yield from _stroke(board, index, -toward * pull_off, back_off, to_switch=False)
    position = -pull_off if toward > 0 else pull_off - travel
    board.shafts[index].recount(nearest_step(position * eeprom[settings.STEPS + index]), board.now)


def _stroke(board: Board, index: int, distance: float, rate: float, to_switch: bool) -> Task:
    planner = board.planner
    yield board.now + PREPARE_S
    yield from _give_up_if_asked(board)
    planner.clear(board.now)
    board.shafts[index].recount(0, board.now)
    target = tuple(distance if i == index else x for i, x in enumerate(board.position()))
    planner.add(target, rate, board.eeprom, board.now)
    if planner.lines:
        planner.start(board.now)
    while planner.running and not (to_switch and index in board.closed_switches()):
        yield None
        yield from _give_up_if_asked(board)
    planner.clear(board.now)
    board.memory.requests.discard(Request.STOPPED)
    if (index in board.closed_switches()) != to_switch:
        yield from _fail(board, Alarm.SWITCH_NOT_FOUND if to_switch else Alarm.SWITCH_STILL_CLOSED)
    yield board.now + board.eeprom[settings.DEBOUNCE] / 1000


def _give_up_if_asked(board: Board) -> Task:
    if Request.DOOR in board.memory.requests:
        yield from _fail(board, Alarm.HOMING_DOOR)
    if Request.RESET in board.memory.requests:
        yield from _fail(board, Alarm.HOMING_RESET)


def _fail(board: Board, alarm: Alarm) -> Task:
    board.memory.alarm = alarm
    board.on_reset()
    yield from checkpoint(board)
