"""One device on the chain, and the commands that it understands."""

import math
from collections.abc import Iterable, Sequence

from rotascan.simulators.zaber.message import (
    PACKET_BYTES,
    Command,
    Rejected,
    integer,
    with_checksum,
)
from rotascan.simulators.zaber.stage import FLAGS, MAX_VALUE, PERSISTENT, Stage

BOOT_S = 0.5

_FIXED = {
    "deviceid": "50000",
    "system.serial": "0",  # No real device has it, so a host can tell that this one is simulated.
    "version": "7.38",
    "version.build": "1",
    "device.hw.modified": "0",
    "comm.packet.size.max": str(PACKET_BYTES),
    "comm.command.packets.max": "1",
    "comm.word.size.max": "64",
}
_DEVICE_RANGES = {"comm.alert": (0, 1), "comm.checksum": (0, 2)}
_AXIS_RANGES = {
    "maxspeed": (1, MAX_VALUE),
    "accel": (0, MAX_VALUE),
    "limit.min": (-MAX_VALUE, MAX_VALUE),
    "limit.max": (-MAX_VALUE, MAX_VALUE),
    "limit.home.preset": (-MAX_VALUE, MAX_VALUE),
    "limit.cycle.dist": (0, MAX_VALUE),
    "limit.approach.maxspeed": (1, MAX_VALUE),
    "knob.enable": (0, 1),
    "pos": (-MAX_VALUE, MAX_VALUE),
}


class Device:
    """One address on the chain, with its axes by number."""

    def __init__(self, address: int, stages: dict[int, Stage]) -> None:
        self.address = address
        self.stages = stages
        self.settings = dict.fromkeys(_DEVICE_RANGES, 0)
        self._booting_until = -math.inf
        self._were_busy: set[int] = set()

    def restart(self, now: float) -> None:
        """Reboot: ignore commands for `BOOT_S`, and lose the home position."""
        self._booting_until = now + BOOT_S
        self._were_busy.clear()
        for stage in self.stages.values():
            stage.power_up(stage.settings["limit.max"], now)

    def answer(self, command: Command, now: float) -> str | None:
        """Run a command and return the reply, or None if this device does not answer."""
        if command.device not in (0, self.address) or now < self._booting_until:
            return None
        stages = [stage for n, stage in self.stages.items() if command.axis in (0, n)]
        message_id = command.message_id
        try:
            if message_id is not None and message_id > 99:
                message_id = None
                raise Rejected("BADMESSAGEID")
            if not stages:
                raise Rejected("BADAXIS")
            verdict, data = "OK", self._run(command, stages, now)
        except Rejected as rejection:
            verdict, data = "RJ", str(rejection)
        echo = "" if message_id is None else f" {message_id:02}"
        reply = f"@{self.address:02} {command.axis}{echo} {verdict} {_status(stages)} {data}"
        # These two take effect once the reply is on its way.
        if verdict == "OK" and command.words == ("warnings", "clear"):
            for stage in stages:
                stage.flags &= PERSISTENT
        if verdict == "OK" and command.words == ("system", "reset"):
            self.restart(now)
        # Mode 1 adds a checksum to every message, and 2 only if the command had one.
        mode = self.settings["comm.checksum"]
        return with_checksum(reply) if mode == 1 or (mode == 2 and command.checksummed) else reply

    def alerts(self) -> list[str]:
        """Return an alert for each axis that has stopped since the last call, if enabled."""
        busy = {number for number, stage in self.stages.items() if stage.busy}
        stopped, self._were_busy = sorted(self._were_busy - busy), busy
        if not self.settings["comm.alert"]:
            return []
        alerts = [f"!{self.address:02} {n} {_status([self.stages[n]])}" for n in stopped]
        return [
            with_checksum(alert) if self.settings["comm.checksum"] == 1 else alert
            for alert in alerts
        ]

    def _run(self, command: Command, stages: Sequence[Stage], now: float) -> str:
        match command.words:
            case ():
                pass
            case ("get", name):
                return self._get(name, command.axis, stages, now)
            case ("set", name, value):
                self._set(name, value, command.axis, stages, now)
            case ("warnings",) | ("warnings", "clear"):
                flags = _flags(stages)
                return " ".join([f"{len(flags):02}", *flags])
            case ("home",):
                for stage in stages:
                    stage.check_powered()
                for stage in stages:
                    stage.home(now)
            case ("move", *words):
                targets = [_target(stage, words, now) for stage in stages]
                for stage, target in zip(stages, targets, strict=True):
                    stage.move(target, now)
            case ("stop",):
                for stage in stages:
                    stage.stop(now)
            case ("estop",):
                for stage in stages:
                    stage.halt(now)
            case ("system", "reset"):
                _device_only(command.axis)
            case _:
                raise Rejected("BADCOMMAND")
        return "0"

    def _get(self, name: str, axis: int, stages: Sequence[Stage], now: float) -> str:
        own = _FIXED | self.settings | {"system.axiscount": max(self.stages)}
        if name in own:
            _device_only(axis)
            return str(own[name])
        return " ".join(str(_reading(stage, name, now)) for stage in stages)

    def _set(self, name: str, word: str, axis: int, stages: Sequence[Stage], now: float) -> None:
        if not (limits := _DEVICE_RANGES.get(name) or _AXIS_RANGES.get(name)):
            raise Rejected("BADCOMMAND")
        value = integer(word)
        if not limits[0] <= value <= limits[1]:
            raise Rejected("BADDATA")
        if name in _DEVICE_RANGES:
            _device_only(axis)
            self.settings[name] = value
        elif name != "pos":
            for stage in stages:
                stage.settings[name] = value
        elif any(stage.busy for stage in stages):
            raise Rejected("STATUSBUSY")
        else:
            for stage in stages:
                stage.set_position(value, now)


def _device_only(axis: int) -> None:
    if axis:
        raise Rejected("DEVICEONLY")


def _flags(stages: Iterable[Stage]) -> list[str]:
    raised = {flag for stage in stages for flag in stage.flags}
    return [flag for flag in FLAGS if flag in raised]


def _status(stages: Sequence[Stage]) -> str:
    """Return a reply's status and most serious warning flag. A stalled axis is IDLE too."""
    state = "BUSY" if any(stage.busy for stage in stages) else "IDLE"
    return f"{state} {next(iter(_flags(stages)), '--')}"


def _reading(stage: Stage, name: str, now: float) -> int:
    match name:
        case "pos":
            return stage.shaft.count(now)
        case "encoder.pos" if stage.has_encoder:
            return stage.encoder(now)
        case "encoder.pos.error" if stage.has_encoder:
            return stage.shaft.count(now) - stage.encoder(now)
        case "limit.home.triggered":
            return int("WR" not in stage.flags)
        case _ if name in stage.settings:
            return stage.settings[name]
    raise Rejected("BADCOMMAND")


def _target(stage: Stage, words: Sequence[str], now: float) -> int:
    match words:
        case ["abs", position]:
            target = integer(position)
        case ["rel", distance]:
            target = stage.shaft.count(now) + integer(distance)
        case ["min" | "max" as end]:
            target = stage.settings[f"limit.{end}"]
        case ["abs" | "rel", *_]:
            raise Rejected("BADDATA")
        case _:
            raise Rejected("BADCOMMAND")
    stage.check_target(target)
    return target
