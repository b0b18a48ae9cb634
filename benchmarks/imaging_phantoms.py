"""Seeded random phantoms for the imaging benchmarks."""

from pathlib import Path

import numpy as np

from rotascan.acquisition.exam import Exam
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.imaging.measurement import Measurement
from rotascan.protocols.phantom import CUPS_MM, Inclusion, Phantom, Skin
from rotascan.protocols.protocol import Protocol

KINDS = ("plain", "skin", "clutter", "off-centre", "all three")


def phantom_pair(seed: int, kind: str = "plain") -> tuple[Phantom, Phantom]:
    """A healthy phantom, and the same with a lesion as its first inclusion."""
    random = np.random.default_rng(seed)
    radius_mm = CUPS_MM[seed % len(CUPS_MM)] / 2
    permittivity, conductivity = random.uniform(4, 11), random.uniform(0.1, 0.5)

    def inclusion(size_mm: float, nearest_mm: float, eps: float, sigma: float) -> Inclusion:
        distance_mm = random.uniform(nearest_mm, radius_mm - size_mm - 3)
        place = distance_mm * np.exp(2j * np.pi * random.random())
        return Inclusion(
            x_mm=place.real,
            y_mm=place.imag,
            radius_mm=size_mm,
            permittivity=eps,
            conductivity_s_per_m=sigma,
        )

    inclusions = [inclusion(random.uniform(3, 6), 12, random.uniform(40, 60), random.uniform(1, 4))]
    while kind in ("clutter", "all three") and len(inclusions) < 7:
        times = random.uniform(1.3, 2.5)
        gland = inclusion(random.uniform(2, 6), 0, times * permittivity, times * conductivity)
        if all(_gap_mm(gland, other) > 1 for other in inclusions):
            inclusions.append(gland)
    healthy = Phantom(
        radius_mm=radius_mm,
        permittivity=permittivity,
        conductivity_s_per_m=conductivity,
        inclusions=tuple(inclusions[1:]),
    )
    if kind in ("skin", "all three"):
        healthy = healthy.replace(
            skin=Skin(
                thickness_mm=random.uniform(1, 2.5),
                permittivity=random.uniform(30, 42),
                conductivity_s_per_m=random.uniform(1, 4),
            )
        )
    if kind in ("off-centre", "all three"):
        offset_mm = np.exp(2j * np.pi * random.random())
        healthy = healthy.replace(x_mm=offset_mm.real, y_mm=offset_mm.imag)
    return healthy, healthy.replace(inclusions=tuple(inclusions))


def _gap_mm(a: Inclusion, b: Inclusion) -> float:
    return float(np.hypot(a.x_mm - b.x_mm, a.y_mm - b.y_mm)) - a.radius_mm - b.radius_mm


def lesion_mm(phantom: Phantom) -> complex:
    """The first inclusion's centre in the patient frame."""
    lesion = phantom.inclusions[0]
    return complex(phantom.x_mm + lesion.x_mm, phantom.y_mm + lesion.y_mm)


def write_scan(path: Path, data: Measurement, protocol: Protocol, exam: Exam | None = None) -> Path:
    exam = exam or Exam(subject="phantom", cup_mm=data.cup_mm)
    header = Header(exam=exam, protocol=protocol, source="simulated")
    write_imported(path, header, data.frequency_hz, data.s21)
    return path
