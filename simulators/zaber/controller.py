"""The chain of devices with its shafts, run on simulated time."""

import random
import re

from rotascan.protocols.errors import InputError
from rotascan.protocols.rig import Axis, Rig
from rotascan.simulators.controller import COMMON_FAULTS, AxisName, Controller, starting_angles
from rotascan.simulators.fault import Fault, FaultKind
from rotascan.simulators.shaft import Shaft
from rotascan.simulators.uart import Uart
from rotascan.simulators.zaber.device import Device
from rotascan.simulators.zaber.message import PACKET_BYTES, parse
from rotascan.simulators.zaber.stage import MAX_VALUE, Stage, commission

FAULTS = (
    *COMMON_FAULTS,
    FaultKind("stall-recovered", "An axis stalls during a move, and carries on (WS)"),
    FaultKind("displaced", "The RX is pushed aside at rest (WM)", 1.0, "deg"),
    FaultKind("limit-warning", "Every RX move arrives, but with a limit warning (WL)"),
    FaultKind("knob-turned", "The manual knob takes over during a move (NC)"),
    FaultKind("driver-off", "The motor drivers switch off during a move (FD)"),
    FaultKind("no-encoder", "The stages have no encoders", from_start=True),
)

REPLY_S = 0.0005
_LINE_ENDS = b"\r\n"


def _address(axis: Axis) -> tuple[int, int]:
    if not (match := re.fullmatch(r" *(0?[1-9]|[1-9][0-9]) +([1-9]) *", axis.channel)):
        raise InputError(
            f'A Zaber channel is a device and an axis, such as "1 2", and not {axis.channel!r}.'
        )
    return int(match[1]), int(match[2])


class ZaberController(Controller):
    """A simulated Zaber `Controller`, set up to match the rig and not yet homed.

    Each home sensor is at its axis's `min_deg`. Opening the port disturbs nothing.
    """

    kinds = FAULTS

    def __init__(self, rig: Rig, seed: int = 0) -> None:
        places = starting_angles(rig, seed)
        axes: dict[AxisName, Axis] = {"tx": rig.tx, "rx": rig.rx}
        shafts = {
            name: Shaft(axis.steps_per_deg, places[name], axis.min_deg, switch_side=-1)
            for name, axis in axes.items()
        }
        super().__init__(rig, shafts, Uart(rig.turntable.baud, _LINE_ENDS))
        self._stages = {name: Stage(shafts[name], commission(axes[name])) for name in axes}
        chain: dict[int, dict[int, Stage]] = {}
        draw = random.Random(f"count {seed}").randint
        for name in sorted(axes, key=lambda name: _address(axes[name])):
            device, number = _address(axes[name])
            stage = chain.setdefault(device, {})[number] = self._stages[name]
            stage.power_up(draw(stage.settings["limit.min"], stage.settings["limit.max"]), 0.0)
        self._devices = [Device(address, stages) for address, stages in chain.items()]
        self._line = bytearray()
        self._displacement_deg = 0.0

    def repair(self, now: float) -> None:
        """End every lasting fault, and restore the settings that faults changed."""
        self._displacement_deg = 0.0
        self._rescale_rx(1.0)
        for name, stage in self._stages.items():
            stage.flags -= {"FH", "FD"}
            stage.has_encoder, stage.flags_every_move = True, False
            if stage.settings["limit.max"] == MAX_VALUE:
                good = commission(self.axes[name])
                stage.settings |= {limit: good[limit] for limit in ("limit.min", "limit.max")}
        super().repair(now)
        for stage in self._stages.values():
            stage.watch_for_stall(now)

    def inject(self, fault: Fault, now: float) -> None:
        """Start a fault. After a jam, the encoder will report a stall."""
        super().inject(fault, now)
        if fault.name in ("stall-rx", "stall-tx"):
            self._stages["rx" if fault.name == "stall-rx" else "tx"].watch_for_stall(now)

    def _next_step(self) -> float:
        return min(stage.next_event(self.now) for stage in self._stages.values())

    def _step(self, previous: float) -> None:
        for stage in self._stages.values():
            stage.step(previous, self.now)
        rx = self._stages["rx"]
        if self._displacement_deg and not rx.busy:
            rx.shaft.slip(self._displacement_deg, self.now)
            self._displacement_deg = 0.0
            if rx.has_encoder:
                rx.flags.add("WM")
        for byte in self.uart.arrived(self.now):
            if byte in _LINE_ENDS:
                self._answer(self._line.decode("latin-1"))
                self._line.clear()
            elif len(self._line) < PACKET_BYTES:
                self._line.append(byte)
        for device in self._devices:
            for alert in device.alerts():
                self.uart.send(alert, self.now)

    def _answer(self, line: str) -> None:
        if command := parse(line):
            for device in self._devices:
                if reply := device.answer(command, self.now):
                    self.uart.send(reply, self.now + REPLY_S)

    def _move_ends(self) -> float | None:
        return min((stage.end_s for stage in self._moving()), default=None)

    def _moving(self) -> list[Stage]:
        return [stage for stage in self._stages.values() if stage.activity == "moving"]

    def _inject(self, name: str, size: float) -> None:
        stages = self._stages.values()
        match name:
            case "displaced":
                self._displacement_deg = size
            case "limit-warning":
                self._stages["rx"].flags_every_move = True
            case "wrong-steps":
                self._rescale_rx(max(abs(size), 1 / 64))
            case "no-encoder":
                for stage in stages:
                    stage.has_encoder = False
            case "soft-limits-off":
                for stage in stages:
                    stage.settings |= {"limit.min": -MAX_VALUE, "limit.max": MAX_VALUE}
            case _:
                self.during_move(lambda: self._start_fault(name))

    def _start_fault(self, name: str) -> None:
        now = self.now
        match name:
            case "controller-reset":
                self.uart.drop_output(now)
                for device in self._devices:
                    device.restart(now)
            case "hold-button" | "driver-off":
                for stage in self._stages.values():
                    stage.halt(now, "FH" if name == "hold-button" else "FD")
            case "limit-alarm":
                for stage in self._moving():
                    stage.halt(now, "FE")
            case "stall-recovered":
                for stage in self._moving():
                    stage.stall_briefly(now)
            case "knob-turned":
                for stage in self._moving():
                    stage.stop(now)
                    stage.flags.add("NC")

    def _rescale_rx(self, factor: float) -> None:
        """Change the RX's microstep resolution, and scale its other settings to match."""
        axis, stage = self.axes["rx"], self._stages["rx"]
        steps_per_deg = axis.steps_per_deg * factor
        if steps_per_deg != stage.shaft.steps_per_deg:
            stage.settings = commission(axis.model_copy(update={"steps_per_deg": steps_per_deg}))
            stage.settings["resolution"] = round(stage.settings["resolution"] * factor)
            stage.shaft.regear(steps_per_deg, self.now)
            stage.power_up(stage.settings["limit.max"], self.now)
