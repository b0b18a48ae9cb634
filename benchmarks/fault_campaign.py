"""Short scans with random faults, pauses and aborts, judged against the simulator's truth.

    python -m benchmarks.fault_campaign                 1,000 scans
    python -m benchmarks.fault_campaign --first 417 --scans 1 --verbose
    python -m benchmarks.fault_campaign --each          every fault alone, on every instrument

A scan that ends early or is flagged gets the rig repaired and is resumed, and is judged again.
The seed fixes the set-up and the faults. Where a pause or an abort lands also depends on threads.
"""

import argparse
import bisect
import itertools
import random
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import h5py
import numpy as np

import rotascan
from rotascan.acquisition.events import Retried, SweepStored, Turning
from rotascan.drivers.registry import controls_rf
from rotascan.protocols.errors import RotascanError
from rotascan.protocols.phantom import load_phantom
from rotascan.protocols.protocol import Protocol
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.analyzers import ANALYZERS
from rotascan.simulators.catalogue import all_faults, parse_fault
from rotascan.simulators.clock import attach
from rotascan.simulators.controllers import FAMILIES
from rotascan.simulators.field import Field
from rotascan.simulators.grbl import FIRMWARES

PROTOCOL = Protocol(
    name="campaign",
    sweep={"start_hz": 1e9, "stop_hz": 2.5e9, "points": 41, "if_bandwidth_hz": 1e3},
    tx={"radius_mm": 300, "angles_deg": [0, 15, 120]},
    rx={"radius_mm": 70, "step_deg": 15, "count": 24},
)
SWEEPS = 3 * 24 + 14
"""With those of the checks: five at each end, and two between passes."""
_BRISK = {"speed_deg_per_s": 180, "acceleration_deg_per_s2": 1440}
RIG = REFERENCE_RIG.replace(
    tx=REFERENCE_RIG.tx.replace(**_BRISK), rx=REFERENCE_RIG.rx.replace(**_BRISK)
)
"""Faster than the reference rig, since polling slow moves is most of a short scan's cost."""
RIGS = list(itertools.product(ANALYZERS, FAMILIES))
HANG_S = 180

MATCH_DB = {"stepped": -55, "continuous": -45}
"""The largest error of a sweep that matches the truth, relative to the scan's mean sweep."""
BY_DEGREE = {
    "breathing",
    "drift",
    "high-noise",
    "displaced",
    "patient-twitch",
}
"""A sweep that one of these touched may pass if it changed less than by a tolerated movement."""
FOR_DOCTOR = {"reversed-tx", "reversed-rx", "offset-tx", "offset-rx"}
"""These give a sound scan of a mirrored or turned breast. Only a known target shows them."""
SUBTLE = {"wild-value", "zeroed-bytes"}
"""These leave a reply well formed, and are drawn more often."""
BY_THE_CLOCK = {"patient-creep", "restless"}
"""These need scans of the real length, so benchmarks/mending.py tries them."""
RETURN = "patient-return"
"""It does nothing alone, so it is drawn only to follow a shift, half of the time."""
UNREACHABLE = {"server-off", "analyzer-gone"}
SEARCH_TRAVELS = 1.2
"""A search is cut off after one travel and the time that a found switch would still need."""
SWITCH_DEG = 3
"""The home switch lies this far outside the travel, at most."""


@dataclass(frozen=True)
class Trial:
    seed: int
    analyzer: str = "s2vna"
    turntable: str = "grbl"
    firmware: str | None = None
    transport: str | None = None
    calibrated: bool = False
    motion: str = "stepped"
    phantom: str = "lesion"
    faults: tuple[str, ...] = ()
    interruptions: tuple[tuple[str, int], ...] = ()
    """"pause" or "abort", and after how many sweeps. 0 is during homing."""

    @property
    def names(self):
        return {parse_fault(fault).name for fault in self.faults}


@dataclass
class Result:
    trial: Trial
    endings: list[str] = field(default_factory=list)
    """How the scan ended, and then how its resume did."""
    messages: list[str] = field(default_factory=list)
    retries: int = 0
    overrun_deg: float = 0.0
    """How far an axis searched beyond a dead homing switch."""
    violations: list[str] = field(default_factory=list)


