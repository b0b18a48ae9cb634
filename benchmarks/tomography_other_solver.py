"""Map breasts that owe nothing to the simulator, for docs/tomography.md.

    python -m benchmarks.tomography_other_solver [BREASTS]

The fields come from finite differences on a Cartesian grid. The glands are pure and have sharp
edges, tissues differ from the typical by up to 12%, and there is no cup wall. The TX is an end-fire
pair, and the RX three elements side by side and one behind. Gain is unknown, and noise at -60 dB.
"""

import sys

import numpy as np
from scipy import ndimage, sparse, special
from scipy.sparse.linalg import splu

from rotascan.imaging import Measurement, fit_antennas
from rotascan.imaging.cylinder import line_source
from rotascan.imaging.measurement import wavenumber
from rotascan.imaging.tomography.breast import FAT, GLAND, SKIN, Debye
from rotascan.imaging.tomography.maps import invert

TUMOUR = Debye(18.8, 46.8, 15e-12, 0.8)
CUP_MM, ROD_MM, STEP_MM, ABSORBER = 95, 80, 0.5, 10
HZ = np.linspace(1e9, 4e9, 16)
K = wavenumber(HZ).real
TX_DEG = (np.arange(5)[:, None] * 72 + [-4.5, 4.5]).ravel()
RX_DEG = np.arange(80) * 4.5
TX_MM = np.outer([300, 320], np.exp(1j * np.radians(TX_DEG)))
RX_MM = np.outer([70, 70 + 4j, 70 - 4j, 76], np.exp(1j * np.radians(RX_DEG)))
AXIS_MM = STEP_MM * np.arange(-(half := int(CUP_MM / 2 / STEP_MM) + 4 + ABSORBER), half + 1)
GRID_MM = (AXIS_MM + 1j * AXIS_MM[:, None]).ravel()


def antennas(k: float, wave) -> tuple:
    """Return the TX's and the RX's sums of a wave that is given as a function of their places."""
    tx_weights, rx_weights = [1, -0.8 * np.exp(-20j * k)], [1, 0.5, 0.5, -1.2 * np.exp(-6j * k)]
    return tuple(
        sum(weight * wave(places) for weight, places in zip(*pair, strict=True))
        for pair in ((tx_weights, TX_MM), (rx_weights, RX_MM))
    )


def rod_echo(k: float, radius_mm: float | None) -> np.ndarray:
    """Return the (tx, rx) echo of a metal rod, or for None the direct wave, by their series."""
    n = np.arange(-30, 31)

    def harmonics(radial, sign):
        return lambda xy: (
            radial(n, k * abs(xy)[:, None]) * np.exp(sign * 1j * n * np.angle(xy)[:, None])
        )

    sent = antennas(k, harmonics(special.hankel2, -1))[0]
    if radius_mm is None:
        return sent @ antennas(k, harmonics(special.jv, 1))[1].T
    reflected = -special.jv(n, k * radius_mm) / special.hankel2(n, k * radius_mm)
    return sent * reflected @ antennas(k, harmonics(special.hankel2, 1))[1].T


def breast_echo(k: float, contrast: np.ndarray) -> np.ndarray:
    """Return the (tx, rx) echo of a section, solving for the scattered field inside an absorber."""

    def stretch(x_mm: np.ndarray) -> np.ndarray:
        depth = (abs(x_mm) - AXIS_MM[-1 - ABSORBER]).clip(0) / (ABSORBER * STEP_MM)
        return 1 + (1 - 1j) * depth**3 * 16 / (k * ABSORBER * STEP_MM)

    count, faces_mm = len(AXIS_MM), np.append(AXIS_MM, AXIS_MM[-1] + STEP_MM) - STEP_MM / 2
    slope = (sparse.eye(count + 1, count) - sparse.eye(count + 1, count, -1)) / STEP_MM
    bend = (
        -sparse.diags(1 / stretch(AXIS_MM)) @ slope.T @ sparse.diags(1 / stretch(faces_mm)) @ slope
    )
    system = sparse.kronsum(bend, bend) + sparse.diags(k**2 * (1 + contrast))
    body = np.flatnonzero(contrast)
    sent, heard = antennas(k, lambda xy: line_source(k * abs(GRID_MM[body, None] - xy)))
    source = np.zeros((len(GRID_MM), len(TX_DEG)), complex)
    source[body] = -(k**2) * contrast[body, None] * sent
    factors = splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.01)
    total = sent + factors.solve(source)[body]
    return -0.25j * (k * STEP_MM) ** 2 * (total.T * contrast[body]) @ heard


