"""How scans of a moving patient end, judged against where the breast truly lay.

    python -m benchmarks.mending shifts --scans 1000
    python -m benchmarks.mending still|creep|lasting|restless --scans 200
    python -m benchmarks.mending shifts --s21-alone
    python -m benchmarks.mending restless --budget 0

Each scan runs the real sequencer and checks over `modelled_rig`, with the angles, band
and timing of `mammowave` but only 32 frequencies. Scans alternate between stepped and continuous
motion. Each phantom serves 20 scans, and they alternate between an anatomical breast with realistic
antennas and a cylinder with ideal ones. All breathe 0.2 mm each way.
"""

import argparse
import bisect
import math
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from unittest import mock

import numpy as np

import rotascan
from benchmarks.modelled_rig import (
    MEAN_NOISE_DBM_PER_HZ,
    RIG,
    SWEEP_S,
    MemoryWriter,
    ModelledRig,
    Patient,
)
from benchmarks.quality_scans import random_breast, random_cylinder
from benchmarks.ring_field import RingField
from rotascan.acquisition import turn_fit
from rotascan.acquisition.control import Control
from rotascan.acquisition.events import PassSuperseded, Retried
from rotascan.acquisition.plan import make_plan
from rotascan.acquisition.quality import checker, noise
from rotascan.acquisition.repeats import RepeatRequests
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.layout import LOG, TURNING
from rotascan.acquisition.sequencer import Sequencer
from rotascan.acquisition.steps import Steps
from rotascan.simulators.restless import AWAY_S, SIZES_MM, Shift, restless_shifts

FIRST_SEED = 3_300_000  # no check was tuned on the 1,000 seeds from here
MAMMOWAVE = rotascan.load_protocol("mammowave")
PROTOCOL = MAMMOWAVE.replace(sweep=MAMMOWAVE.sweep.replace(points=32))
MOTIONS = "stepped", "continuous"
SCANS_PER_PHANTOM = 20
APART_MM, MOST_OVERHEAD = 1.0, 0.15
CREEP_MM_PER_MIN = 0.05, 0.5
RESTLESS_PER_HOUR = 12
REPOSITION_S, MOST_ATTEMPTS = 60, 10


@dataclass
class Outcome:
    ending: str
    seconds: float
    apart_mm: float
    """The largest distance between the places of two accepted sweeps, if the scan passed."""
    again: int
    """How many passes and turns were measured again."""
    messages: list
    patient: Patient
    overheads: tuple = ()
    """What a lasting shift cost, as a share of a scan's time: beyond the passes that were measured
    again, and beyond only those that were begun before it."""


def draw_patient(what, random, scan_s):
    def step_mm():
        return complex(random.uniform(*SIZES_MM) * np.exp(2j * np.pi * random.random()))

    def shift(returns):
        start_s = random.uniform(0, scan_s)
        return Shift(
            step_mm(), start_s, start_s + (random.uniform(*AWAY_S) if returns else math.inf)
        )

    if what == "shifts":
        return Patient(tuple(shift(random.random() < 0.5) for _ in range(random.integers(1, 4))))
    if what == "lasting":
        return Patient((shift(returns=False),))
    if what == "restless":
        return Patient(tuple(restless_shifts(RESTLESS_PER_HOUR, 0, random)[:30]))
    if what == "creep":
        way = step_mm()
        return Patient(creep_mm_per_s=way / abs(way) * random.uniform(*CREEP_MM_PER_MIN) / 60)
    return Patient()


@lru_cache(maxsize=1)
def phantom_field(number):
    draw = random_cylinder if number % 2 else random_breast
    cup_mm, phantom = draw(np.random.default_rng(number))
    return cup_mm, RingField(phantom, PROTOCOL.sweep.frequency_hz)


def scan(rig, cup_mm, protocol, motion, writer=None):
    """Run one scan on a `ModelledRig`, or resume that in `writer`, and return its `Outcome`."""
    exam = rotascan.Exam(patient={"id": "BENCH-1"}, side="left", cup_mm=cup_mm, operator="Bench")
    header = Header(exam=exam, protocol=protocol, source="simulated", motion=motion, rig=RIG)
    instruments, writer, heard = rig.instruments(), writer or MemoryWriter(protocol), []
    instruments.arm(protocol.sweep)
    plan = make_plan(protocol, RIG, motion, SWEEP_S, "S22" in instruments.setup.parameters)
    steps = Steps(instruments, Control(rig.halt, heard.append))
    with suppress(rotascan.ScanError), as_if_dense():
        Sequencer(plan, header, instruments, writer, steps, heard.append, RepeatRequests()).run()
    ending = writer.verdict if writer.status == "complete" else writer.status
    places = accepted_places(writer, rig.places) if ending == "passed" else np.zeros(1)
    apart_mm = float(np.abs(places[:, None] - places).max())
    again = sum(isinstance(event, PassSuperseded | Retried) for event in heard)
    messages = [row["message"] for row in writer.tables[LOG.path] if row["kind"] != "repeat"]
    return Outcome(ending, float(rig.now()), apart_mm, again, messages, rig.patient)


@contextmanager
def as_if_dense():
    """Give the checks the noise that they would measure in a sweep of `mammowave`.

    No trace here is damaged, and among so few frequencies the search for wild values is slow.
    """
    none = {"wild_values": lambda data: np.zeros(data.shape, bool)}
    with (
        mock.patch.multiple(checker, **none),
        mock.patch.multiple(turn_fit, **none),
        mock.patch.object(noise, "ORDINARY_DBM_PER_HZ", MEAN_NOISE_DBM_PER_HZ),
    ):
        yield


