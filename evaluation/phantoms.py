"""Random breasts, and scans of phantoms through cables of unknown delay and gain."""

import zlib
from pathlib import Path

import numpy as np
from rotascan.acquisition.exam import Exam
from rotascan.acquisition.scanfile.header import Header
from rotascan.acquisition.scanfile.writer import write_imported
from rotascan.imaging.measurement import Measurement
from rotascan.protocols.phantom import (
    CUPS_MM,
    AnyPhantom,
    Breast,
    Inclusion,
    Lesion,
    Phantom,
    Rod,
    Skin,
    nearest_cup_mm,
)
from rotascan.protocols.protocol import Protocol
from rotascan.simulators.field import make_field

NOISE_DB = -60
"""Against the scan's own mean power at each frequency."""
MAX_DENSITY = 0.4
_GLANDS = 4


def random_breast(seed: int) -> Breast:
    """Return a breast with a lesion, in any cup, with 0 to 40% gland."""
    random = np.random.default_rng([seed, 3])
    cup_mm, density = random.choice(CUPS_MM), random.uniform(0, MAX_DENSITY)
    return Breast(seed=seed, density=density, cup_mm=cup_mm, lesion=Lesion())


def breasts(random: np.random.Generator, lesion: bool) -> tuple[Phantom, Phantom]:
    """Return one patient's two breasts, alike in size, skin and density.

    Any lesion is in the first. The glands of a dense breast scatter as much as a small lesion does,
    so the classes overlap.
    """
    fat = Phantom(
        radius_mm=random.choice(CUPS_MM) / 2,
        permittivity=random.uniform(4, 11),
        conductivity_s_per_m=random.uniform(0.1, 0.5),
        skin=Skin(
            thickness_mm=random.uniform(1, 2.5),
            permittivity=random.uniform(30, 42),
            conductivity_s_per_m=random.uniform(1, 4),
        ),
    )
    density, pair = random.uniform(0.05, 1), []
    for affected in (lesion, False):
        breast = fat
        if affected:
            material = random.uniform(40, 60), random.uniform(1, 4)
            breast = _with_inclusion(breast, random, random.uniform(2, 7), *material)
        for share in density * random.uniform(0.2, 1, _GLANDS):
            material = fat.permittivity + 20 * share, fat.conductivity_s_per_m + share
            breast = _with_inclusion(breast, random, random.uniform(2, 6), *material)
        pair.append(breast)
    return pair[0], pair[1]


def _with_inclusion(
    phantom: Phantom, random: np.random.Generator, radius_mm: float, eps: float, sigma: float
) -> Phantom:
    """Add an inclusion at a random free place, clear of the skin."""
    reach_mm = phantom.radius_mm - radius_mm - 5
    while True:
        place = reach_mm * np.sqrt(random.random()) * np.exp(2j * np.pi * random.random())
        if all(
            abs(place - complex(other.x_mm, other.y_mm)) > radius_mm + other.radius_mm + 2
            for other in phantom.inclusions
        ):
            break
    new = Inclusion(
        x_mm=place.real,
        y_mm=place.imag,
        radius_mm=radius_mm,
        permittivity=eps,
        conductivity_s_per_m=sigma,
    )
    return phantom.replace(inclusions=(*phantom.inclusions, new))


def measure(
    phantom: AnyPhantom, protocol: Protocol, seed: int, noise_db: float = NOISE_DB
) -> Measurement:
    """Simulate a scan without instruments. Scans with one seed go through the same cables."""
    frequency_hz = protocol.sweep.frequency_hz
    field = make_field(phantom, frequency_hz)
    tx = protocol.tx.radius_mm * np.exp(1j * np.radians(protocol.tx_deg))
    rx = protocol.rx.radius_mm * np.exp(1j * np.radians(protocol.rx_deg))
    s21 = np.array([[field.at(t, r) for r in ring] for t, ring in zip(tx, rx, strict=True)])

    # Two phantoms that are scanned with one seed must not share their noise.
    own = (
        len(phantom.inclusions)
        if isinstance(phantom, Phantom)
        else zlib.crc32(phantom.to_toml().encode())
    )
    noise = np.random.default_rng([seed, own, 1]).normal(size=(*s21.shape, 2)).view(complex)[..., 0]
    s21 += noise * 10 ** (noise_db / 20) * np.sqrt(np.mean(np.abs(s21) ** 2, axis=(0, 1)) / 2)
    random, ghz = np.random.default_rng([seed, 2]), frequency_hz / 1e9
    ripple_db = 3 * np.sin(ghz * random.uniform(1, 6) + random.uniform(0, 7))
    gain_db = random.uniform(-40, -10) - random.uniform(0, 1.5) * ghz + ripple_db
    delay_ns = random.uniform(2, 30)
    s21 *= 10 ** (gain_db / 20) * np.exp(-2j * np.pi * (ghz * delay_ns + random.random()))
    return Measurement(
        s21,
        frequency_hz,
        protocol.tx_deg,
        protocol.rx_deg,
        protocol.tx.radius_mm,
        protocol.rx.radius_mm,
        phantom.cup_mm if isinstance(phantom, Breast) else 2 * phantom.radius_mm,
    )


def write_scan(
    path: Path, phantom: AnyPhantom, protocol: Protocol, seed: int, exam: Exam | None = None
) -> None:
    """Write what `measure` gives as a new scan file, which holds nothing else of the phantom."""
    exam = exam or Exam(
        subject="empty" if phantom.is_empty else "phantom",
        cup_mm=None if isinstance(phantom, Rod) else nearest_cup_mm(phantom),
    )
    data = measure(phantom, protocol, seed)
    header = Header(exam=exam, protocol=protocol, source="simulated")
    write_imported(path, header, data.frequency_hz, data.s21)
