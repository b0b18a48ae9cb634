"""The `Turntable` driver for Zaber stages.

A stalled axis reports IDLE just as one that has arrived does. So an axis has arrived only when it
is IDLE, has no warning flag, and its encoder (if it has one) is on the target.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import HaltedError, InstrumentError, PassingError, PositionLostError
from rotascan.drivers.link import OpenLink
from rotascan.drivers.serial_turntable import SerialTurntable
from rotascan.drivers.travel import SettingsError, axes, braking_limit_s, check_move
from rotascan.drivers.turntable import Position, TurntableInfo
from rotascan.drivers.zaber import codec
from rotascan.drivers.zaber.codec import Reply
from rotascan.drivers.zaber.flags import flag_error
from rotascan.drivers.zaber.homing import LIMIT_S, Search, turn_back_command
from rotascan.drivers.zaber.session import Session, integer, silent
from rotascan.drivers.zaber.stage import Stage, identify, mismatches, read_settings, set_motion
from rotascan.protocols.rig import Rig

ENCODER_TOLERANCE_DEG = 0.05
BRAKING_POLL_S = 0.05
SLOW_POLL_S = 0.3
FAST_POLL_S = 0.0005
SENDING_S = 0.003  # A move takes this much longer than a poll to reach its stage.


@dataclass(frozen=True)
class _Move:
    target_deg: tuple[float, float]
    slowest: Stage
    due_at: float
    give_up_at: float


class ZaberTurntable(SerialTurntable[Session]):
    """The `Turntable` driver for two Zaber rotary stages on one port."""

    def __init__(self, rig: Rig, clock: Clock, open_link: OpenLink) -> None:
        super().__init__(rig, clock, open_link)
        if len({codec.parse_address(axis.channel) for axis in axes(rig).values()}) < 2:
            raise InstrumentError("In the rig file, tx.channel and rx.channel are the same axis.")
        self._stages: tuple[Stage, ...] = ()
        self._move: _Move | None = None
        self._resting_deg: tuple[float, float] | None = None
        self._rx_speed: float | None = None
        self._braking = False
        self._halted_search: Search | None = None

    def connect(self) -> TurntableInfo:
        """Open the port, and check the controller's settings against the rig."""
        self.close()
        session = Session(self._open_link(), self._clock)
        try:
            self._stages = tuple(identify(session, *named) for named in axes(self._rig).items())
            # An earlier program's move may still be running.
            flags = [reply.flag for reply in self._come_to_rest(session)]
            if wrong := [m for s in self._stages for m in mismatches(s, read_settings(session, s))]:
                raise SettingsError(wrong)
            for stage in self._stages:
                set_motion(session, stage)
            settings: dict[str, str | float] = {
                f"{stage.name.lower()}.{setting}": value
                for stage in self._stages
                for setting, value in read_settings(session, stage).items()
            }
        except BaseException:
            session.link.close()
            raise
        self._session, self._rx_speed = session, self._rig.rx.speed_deg_per_s
        self._halted_search = None
        # A stage keeps its reference for as long as it has power, and says so.
        self._homed = not any(flag_error("", flag) for flag in flags)
        identity = "; ".join(f"{stage.name}: {stage.identity}" for stage in self._stages)
        return TurntableInfo(identity, settings, all(s.has_encoder for s in self._stages))

    def home(self) -> None:
        """Find the home position of both axes, giving up after one full travel."""
        session = self._connected()
        self._halt.raise_if_requested()
        self._homed = False
        self._come_to_rest(session)
        self._set_rx_speed(session, self._rig.rx.speed_deg_per_s)
        self._ask_both(session, "warnings clear")
        if self._halted_search is None:
            self._turn_back(session)
        search, self._halted_search = self._halted_search, None
        search = search or Search(session, self._clock, self._stages)
        try:
            search.start()
            started = self._start(session, [(stage, "home") for stage in self._stages])
            for stage, reply in zip(self._stages, started, strict=True):
                stage.require_accepted("home", reply)
            search.follow(self._halt.is_requested)
            self._halt.raise_if_requested()
        except HaltedError:
            self._halted_search = search
            raise  # The halt has braked already.
        except BaseException:
            self._brake(session)
            raise
        self._check_flags(self._ask_both(session, ""))
        self._homed = True

    def start_move(
        self, tx_deg: float, rx_deg: float, rx_speed_deg_per_s: float | None = None
    ) -> None:
        """Start both axes toward a target in machine degrees, and return without waiting."""
        check_move(self._rig, tx_deg, rx_deg, rx_speed_deg_per_s)
        with self._tracking() as session:
            self._require_free(self._move)
            start_deg = self._resting_deg
            if start_deg is None:
                here = self._report(session)
                start_deg = here.tx_deg, here.rx_deg
            rx_speed = rx_speed_deg_per_s or self._rig.rx.speed_deg_per_s
            self._set_rx_speed(session, rx_speed)
            tx, rx = self._stages
            rx_s = rx.axis.move_s(rx_deg - start_deg[1], rx_speed)
            durations_s = {rx: rx_s, tx: tx.axis.move_s(tx_deg - start_deg[0])}
            slowest = max(durations_s, key=durations_s.__getitem__)
            due_at = self._clock.now() + durations_s[slowest] + SENDING_S
            give_up_at = due_at + 0.25 * durations_s[slowest] + 2
            self._move = _Move((tx_deg, rx_deg), slowest, due_at, give_up_at)
            self._resting_deg = None
            # Poll before each move, which may clear the flag of a push during the last sweep.
            commands = [
                (stage, command)
                for stage, target_deg in ((rx, rx_deg), (tx, tx_deg))
                for command in ("", f"move abs {stage.microsteps(target_deg)}")
            ]
            replies = self._start(session, commands)
            for (stage, command), reply in zip(commands, replies, strict=True):
                stage.require_no_flag(reply)
                stage.require_accepted(command, reply)

    def wait(self) -> Position:
        """Return the position once both axes are at rest on the target."""
        with self._tracking() as session:
            self._halt.raise_if_requested()
            if (move := self._move) is None:
                return self._report(session)
            while True:
                # Poll slowly until the move is due, quickly around then, and slower once overdue.
                left_s = move.due_at - self._clock.now()
                session.pause(
                    min(max(left_s, -left_s / 4, FAST_POLL_S), SLOW_POLL_S), self._halt.is_requested
                )
                self._halt.raise_if_requested()
                # A short poll times the arrival. The full report is read while the arm settles.
                [reply] = session.ask((move.slowest.address, ""))
                move.slowest.require_no_flag(reply)
                at = self._clock.now()
                if reply.busy and move.due_at - SLOW_POLL_S < at < move.give_up_at:
                    continue
                here = self._report(session)
                self._halt.raise_if_requested()
                if not (reply.busy or here.moving) and self._on_target(here, move):
                    self._move, self._resting_deg = None, move.target_deg
                    return Position(here.tx_deg, here.rx_deg, moving=False, at=at)
                if at >= move.give_up_at:
                    raise self._not_arrived(session, here, move)

    def position(self) -> Position:
        """Ask the controller where the axes are now."""
        with self._tracking() as session:
            return self._report(session)

    def halt(self) -> None:
        """Tell the controller to brake now. Any thread may call this."""
        with self._halt.lock:
            self._halt.requested = True
            if session := self._session:
                self._brake(session)

    def stop(self) -> None:
        """Bring both axes to rest, drop any move, and clear a halt."""
        # Cleared first, so that a halt which comes meanwhile still stands.
        self._halt.clear()
        if session := self._session:
            was_homed, self._homed = self._homed, False
            errors = [flag_error("", reply.flag) for reply in self._come_to_rest(session)]
            self._homed = was_homed and not any(isinstance(e, PositionLostError) for e in errors)

    def _turn_back(self, session: Session) -> None:
        """Bring each stage that still knows its position to where homing cannot lose a turn."""
        if commands := [(s, c) for s in self._stages if (c := turn_back_command(session, s))]:
            try:
                for (stage, command), reply in zip(
                    commands, self._start(session, commands), strict=True
                ):
                    stage.require_accepted(command, reply)
                give_up_at = self._clock.now() + LIMIT_S
                while any(reply.busy for reply in self._ask_both(session, "")):
                    session.pause(SLOW_POLL_S, self._halt.is_requested)
                    self._halt.raise_if_requested()
                    if self._clock.now() > give_up_at:
                        raise silent()
                self._halt.raise_if_requested()
                for stage, _ in commands:
                    stage.require_no_flag(*session.ask((stage.address, "")))
            except BaseException:
                self._brake(session)
                raise

    def _start(self, session: Session, commands: Sequence[tuple[Stage, str]]) -> list[Reply]:
        """Send commands that start motion. They are never retried, lest that follow a halt."""
        with self._halt.lock:
            self._halt.raise_if_requested()
            self._braking = False
            tickets = session.send([(stage.address, command) for stage, command in commands])
        if (replies := session.collect(tickets)) is None:
            raise silent()
        return replies

    def _brake(self, session: Session) -> None:
        """Tell both stages to stop, with no message IDs so that their replies are ignored."""
        with self._halt.lock, contextlib.suppress(InstrumentError):
            # A second stop can cut the ramp short, and lose steps.
            if not self._braking:
                self._braking = True
                session.link.send(
                    b"".join(codec.encode(s.address, None, "stop") for s in self._stages)
                )

    def _come_to_rest(self, session: Session) -> list[Reply]:
        if self._move:
            self._brake(session)  # Before any question, whose answer might never come.
        self._move = self._resting_deg = None
        for _ in range(2):
            deadline = self._clock.now() + braking_limit_s(self._rig)
            while self._clock.now() <= deadline:
                replies = self._ask_both(session, "")
                if not any(reply.busy for reply in replies):
                    self._braking = False
                    return replies
                self._brake(session)
                session.pause(BRAKING_POLL_S)
            self._braking = False  # The stop may have been lost on the wire.
        raise InstrumentError("The turntable does not stop.", "Cut the power to its motors now.")

    def _set_rx_speed(self, session: Session, deg_per_s: float) -> None:
        if deg_per_s != self._rx_speed:
            self._rx_speed = None
            stage = self._stages[1]
            command = stage.speed_command(deg_per_s)
            stage.require_accepted(command, *session.ask((stage.address, command)))
            self._rx_speed = deg_per_s

    def _report(self, session: Session) -> Position:
        # RX goes first, since continuous rotation needs the time of its report.
        for _ in range(2):
            asked_at = self._clock.now()
            requests = [(stage.address, stage.position_query) for stage in self._stages[::-1]]
            if replies := session.collect(session.send(requests)):
                self._check_flags(replies := replies[::-1])
                tx_deg, rx_deg = (s.degrees(r) for s, r in zip(self._stages, replies, strict=True))
                return Position(tx_deg, rx_deg, any(reply.busy for reply in replies), asked_at)
        raise silent()

    def _on_target(self, here: Position, move: _Move) -> bool:
        return all(
            abs(actual - target)
            <= 0.51 / stage.axis.steps_per_deg + stage.has_encoder * ENCODER_TOLERANCE_DEG
            for stage, actual, target in zip(
                self._stages, (here.tx_deg, here.rx_deg), move.target_deg, strict=True
            )
        )

    def _not_arrived(self, session: Session, here: Position, move: _Move) -> InstrumentError:
        where = (
            f"It is at TX {here.tx_deg:.3f}, RX {here.rx_deg:.3f} and should be at "
            f"TX {move.target_deg[0]:.3f}, RX {move.target_deg[1]:.3f}."
        )
        counts = zip(self._stages, self._ask_both(session, "get pos"), move.target_deg, strict=True)
        if all(integer(reply.data) == stage.microsteps(target) for stage, reply, target in counts):
            return PositionLostError(
                "An axis has slipped: its encoder disagrees with the steps that it made.",
                "Check that nothing is in the antennas' way, then home the turntable again. "
                f"({where})",
            )
        return PassingError(f"The turntable did not arrive in time. ({where})")

    def _ask_both(self, session: Session, command: str) -> list[Reply]:
        return session.ask(*((stage.address, command) for stage in self._stages))

    def _check_flags(self, replies: Sequence[Reply]) -> None:
        for stage, reply in zip(self._stages, replies, strict=True):
            stage.require_no_flag(reply)

    @contextlib.contextmanager
    def _tracking(self) -> Iterator[Session]:
        """Yield the session for work that needs a known position, and note if that is lost."""
        session = self._connected()
        self._require_homed()
        try:
            yield session
        except InstrumentError as error:
            self._homed = not isinstance(error, PositionLostError)
            if self._move and not isinstance(error, PassingError):
                self._brake(session)  # The other axis would carry on.
            raise