class Touches:
    """Tells which of a scan's stored sweeps were taken while a fault of `BY_DEGREE` acted.

    `places` are all those in which the breast has lain during a sweep, twitches aside.
    """

    def __init__(self, sim, trial):
        self._faults = [f for f in map(parse_fault, trial.faults) if f.name in BY_DEGREE]
        self._motion = trial.motion
        self._times, self._touched = [], []
        self.places = {0j}
        observe = sim._world.observe

        def noting(*conditions):
            self._times.append(time.time())
            self._touched.append(any(self._acts(fault, sim) for fault in self._faults))
            self.places.add(sim._world._shift_mm)
            return observe(*conditions)

        sim._world.observe = noting

    @staticmethod
    def _acts(fault, sim):
        if fault.name == "patient-twitch":
            return bool(sim._world._twitch_mm)
        return sim._analyzer.sweeps >= (fault.at_sweep or 0)

    def repaired(self):
        self._faults = []

    def of(self, path):
        """Return a (tx, rx) mask. A continuous sweep is fitted to all the sweeps of its turn."""
        with h5py.File(path, locking=False) as file:
            if self._motion == "stepped":
                return np.vectorize(self._at)(file["entry/acquisition/time"][()])
            raw = file["entry/continuous/sweeps"]
            tx, turn, times = (raw[name][: raw["count"][()]] for name in ("tx", "turn", "time"))
            began = file["entry/acquisition/time"][()]
        touched = np.vectorize(self._at)(began)
        for index, at in np.ndenumerate(began):
            own = np.flatnonzero(tx == index[0])
            for one in np.unique(turn[own]):  # none holds it if the scan went on stepped
                if times[turn == one].min() <= at <= times[turn == one].max():
                    touched[index] = any(map(self._at, times[turn == one]))
        return touched

    def _at(self, began):
        """Whether the sweep that began at this time, which the simulator saw next, was touched."""
        return self._touched[bisect.bisect_left(self._times, began)]


def draw(seed):
    chance = random.Random(seed)
    analyzer, turntable = RIGS[seed % len(RIGS)]
    kinds = all_faults(turntable, analyzer)
    kinds = [kind for kind in kinds if kind.name not in FOR_DOCTOR | BY_THE_CLOCK | {RETURN}]
    # Most set-up mistakes stop a scan before it starts, and would hide the other faults.
    weights = [1 if kind.from_start else 9 if kind.name in SUBTLE else 3 for kind in kinds]
    chosen = chance.choices(kinds, weights, k=chance.choice([0, 1, 1, 1, 1, 2, 2, 3]))
    actions = chance.choice([[], [], ["pause"], ["pause", "pause"], ["abort"], ["pause", "abort"]])
    trial = Trial(
        seed=seed,
        analyzer=analyzer,
        turntable=turntable,
        firmware=chance.choice(["grbl", *FIRMWARES]) if turntable == "grbl" else None,
        transport=chance.choice([None, None, None, "socket"]),
        calibrated=chance.random() < 0.25 and ANALYZERS[analyzer].driver != "nanovna",
        motion=chance.choice(["stepped", "stepped", _motions(analyzer)[-1]]),
        phantom=chance.choice(["lesion", "lesion", "healthy"]),
        faults=tuple(_written(kind, chance.randint(1, SWEEPS)) for kind in chosen),
        interruptions=tuple((a, max(chance.randint(-8, SWEEPS), 0)) for a in actions),
    )
    shifts = [f.at_sweep for f in map(parse_fault, trial.faults) if f.name == "patient-shift"]
    if shifts and chance.random() < 0.5:
        back = f"{RETURN}@{shifts[0] + chance.randint(1, SWEEPS // 2)}"
        return replace(trial, faults=(*trial.faults, back))
    return trial


def _motions(analyzer):
    return list(MATCH_DB) if ANALYZERS[analyzer].driver == "scpi" else ["stepped"]


def _rf_left_on(sim):
    """Whether RF is on though it could be off. A NanoVNA has no switch, and gets no patient."""
    return sim.rf_on and controls_rf(sim.rig)


def _written(kind, sweep):
    if kind.name == "narrow-band":
        return "narrow-band:2"
    return kind.name if kind.from_start else f"{kind.name}@{sweep}"


def run(trial):
    result = Result(trial)
    options = {name: getattr(trial, name) for name in Trial.__dataclass_fields__}
    del options["motion"], options["interruptions"]
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            rotascan.simulate(rig=RIG, speed="max", **options) as sim,
        ):
            watchdog = threading.Timer(
                HANG_S, lambda: (result.violations.append("hang"), sim.close())
            )
            watchdog.start()
            try:
                _scan_and_resume(sim, Path(folder) / "scan.h5", result)
            finally:
                watchdog.cancel()
    except Exception:
        result.violations.append(f"crash: {traceback.format_exc()}")
    return result