def accepted_places(writer, places):
    """Return where the breast lay in each sweep that the scan's S21 holds, or was fitted to."""
    began, raw = [], writer.rows(TURNING)
    for tx in range(len(writer.acquired)):
        times = writer.read_times(tx)
        used = (raw["tx"] == tx) & np.isfinite(raw["rx_position"])
        if used.any() and raw["time"][used].max() >= times.max():
            times = raw["time"][used & (raw["turn"] == raw["turn"][used].max())]
        began += times.tolist()
    stamps = [at for at, _ in places]
    return np.unique([places[bisect.bisect_left(stamps, at)][1] for at in began])


def trial(what, seed, protocol=PROTOCOL, has_s22=True):
    """Return the outcome of one scan or, for a restless patient, of each try until one passes."""
    cup_mm, field = phantom_field(seed // SCANS_PER_PHANTOM)
    motion, random, outcomes = MOTIONS[seed % 2], np.random.default_rng([seed, 1]), []
    for attempt in range(MOST_ATTEMPTS if what == "restless" else 1):
        field.forget()
        patient = draw_patient(what, random, planned(motion).duration_s)
        rig = ModelledRig(field, patient, [seed, 2, attempt], has_s22)
        outcomes.append(scan(rig, cup_mm, protocol, motion))
        if outcomes[-1].ending == "passed":
            break
    if what == "lasting" and outcomes[0].again:
        (still,) = trial("still", seed, protocol, has_s22)
        outcomes[0].overheads = overheads(outcomes[0], still, rig, planned(motion))
    return outcomes


@lru_cache
def planned(motion):
    return make_plan(PROTOCOL, RIG, motion, SWEEP_S)


def overheads(shifted, still, rig, plan):
    shift_s = rig.patient.shifts[0].start_s
    spoilt = sum(rig.first_at_s.get(tx_deg, math.inf) < shift_s for tx_deg in PROTOCOL.tx_deg)
    passes_s = np.array([shifted.again, spoilt]) * plan.seconds.sum(axis=1)[1:].mean()
    return tuple(((shifted.seconds - still.seconds - passes_s) / plan.duration_s).tolist())


def report(what, name, motion, trials):
    last = [outcomes[-1] for outcomes in trials]
    seconds = [sum(o.seconds + REPOSITION_S for o in each) - REPOSITION_S for each in trials]
    print(
        f"{name:22} {len(last):4} {dict(Counter(o.ending for o in last))}; "
        f"passed over {APART_MM:g} mm apart: {sum(o.apart_mm > APART_MM for o in last)} "
        f"(at most {max(o.apart_mm for o in last):.2f} mm); "
        f"measured again: {sum(o.again > 0 for o in last)}; mean {np.mean(seconds):.0f} s"
    )
    if what == "still" and motion:
        longer = sum(o.seconds > min(seconds) + 1 for o in last)
        print(f"{'':27} with an extra revisit: {longer}")
    if what == "lasting" and motion:
        both = np.array([o.overheads for o in last if o.again and o.ending == "passed"]).T
        for which, shares in zip(("repeated", "spoilt"), both, strict=True):
            print(
                f"{'':27} beyond the {which} passes: mean {shares.mean():.1%}, median "
                f"{np.median(shares):.1%}, most {shares.max():.1%}; "
                f"{sum(shares > MOST_OVERHEAD)} of {len(shares)} over 15%"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["shifts", "still", "creep", "lasting", "restless"])
    parser.add_argument("--scans", type=int, default=1000)
    parser.add_argument("--first", type=int, default=FIRST_SEED, help="the first seed")
    parser.add_argument("--every", type=int, default=1, help="an odd step between the seeds")
    parser.add_argument("--s21-alone", action="store_true", help="with no S22 from the analyzer")
    parser.add_argument("--budget", type=float, default=PROTOCOL.mending_budget)
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    parser.add_argument("--verbose", action="store_true", help="print every scan")
    options = parser.parse_args()
    what, protocol = options.what, PROTOCOL.replace(mending_budget=options.budget)
    seeds, trials = range(options.first, 2**63, options.every)[: options.scans], {}
    one = partial(trial, what, protocol=protocol, has_s22=not options.s21_alone)
    with ProcessPoolExecutor(options.jobs) as pool:
        for seed, outcomes in zip(
            seeds, pool.map(one, seeds, chunksize=SCANS_PER_PHANTOM), strict=True
        ):
            trials[seed], last = outcomes, outcomes[-1]
            wrong = last.apart_mm > APART_MM or (what == "still" and last.again)
            wrong |= any(share > MOST_OVERHEAD for share in last.overheads[:1])
            if last.ending != "passed" or wrong or options.verbose:
                print(f"seed {seed}: {last}", flush=True)
    for kind, name in enumerate(("breasts", "cylinders")):
        for parity, motion in enumerate(MOTIONS):
            seeds = [s for s in trials if (s // SCANS_PER_PHANTOM % 2, s % 2) == (kind, parity)]
            if seeds:
                report(what, f"{name}, {motion}", motion, [trials[seed] for seed in seeds])
    report(what, "all", None, list(trials.values()))


if __name__ == "__main__":
    main()
