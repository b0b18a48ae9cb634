"""Works the analyzer and the turntable of one rig together, in the patient frame."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from rotascan.acquisition.averaging import Average
from rotascan.acquisition.clearance import least_lead_deg
from rotascan.acquisition.files import make_folder, sync_folder
from rotascan.acquisition.poses import Direct, Pose, approach, route
from rotascan.acquisition.scanfile.header import InstrumentRecord
from rotascan.acquisition.scanfile.writer import MeasuredSweep
from rotascan.drivers.analyzer import Analyzer, AnalyzerSetup, TwoPortAnalyzer
from rotascan.drivers.clock import Clock
from rotascan.drivers.errors import InstrumentError
from rotascan.drivers.turntable import Position, Turntable, TurntableInfo
from rotascan.protocols.protocol import S21_ALONE, Parameter, Sweep
from rotascan.protocols.rig import Rig

KEPT_POSITION_S = 2 * 3600
"""For how long after a rig was last used its position is believed, if its controller would not
notice the motors being switched off and an arm being turned."""


class Instruments:
    """Moves the antennas and takes sweeps, through the two drivers.

    The turntable stays connected, since reopening it may lose its position. The analyzer is held
    only from `arm` to `release`, and RF can be on only then.

    `lost_marker` is a file that exists from `distrust_position` until the next homing. It carries
    the doubt over to later connections and programs, because a controller with encoders still
    claims to be homed after a stall. A file beside it is dated when the homed rig was last used.
    """

    turntable_info: TurntableInfo
    analyzer_record: InstrumentRecord
    setup: AnalyzerSetup

    def __init__(
        self,
        rig: Rig,
        analyzer: Analyzer,
        turntable: Turntable,
        clock: Clock,
        lost_marker: Path | None = None,
    ) -> None:
        self.rig = rig
        self.analyzer = analyzer
        self.turntable = turntable
        self.clock = clock
        self.analyzer_identity = ""
        self._sweep: Sweep | None = None
        self._rf_in_doubt = False
        self.rf_warning_given = True
        """Whether the operator has had `rf_warning` since RF was last switched on."""
        self._armed = False
        self._rf_on = False
        self._selected = S21_ALONE
        self._average = Average()
        self._lost_marker = lost_marker
        self._lost = lost_marker is not None and lost_marker.exists()
        self._target: Pose | None = None
        self._legs: list[Pose] = []
        self.rx_from_above = False
        """Whether the RX last turned backwards, so that the backlash leaves its arm behind."""
        self._arrival: Position | None = None
        self.last_sweep_s = 0.0
        """How long the analyzer took over the last `measure`, transfer included."""

    @property
    def homed(self) -> bool:
        """Whether the position of the arms can be trusted."""
        return self.turntable.homed and not self._lost

    @property
    def simulated(self) -> bool:
        """Whether the rig file or either instrument says that it is simulated."""
        identities = self.analyzer_identity + self.turntable_info.identity
        return self.rig.simulation is not None or "SIMULATED" in identities

    @property
    def rf_warning(self) -> str:
        """A warning for the operator if RF could not be switched off, and otherwise empty."""
        return "RF may still be on: switch it off at the analyzer." if self._rf_in_doubt else ""

    @property
    def turntable_record(self) -> InstrumentRecord:
        """The turntable's identity and settings, for a scan's header."""
        info = self.turntable_info
        return InstrumentRecord(identity=info.identity, settings=dict(info.settings))

    def connect_analyzer(self) -> None:
        """Connect to the analyzer, and note its identity."""
        try:
            self.analyzer_identity = self.analyzer.connect().identity
        except InstrumentError:
            # An analyzer transmits from power-up, and this one cannot be told to stop.
            self._rf_in_doubt, self.rf_warning_given = True, False
            raise

    def connect_turntable(self) -> None:
        """Connect to the turntable, and note what it says of itself."""
        self.turntable_info = self.turntable.connect()
        if not (self.turntable_info.senses_motor_power or self._used_lately()):
            self._lost = True

    def home(self) -> None:
        """Home both axes, after which their position is trusted again."""
        self._forget_route()
        self.turntable.home()
        self._lost = False
        if self._lost_marker:
            with suppress(OSError):  # a marker that stays costs only another homing
                self._lost_marker.unlink()
        self._note_use()

    def distrust_position(self) -> None:
        """Count the rig as not homed until it is homed again, whatever its controller says."""
        self._lost = True
        if self._lost_marker:
            with suppress(OSError):  # a full disk must not hide the fault that led here
                make_folder(self._lost_marker.parent)
                self._lost_marker.touch()
                sync_folder(self._lost_marker.parent)

    def expire_position(self) -> None:
        """Have the next connection home a rig whose controller only counts steps."""
        if self._lost_marker:
            with suppress(OSError):
                self._lost_marker.with_suffix(".used").unlink()

    def arm(self, sweep: Sweep) -> None:
        """Set the analyzer up, RF off. Until the next call, every sweep has this set-up."""
        self.analyzer_record, self.setup = self._configure(sweep)
        self._sweep = sweep
        self._note_use()

    def transmit(self, parameters: Sequence[Parameter] = S21_ALONE) -> None:
        """Turn RF on to measure these S-parameters, first taking the analyzer again if released."""
        assert self._sweep is not None
        if not self._armed:
            record, setup = self._configure(self._sweep)
            if change := difference(self.analyzer_record, record):
                raise InstrumentError(
                    f"The analyzer was changed during the scan: {change}.", "Set it back to go on."
                )
            if not np.array_equal(setup.frequency_hz, self.setup.frequency_hz):
                raise InstrumentError("The analyzer's frequencies changed during the scan.")
        if tuple(parameters) != self._selected:
            cast(TwoPortAnalyzer, self.analyzer).select(parameters)
            self._selected = tuple(parameters)
        if not self._rf_on:
            self._rf_in_doubt, self.rf_warning_given = True, False
            self.analyzer.set_rf(True)
            self._rf_on = True

    def fetch(self) -> dict[Parameter, NDArray[np.complex128]]:
        """Return the last sweep's data for each S-parameter that `transmit` was given."""
        if self._selected == S21_ALONE:
            return {"S21": self.analyzer.fetch()}
        return cast(TwoPortAnalyzer, self.analyzer).fetch_selected()

    def measure(
        self, pose: Pose, then: Pose | None = None, cancelled: Callable[[], bool] = bool
    ) -> MeasuredSweep:
        """Measure at `pose`. The antennas leave for `then` while the last trace is fetched."""
        assert self._sweep is not None
        # A replayed scan holds means already.
        averages = 1 if self.rig.simulation and self.rig.simulation.replay else self._sweep.averages
        arrival = self.go(pose)
        self.transmit(self._sweep.parameters)
        self.settle(arrival)
        started = time.time()
        self._average.restart()
        for _ in range(averages - 1):
            self.analyzer.sweep(cancelled)
            self._average.add(self.fetch())
        timing = self.analyzer.sweep(cancelled)
        self.leave_for(then)
        asked_at = self.clock.now()
        traces = self.fetch() if averages == 1 else self._average.add(self.fetch())
        self.last_sweep_s = timing.finished_at - timing.triggered_at + self.clock.now() - asked_at
        return MeasuredSweep(traces.pop("S21"), started, arrival.tx_deg, arrival.rx_deg, traces)

    def leave_for(self, then: Pose | None) -> None:
        """After a sweep, start for `then` or stay. Fail if the controller met trouble meanwhile."""
        if then is None or then == self._target:
            self.turntable.position()
        else:
            self.head_for(then)

    def go(self, target: Pose) -> Position:
        """Bring both axes to `target` from lower angles, and return where they stopped."""
        self.head_for(target)
        return self.arrive()

    @property
    def target(self) -> Pose | None:
        """Where the antennas were last sent, or None if they have been stopped or homed since."""
        return self._target

    def head_for(self, target: Pose) -> None:
        """Start the move to `target`, without waiting for it to end."""
        if target == self._target and type(self._target) in (Pose, type(target)):
            return
        if self._legs:
            self.arrive()
        self._legs = self.route_to(target)
        self._target, self.rx_from_above = target, isinstance(target, Direct)
        self._start_leg()

    def turn_rx(self, rx_deg: float, speed_deg_per_s: float | None = None) -> None:
        """Start the RX alone straight toward an angle, with no run-up, once it has come to rest."""
        assert self._target is not None
        self.arrive()
        self.rx_from_above = rx_deg < self._target.rx_deg
        self._target = Pose(self._target.tx_deg, rx_deg)
        self._legs = [self._target]
        self._start_leg(speed_deg_per_s)

    def route_to(self, target: Pose) -> list[Pose]:
        """Return the moves to `target`, or raise `InputError` if the antennas would meet."""
        at = self._target
        if at and self.rx_from_above:  # the RX needs a whole run-up to take up the backlash again
            at = at._replace(rx_deg=at.rx_deg + self.rig.rx.run_up_deg)
        stops = approach(self.rig, at, target)
        if not least_lead_deg(self.rig):
            return stops
        here = self._target or self.position()
        return route(self.rig, Pose(here.tx_deg, here.rx_deg), stops)

    def arrive(self) -> Position:
        """Wait for the move that `head_for` started, and return where the axes stopped."""
        while self._legs:
            self._arrival = self._in_patient_frame(self.turntable.wait())
            del self._legs[0]
            if self._legs:
                self._start_leg()
        assert self._arrival is not None
        return self._arrival

    def settle(self, arrival: Position) -> None:
        """Wait until the arms have had the rig's settling time since `arrival`."""
        self.clock.sleep(max(arrival.at + self.rig.turntable.settle_s - self.clock.now(), 0))

    def position(self) -> Position:
        """Ask the turntable where the antennas are."""
        return self._in_patient_frame(self.turntable.position())

    def release(self) -> None:
        """Stop the motors, switch RF off and close the analyzer, even if the turntable fails."""
        self._forget_route()
        self._armed = self._rf_on = False
        try:
            self.turntable.stop()
        finally:
            # The second try is on a fresh connection.
            for _ in range(2):
                with suppress(Exception):  # a driver's library may raise anything
                    if self._rf_in_doubt:
                        self.analyzer.set_rf(False)
                    self._rf_in_doubt = False
            self.analyzer.close()

    def make_safe(self) -> None:
        """Call `release` and ignore its errors, which would hide the failure being reported."""
        with suppress(Exception):
            self.release()

    def _note_use(self) -> None:
        if self._lost_marker and self.homed:
            with suppress(OSError):  # without it, the next connection only has to home again
                make_folder(self._lost_marker.parent)
                self._lost_marker.with_suffix(".used").touch()

    def _used_lately(self) -> bool:
        with suppress(OSError):
            if self._lost_marker:
                used_at = self._lost_marker.with_suffix(".used").stat().st_mtime
                return abs(time.time() - used_at) < KEPT_POSITION_S
        return False

    def _configure(self, sweep: Sweep) -> tuple[InstrumentRecord, AnalyzerSetup]:
        self._armed = self._rf_on = False
        self.connect_analyzer()
        setup = self.analyzer.configure(sweep)
        _check_setup(sweep, setup)
        self._armed, self._rf_in_doubt, self._selected = True, False, S21_ALONE
        record = InstrumentRecord(
            identity=self.analyzer_identity,
            settings=dict(setup.settings),
            calibration=dict(setup.calibration),
        )
        return record, setup

    def _start_leg(self, rx_speed_deg_per_s: float | None = None) -> None:
        tx_deg, rx_deg = self._legs[0]
        self.turntable.start_move(
            self.rig.tx.to_machine(tx_deg), self.rig.rx.to_machine(rx_deg), rx_speed_deg_per_s
        )

    def _forget_route(self) -> None:
        self._target, self._legs, self.rx_from_above = None, [], False

    def _in_patient_frame(self, position: Position) -> Position:
        return replace(
            position,
            tx_deg=self.rig.tx.to_patient(position.tx_deg),
            rx_deg=self.rig.rx.to_patient(position.rx_deg),
        )


