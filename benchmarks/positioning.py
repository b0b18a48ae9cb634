"""How well the position check places a breast, and sees it move. It uses the exact field.

    python -m benchmarks.positioning [--protocol NAME] [--first SEED] [--breasts N] [--cylinders N]

Each phantom is tried at several places up to 10 mm off the axis, from a random pass and RX angle,
through cables of random gain and delay, and breathing 0.2 mm in a random direction.
"""

import argparse
import time
from collections import Counter

import numpy as np

import rotascan
from benchmarks.quality_scans import BREATHING_MM, polar, random_breast, random_cylinder
from rotascan.acquisition.positioning import FIT_FREQUENCIES, WATCH_EVERY_S, choose_route, locate
from rotascan.acquisition.quality.placement import CENTRED_MM
from rotascan.acquisition.quality.stillness import Stillness
from rotascan.protocols.phantom import CUPS_MM, Antennas, Skin
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.anatomy import true_section
from rotascan.simulators.field import make_field

FARTHEST_MM, SHIFTS_MM, WATCHED_S, NOISE = 10, (0, 1, 2, 3, 5), 10, 3e-4


class Trial:
    """One phantom at one place, from the look round it to the watch that follows."""

    def __init__(self, plan, field, cup_mm, random):
        self.protocol, self.field, self.random = plan.protocol, field, random
        self.room_mm = 0.99 * (plan.protocol.rx.radius_mm - field.phantom.radius_mm)
        self.place_mm = self._any(random.uniform(0, min(FARTHEST_MM, self.room_mm - BREATHING_MM)))
        self.breath_mm, self.breath_s = self._any(BREATHING_MM), random.uniform(2.5, 6)
        hz = plan.protocol.sweep.frequency_hz
        self.gain = np.exp(np.sin(hz / 3e8) / 5 - 2j * np.pi * hz * random.uniform(5e-9, 30e-9))
        ring = plan.passes[random.integers(len(plan.passes))]
        route, self.rest = choose_route(ring, ring[random.integers(len(ring))], REFERENCE_RIG.rx)
        self.now = 0.0
        sweeps = {point: self._sweep(point) for point in route}
        self.found = locate(plan.protocol, ring, sweeps, self._sweep, cup_mm)

    def sees(self, shift_mm):
        """Whether a shift counts as movement, or None if there is no room for it."""
        step_mm = self._any(shift_mm)
        if abs(self.place_mm + step_mm) + BREATHING_MM > self.room_mm:
            return None
        stillness, count = Stillness(self.protocol), round(WATCHED_S / WATCH_EVERY_S)
        for number in range(count):
            s21 = self._sweep(self.rest, WATCH_EVERY_S, step_mm * (number > count / 2))
            if stillness.judge(self.now, s21) is False:
                return True
        return False

    def _sweep(self, point, after_s=1.5, step_mm=0):
        self.now += after_s
        breath_mm = self.breath_mm * np.sin(2 * np.pi * self.now / self.breath_s)
        tx_mm = polar(self.protocol.tx.radius_mm, point.pose.tx_deg)
        rx_mm = polar(self.protocol.rx.radius_mm, point.pose.rx_deg)
        field = self.field.at(tx_mm, rx_mm, self.place_mm + step_mm + breath_mm)
        noise = self.random.standard_normal(2 * len(field)).view(complex) * NOISE
        return field * self.gain + noise

    def _any(self, size_mm):
        return polar(size_mm, self.random.uniform(0, 360))


def breast(random):
    cup_mm, phantom = random_breast(random)
    return cup_mm, phantom.replace(antennas=_antennas(random))


def cylinder(random):
    cup_mm, phantom = random_cylinder(random)
    radius_mm = cup_mm / 2 - random.choice([random.uniform(0, 4), random.uniform(10, 20)])
    return cup_mm, phantom.replace(radius_mm=radius_mm, inclusions=())