def scan(random: np.random.Generator, echoes: list) -> Measurement:
    s21 = np.stack([rod_echo(k, None) + echo for k, echo in zip(K, echoes, strict=True)], axis=-1)
    noise = random.normal(size=(*s21.shape, 2)).view(complex)[..., 0] / 2**0.5
    s21 += 1e-3 * noise * np.sqrt(np.mean(abs(s21) ** 2, axis=(0, 1)))
    gain = random.uniform(0.01, 0.1, len(HZ)) * np.exp(2j * np.pi * random.random(len(HZ)))
    return Measurement(s21 * gain, HZ, TX_DEG, np.tile(RX_DEG, (10, 1)), 300, 70, CUP_MM)


def sections(random: np.random.Generator, density: float) -> tuple:
    """Return each tissue's share with and without a lesion, and the lesion's place and size."""
    angle, orders = np.angle(GRID_MM)[:, None], np.arange(1, 6)
    wave = (np.cos(orders * angle + random.uniform(0, 7, 5)) / orders).sum(axis=1)
    depth_mm = CUP_MM / 2 - 2 + 0.8 * wave - abs(GRID_MM)
    body, core = (
        (mm / STEP_MM + 0.5).clip(0, 1) for mm in (depth_mm, depth_mm - random.uniform(1, 2.5))
    )
    height = ndimage.gaussian_filter(random.normal(size=(len(AXIS_MM),) * 2), 4 / STEP_MM).ravel()
    height = np.where(depth_mm > 7, height, -1)
    gland = height > np.quantile(height[core > 0], 1 - density)
    centre_mm, radius_mm = (
        random.uniform(0, 30) * np.exp(7j * random.random()),
        random.uniform(3, 7),
    )
    lesion = ((radius_mm - abs(GRID_MM - centre_mm)) / STEP_MM + 0.5).clip(0, 1)
    shares = [
        [(core - one) * ~gland, (core - one) * gland, body - core, one]
        for one in (lesion, 0 * lesion)
    ]
    return np.array(shares), centre_mm, radius_mm


def main() -> None:
    random = np.random.default_rng(0)
    empty, rod = scan(random, 0 * K), scan(random, [rod_echo(k, ROD_MM / 2) for k in K])
    learnt = fit_antennas(empty, rod, ROD_MM)
    print("| Gland | Lesion's radius | Error | Marked | Misfit |\n|---|---|---|---|---|")
    for density in np.linspace(0.35, 0.05, int(sys.argv[1]) if sys.argv[1:] else 3):
        twins, centre_mm, radius_mm = sections(random, density)
        scales = random.uniform(0.88, 1.12, 4)
        tissues = [scales * [one.at(hz) for one in (FAT, GLAND, SKIN, TUMOUR)] - 1 for hz in HZ]
        for shares, healthy in zip(twins, (False, True), strict=True):
            echoes = [breast_echo(k, one @ shares) for k, one in zip(K, tissues, strict=True)]
            maps = invert(scan(random, echoes), learnt)
            lesion = (
                "none | "
                if healthy
                else f"{radius_mm:.1f} mm | {abs(maps.peak_mm - centre_mm):.1f} mm"
            )
            marked = "no" if maps.reading.why_quiet or maps.warnings else "yes"
            print(f"| {density:.0%} | {lesion} | {marked} | {maps.misfit_db:.0f} dB |", flush=True)


if __name__ == "__main__":
    main()
