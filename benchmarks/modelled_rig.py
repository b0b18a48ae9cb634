"""Instruments in this process, on a clock of their own, for campaigns of thousands of scans.

They stand in for the drivers and the simulators' wire protocols, which take most of a simulated
scan's CPU time. The moves and sweeps take the reference rig's times, and the field is the
simulator's. Each rig has its own gain and cable delay, and each patient her own way of breathing.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

import rotascan
from rotascan.acquisition.instruments import Instruments
from rotascan.acquisition.scanfile.writer import ScanWriter
from rotascan.protocols.protocol import PARAMETERS, S21_ALONE
from rotascan.simulators.restless import place_mm
from rotascan.simulators.world import MISMATCH

RIG = rotascan.REFERENCE_RIG
SWEEP_S = rotascan.load_protocol("mammowave").sweep.duration_s
EXCHANGE_S = 0.003  # for a command and its reply
MEAN_NOISE_DBM_PER_HZ = -139.7  # over 1 to 9 GHz: -143, and -133 above 8 GHz


@dataclass(frozen=True)
class Patient:
    """How a breast moves. Times count from the start of the scan."""

    shifts: tuple = ()
    creep_mm_per_s: complex = 0
    breathing_mm: float = 0.2


class MemoryWriter(ScanWriter):
    """A scan file's contents, with no file."""

    path, status, takes_reflections = None, "incomplete", True
    findings, latency_s = (), np.nan

    def __init__(self, protocol):
        self.acquired = np.zeros(protocol.shape[:2], bool)
        self.tables, self._checked = defaultdict(list), set()
        self._s21, self._times = np.zeros(protocol.shape, complex), np.zeros(protocol.shape[:2])

    @property
    def verdict(self):
        return "flagged" if self.findings else "passed"

    def store(self, tx, rx, sweep):
        self._s21[tx, rx], self._times[tx, rx], self.acquired[tx, rx] = sweep.s21, sweep.time, True

    def supersede(self, tx):
        self.acquired[tx] = False
        self._checked.discard(tx)
        self.findings = [
            replace(finding, passes=tuple(set(finding.passes) - {tx}))
            for finding in self.findings
            if finding.passes != (tx,)
        ]

    def add_finding(self, finding):
        self.findings = [*self.findings, finding]

    def mark_checked(self, tx):
        self._checked.add(tx)

    def is_checked(self, tx):
        return tx in self._checked

    def set_status(self, status):
        self.status = status

    def read_sweep(self, tx, rx):
        return self._s21[tx, rx]

    def read_times(self, tx):
        return self._times[tx]

    def read_pass(self, tx):
        return self._s21[tx] if self.acquired[tx].all() else None

    def _has(self, table):
        return bool(self.tables[table.path])

    def _read_row(self, table, row):
        return self.tables[table.path][row]["s21"]

    def count(self, table):
        return len(self.tables[table.path])

    def rows(self, table):
        rows = self.tables[table.path]
        return {name: np.array([row.get(name) for row in rows]) for name in table.columns}

    def append(self, table, rows):
        self.tables[table.path] += rows

    def fill_in(self, table, first, **columns):
        for name, values in columns.items():
            for row, value in zip(self.tables[table.path][first:], values, strict=True):
                row[name] = value

    def _nothing(self, *arguments):
        pass

    reserve = set_aside = set_offsets = _nothing