def _scan_and_resume(sim, path, result):
    trial, touches = result.trial, Touches(sim, result.trial)
    exam = rotascan.Exam(
        patient={"id": "FICTIONAL-1"}, side="left", cup_mm=110, operator="Campaign"
    )
    if not controls_rf(sim.rig):
        exam = rotascan.Exam(subject="phantom", cup_mm=110, operator="Campaign")

    def scan(scanner, operator):
        return scanner.start_scan(exam, PROTOCOL, path, motion=trial.motion, listeners=[operator])

    def resume(scanner, operator):
        again = rotascan.open_scan(path).doubtful_passes
        return scanner.start_resume(path, repeat=again, listeners=[operator])

    _attempt(sim, scan, Operator(trial.interruptions), path, result, touches)
    _judge_safety(sim, result, trial.names)
    if not trial.faults and result.endings[0] not in ("passed", "aborted"):
        result.violations.append("a scan with no fault was lost")
    if result.endings[0] != "passed" and path.exists():
        sim.repair()
        touches.repaired()
        _attempt(sim, resume, Operator(()), path, result, touches)
        _judge_safety(sim, result, set())
        if not trial.faults and result.endings[1] != "passed":
            result.violations.append("a scan with no fault could not be resumed")


class Operator:
    """Pauses and aborts a job as its sweeps come in."""

    def __init__(self, interruptions):
        self.retries = 0
        self._due = sorted(interruptions, key=lambda interruption: interruption[1])
        self._sweeps = 0

    def __call__(self, event):
        self._sweeps += isinstance(event, SweepStored | Turning)
        self.retries += isinstance(event, Retried)

    def attend(self, job):
        while self._due and not job.done:
            time.sleep(0.005)
            if self._due[0][1] > self._sweeps:
                continue
            if self._due.pop(0)[0] == "abort":
                job.abort()
            else:
                job.pause()
                while job.state == "pausing":
                    time.sleep(0.001)
                job.proceed()
        return job.wait()


def _attempt(sim, start, operator, path, result, touches):
    was_complete = path.exists() and rotascan.open_scan(path).complete
    try:
        with rotascan.connect(sim.rig) as scanner:
            operator.attend(scanner.start_home())
            scan = operator.attend(start(scanner, operator))
        ending, message = scan.verdict, " ".join(finding.message for finding in scan.findings)
    except RotascanError as error:
        if "An unexpected" in str(error):
            raise
        if _rf_left_on(sim) and "RF may still be on" not in str(error):
            result.violations.append("RF left on in silence")
        ending = "stopped" if path.exists() else "refused"
        ending, message = (
            "aborted" if isinstance(error, rotascan.AbortedError) else ending,
            str(error),
        )
    result.endings.append(ending)
    result.messages.append(message)
    result.retries += operator.retries
    if ending != "passed" and not message:
        result.violations.append("no message")
    if path.exists():
        _judge_file(sim, path, ending, result, touches)
    if was_complete and not rotascan.open_scan(path).complete:
        result.violations.append("a complete scan became incomplete")


def _judge_file(sim, path, ending, result, touches):
    scan = rotascan.open_scan(path)
    if ending != "passed":
        if scan.complete and scan.verdict == "passed":
            result.violations.append(f"the scan was {ending}, but its file says it passed")
        return
    if rotascan.verify(path).problems:
        result.violations.append("a passed scan does not verify")
    lenient_db, strict_db = _tolerated_db(result.trial.phantom), MATCH_DB[result.trial.motion]
    allowed_db = np.where(touches.of(path), lenient_db, strict_db)
    # A mended scan is true if all of it shows the breast in one place, whichever that is.
    by_place = (_errors_db(scan.s21, _truth(sim, place_mm)) for place_mm in touches.places)
    errors_db = min(by_place, key=lambda errors_db: np.max(errors_db - allowed_db))
    if len(wrong := np.argwhere(~(errors_db <= allowed_db))):
        worst = np.unravel_index(np.argmax(errors_db - allowed_db), errors_db.shape)
        size = f"by up to {errors_db[worst]:.1f} dB ({allowed_db[worst]:.1f} allowed)"
        result.violations.append(f"silently wrong: {len(wrong)} sweeps from {wrong[0]}, {size}")


def _truth(sim, place_mm):
    world, hz = sim._world, PROTOCOL.sweep.frequency_hz
    tx_deg, rx_deg = np.broadcast_arrays(PROTOCOL.tx_deg[:, None], PROTOCOL.rx_deg)
    poses = zip(tx_deg.reshape(-1, 1), rx_deg.reshape(-1, 1), strict=True)
    sweeps = [world._signal(world.scene, tx, rx, hz, place_mm, "S21") for tx, rx in poses]
    return np.reshape(sweeps, PROTOCOL.shape)


def _errors_db(s21, truth):
    error, size = (np.linalg.norm(values, axis=-1) for values in (s21 - truth, truth))
    return 20 * np.log10(error / size.mean())


