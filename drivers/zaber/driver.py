"""The `Turntable` for Zaber stages.

A stalled axis says IDLE too. Arrival is IDLE, with no warning flag, and the encoder on the target.
"""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from drivers.clock import Clock
from drivers.errors import HaltedError, InstrumentError, PassingError, PositionLostError
from drivers.link import OpenLink
from drivers.travel import SettingsError, axes, braking_limit_s, check_move
from drivers.turntable import Position, TurntableInfo
from drivers.zaber import codec
from drivers.zaber.codec import Reply
from drivers.zaber.flags import flag_error
from drivers.zaber.session import Session, integer, silent
from drivers.zaber.stage import Stage, identify, mismatches, read_settings, set_motion
from protocols.errors import RotascanError
from protocols.rig import Rig

ENCODER_TOLERANCE_DEG = 0.05
HOMING_MARGIN_DEG = 5.0
HOMING_LIMIT_S = 300.0
SLOW_POLL_S = 0.1
FAST_POLL_S = 0.001


@dataclass(frozen=True)
class _Move:
    target_deg: tuple[float, float]
    due_at: float
    give_up_at: float


class ZaberTurntable:
    def __init__(self, rig: Rig, clock: Clock, open_link: OpenLink) -> None:
        self._rig = rig
        self._clock = clock
        self._open_link = open_link
        if len({codec.parse_address(axis.channel) for axis in axes(rig).values()}) < 2:
            raise InstrumentError("In the rig file, tx.channel and rx.channel are the same axis.")
        self._session: Session | None = None
        self._stages: tuple[Stage, ...] = ()
        self._homed = False
        self._move: _Move | None = None
        self._rx_speed: float | None = None
        # Orders a halt against the line that starts a motion. A signal handler may re-enter it.
        self._starting = threading.RLock()
        self._halted = False
        self._braking = False

    @property
    def homed(self) -> bool:
        return self._homed

    def connect(self) -> TurntableInfo:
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
        # A stage keeps its reference for as long as it has power, and says so.
        self._homed = not any(flag_error("", flag) for flag in flags)
        identity = "; ".join(f"{stage.name}: {stage.identity}" for stage in self._stages)
        return TurntableInfo(identity, settings, all(s.has_encoder for s in self._stages))

    def home(self) -> None:
        session = self._connected()
        self._raise_if_halted()
        self._homed = False
        self._come_to_rest(session)
        self._set_rx_speed(session, self._rig.rx.speed_deg_per_s)
        self._ask_both(session, "warnings clear")
        try:
            self._search(session)
        except BaseException:
            self._brake(session)
            raise
        self._check_flags(self._ask_both(session, ""))
        self._homed = True

    def start_move(
        self, tx_deg: float, rx_deg: float, rx_speed_deg_per_s: float | None = None
    ) -> None:
        check_move(self._rig, tx_deg, rx_deg, rx_speed_deg_per_s)
        with self._tracking() as session:
            self._raise_if_halted()
            if self._move:
                raise InstrumentError("The turntable is still on a move. Wait for it, or stop it.")
            # Asked first, since moving would clear the flag of a push during the last sweep.
            here = self._report(session)
            rx_speed = rx_speed_deg_per_s or self._rig.rx.speed_deg_per_s
            self._set_rx_speed(session, rx_speed)
            rx_axis = self._rig.rx.model_copy(update={"speed_deg_per_s": rx_speed})
            duration_s = max(
                self._rig.tx.move_s(_beyond_tolerance(tx_deg - here.tx_deg)),
                rx_axis.move_s(_beyond_tolerance(rx_deg - here.rx_deg)),
            )
            due_at = self._clock.now() + duration_s
            self._move = _Move((tx_deg, rx_deg), due_at, due_at + 0.25 * duration_s + 2)
            targets = zip(self._stages, (tx_deg, rx_deg), strict=True)
            commands = [f"move abs {stage.microsteps(target)}" for stage, target in targets]
            self._start(session, commands)

    def wait(self) -> Position:
        with self._tracking() as session:
            self._raise_if_halted()
            if (move := self._move) is None:
                return self._report(session)
            while True:
                # Rarely while the move has time to run, then often, then ever more rarely.
                left_s = move.due_at - self._clock.now()
                session.pause(
                    min(max(left_s, FAST_POLL_S, -left_s / 4), SLOW_POLL_S), self._is_halted
                )
                self._raise_if_halted()
                here = self._report(session)
                self._raise_if_halted()
                if not here.moving and self._on_target(here, move):
                    self._move = None
                    return Position(here.tx_deg, here.rx_deg, moving=False, at=self._clock.now())
                if self._clock.now() > move.give_up_at:
                    raise self._not_arrived(session, here, move)

    def position(self) -> Position:
        with self._tracking() as session:
            return self._report(session)

    def halt(self) -> None:
        with self._starting:
            self._halted = True
            if session := self._session:
                self._brake(session)

    def stop(self) -> None:
        # Cleared first, so that a halt which comes meanwhile still stands.
        self._halted = False
        if session := self._session:
            was_homed, self._homed = self._homed, False
            errors = [flag_error("", reply.flag) for reply in self._come_to_rest(session)]
            self._homed = was_homed and not any(isinstance(e, PositionLostError) for e in errors)

    def close(self) -> None:
        if session := self._session:
            try:
                with contextlib.suppress(RotascanError):
                    self._come_to_rest(session)
            finally:
                with self._starting:
                    self._session, self._homed = None, False
                session.link.close()

    def _search(self, session: Session) -> None:
        """An unhomed count is arbitrary, but its changes tell how far each axis has searched."""
        asked_at = started_at = self._clock.now()
        replies = self._ask_both(session, "get pos")
        searched_deg = [0.0, 0.0]
        self._start(session, ["home", "home"], check_flags=False)
        while True:
            session.pause(SLOW_POLL_S, self._is_halted)
            self._raise_if_halted()
            earlier, earlier_at, asked_at = replies, asked_at, self._clock.now()
            replies = self._ask_both(session, "get pos")
            self._raise_if_halted()
            if not any(reply.busy for reply in replies):
                return
            for n, stage in enumerate(self._stages):
                step_deg = abs(stage.degrees(replies[n]) - stage.degrees(earlier[n]))
                # The count jumps when the sensor is found.
                limit_deg = stage.axis.speed_deg_per_s * (self._clock.now() - earlier_at)
                searched_deg[n] += min(step_deg, limit_deg)
                travel_deg = stage.axis.max_deg - stage.axis.min_deg + HOMING_MARGIN_DEG
                overdue = searched_deg[n] > travel_deg or asked_at > started_at + HOMING_LIMIT_S
                if replies[n].busy and overdue:
                    raise InstrumentError(
                        f"The {stage.name} axis did not find its home sensor within one full "
                        "travel, and was stopped. Unwind its cable by hand before trying again, "
                        "and check the sensor and that the shaft turns."
                    )

    def _start(self, session: Session, commands: Sequence[str], check_flags: bool = True) -> None:
        """Sent once only: a second try could follow a halt."""
        requests = [(s.address, text) for s, text in zip(self._stages, commands, strict=True)]
        with self._starting:
            self._raise_if_halted()
            self._braking = False
            tickets = session.send(requests)
        if (replies := session.collect(tickets)) is None:
            raise silent()
        if check_flags:
            self._check_flags(replies)
        for stage, command, reply in zip(self._stages, commands, replies, strict=True):
            stage.require_accepted(command, reply)

    def _brake(self, session: Session) -> None:
        """Sent with no IDs, so that the replies cannot be taken for anyone else's."""
        with self._starting, contextlib.suppress(InstrumentError):
            # A second stop can cut the ramp short, and lose steps.
            if not self._braking:
                self._braking = True
                session.link.send(
                    b"".join(codec.encode(s.address, None, "stop") for s in self._stages)
                )

    def _come_to_rest(self, session: Session) -> list[Reply]:
        if self._move:
            self._brake(session)  # Before any question, whose answer might never come.
        self._move = None
        for _ in range(2):
            deadline = self._clock.now() + braking_limit_s(self._rig)
            while self._clock.now() <= deadline:
                replies = self._ask_both(session, "")
                if not any(reply.busy for reply in replies):
                    self._braking = False
                    return replies
                self._brake(session)
                session.pause(SLOW_POLL_S / 2)
            self._braking = False  # The stop may have been lost on the wire.
        raise InstrumentError("The turntable does not stop. Cut the power to its motors now.")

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
                "An axis has slipped: its encoder disagrees with the steps that it made. Check "
                f"that nothing is in the antennas' way, then home the turntable again. ({where})"
            )
        return PassingError(f"The turntable did not arrive in time. ({where})")

    def _ask_both(self, session: Session, command: str) -> list[Reply]:
        return session.ask(*((stage.address, command) for stage in self._stages))

    def _check_flags(self, replies: Sequence[Reply]) -> None:
        for stage, reply in zip(self._stages, replies, strict=True):
            if error := flag_error(stage.name, reply.flag):
                raise error

    def _is_halted(self) -> bool:
        return self._halted

    def _raise_if_halted(self) -> None:
        if self._halted:
            raise HaltedError("The turntable was stopped on request.")

    def _connected(self) -> Session:
        if self._session is None:
            raise InstrumentError("The turntable is not connected.")
        return self._session

    @contextlib.contextmanager
    def _tracking(self) -> Iterator[Session]:
        """For whatever needs a known position, and may find that it is gone."""
        session = self._connected()
        if not self._homed:
            self._raise_if_halted()
            raise PositionLostError("The turntable does not know where it is. Home it first.")
        try:
            yield session
        except PositionLostError:
            self._homed = False
            self._brake(session)  # The other axis would carry on.
            raise


def _beyond_tolerance(distance_deg: float) -> float:
    """The least that an axis may have to go, so that the polls for arrival never start late."""
    return max(abs(distance_deg) - ENCODER_TOLERANCE_DEG, 0)
