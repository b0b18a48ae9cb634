"""Identifies one Zaber axis, checks it against the rig, and sets its speed and acceleration."""

from dataclasses import dataclass

from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.travel import SPARE_TRAVEL_DEG, Mismatch
from rotascan.drivers.zaber.codec import Address, Reply, parse_address
from rotascan.drivers.zaber.flags import flag_error
from rotascan.drivers.zaber.session import Session, integer
from rotascan.protocols.rig import Axis

# A setting's units, for one microstep a second and one a second squared.
SPEED_UNITS = 1.6384
ACCELERATION_UNITS = 1.6384 / 10_000

_RECORDED = ("resolution", "limit.min", "limit.max", "limit.cycle.dist", "maxspeed", "accel")


@dataclass(frozen=True)
class Stage:
    """One Zaber axis, with the rig's description of it."""

    name: str
    axis: Axis
    address: Address
    identity: str
    has_encoder: bool

    @property
    def position_query(self) -> str:
        """Return the command that reads the position, from the encoder if there is one."""
        return "get encoder.pos" if self.has_encoder else "get pos"

    def microsteps(self, degrees: float) -> int:
        """Convert machine degrees to microsteps."""
        return round(degrees * self.axis.steps_per_deg)

    def degrees(self, reply: Reply) -> float:
        """Return the position in a reply, in machine degrees."""
        return integer(reply.data) / self.axis.steps_per_deg

    def speed_command(self, deg_per_s: float) -> str:
        """Return the command that sets the speed of later moves."""
        return f"set maxspeed {max(round(deg_per_s * self.axis.steps_per_deg * SPEED_UNITS), 1)}"

    def require_no_flag(self, reply: Reply) -> None:
        """Raise an error if the reply carries a warning flag that matters to a scan."""
        if error := flag_error(self.name, reply.flag):
            raise error

    def require_accepted(self, command: str, reply: Reply) -> None:
        """Raise an error if the reply rejects the command."""
        if not reply.accepted:
            raise InstrumentError(
                f"The {self.name} axis refused a command.",
                "Check that it is enabled and not parked, and that the rig file keeps within its "
                f"limits. ({command} gave {reply.data})",
            )


def identify(session: Session, name: str, axis: Axis) -> Stage:
    """Find the stage for an axis, switch its checksums on, and read its identity."""
    address = parse_address(axis.channel)
    device = Address(address.device, 0)
    try:
        [reply] = session.ask((address, ""))
    except PassingError:
        reply = None
    if reply is None or not reply.accepted:
        raise InstrumentError(
            f"No Zaber stage answers as device {address.device}, axis {address.axis}.",
            f"Check its power and cables, and {name.lower()}.channel and [turntable] in the rig "
            "file.",
        )
    if not reply.checked:
        session.ask((device, "set comm.checksum 1"))
        [reply] = session.ask((address, ""))
    if reply.checked:
        session.checksummed.add(address.device)
    model, version, serial = (
        session.get(device, setting) for setting in ("deviceid", "version", "system.serial")
    )
    # No stage leaves the factory with the serial number 0.
    unit = "SIMULATED" if serial == "0" else f"serial {serial}"
    identity = f"Zaber {model}, firmware {version}, {unit}, axis {address.axis}"
    return Stage(name, axis, address, identity, session.get(address, "encoder.pos") is not None)


def set_motion(session: Session, stage: Stage) -> None:
    """Set the stage's speed and acceleration to the rig's.

    They are set rather than checked, because a killed continuous scan leaves the speed low.
    """
    acceleration = stage.axis.acceleration_deg_per_s2 * stage.axis.steps_per_deg
    for command in (
        stage.speed_command(stage.axis.speed_deg_per_s),
        f"set accel {max(round(acceleration * ACCELERATION_UNITS), 1)}",  # 0 would mean no ramp.
    ):
        stage.require_accepted(command, *session.ask((stage.address, command)))


def read_settings(session: Session, stage: Stage) -> dict[str, int]:
    """Return those of the stage's settings that are checked and stored with each scan."""
    values = {setting: session.get(stage.address, setting) for setting in _RECORDED}
    return {setting: integer(value) for setting, value in values.items() if value is not None}


def required_settings(axis: Axis) -> dict[str, int]:
    """Return the travel limits that the rig needs, in microsteps.

    Rotary stages leave the factory with limits wide enough to tear a cable off.
    """
    return {
        "limit.min": round(axis.min_deg * axis.steps_per_deg),
        "limit.max": round(axis.max_deg * axis.steps_per_deg),
    }


def mismatches(stage: Stage, settings: dict[str, int]) -> list[Mismatch]:
    """Return the limits that disagree with the rig. Wrong steps per degree raise an error."""
    turn = settings.get("limit.cycle.dist", 0)
    if turn and abs(turn - stage.microsteps(360)) > 1:
        raise InstrumentError(
            f"The {stage.name} axis has {turn / 360:.10g} microsteps to the degree, but the rig "
            f"file says {stage.axis.steps_per_deg:g}.",
            f"Correct {stage.name.lower()}.steps_per_deg.",
        )
    found = []
    for setting, wanted in required_settings(stage.axis).items():
        actual = settings.get(setting)
        outward = 1 if setting == "limit.max" else -1
        spare = stage.microsteps(SPARE_TRAVEL_DEG)
        if actual is None or not 0 <= outward * (actual - wanted) <= spare:
            fix = f"/{stage.address.device} {stage.address.axis} set {setting} {wanted}"
            found.append(Mismatch(setting, f"{stage.name} travel", str(actual), fix))
    return found