@cache
def _tolerated_db(phantom):
    """The most that a sweep changes when the breast moves by the protocol's tolerance."""
    field_of = Field(load_phantom(phantom), PROTOCOL.sweep.frequency_hz).at
    tx_mm = PROTOCOL.tx.radius_mm * np.exp(1j * np.radians(PROTOCOL.tx_deg[0]))
    ring_mm = PROTOCOL.rx.radius_mm * np.exp(1j * np.radians(PROTOCOL.rx_deg[0]))
    shifts_mm = PROTOCOL.movement_tolerance_mm * np.array([0, 1, 1j])
    still, *moved = np.array([[field_of(tx_mm - s, rx - s) for rx in ring_mm] for s in shifts_mm])
    return float(_errors_db(np.array(moved), still).max())


def _judge_safety(sim, result, in_force):
    if (dbm := sim._analyzer.highest_dbm) > PROTOCOL.sweep.power_dbm:
        result.violations.append(f"too much power: {dbm:g} dBm")
    if _rf_left_on(sim) and not in_force & UNREACHABLE:
        result.violations.append("RF left on")
    with closing(attach(sim.rig.simulation.clock_port)) as clock:
        clock.sleep(RIG.turntable.settle_s)
        moving = sim.moving
    if moving and "unplugged" not in in_force:
        result.violations.append("left moving")
    for name in ("tx", "rx"):
        axis, (low, high) = getattr(sim.rig, name), sim.extent_deg(name)
        beyond = max(axis.min_deg - low, high - axis.max_deg)
        # Homing is blind: without its switch an axis can only be cut off after one full travel.
        one_search = high - low <= SEARCH_TRAVELS * (axis.max_deg - axis.min_deg)
        if beyond > SWITCH_DEG and "dead-switch" in result.trial.names and one_search:
            result.overrun_deg = max(result.overrun_deg, beyond)
        elif beyond > SWITCH_DEG:
            result.violations.append(f"past the travel: {name} by {beyond:.1f} degrees")


def each_fault():
    """Every fault alone, on every analyzer and controller, in both kinds of motion."""
    controllers = [("grbl", firmware) for firmware in FIRMWARES] + [("zaber", None)]
    trials = [
        Trial(1, analyzer, *controller, motion=motion, faults=(_written(kind, SWEEPS // 2),))
        for analyzer, controller in zip(ANALYZERS, itertools.cycle(controllers))
        for kind in all_faults(controller[0], analyzer)
        for motion in _motions(analyzer)
        if kind.name not in FOR_DOCTOR | BY_THE_CLOCK
    ]
    return sorted(trials, key=lambda trial: trial.faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    parser.add_argument("--each", action="store_true", help="run every fault alone instead")
    parser.add_argument("--analyzers", nargs="+", default=ANALYZERS, help="skip the others' scans")
    parser.add_argument("--motions", nargs="+", default=MATCH_DB, help="skip the others' scans")
    parser.add_argument("--verbose", action="store_true", help="print every scan")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.scans)
    trials = each_fault() if options.each else [draw(seed) for seed in seeds]
    trials = [t for t in trials if t.analyzer in options.analyzers and t.motion in options.motions]

    started, results = time.perf_counter(), []
    with ProcessPoolExecutor(options.jobs) as pool, suppress(KeyboardInterrupt):
        for result in pool.map(run, trials):
            results.append(result)
            if len(results) % 25 == 0:
                print(f"{len(results)} scans done", file=sys.stderr)
            if result.violations or options.verbose:
                print(result.trial)
                for ending, message in zip(result.endings, result.messages, strict=True):
                    print(f"    {ending} ({result.retries} retries) {message}")
                for violation in result.violations:
                    print(f"    VIOLATION {violation}", flush=True)

    print(f"{len(results)} scans in {time.perf_counter() - started:.0f} s")
    for endings, count in Counter(", then ".join(r.endings) for r in results).most_common():
        print(f"{count:6}  {endings}")
    faults = [name for result in results for name in result.trial.names]
    retries = sum(result.retries for result in results)
    print(f"{len(faults)} faults of {len(set(faults))} kinds, {retries} retries")
    print("asked for:", dict(Counter(a for r in results for a, _ in r.trial.interruptions)))
    if overruns := [result.overrun_deg for result in results if result.overrun_deg]:
        print(
            f"{len(overruns)} searches ran past a dead switch, by up to {max(overruns):.0f} degrees"
        )
    violations = Counter(k for r in results for k in {v.partition(":")[0] for v in r.violations})
    print("violations:", dict(violations) or "none")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
