"""A scan at one frequency, reduced to what the solver predicts: the harmonics of each pass."""

from dataclasses import dataclass

import numpy as np

from rotascan.imaging.cylinder import line_source
from rotascan.imaging.measurement import Complex, Measurement
from rotascan.imaging.tomography.antennas import AntennaModel, air_wavenumber, orders_of, turns

SPARE_ORDERS = 7
"""Harmonics are kept up to this many past the wavenumber times the radius of the disc."""
UNSURE_ORDER = 8
"""At about this harmonic, the two antennas' shares of the signal could be wrong altogether."""
FAINTEST = 3e-3
"""A subject that changes less than this share of the scan's power is as good as absent."""
WEAKEST_PATTERN = 0.01
"""On a part of the ring, mixtures of harmonics that the RX sees less well than this are dropped."""


@dataclass(frozen=True, eq=False)
class Observation:
    """One frequency of a scan, and how the field on the rim of the disc gives rise to it."""

    frequency_hz: float
    measured: Complex
    """(tx, pattern): each pass, as the weights of orthonormal patterns over its RX points. The
    unit is the size of what the empty chamber does not explain."""
    beyond: float
    """The power that lies outside those patterns."""
    scattered: float
    """The share of the scan's power that the empty chamber does not explain."""
    offset: Complex
    """(tx, pattern): the S21 that a field of 0 on the rim would give."""
    tx_loads: Complex
    """(tx, harmonic): the source on the rim that stands in for each TX."""
    patterns: Complex
    """(tx, rx, pattern)."""
    rx_waves: Complex
    """(tx, rx, harmonic): the S21 that each harmonic of the field on the rim adds."""
    rx_weights: Complex
    """(tx, pattern, harmonic): the same, as weights of the patterns."""

    @property
    def order(self) -> int:
        """The highest harmonic."""
        return len(self.tx_loads[0]) // 2

    def predicted(self, response: Complex) -> Complex:
        """Return S21, but for the gain, from the rim's (harmonic, load) response."""
        on_rim = self.tx_loads @ response.T
        return np.asarray(self.offset + (self.rx_weights @ on_rim[..., None])[..., 0])

    def antenna_effects(self, predicted: Complex, response: Complex) -> Complex:
        """Return the (effect, datum) changes in S21 from what the antennas' model leaves open.

        First, the RX sends back some of what it hears, and the subject returns it. The mean of that
        over the ring is left to the gain. Then, round things such as the rod show only the product
        of the TX's and the RX's share of each harmonic. So a factor that is linear or quadratic
        in the order may belong to the other antenna. Each is about as large as it could be.
        """
        echo = 2j / np.pi * ((self.rx_waves @ response) * self.rx_waves[..., ::-1]).sum(axis=-1)
        sweeps = (echo - echo[echo != 0].mean())[..., None] * (self.patterns @ predicted[..., None])
        effects = [self.patterns.conj().mT @ sweeps]
        n = orders_of(self.tx_loads) / UNSURE_ORDER
        for factor in (n / UNSURE_ORDER, n**2):
            moved = (factor[:, None] - factor) * response
            effects.append(self.rx_weights @ (self.tx_loads @ moved.T)[..., None])
        return np.reshape(effects, (len(effects), -1))


def observe(
    data: Measurement,
    index: int,
    rim_mm: float,
    antennas: AntennaModel | None,
    empty: Measurement | None,
) -> Observation:
    """Reduce the frequency at `index`. Unless `antennas` are given, they are taken as line sources.

    A scan of the `empty` chamber then gives the direct wave, and each pass's own gain.
    """
    from scipy import special

    hz = float(data.frequency_hz[index])
    k = air_wavenumber(hz)
    order = int(np.ceil(k * rim_mm)) + SPARE_ORDERS
    if antennas:
        learnt = antennas.tx_harmonics(hz, data.tx_deg)
        incident = learnt[:, np.abs(orders_of(learnt)) <= order]
        n = orders_of(incident)
        heard, direct = antennas.rx_harmonics(hz, n)[1], antennas.empty_chamber(hz, data)
    else:
        n = np.arange(-order, order + 1.0)
        incident = special.hankel2(n, k * data.tx_radius_mm) * turns(-data.tx_deg, n)
        heard = np.asarray(special.hankel2(n, k * data.rx_radius_mm))
        direct = line_source(k * np.maximum(np.abs(data.rx_xy_mm - data.tx_xy_mm), 1e-3))
    held = data.acquired
    if empty is not None and not antennas:
        held = held & empty.acquired
        measured_direct = np.where(held, empty.s21[..., index], 0)
        incident = incident * _gain_on_axis(data, measured_direct, direct * held)[:, None]
        direct = measured_direct

    s21, direct = np.where(held, data.s21[..., index], 0), direct * held
    waves = turns(data.rx_deg, n) * held[..., None]
    patterns, strengths, _ = np.linalg.svd(waves, full_matrices=False)
    patterns *= (strengths > WEAKEST_PATTERN * strengths.max())[:, None]
    project = patterns.conj().mT
    on_rim = special.hankel2(n, k * rim_mm)
    rx_waves = waves * (heard / on_rim)
    rx_weights = project @ rx_waves
    standing = incident * special.jv(n, k * rim_mm)
    measured = (project @ s21[..., None])[..., 0]

    power = np.vdot(s21, s21).real
    unexplained = _left_over(s21, direct)
    # Outside the patterns there is only the direct wave, or what the model cannot hold.
    outside = (one - (patterns @ (project @ one[..., None]))[..., 0] for one in (s21, direct))
    unit = max(unexplained, FAINTEST * power)
    return Observation(
        frequency_hz=hz,
        measured=measured / np.sqrt(unit),
        beyond=_left_over(*outside) / unit,
        scattered=float(unexplained / power),
        offset=(project @ direct[..., None] - rx_weights @ standing[..., None])[..., 0],
        tx_loads=2j / np.pi * incident / on_rim,
        patterns=patterns,
        rx_waves=rx_waves,
        rx_weights=rx_weights,
    )


def _left_over(measured: Complex, model: Complex) -> float:
    """Return the power of `measured` that no multiple of `model` explains."""
    explained = abs(np.vdot(model, measured)) ** 2 / (np.vdot(model, model).real or 1)
    return max(0.0, float(np.vdot(measured, measured).real - explained))


def _gain_on_axis(data: Measurement, measured: Complex, ideal: Complex) -> Complex:
    """Return each pass's gain, from the RX points most nearly opposite the TX.

    There the two antennas face each other through the axis, as each faces the object.
    """
    facing = np.exp(-((np.angle(-data.rx_xy_mm / data.tx_xy_mm) / np.radians(5)) ** 2)) + 1e-12
    power = np.vecdot(facing * ideal, ideal).real
    return np.asarray(np.vecdot(facing * ideal, measured) / np.where(power > 0, power, 1))
