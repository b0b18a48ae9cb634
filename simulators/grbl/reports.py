"""The text of status reports and of the `$` queries."""

from rotascan.simulators.grbl import configuration, settings
from rotascan.simulators.grbl.board import Board
from rotascan.simulators.grbl.gcode import MM_PER_INCH
from rotascan.simulators.grbl.planner import BLOCKS
from rotascan.simulators.grbl.settings import AXES, ORIGIN, Vector

HELP = "[HLP:$$ $# $G $I $N $x=val $Nx=line $J=line $SLP $C $X $H ~ ! ? ctrl-x]"


def status(board: Board) -> str:
    """Return a status report, and count down to the next ones with `WCO` and `Ov` fields."""
    memory, planner = board.memory, board.planner
    mask = int(board.eeprom[settings.REPORT_MASK])
    work = board.eeprom.work_offsets[memory.modal.work_index]
    offset = tuple(a + b for a, b in zip(work, memory.modal.shift, strict=True))
    fields = [_state(board)]
    if mask & 1:
        fields.append(f"MPos:{_vector(board, board.position())}")
    else:
        position = tuple(a - b for a, b in zip(board.position(), offset, strict=True))
        fields.append(f"WPos:{_vector(board, position)}")
    if mask & 2:
        free_bytes = board.firmware.buffer_bytes - len(memory.buffer)
        fields.append(f"Bf:{BLOCKS - len(planner.lines)},{free_bytes}")
    stuck_homing = board.state == "Home" and planner.lines
    speed = planner.first_speed() if stuck_homing else planner.prepared_speed(board.now)
    # grblHAL has a bit of `$10` for each of the fields that GRBL always sends.
    shown = mask if board.firmware.hal else -1
    if shown & 8:
        fields.append(f"FS:{_rate(board, speed * 60)},0")
    pins = [AXES[index] for index in board.closed_switches()]
    pins += [pin for pin in "RH" if pin in board.faults.pins]
    if pins and shown & 16:
        fields.append(f"Pn:{''.join(pins)}")

    busy = board.state in ("Home", "Run", "Hold", "Jog", "Door")
    if not memory.reports_to_offset:
        memory.reports_to_offset = 30 if busy else 10
        memory.reports_to_overrides = memory.reports_to_overrides or 1
        if shown & 32:
            fields.append(f"WCO:{_vector(board, offset)}")
    if not memory.reports_to_overrides:
        memory.reports_to_overrides = 20 if busy else 10
        if shown & 64:
            fields.append(f"Ov:{planner.feed_percent},{planner.rapid_percent},100")
    memory.reports_to_offset -= 1
    memory.reports_to_overrides -= 1
    if board.firmware.hal and (homed := _homed(board)) != board.reported_homed:
        board.reported_homed = homed
        fields.append(homed)
    return f"<{'|'.join(fields)}>"


def _homed(board: Board) -> str:
    """Return grblHAL's field for whether `$H`'s axes are all homed, and which ones are."""
    eeprom, mask = board.eeprom, sum(1 << index for index in board.homed)
    whole = not any(int(eeprom[cycle]) & ~mask for cycle in settings.HOMING_CYCLES)
    return f"H:{whole:d},{mask}" if int(eeprom[settings.HOMING]) & 2 else f"H:{whole:d}"


def setting_lines(board: Board) -> list[str]:
    """Return the reply to `$$`."""
    if board.firmware.configured_by_file:
        return configuration.numbered_views(board)
    return [board.eeprom.line(number) for number in sorted(board.eeprom.values)]


def modes(board: Board) -> str:
    """Return the reply to `$G`."""
    modal = board.memory.modal
    return (
        f"[GC:{modal.motion} {modal.work} {modal.plane} {modal.units} {modal.distance} G94 M5 M9 "
        f"T{modal.tool} F{_rate(board, modal.feed)} S{modal.spindle_speed:.0f}]"
    )


def offsets(board: Board) -> list[str]:
    """Return the reply to `$#`."""
    stored = {f"G{54 + index}": offset for index, offset in enumerate(board.eeprom.work_offsets)}
    stored |= {"G28": ORIGIN, "G30": ORIGIN, "G92": board.memory.modal.shift}
    lines = [f"[{name}:{_vector(board, offset)}]" for name, offset in stored.items()]
    return [*lines, f"[TLO:{_length(board, 0.0)}]", f"[PRB:{_vector(board, ORIGIN)}:0]"]


def _state(board: Board) -> str:
    braking = board.memory.braking
    if board.state == "Hold":
        return "Hold:1" if braking else "Hold:0"
    if board.state == "Door":
        return "Door:2" if braking else "Door:0"
    return board.state


def _length(board: Board, value: float) -> str:
    return f"{value / MM_PER_INCH:z.4f}" if board.eeprom[settings.INCHES] else f"{value:z.3f}"


def _vector(board: Board, vector: Vector) -> str:
    return ",".join(_length(board, value) for value in vector)


def _rate(board: Board, value: float) -> str:
    return f"{value / MM_PER_INCH:.1f}" if board.eeprom[settings.INCHES] else f"{value:.0f}"
