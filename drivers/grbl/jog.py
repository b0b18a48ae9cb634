"""A short, slow move of an axis that is not homed."""

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError, PassingError
from rotascan.drivers.grbl.codec import LIMIT_HIT, Banner, Event, fixed
from rotascan.drivers.grbl.handshake import Controller
from rotascan.drivers.grbl.proof import mark_of
from rotascan.drivers.grbl.session import BRAKING_POLL_S, REPLY_LIMIT_S, Session, silent
from rotascan.drivers.grbl.switch import Switch
from rotascan.drivers.halting import HaltLatch

SPEED_DEG_PER_S = 10
LIMIT_S = 30.0


def jog(
    session: Session,
    clock: Clock,
    halt: HaltLatch,
    controller: Controller,
    switch: Switch,
    target_deg: float,
) -> bool:
    """Unlock the controller and move one axis. Return False if a limit switch stopped it.

    A limit switch raises its alarm as it opens, too.
    """
    words = switch.letter + fixed(target_deg)
    mark = mark_of(controller)
    if mark and 0 < mark.share(session.status()[0]) <= 1:
        words += f" {mark.letter}0"  # Unlocked and marked, it would pass for homed.
    session.query("$X")
    session.alarm_or_restart, finished = None, False
    deadline = clock.now() + LIMIT_S
    try:
        with halt.lock:
            halt.raise_if_requested()
            session.send(f"$J=G53 {words} F{60 * SPEED_DEG_PER_S}")
        accepted = session.await_acknowledgements(clock.now() + REPLY_LIMIT_S)
        while accepted and not (finished or session.alarm_or_restart) and clock.now() < deadline:
            clock.sleep(BRAKING_POLL_S)
            finished = session.status()[0].state != "Jog"
    except PassingError:
        pass  # An alarm is the usual cause, and is dealt with below.
    finally:
        cause: Event | None = session.alarm_or_restart or session.fault
        if not session.alarm_or_restart:
            session.brake(LIMIT_S)
        session.reset()
    halt.raise_if_requested()
    if cause and cause != LIMIT_HIT:
        reason = "the controller restarted" if isinstance(cause, Banner) else cause
        raise InstrumentError(f"The {switch.letter} axis could not be jogged: {reason}.")
    if not (cause or finished):
        raise silent()
    return finished and not cause
