"""Scans without instruments: the simulated field, fed straight to the quality checks."""

from dataclasses import dataclass

import numpy as np

from rotascan.acquisition.plan import make_plan
from rotascan.acquisition.quality.checker import Checker
from rotascan.acquisition.revisit_points import from_the_start
from rotascan.protocols.phantom import CUPS_MM, Breast, Inclusion, Lesion, Phantom, Skin
from rotascan.protocols.rig import REFERENCE_RIG
from rotascan.simulators.field import make_field

BREATHING_MM = 0.2  # each way


@dataclass(frozen=True)
class Mishap:
    """From sweep `start` (counted from 0) until `end`, or for good."""

    start: int = 0
    end: float = np.inf
    moved_mm: complex = 0
    tx_slip_deg: float = 0
    rx_slip_deg: float = 0
    stalled: str = ""
    gain: complex = 1


NO_MISHAP = Mishap()


def random_breast(random):
    """A cup, and an anatomical breast between realistic antennas, a little off the axis."""
    cup_mm = int(random.choice(CUPS_MM))
    centre = polar(random.uniform(0, 0.7 if cup_mm == 134 else 3), random.uniform(0, 360))
    return cup_mm, Breast(
        seed=int(random.integers(2**32)),
        density=random.uniform(0, 0.5),
        cup_mm=cup_mm,
        lesion=Lesion() if random.random() < 0.5 else None,
        x_mm=centre.real,
        y_mm=centre.imag,
    )


def random_cylinder(random):
    """A cup, and a cylinder that need not fill it or sit in its middle, with or without skin."""
    cup_mm = int(random.choice([95, 110, 134]))
    centre = polar(random.uniform(0, 2 if cup_mm == 134 else 4), random.uniform(0, 360))
    radius_mm = min(cup_mm / 2 - random.uniform(0, 4), 68 - abs(centre))
    inclusions = []
    for _ in range(random.integers(0, 6)):
        size = random.uniform(2, 9)
        at = polar((radius_mm - size - 2.6) * np.sqrt(random.random()), random.uniform(0, 360))
        if all(abs(at - complex(i.x_mm, i.y_mm)) > size + i.radius_mm + 1 for i in inclusions):
            tissue = _tissue(random, (15, 55), (0.5, 3))
            inclusions.append(Inclusion(x_mm=at.real, y_mm=at.imag, radius_mm=size, **tissue))
    skin = Skin(thickness_mm=random.uniform(1, 2.5), **_tissue(random, (30, 42), (1, 4)))
    permittivity = np.exp(random.uniform(np.log(4), np.log(30)))
    return cup_mm, Phantom(
        radius_mm=radius_mm,
        x_mm=centre.real,
        y_mm=centre.imag,
        permittivity=permittivity,
        conductivity_s_per_m=permittivity * random.uniform(0.02, 0.06),
        skin=skin if random.random() < 0.5 else None,
        inclusions=inclusions,
    )


def _tissue(random, permittivity, conductivity):
    return {
        "permittivity": random.uniform(*permittivity),
        "conductivity_s_per_m": random.uniform(*conductivity),
    }


def polar(radius, degrees):
    return radius * np.exp(1j * np.radians(degrees))