class ModelledRig:
    """Clock, analyzer and turntable in one. `field` is a `RingField`."""

    homed = True

    def __init__(self, field, patient, seed, has_s22=True):
        self.field, self.patient = field, patient
        self.swept_s = []
        self.first_at_s = {}
        """When S21 was first swept at each TX angle."""
        self.places = []
        """The POSIX time of each sweep of S21, and where the breast lay, breathing aside."""
        self._random = random = np.random.default_rng(seed)
        self._hz = hz = field.exact.frequency_hz
        self._offered = PARAMETERS if has_s22 else S21_ALONE
        radiated = hz**2 / (hz**2 + 0.5e9**2)
        cables = 10 ** (-0.02e-9 * hz) * np.exp(-2j * np.pi * hz * random.uniform(5e-9, 30e-9))
        gain_db = random.uniform(-20, -5) + np.sin(hz / random.uniform(1e8, 5e8))
        self._gain = 10 ** (gain_db / 20) * radiated * cables
        self._mismatch = (1 - (1 - MISMATCH["S22"]) * radiated) * cables
        self._breath_mm = patient.breathing_mm * np.exp(2j * np.pi * random.random())
        self._breath_s, self._breath_at = random.uniform(2.5, 6), random.uniform(0, 6)
        self._within_s = SWEEP_S * (np.arange(len(hz)) + 0.5) / len(hz)
        self._now = self._left_at = self._move_s = self._ramp_s = 0.0
        self._from = self._to = np.array([RIG.tx.reach_deg[0], RIG.rx.reach_deg[0]])

    def instruments(self):
        instruments = Instruments(RIG, self, self, self)
        instruments.turntable_info = rotascan.TurntableInfo("SIMULATED", {}, has_encoders=False)
        return instruments

    def now(self):
        return self._now

    def sleep(self, seconds):
        self._now += max(seconds, 0)

    def connect(self):
        return rotascan.AnalyzerInfo("modelled", 0, 1e12, 10**6)

    def configure(self, sweep):
        noise_db = np.where(self._hz > 8e9, -133, -143) - sweep.power_dbm
        self._noise = np.sqrt(10 ** (noise_db / 10) * sweep.if_bandwidth_hz / 2)
        self._selected = S21_ALONE
        return rotascan.AnalyzerSetup(self._hz, {}, {}, SWEEP_S, SWEEP_S, "binary", self._offered)

    def select(self, parameters):
        self._selected = tuple(parameters)

    def sweep(self, cancelled):
        began, times = self._now, self._now + self._within_s
        moving = began < self._left_at + self._move_s
        _, rx_deg = self._angles(times if moving else began)
        place = self._place_mm()
        swing = self._breath_mm * np.sin(2 * np.pi * (times + self._breath_at) / self._breath_s)
        if self._selected == S21_ALONE:
            self.swept_s.append(began)
            self.first_at_s.setdefault(round(self._to[0], 2), began)
            self.places.append((time.time(), place))
            signal = self.field.at(float(self._to[0]), rx_deg, place, swing) * self._gain
        else:
            rx_mm = RIG.rx.radius_mm * np.exp(1j * np.radians(rx_deg))
            signal = self._mismatch + self.field.exact.echo("rx", rx_mm, place + swing) * self._gain
        noise = self._random.standard_normal(2 * len(signal)).view(complex) * self._noise
        self._trace, self._now = signal + noise, began + SWEEP_S
        return rotascan.SweepTiming(began, self._now)

    def fetch(self):
        self._now += EXCHANGE_S
        return self._trace

    def fetch_selected(self):
        return {"S22": self.fetch()}

    def start_move(self, tx_deg, rx_deg, rx_speed_deg_per_s=None):
        self._now += EXCHANGE_S
        self._from, self._left_at = self._to, self._now
        self._to = np.array([RIG.tx.to_patient(tx_deg), RIG.rx.to_patient(rx_deg)])
        tx_by, rx_by = self._to - self._from
        self._move_s = max(RIG.tx.move_s(tx_by), RIG.rx.move_s(rx_by, rx_speed_deg_per_s))
        speed = rx_speed_deg_per_s or RIG.rx.speed_deg_per_s
        self._ramp_s = min(speed / RIG.rx.acceleration_deg_per_s2, self._move_s / 2)

    def wait(self):
        self._now = max(self._now, self._left_at + self._move_s)
        return self.position()

    def position(self):
        at, self._now = self._now, self._now + EXCHANGE_S
        tx_deg, rx_deg = map(float, self._angles(at))
        moving = at < self._left_at + self._move_s
        return rotascan.Position(RIG.tx.to_machine(tx_deg), RIG.rx.to_machine(rx_deg), moving, at)

    def _nothing(self, *arguments):
        pass

    set_rf = halt = stop = close = _nothing

    def _angles(self, times):
        if self._now >= self._left_at + self._move_s:
            return self._to
        ramp_s, move_s = self._ramp_s, self._move_s
        t = np.minimum(times - self._left_at, move_s)
        early, late = np.maximum(ramp_s - t, 0), np.maximum(t - move_s + ramp_s, 0)
        share = (t - ramp_s / 2 + (early**2 - late**2) / (2 * ramp_s)) / (move_s - ramp_s)
        return [
            start + (end - start) * share for start, end in zip(self._from, self._to, strict=True)
        ]

    def _place_mm(self):
        """Return the breast's displacement, which stops where it would touch the RX."""
        patient, phantom = self.patient, self.field.exact.phantom
        wanted = place_mm(patient.shifts, self._now) + patient.creep_mm_per_s * self._now
        room_mm = 0.99 * (RIG.rx.radius_mm - phantom.radius_mm) - patient.breathing_mm
        centre = phantom.centre_mm + wanted
        return centre * room_mm / max(abs(centre), room_mm) - phantom.centre_mm