def empty(random):
    """A plastic cup with nothing in it, or no cup at all."""
    cup_mm = int(random.choice(CUPS_MM))
    wall = Skin(thickness_mm=1, permittivity=2.7, conductivity_s_per_m=0.003)
    cup = rotascan.load_phantom("healthy", cup_mm)
    cup = cup.replace(permittivity=1, conductivity_s_per_m=0, skin=wall)
    phantom = cup if random.random() < 0.5 else rotascan.load_phantom("empty")
    return cup_mm, phantom.replace(antennas=_antennas(random))


def _antennas(random):
    return Antennas(
        horn_mm=random.uniform(50, 150),
        rx_directivity=random.uniform(0.4, 0.9),
        rx_scatter=random.uniform(0.1, 0.35),
    )


def outline(phantom):
    """The centre and the diameter of the tissue's area, without the cup."""
    if isinstance(phantom, rotascan.Phantom):
        return 0, 2 * phantom.radius_mm
    axis = np.arange(-70, 70, 0.5)
    xy = axis + 1j * axis[:, None]
    tissue = true_section(phantom).shares(xy)[:4].sum(axis=0)
    return np.average(xy, weights=tissue), np.sqrt(tissue.sum() / np.pi)


def campaign(plan, draw, seeds, places):
    fills, centres, sizes, verdicts, seen = Counter(), [], [], Counter(), Counter()
    for seed in seeds:
        random = np.random.default_rng([seed, 16])
        cup_mm, phantom = draw(random)
        phantom = phantom.replace(x_mm=0, y_mm=0)
        field = make_field(phantom, plan.protocol.sweep.frequency_hz)
        centre_mm, diameter_mm = outline(phantom)
        truly = "empty" if draw is empty else "loose" if diameter_mm < cup_mm - 15 else "filled"
        for place in range(places):
            trial = Trial(plan, field, cup_mm, random)
            fills[f"{truly} called {trial.found.fill}"] += 1
            if trial.found.centre_mm is not None:
                off_mm = abs(true_mm := centre_mm + trial.place_mm)
                centres.append(abs(trial.found.centre_mm - true_mm))
                sizes.append(abs(trial.found.diameter_mm - diameter_mm))
                if abs(off_mm - CENTRED_MM) > 2:
                    where = "within 2 mm" if off_mm < CENTRED_MM else "over 6 mm off"
                    verdicts[f"{where} called centred: {trial.found.centred}"] += 1
            for shift_mm in SHIFTS_MM if place < 2 and truly != "empty" else ():
                if (moved := trial.sees(shift_mm)) is not None:
                    seen[shift_mm, moved] += 1
    print(draw.__name__, dict(fills), dict(verdicts), sep="\n  ")
    if centres:
        for name, errors in (("centre", centres), ("diameter", sizes)):
            print(
                f"  {name} error, median, 90%, worst:",
                np.percentile(errors, [50, 90, 100]).round(1),
            )
        counts = (
            f"{mm} mm {seen[mm, True]}/{seen[mm, True] + seen[mm, False]}" for mm in SHIFTS_MM
        )
        print("  called moving:", ", ".join(counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--protocol", default="mammowave")
    parser.add_argument("--first", type=int, default=9000, help="seed")
    parser.add_argument("--breasts", type=int, default=30)
    parser.add_argument("--cylinders", type=int, default=40, help="and empty cups")
    parser.add_argument("--places", type=int, default=4)
    options = parser.parse_args()
    protocol = rotascan.load_protocol(options.protocol)
    plan = rotascan.plan(protocol.replace(sweep=protocol.sweep.replace(points=FIT_FREQUENCIES)))
    for draw, count in ((breast, options.breasts), (cylinder, options.cylinders)):
        campaign(plan, draw, range(options.first, options.first + count), options.places)
    campaign(plan, empty, range(options.first, options.first + options.cylinders), options.places)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
