"""Keeps homing from taking the far end of an axis's travel for the near one.

A homing flag that turns with the arm meets its switch again after almost a whole turn. Homing from
there backs off through the flag and finds its usual edge, one turn out. Every angle is then right,
but the cable is wound up and the next long move tears it.

A closed switch looks the same at both ends. So homing starts from one only if the move that hit it
shows which end that is, and from the far end it first turns the arm back.
"""

from collections.abc import Callable

from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.grbl.codec import LIMIT_HIT, Status
from rotascan.drivers.grbl.handshake import Controller
from rotascan.drivers.grbl.move import Move
from rotascan.drivers.grbl.session import Session
from rotascan.drivers.grbl.switch import Switch
from rotascan.drivers.travel import CLEAR_OF_FLAG_DEG, FAR_END_DEG, FarSwitchError

# Each edge of the flag raises an alarm that ends a jog, and an arm that overran it crosses both.
_JOGS = 4


def explain_limit(session: Session, controller: Controller, move: Move) -> FarSwitchError | None:
    """Return the error for a move that a limit alarm stopped, if that was at an axis's far end."""
    if not (suspects := _heading_for_far_end(controller, move)):
        return None
    session.reset()  # GRBL reports nothing until then. It keeps its count.
    status = session.status()[0]
    for name, switch in suspects.items():
        if status.machine_deg and _is_far(switch, status.machine_deg):
            at_deg = status.machine_deg[switch.index]
            limit_deg = round(at_deg + switch.toward * CLEAR_OF_FLAG_DEG, 1)
            key = f"{name.lower()}.{'min_deg' if switch.toward > 0 else 'max_deg'}"
            sure = switch.letter in status.pins
            return FarSwitchError(
                f"The turntable has lost its position: {LIMIT_HIT}, with the {name} axis "
                f"{switch.distance_deg(at_deg):.1f} degrees from its home switch. Its homing flag "
                f"{'has' if sure else 'may have'} come round to the switch again.",
                f"{'Set' if sure else 'If so, set'} {key} = {limit_deg:g} in the rig file, or fit "
                "a switch that only the end of the travel can reach.",
            )
    return None


def prepare_to_home(
    session: Session,
    controller: Controller,
    status: Status,
    limit_move: Move | None,
    jog: Callable[[Switch, float], bool],
) -> None:
    """Turn any arm back that a flag stopped, and refuse to home one that may be a turn out.

    `limit_move` is the move that a limit alarm stopped, if that is how the position was lost.
    """
    for name, switch in _heading_for_far_end(controller, limit_move).items():
        for _ in range(_JOGS):
            if not _is_far(switch, status.machine_deg or ()):
                break
            jog(switch, switch.edge_deg - switch.toward * (FAR_END_DEG - 1))
            status = session.status()[0]
        else:
            raise _on_switch(name)
    for n, (name, switch) in enumerate(controller.switches.items()):
        if switch.letter in status.pins and not (limit_move and _way(limit_move, n, switch) > 0):
            raise _on_switch(name)


def _way(move: Move, n: int, switch: Switch) -> float:
    """Return how far a move takes the nth of (TX, RX) toward its switch."""
    return switch.toward * (move.target_deg[n] - move.start_deg[n])


def _heading_for_far_end(controller: Controller, move: Move | None) -> dict[str, Switch]:
    return {
        name: switch
        for n, (name, switch) in enumerate(controller.switches.items())
        if move
        and _way(move, n, switch) < 0
        and switch.distance_deg(move.target_deg[n]) > FAR_END_DEG
    }


def _is_far(switch: Switch, machine_deg: tuple[float, ...]) -> bool:
    return any(switch.distance_deg(deg) > FAR_END_DEG for deg in machine_deg[switch.index :][:1])


def _on_switch(name: str) -> InstrumentError:
    return InstrumentError(
        f"The {name} arm is on its home switch, so homing cannot tell which end of the travel it "
        "is at. It was not homed.",
        "Turn the arm off the switch, the way that unwinds its cable: by hand with the motors off, "
        "or with `rotascan rig jog`. If it is not on the switch, check the switch, its wiring and "
        "$5.",
    )