def _check_setup(sweep: Sweep, setup: AnalyzerSetup) -> None:
    """Refuse what a driver has passed over: one may know only linear sweeps of S21."""
    if lacking := [name for name in sweep.parameters if name not in setup.parameters]:
        raise InstrumentError(
            f"The analyzer cannot measure {', '.join(lacking)}: it offers only "
            f"{', '.join(setup.parameters)}.",
            "Change sweep.parameters in the protocol.",
        )
    if not (sweep.is_linear or sweep.has_frequencies(setup.frequency_hz)):
        raise InstrumentError(
            "The analyzer's driver cannot sweep logarithmic or listed frequencies.",
            "Give only start_hz, stop_hz and points in the protocol.",
        )


def difference(before: InstrumentRecord, now: InstrumentRecord) -> str | None:
    """Describe the first difference between two records of an instrument, if there is one.

    A later release may record more about it. What the earlier record lacks is no difference.
    """
    if before.identity != now.identity:
        return f"it was {before.identity!r} and is now {now.identity!r}"
    for what, old, new in (
        ("calibration", before.calibration, now.calibration),
        ("setting", before.settings, now.settings),
    ):
        for name in sorted(old or new):
            if old.get(name) != new.get(name):
                return f"the {what} {name} was {old.get(name)!r} and is now {new.get(name)!r}"
    return None