class Scanner:
    """One patient on the reference rig, with her own breathing and the rig's own gain and delay."""

    def __init__(self, protocol, phantom, cup_mm, seed=0, breathing_mm=BREATHING_MM, sweep_s=None):
        self.plan = make_plan(protocol, REFERENCE_RIG, sweep_s=sweep_s, has_s22=False)
        self.cup_mm = cup_mm
        self.room_mm = 0.99 * (protocol.rx.radius_mm - phantom.radius_mm)
        """How far from the axis the phantom's centre can go."""
        self.random = random = np.random.default_rng(seed)
        sweep = protocol.sweep
        hz = sweep.frequency_hz
        self.field = make_field(phantom, hz)
        gain_db = random.uniform(-20, -5) - 0.4e-9 * hz + np.sin(hz / random.uniform(1e8, 5e8))
        self.gain = 10 ** (gain_db / 20) * np.exp(-2j * np.pi * hz * random.uniform(5e-9, 30e-9))
        self.gain *= hz**2 / (hz**2 + 0.5e9**2)
        noise_db = np.where(hz > 8e9, -133, -143) - sweep.power_dbm
        self.noise = np.sqrt(10 ** (noise_db / 10) * sweep.if_bandwidth_hz / 2)
        self.breath_mm = polar(breathing_mm, random.uniform(0, 360))
        self.breath_s = random.uniform(2.5, 6)

    def scan(self, mishap=NO_MISHAP, expect_tissue=True):
        """The findings on the sweeps, the passes and one revisit of the first pass.

        To save time, a lasting mishap's scan is only the first pass, those around it and the
        revisit. That can lose a finding, but not add one.
        """
        plan = self.plan
        ring = plan.protocol.shape[1]
        struck = mishap.start // ring
        self._checker = Checker(
            plan.protocol, cup_mm=self.cup_mm, expect_tissue=expect_tissue, replayed=False
        )
        self._mishap, self._pose, self._stored = mishap, plan.passes[0][0].pose, {}
        self._now = self.random.uniform(0, 10)
        found = []
        for number, points in enumerate(plan.passes):
            after = 2 if mishap.stalled else 0
            whole = mishap is NO_MISHAP or mishap.end < np.inf
            if whole or number == 0 or struck - after / 2 <= number <= struck + after:
                sweeps = self._sweeps(points, number * ring, found)
                if sweeps is None:
                    return found
                self._stored[points[0].tx] = sweeps[np.argsort([point.rx for point in points])]
                found += self._checker.check_pass(points[0].tx, self._stored.get)
                if any(f.kind in ("stalled-axis", "empty-cup", "no-signal") for f in found):
                    return found
        return found + self._revisit(from_the_start(plan.passes[0]))

    def _revisit(self, points):
        found = []
        fresh = self._sweeps(points, self.plan.sweeps, found)
        stored = self._stored[points[0].tx][[point.rx for point in points]]
        return found or self._checker.check_revisit([p[:2] for p in points], stored, fresh)

    def _sweeps(self, points, first, found):
        self._checker.restart()
        self._now += self.random.uniform(0, 6)
        sweeps = []
        for count, point in enumerate(points, first):
            active = self._mishap.start <= count < self._mishap.end
            for _ in range(2):  # the sequencer measures a sweep with a wild value again
                s21 = self._measure(point, self._mishap if active else NO_MISHAP)
                finding = self._checker.check_sweep(point.tx, point.rx, s21)
                if not finding or finding.kind != "wild-value":
                    break
            sweeps.append(s21)
            if finding:
                found.append(finding)
                return None
        return np.array(sweeps)

    def _measure(self, point, mishap):
        self._now += self.plan.seconds[point.tx, point.rx]
        held = {f"{mishap.stalled}_deg"} & {"tx_deg", "rx_deg"}
        self._pose = point.pose._replace(**{name: getattr(self._pose, name) for name in held})
        times = self._now + np.linspace(0, self.plan.sweep_s, len(self.gain))
        moved = mishap.moved_mm + self.breath_mm * np.sin(2 * np.pi * times / self.breath_s)
        protocol, phantom = self.plan.protocol, self.field.phantom
        centre = phantom.centre_mm + moved  # she cannot pass through the RX
        moved -= centre * (1 - self.room_mm / np.maximum(abs(centre), self.room_mm))
        field = self.field.at(
            polar(protocol.tx.radius_mm, self._pose.tx_deg + mishap.tx_slip_deg),
            polar(protocol.rx.radius_mm, self._pose.rx_deg + mishap.rx_slip_deg),
            moved,
        )
        noise = self.random.standard_normal(2 * len(field)).view(complex) * self.noise
        return field * self.gain * mishap.gain + noise
