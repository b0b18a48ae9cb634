"""The checkpoint at which the program acts on what the interrupts have asked for."""

from rotascan.simulators.grbl import reports
from rotascan.simulators.grbl.board import Board, Request, Task
from rotascan.simulators.grbl.codes import Aborted, Alarm

FORMAT_S = 0.001
RESUME_S = 0.015
"""The step that a hold left half done is finished slowly."""

_HOLDS = {Request.HOLD, Request.DOOR, Request.CANCEL, Request.SLEEP}


def checkpoint(board: Board) -> Task:
    """Act on the alarms and requests that interrupts have raised. A reset raises `Aborted`.

    It does not return during a feed hold, so lines then go unanswered.
    """
    memory = board.memory
    while memory.alarm or memory.requests or memory.suspended:
        if memory.alarm:
            yield from _announce(board, memory.alarm)
        elif Request.RESET in memory.requests:
            raise Aborted
        elif memory.requests:
            yield from _serve(board)
        else:
            yield None


def drain(board: Board) -> Task:
    """Wait for every queued move."""
    start_queue(board)
    yield from checkpoint(board)
    while board.planner.lines or board.state == "Run":
        yield None
        yield from checkpoint(board)


def start_queue(board: Board) -> None:
    """Request a cycle start, if any move is queued."""
    if board.planner.lines:
        board.memory.requests.add(Request.START)


def _announce(board: Board, alarm: Alarm) -> Task:
    memory = board.memory
    board.state = "Alarm"
    yield from board.send(f"ALARM:{alarm}")
    yield board.now + board.firmware.alarm_silence_s
    if alarm in (Alarm.HARD_LIMIT, Alarm.SOFT_LIMIT):
        yield from board.send("[MSG:Reset to continue]")
        memory.requests.discard(Request.RESET)
        while Request.RESET not in memory.requests:
            if board.firmware.hal and Request.STATUS in memory.requests:
                memory.requests.discard(Request.STATUS)
                yield from board.send(reports.status(board))
            else:
                yield None
    memory.alarm = None


def _serve(board: Board) -> Task:
    memory = board.memory
    requests = memory.requests.copy()
    if Request.STATUS in requests:
        # The position is taken now, and is old by the time that the last byte arrives.
        report = reports.status(board)
        yield board.now + FORMAT_S
        yield from board.send(report)
    memory.requests -= requests
    if Request.RESET in memory.requests:
        return
    if requests & _HOLDS:
        _hold(board, requests)
    elif Request.START in requests:
        _start(board)
    if Request.STOPPED in requests:
        _stopped(board)
    if Request.DOOR in requests and memory.door_ajar:
        yield from board.send("[MSG:Check Door]")
    if Request.SLEEP in requests:
        yield from board.send("[MSG:Sleeping]")


def _hold(board: Board, requests: set[Request]) -> None:
    memory = board.memory
    if Request.SLEEP in requests:
        board.state, memory.suspended = "Sleep", True
    if board.state in ("Alarm", "Check", "Home", "Sleep"):
        return
    if board.state in ("Run", "Jog"):
        board.planner.hold(board.now)
        memory.braking = memory.suspended = True
        memory.cancelling |= board.state == "Jog" or Request.CANCEL in requests
    memory.door_ajar |= Request.DOOR in requests
    if requests & {Request.HOLD, Request.DOOR} and not memory.cancelling:
        board.state, memory.suspended = "Door" if memory.door_ajar else "Hold", True


def _start(board: Board) -> None:
    memory = board.memory
    if board.state not in ("Idle", "Hold", "Door") or memory.braking:
        return
    delay_s = RESUME_S if memory.suspended else 0.0
    memory.suspended = memory.door_ajar = False
    board.state = "Run" if board.planner.lines else "Idle"
    if board.planner.lines:
        board.planner.start(board.now, delay_s)


def _stopped(board: Board) -> None:
    memory = board.memory
    if memory.beyond_travel:
        # `braking` stays set, so the reset that follows counts as one in motion.
        board.state, memory.suspended = "Idle", False
        return
    memory.braking = False
    if memory.door_ajar:
        memory.reports_to_overrides = 0  # it switches the spindle off, which counts as a change
    if memory.cancelling:
        board.planner.clear(board.now)
        board.forget_target()
        memory.cancelling, memory.suspended = False, memory.door_ajar
        board.state = "Door" if memory.door_ajar else "Idle"
    elif board.state in ("Run", "Jog"):
        board.state = "Idle"
