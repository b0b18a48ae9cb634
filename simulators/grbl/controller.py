"""The board with its shafts, run on simulated time."""

import math
from collections.abc import Callable
from copy import deepcopy

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Rig
from rotascan.simulators.controller import Controller, starting_angles
from rotascan.simulators.fault import Fault
from rotascan.simulators.grbl import settings
from rotascan.simulators.grbl.board import URGENT, Board, FirmwareFaults, Memory, Request
from rotascan.simulators.grbl.faults import FAULTS, misconfigure
from rotascan.simulators.grbl.firmware import FIRMWARES
from rotascan.simulators.grbl.program import BOOTLOADER_S, power_up
from rotascan.simulators.shaft import Shaft
from rotascan.simulators.uart import Uart


class GrblController(Controller):
    """A simulated GRBL `Controller`, set up to match the rig and not yet homed."""

    kinds = FAULTS

    def __init__(self, rig: Rig, seed: int = 0, firmware: str = "grbl") -> None:
        if firmware not in FIRMWARES:
            raise InputError(f"No firmware is named {firmware!r}.", f"Try {', '.join(FIRMWARES)}.")
        eeprom = settings.commission(rig, FIRMWARES[firmware].hal)
        eeprom.values |= FIRMWARES[firmware].extra_settings
        places = starting_angles(rig, seed)
        tx = Shaft(rig.tx.steps_per_deg, places["tx"])
        rx = Shaft(rig.rx.steps_per_deg, places["rx"])
        super().__init__(rig, {"tx": tx, "rx": rx}, Uart(rig.turntable.baud, URGENT))
        self._rx = settings.axis_index(rig.rx)
        wired = {settings.axis_index(rig.tx): tx, self._rx: rx}
        shafts = [wired.get(index) or Shaft(1.0) for index in range(len(settings.AXES))]
        self._board = Board(FIRMWARES[firmware], eeprom, shafts, sorted(wired), self.uart)
        self._good_eeprom: settings.Eeprom | None = None
        self._reset_once_held = False
        self._creep_deg = 0.0
        self._report_s = math.inf
        self._power_up(bootloader_s=0.0)
        # The board was switched on before any host connected, so its banner is lost.
        self.advance(0.0)
        self.uart.drop_output(0.0)

    @property
    def eeprom(self) -> settings.Eeprom:
        """The board's stored settings."""
        return self._board.eeprom

    def opened(self, now: float) -> None:
        """Handle a host opening the port, which reboots most boards."""
        super().opened(now)
        if self._board.firmware.resets_on_open:
            self._power_up(BOOTLOADER_S)

    def inject(self, fault: Fault, now: float) -> None:
        """Start a fault. A switch that sticks also trips the hard limit."""
        if fault.name == "stuck-switch":
            self._interrupt(self._board.on_switch_change)
        super().inject(fault, now)

    def repair(self, now: float) -> None:
        """End every lasting fault, and restore the settings that faults changed."""
        board = self._board
        board.faults = FirmwareFaults()
        board.eeprom = self._good_eeprom or board.eeprom
        self._good_eeprom, self._creep_deg = None, 0.0
        super().repair(now)

    def _power_up(self, bootloader_s: float) -> None:
        board = self._board
        board.now = self.now
        board.planner.clear(self.now)
        for shaft in board.shafts:
            shaft.recount(0, self.now)
        self.uart.drop_output(self.now)
        board.memory, board.state, board.booting = Memory(), "Alarm", True
        board.frozen_until, board.report_interval_s = -math.inf, 0.0
        board.homed, board.reported_homed = set(), None
        self._program = power_up(board, bootloader_s)
        self._busy_until = next(self._program)

    def _next_step(self) -> float:
        board = self._board
        program = math.inf if self._busy_until is None else self._busy_until
        switches = (shaft.next_switch_change(self.now) for shaft in self.shafts.values())
        return min(
            max(program, board.frozen_until), board.planner.next_event, self._report_s, *switches
        )

    def _step(self, previous: float) -> None:
        board = self._board
        now = board.now = self.now
        for index in board.wired:
            changed = board.shafts[index].next_switch_change(previous) <= now
            if changed and board.eeprom.guards(settings.HARD_LIMITS, index):
                board.on_switch_change()
        if board.planner.finished(now):
            board.on_steps_stopped()
            if self._creep_deg and board.state != "Home":
                self.schedule(board.frozen_until, self._creep)
        for byte in self.uart.arrived(now):
            board.on_byte(byte)
        if self._report_s <= now:
            board.memory.requests.add(Request.STATUS)
            self._report_s = math.inf

        if self._busy_until is None:
            self._busy_until = now
        if max(self._busy_until, board.frozen_until) <= now:
            self._busy_until = next(self._program)

        if board.report_interval_s and board.planner.running and self._report_s == math.inf:
            self._report_s = now + board.report_interval_s
        if self._reset_once_held and not board.planner.running and not board.memory.braking:
            self._reset_once_held = False
            self.schedule(now, lambda: self._interrupt(board.on_reset))

    def _move_ends(self) -> float | None:
        planner = self._board.planner
        return planner.stop_s if planner.running and self._board.state != "Home" else None

    def _inject(self, name: str, size: float) -> None:
        board = self._board
        board.now = self.now
        actions: dict[str, Callable[[], None]] = {
            "controller-reset": lambda: self._power_up(BOOTLOADER_S),
            "limit-alarm": board.on_switch_change,
            "reset-while-moving": board.on_reset,
            "reset-button": lambda: self._press("R", 0x18),
            "hold-button": lambda: self._press("H", ord("!")),
            "hold-then-reset": self._hold_then_reset,
            "door-opened": lambda: board.on_byte(0x84),
            "speed-override": lambda: board.override(round(size), 100),
        }
        if name in actions:
            self.during_move(lambda: self._interrupt(actions[name]))
        elif name == "soft-limit-alarm":
            board.faults.corrupt_next_target = True
        elif name == "late-start":
            board.faults.start_delay_s = size
        elif name == "endless-homing":
            board.faults.endless_homing = True
        elif name == "z-first-homing":
            board.faults.z_first = True
        else:
            self._good_eeprom = self._good_eeprom or deepcopy(board.eeprom)
            misconfigure(board.eeprom, name, size, self._rx)
            if name == "idle-delay":
                self._creep_deg = size

    def _interrupt(self, handler: Callable[[], None]) -> None:
        self._board.now = self.now
        handler()

    def _press(self, pin: str, same_as: int) -> None:
        """Press a button and hold it down. Only the press acts, like the byte `same_as`."""
        self._board.faults.pins.add(pin)
        self._board.on_byte(same_as)

    def _hold_then_reset(self) -> None:
        self._board.on_byte(ord("!"))
        self._reset_once_held = True

    def _creep(self) -> None:
        """Let the cable pull the unpowered RX toward the middle of its travel."""
        self.shafts["rx"].slip(math.copysign(self._creep_deg, self.to_middle_deg("rx")), self.now)
