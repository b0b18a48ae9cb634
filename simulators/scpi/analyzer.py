"""The analyzer behind every dialect: settings, trigger system, data and error queue."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from rotascan.simulators.scpi.processing import Complex, miscalibrated, standard_data
from rotascan.simulators.scpi.state import INTERNAL_SOURCES, Model, Settings
from rotascan.simulators.scpi.syntax import UNDEFINED_HEADER, ScpiError
from rotascan.simulators.world import Parameter, World

ERROR_QUEUE_LENGTH = 100
CALIBRATION_DATE = "2026/01/05 08:30:00"

_Data = dict[Parameter, Callable[[], Complex]]
"""For each S-parameter, a function that computes its data on first use. Most is never read."""


@dataclass
class _Sweep:
    """A triggered sweep that has not ended yet."""

    start: float
    direction_s: float
    """The time over which the points of one S-parameter are taken."""
    end: float
    awaited: bool
    """Whether *OPC? waits for it."""


class Analyzer:
    """A simulated VNA. It does no I/O and reads no clock: `advance` gives it the time."""

    def __init__(
        self,
        model: Model,
        world: World,
        *,
        seed: int = 0,
        calibrated: bool = False,
        trigger_latency_s: float = 0.0,
        trigger_jitter_s: float = 0.0,
    ) -> None:
        self.model, self.world = model, world
        self.band_hz = world.widen(model.band_hz)
        self.now = 0.0
        self.sweeps = 0
        """How many triggered sweeps have ended."""
        self.highest_dbm = -math.inf
        """The most power that has been transmitted during any triggered sweep."""
        self.calibrations = 0
        """How many calibrations clients have collected."""
        self.errors: deque[int] = deque()
        self.event_status = 0
        self.ready_at = 0.0
        self.saved: dict[str, Settings] = {}
        self.faults: dict[str, float] = {}
        """The size of each fault in force, by name. A one-off is removed once it acts."""
        self.random = np.random.default_rng([seed, 1])
        self._latency_s, self._jitter_s = trigger_latency_s, trigger_jitter_s
        self._sweep: _Sweep | None = None
        self._initiated = False
        self._data: _Data = {}
        self._averaged = 0
        self._standard = self._standard_before = ""
        self.settings = self._preset_settings()
        self._true_calibration = CALIBRATION_DATE if calibrated else ""
        self.restore_calibration()

    def report(self, code: int) -> None:
        """Add an error to the error queue, and set its bit in the event status register."""
        self.event_status |= 32 if code > -200 else 16
        if len(self.errors) >= ERROR_QUEUE_LENGTH:
            self.errors[-1] = -350
        else:
            self.errors.append(self.model.undefined_header if code == UNDEFINED_HEADER else code)

    # Settings

    def preset(self, continuous: bool) -> None:
        """Return to the model's default settings."""
        self.load(replace(self._preset_settings(), continuous=continuous))

    def load(self, settings: Settings) -> None:
        """Stop sweeping, replace all the settings, and discard the data."""
        self.stop()
        self.settings, self._data, self._averaged = settings, {}, 0

    def change(self, **values: object) -> None:
        """Change settings. This cuts a running sweep short and stops the trigger system."""
        self.stop()
        if self.settings.free_running and self.settings.rf_on:
            self._data = self._observe(self._latest(), self._traced)
        before = self.settings.frequency_hz
        vars(self.settings).update(values)
        self._averaged = 0
        if not np.array_equal(before, self.settings.frequency_hz):
            self._data = {}
            self.world.expect(self.settings.frequency_hz, self.now)

    @property
    def is_miscalibrated(self) -> bool:
        """Whether its correction is not the one that the scanner was set up with."""
        date = self.settings.calibration_date if self.settings.correction else ""
        return date != self._true_calibration

    def restore_calibration(self) -> None:
        """Load the calibration that the scanner was set up with, if it had one."""
        date = self._true_calibration
        self.settings.calibration_date, self.settings.correction = date, bool(date)
        self.settings.calibrated_sweep = ""

    def normalise(self) -> None:
        """Set the scanner up with a thru normalisation as its calibration."""
        self._true_calibration = CALIBRATION_DATE
        self.change(thru_only=True)
        self.restore_calibration()

    def measure_standard(self, name: str, ports: str) -> None:
        """Collect a standard for a calibration. It stays connected until the next sweep ends."""
        if not self._standard:
            wrong = self.use_fault("wrong-standard")
            self._standard = self._standard_before = self._standard_before if wrong else name
        self.change(standards=(*self.settings.standards, f"{name} {ports}"))

    def clear_average(self) -> None:
        """Restart averaging."""
        self._averaged = 0

    def _preset_settings(self) -> Settings:
        source = "IMM" if self.model.waits_for_init else "INT"
        traces = {1: replace(self.model.first_trace)}
        return Settings(*self.band_hz, self.model.byte_order, source, traces)

    # Trigger system

    @property
    def ready(self) -> bool:
        """Whether the measuring hardware is connected and has started up."""
        return self.now >= self.ready_at

    @property
    def pending(self) -> bool:
        """Whether *OPC? has to wait."""
        return self._sweep is not None and self._sweep.awaited

    @property
    def trigger_state(self) -> str:
        """MEAS while sweeping, WAIT while waiting for a trigger, and otherwise HOLD."""
        if self._sweep or self.settings.free_running:
            return "MEAS"
        return "WAIT" if self._initiated or self.settings.continuous else "HOLD"

    def initiate(self) -> None:
        """Carry out INIT: sweep now on an internal trigger source, or else wait for a trigger."""
        if self.trigger_state != "HOLD":
            raise ScpiError(-213)
        if self.settings.source in INTERNAL_SOURCES:
            self._start(self.model.waits_for_init, refusal=-213)
        else:
            self._initiated = True

    def trigger(self, awaited: bool) -> None:
        """Start a sweep on a bus or manual trigger. If `awaited`, *OPC? waits for it."""
        if self.settings.source not in ("BUS", "MAN") or self.trigger_state != "WAIT":
            raise ScpiError(-211)
        self._start(awaited, refusal=-211)

    def abort(self) -> None:
        """Carry out ABOR, which some models report as an error if *OPC? was to wait."""
        if self.pending and self.model.reports_abort:
            self.report(-239)
        self.stop()

    def stop(self) -> None:
        """End any sweep, keeping the points measured so far, and stop waiting for a trigger."""
        if self._sweep:
            self._data = self._observe_so_far(self._sweep, self._traced)
        self._sweep, self._initiated = None, False

    def next_event(self) -> float | None:
        """Return when the running sweep ends, or None if there is none or it never will."""
        return self._sweep.end if self._sweep and self._sweep.end < math.inf else None

    def advance(self, now: float) -> None:
        """Set the time, and finish the running sweep if it is due."""
        self.now = now
        sweep = self._sweep
        if sweep is None or now < sweep.end:
            return
        if self.settings.rf_on and not self.world.ready(self.settings.frequency_hz):
            # The field is still being solved. Lengthen the sweep rather than delay a reply,
            # because clients allow a sweep far more time.
            sweep.end = now + 0.02
            return
        if not self._traced <= self._data.keys() or not self.use_fault("repeated-trace"):
            self._data |= self._average(self._observe(sweep, self._traced))
        for trace in self.settings.traces.values():
            trace.stale = False
        self._sweep, self._initiated = None, False
        self.sweeps += 1
        self._standard = ""

    def use_fault(self, fault: str) -> bool:
        """Use up one occurrence of a fault whose size is a count. Return whether one was left."""
        left = self.faults.pop(fault, 0)
        if left > 1:
            self.faults[fault] = left - 1
        return left > 0

    def _start(self, awaited: bool, refusal: int) -> None:
        if not self.ready:
            raise ScpiError(-241)
        if self.use_fault("refused-trigger"):
            raise ScpiError(refusal)
        settings = self.settings
        delay_s = self._latency_s
        if self._jitter_s:
            # A sweep cannot start before its trigger, so the jitter lies around three sigma.
            delay_s += self._jitter_s * max(3 + self.random.standard_normal(), 0)
        stretch = self.faults.pop("slow-sweep", 1.0)
        repeats = settings.sweep_count
        if settings.averaging and settings.average_on_trigger:
            repeats = settings.average_count
        start = self.now + delay_s
        end = start + settings.sweep_s * stretch * repeats
        if self.use_fault("stuck-sweep") or settings.point_trigger:
            end = math.inf
        early = self.use_fault("early-opc")
        direction_s = settings.sweep_s if settings.driving_mode == "ALL" else settings.forward_s
        self._sweep = _Sweep(start, direction_s * stretch, end, awaited and not early)
        if settings.rf_on:
            self.highest_dbm = max(self.highest_dbm, settings.highest_dbm)
            self.world.ready(settings.frequency_hz)

    # Data

    def data(self, parameter: Parameter) -> Complex:
        """Return an S-parameter's present data. During a sweep that mixes new points with old."""
        if self._sweep:
            return self._observe_so_far(self._sweep, {parameter})[parameter]()
        if self.settings.free_running and self.ready:
            return self._observe(self._latest(), {parameter})[parameter]()
        return self._held(parameter)

    @property
    def _traced(self) -> set[Parameter]:
        return {trace.parameter for trace in self.settings.traces.values()}

    def _held(self, parameter: Parameter) -> Complex:
        held = self._data.get(parameter)
        return held() if held else np.zeros(self.settings.swept_points, np.complex128)

    def _latest(self) -> _Sweep:
        """Return the sweep that a free-running analyzer has just ended."""
        settings = self.settings
        return _Sweep(self.now - settings.sweep_s, settings.forward_s, self.now, False)

    def _times(self, sweep: _Sweep, parameter: Parameter) -> np.ndarray:
        """Return when each point is taken. Port 2 transmits after port 1, unless they alternate."""
        settings = self.settings
        second = settings.source_ports[1:] == [parameter[2]] and settings.driving_mode != "ALL"
        parts = second + (np.arange(settings.swept_points) + 0.5) / settings.swept_points
        return np.asarray(sweep.start + sweep.direction_s * parts)

    def _observe(self, sweep: _Sweep, parameters: set[Parameter]) -> _Data:
        settings = replace(self.settings)
        hz, power_dbm = settings.frequency_hz, settings.power_dbm if settings.rf_on else None
        true = not self.is_miscalibrated

        def observe(parameter: Parameter) -> Callable[[], Complex]:
            times = np.clip(self._times(sweep, parameter), 0, self.now)
            seen = self.world.observe(hz, times, settings.if_bandwidth_hz, power_dbm, parameter)
            if self._standard:
                seen = (standard_data(self._standard, parameter) * self.world.cables(hz)).copy
            if settings.correction and settings.calibrated_sweep:
                corrected = parameter == "S21" or not settings.thru_only
                return cache(lambda: seen() / (self.world.cables(hz) if corrected else 1))
            return cache(seen if true else lambda: miscalibrated(seen(), settings))

        # The world ends a sweep's share of a twitch with S21.
        return {p: observe(p) for p in sorted(parameters, key=lambda p: (p == "S21", p))}

    def _observe_so_far(self, sweep: _Sweep, parameters: set[Parameter]) -> _Data:
        def mixed(parameter: Parameter, new: Callable[[], Complex]) -> Callable[[], Complex]:
            done, old = self._times(sweep, parameter) <= self.now, self._held(parameter)
            return cache(lambda: np.where(done, new(), old))

        return {p: mixed(p, new) for p, new in self._observe(sweep, parameters).items()}

    def _average(self, data: _Data) -> _Data:
        """Apply sweep averaging, which mixes this position of the antennas with earlier ones."""
        settings = self.settings
        if not settings.averaging or settings.average_on_trigger:
            return data
        self._averaged = min(self._averaged + 1, settings.average_count)
        old = {p: self._held(p) for p in data}
        return {p: (old[p] + (new() - old[p]) / self._averaged).copy for p, new in data.items()}
